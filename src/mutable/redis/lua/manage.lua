-- ARGV: the guard, an action, and the action's arguments. Replies whether the action was taken.
local action = ARGV[2]

local function expire_in(milliseconds)
  if tonumber(milliseconds) < 0 then
    redis.call('PERSIST', shard)
  else
    redis.call('PEXPIRE', shard, milliseconds)
  end
end

if action == 'expire' then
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
elseif action == 'restamp' then
  if string.sub(ending, 1, 48) ~= ARGV[5] then
    return 0
  end
  redis.call('SETRANGE', shard, ARGV[3], ARGV[4])
elseif action == 'upgrade' then
  local count = string.sub(ending, -8)
  redis.call('SETRANGE', shard, ARGV[3], string.sub(ARGV[4], 1, -9) .. count)
end
return 1
