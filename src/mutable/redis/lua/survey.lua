-- Replies with what the server says of itself: its INFO and, in a cluster, its view of the nodes.
local info = redis.call('INFO', 'server', 'persistence', 'stats', 'commandstats', 'cluster')
local in_cluster = string.find(info, 'cluster_enabled:1', 1, true)
return {replication .. info, in_cluster and redis.call('CLUSTER', 'NODES') or ''}
