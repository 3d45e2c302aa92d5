-- ARGV[1] is the start of the trailer that the shard must have. Checking it in the same script as
-- the work means that bits are never read or written under other parameters.
local shard = KEYS[1]
-- The stamp's 48 bytes and the trailer's 72.
local ending = redis.call('GETRANGE', shard, '-120', '-1')
if string.sub(ending, -72, -25) ~= ARGV[1] then
  return redis.error_reply(ending == '' and 'SEGFILTERLOST shard' or 'SEGFILTERCHANGED shard')
end
