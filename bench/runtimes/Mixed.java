// Trees, sorting, maps, strings and arithmetic: the same work as the other three runtimes do.
import java.util.ArrayList;
import java.util.HashMap;

class Mixed {
    record Node(Node left, Node right) {}

    static Node tree(int depth) {
        return depth == 0 ? new Node(null, null) : new Node(tree(depth - 1), tree(depth - 1));
    }

    static int size(Node node) {
        return node.left == null ? 1 : 1 + size(node.left) + size(node.right);
    }

    public static void main(String[] arguments) {
        long total = 0, random = 1;
        for (int round = 0; round < 20; round++) {
            for (int i = 0; i < 20; i++) total += size(tree(14));
            var numbers = new ArrayList<Long>();
            for (int i = 0; i < 50000; i++) numbers.add(random = random * 48271 % 2147483647);
            numbers.sort((a, b) -> Long.compare(a, b));
            var counts = new HashMap<String, Integer>();
            for (long number : numbers) counts.merge("k" + number % 5000, 1, Integer::sum);
            total += counts.size() + numbers.get(0) % 7;
            for (int i = 0; i < 3000000; i++) total += i % 7;
        }
        System.out.println(total);
    }
}
