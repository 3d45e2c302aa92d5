-- ARGV from 3 on: the count's offset in bits, the first and last byte of the sender's bucket of receipts,
-- the request's id, and the keys. receipt.rs explains the receipts.
local answers, new = visit_keys(7)
local request = ARGV[6]
local bucket = redis.call('GETRANGE', shard, ARGV[4], ARGV[5])

if new > 0 then
  count = count + new
  redis.call('BITFIELD', shard, 'INCRBY', 'i64', ARGV[3], new)
  -- The receipt goes to the front. It pushes out the sender's last one, or else the bucket's oldest.
  local replaced = string.find(bucket, string.sub(request, 1, 6), 1, true) or #bucket - 15
  redis.call('SETRANGE', shard, ARGV[4], request .. struct.pack('>I4', new) .. string.sub(bucket, 1, replaced - 1))
  return reply(answers)
end

local _, request_end = string.find(bucket, request, 1, true)
if not request_end then
  return reply(answers)
elseif struct.unpack('>I4', bucket, request_end + 1) == #answers then
  return reply(string.rep('0', #answers))
end
return redis.error_reply('SEGFILTERRESENT shard')
