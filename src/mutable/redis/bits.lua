-- scripts.rs puts `writing`, `hashes`, `visit_one` and `visit_several` before this.
-- ARGV: the guard, the count's offset, how many groups of keys follow, those groups, and then single keys,
-- each as its offsets in MessagePack. Replies with a character for each key: 1 if all of its bits were set.
local argv, answers, keys, new = ARGV, {}, 0, 0
local last_group = 3 + argv[3]

for part = 4, #argv do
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

if writing and new > 0 then
  redis.call('BITFIELD', shard, 'INCRBY', 'i64', argv[2], new)
end
return table.concat(answers)
