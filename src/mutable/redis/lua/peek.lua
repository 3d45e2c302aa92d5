-- Replies with the end of the value, its length and its milliseconds to live, or with nil if there is none.
local kind = redis.call('TYPE', KEYS[1]).ok
if kind == 'none' then
  return false
elseif kind ~= 'string' then
  return {'', 0, -1}
end
return {redis.call('GETRANGE', KEYS[1], '-72', '-1'), redis.call('STRLEN', KEYS[1]), redis.call('PTTL', KEYS[1])}
