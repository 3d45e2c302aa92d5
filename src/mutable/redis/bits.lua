-- ARGV: the guard, the count's offset, the bits of one key, and then every key's offsets in turn.
-- Replies with a character for each key: 1 if all of its bits were set before, and 0 if not.
local argv, hashes = ARGV, tonumber(ARGV[3])
local verb, width = writing and 'SET' or 'GET', writing and 4 or 3
-- unpack() takes a few thousand values at most.
local stride = hashes * math.ceil(256 / hashes)
local operations, answers, keys, new = {}, {}, 0, 0

for first = 4, #argv, stride do
  local len = 0
  for at = first, math.min(first + stride - 1, #argv) do
    operations[len + 1], operations[len + 2], operations[len + 3], operations[len + 4] = verb, 'u1', argv[at], '1'
    len = len + width
  end
  local before = redis.call(writing and 'BITFIELD' or 'BITFIELD_RO', shard, unpack(operations, 1, len))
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
