-- ARGV[1] is the start of the trailer that the shard must have. Checking it in the same script as
-- the work means that bits are never read or written under other parameters.
local shard = KEYS[1]
local found = redis.call('GETRANGE', shard, '-72', '-25')
if found ~= ARGV[1] then
  return redis.error_reply(found == '' and 'SEGFILTERLOST shard' or 'SEGFILTERCHANGED shard')
end
