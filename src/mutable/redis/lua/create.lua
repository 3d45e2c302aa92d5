-- ARGV: the shard's guard, the bytes of clear bits, all that follows them, and milliseconds to live or -1.
-- Replies whether the key is now this shard, which it already is if the command was sent twice.
if redis.call('EXISTS', KEYS[1]) == 1 then
  return redis.pcall('GETRANGE', KEYS[1], '-72', '-25') == ARGV[1] and 1 or 0
end
redis.call('SETRANGE', KEYS[1], ARGV[2], ARGV[3])
if ARGV[4] ~= '-1' then
  redis.call('PEXPIRE', KEYS[1], ARGV[4])
end
return 1
