-- ARGV: the bytes of clear bits, the trailer to follow them, and milliseconds to live or -1.
-- Replies whether the key was free.
if redis.call('EXISTS', KEYS[1]) == 1 then
  return 0
end
redis.call('SETRANGE', KEYS[1], ARGV[1], ARGV[2])
if ARGV[3] ~= '-1' then
  redis.call('PEXPIRE', KEYS[1], ARGV[3])
end
return 1
