-- ARGV: the guard, an action, and the action's arguments.
local action = ARGV[2]

local function expire_in(milliseconds)
  if tonumber(milliseconds) < 0 then
    redis.call('PERSIST', shard)
  else
    redis.call('PEXPIRE', shard, milliseconds)
  end
end

if action == 'read' then
  return redis.call('GETRANGE', shard, ARGV[3], ARGV[4])
elseif action == 'expire' then
  expire_in(ARGV[3])
elseif action == 'delete' then
  redis.call('DEL', shard)
elseif action == 'publish' then
  redis.call('SETRANGE', shard, ARGV[3], ARGV[4])
  expire_in(ARGV[5])
elseif action == 'clear' then
  local left = redis.call('PTTL', shard)
  redis.call('DEL', shard)
  redis.call('SETRANGE', shard, ARGV[3], ARGV[4])
  expire_in(string.format('%.0f', left))
end
return ''
