-- scripts.rs puts `hashes`, `visit_one` and `visit_several` before this.
-- ARGV from `first` on: how many groups of keys follow, those groups, and then single keys, each as its
-- offsets in MessagePack. Gives a character for each key, 1 if all of its bits were set, and the count of 0s.
local function visit_keys(first)
  local argv, answers, keys, new = ARGV, {}, 0, 0
  local last_group = first + argv[first]
  for part = first + 1, #argv do
    local before = (part <= last_group and visit_several or visit_one)(cmsgpack.unpack(argv[part]))
    for start = 1, #before, hashes do
      local answer = '1'
      for at = start, start + hashes - 1 do
        if before[at] == 0 then
          answer, new = '0', new + 1
          break
        end
      end
      keys = keys + 1
      answers[keys] = answer
    end
  end
  return table.concat(answers), new
end
