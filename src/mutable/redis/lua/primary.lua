-- A replica may lag, so no script goes on there. Clients know this code, and look for the primary.
local replication = redis.call('INFO', 'replication')
if not string.find(replication, 'role:master', 1, true) then
  return redis.error_reply('READONLY a filter cannot be used on a replica, which may lag')
end
