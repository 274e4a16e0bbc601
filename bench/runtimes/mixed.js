// Trees, sorting, maps, strings and arithmetic: the same work as the other three runtimes do.
const tree = (depth) => (depth ? { left: tree(depth - 1), right: tree(depth - 1) } : {});
const size = (node) => (node.left ? 1 + size(node.left) + size(node.right) : 1);

let total = 0;
let random = 1;
for (let round = 0; round < 20; round++) {
  for (let i = 0; i < 20; i++) total += size(tree(14));
  const numbers = Array.from({ length: 50000 }, () => (random = (random * 48271) % 2147483647));
  numbers.sort((a, b) => a - b);
  const counts = new Map();
  for (const number of numbers) {
    const key = `k${number % 5000}`;
    counts.set(key, (counts.get(key) ?? 0) + 1);
  }
  total += counts.size + (numbers[0] % 7);
  for (let i = 0; i < 3000000; i++) total += i % 7;
}
console.log(total);
