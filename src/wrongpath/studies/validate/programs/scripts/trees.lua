local function insert(node, key)
  if not node then return { key = key } end
  local side = key < node.key and "left" or "right"
  node[side] = insert(node[side], key)
  return node
end

local function walk(node, out)
  if node then
    walk(node.left, out)
    out[#out + 1] = string.format("%05d", node.key)
    walk(node.right, out)
  end
  return out
end

local key = 1
for _ = 1, 3 do
  local root
  for _ = 1, 1200 do
    key = (key * 1103515245 + 12345) % 2147483648
    root = insert(root, key // 32768)
  end
  print(table.concat(walk(root, {}), " "))
end
