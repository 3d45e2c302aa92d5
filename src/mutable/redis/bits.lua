-- ARGV: the guard, the count's offset, the bits of one key, and then BITFIELD's arguments for a few keys
-- at a time, in MessagePack. Replies with a character for each key: 1 if all of its bits were set before.
local argv, command = ARGV, writing and 'BITFIELD' or 'BITFIELD_RO'
local hashes, answers, keys, new = tonumber(argv[3]), {}, 0, 0

for part = 4, #argv do
  local before = redis.call(command, shard, cmsgpack.unpack(argv[part]))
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
