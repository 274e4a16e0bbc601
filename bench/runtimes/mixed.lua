-- Trees, sorting, maps, strings and arithmetic: the same work as the other three runtimes do.
local function tree(depth)
  if depth == 0 then return {} end
  return { left = tree(depth - 1), right = tree(depth - 1) }
end
local function size(node)
  if node.left then return 1 + size(node.left) + size(node.right) end
  return 1
end

local total, random = 0, 1
for _ = 1, 20 do
  for _ = 1, 20 do total = total + size(tree(14)) end
  local numbers, counts, distinct = {}, {}, 0
  for i = 1, 50000 do
    random = random * 48271 % 2147483647
    numbers[i] = random
  end
  table.sort(numbers, function(a, b) return a < b end)
  for _, number in ipairs(numbers) do
    local key = "k" .. number % 5000
    if not counts[key] then distinct = distinct + 1 end
    counts[key] = (counts[key] or 0) + 1
  end
  total = total + distinct + numbers[1] % 7
  for i = 0, 2999999 do total = total + i % 7 end
end
print(total)
