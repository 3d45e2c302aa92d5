-- Stops if the shard may have lost inserts. The client then looks closer: see continuity.rs, whose
-- `Expectation` is ARGV[2].
local _, label_end = string.find(replication, 'master_replid:', 1, true)
local history = string.sub(replication, label_end + 1, label_end + 16)
local stamped_history, epoch, marked_lossy = struct.unpack('c16c8B', ending)
local count = struct.unpack('>I8', ending, 113)
local seen_epoch, seen_count, refilling, harmless_change = struct.unpack('>c8I8Bc32', ARGV[2])
if
  marked_lossy > refilling
  or (stamped_history ~= history and stamped_history .. history ~= harmless_change)
  or (epoch == seen_epoch and count < seen_count)
then
  return redis.error_reply('SEGFILTERREVIEW shard')
end

-- Every reply starts with the shard's `Progress`.
local function reply(body)
  return struct.pack('>c8I8', epoch, count) .. body
end
