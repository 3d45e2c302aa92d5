//! What a server says of itself, as far as that bears on whether it has every write.

use redis::{ConnectionLike, FromRedisValue, InfoDict};

use super::continuity::ServerIds;
use super::scripts::{SURVEY, external};
use crate::error::{Error, Result};

/// The primary that has some key.
pub(super) struct Server {
    pub ids: ServerIds,
    /// It was a replica before its current replication id, or loaded that id's forerunner from a snapshot.
    pub has_former_history: bool,
    /// This process has been a replica at some time.
    pub was_replica: bool,
    /// It is a cluster node, and this process has received keys by migration.
    pub has_imported_keys: bool,
    /// The other nodes of its cluster that are healthy primaries with slots.
    pub other_primaries: Vec<u64>,
}

impl Server {
    /// Asks the server that has `key`, or would have it.
    pub fn of(connection: &mut dyn ConnectionLike, key: &str) -> Result<Self> {
        let (text, nodes): (String, String) =
            SURVEY.run(connection, key, |command| command).map_err(external)?;
        let info = InfoDict::new(&text);
        let id = |name: &str| {
            (info.get::<String>(name).as_deref().and_then(short_id))
                .ok_or_else(|| Error::Unsupported(format!("a Redis server whose INFO has no {name}")))
        };
        let is_zero = |name| info.get::<u64>(name) == Some(0);

        let (own, others): (Vec<_>, _) =
            nodes.lines().filter_map(Node::parse).partition(|node| node.is_myself);
        let node = match own.first() {
            Some(node) => node.id,
            // A primary without replicas is known by its port. One with them cannot be told from them.
            None if is_zero("repl_backlog_active") => info.get("tcp_port").unwrap_or(0),
            None => 0,
        };
        let process = id("run_id")?;
        let durable = !is_zero("aof_enabled") && syncs_every_write(connection, key, process)?;
        let has_former_history = id("master_replid2")? != 0;
        Ok(Self {
            ids: ServerIds { history: id("master_replid")?, process, node, durable },
            has_former_history,
            was_replica: has_former_history || !is_zero("total_net_repl_input_bytes"),
            has_imported_keys: !own.is_empty() && text.contains("cmdstat_restore"),
            other_primaries: others.iter().filter(|node| node.serves_slots).map(|node| node.id).collect(),
        })
    }
}

/// The first 64 bits of one of Redis's random hexadecimal ids.
fn short_id(id: &str) -> Option<u64> {
    u64::from_str_radix(id.get(..16)?, 16).ok()
}

/// A line of `CLUSTER NODES`.
struct Node {
    id: u64,
    is_myself: bool,
    serves_slots: bool,
}

impl Node {
    fn parse(line: &str) -> Option<Self> {
        let fields: Vec<_> = line.split(' ').collect();
        let [id, _address, flags, _primary, _ping, _pong, _epoch, _link, slots @ ..] = &fields[..] else {
            return None;
        };
        let has = |wanted| flags.split(',').any(|flag| flag == wanted);
        let serves_slots = has("master") && !has("fail") && !has("fail?") && !slots.is_empty();
        Some(Self { id: short_id(id)?, is_myself: has("myself"), serves_slots })
    }
}

/// Whether the server syncs its append-only file before each reply. One that will not say counts as not.
fn syncs_every_write(connection: &mut dyn ConnectionLike, key: &str, process: u64) -> Result<bool> {
    // No script may call CONFIG, and a cluster client would send it to any node. But it sends a packed
    // pipeline to the node that has the first command's key. The run id shows that it did.
    let mut pipeline = redis::pipe();
    pipeline.cmd("EXISTS").arg(key).cmd("INFO").arg("server");
    pipeline
        .cmd("CONFIG")
        .arg("GET")
        .arg("appendfsync")
        .cmd("CONFIG")
        .arg("GET")
        .arg("no-appendfsync-on-rewrite");
    let replies = match connection.req_packed_commands(&pipeline.get_packed_pipeline(), 0, pipeline.len()) {
        Ok(replies) => replies,
        Err(refusal) if refusal.code().is_some() => return Ok(false),
        Err(cause) => return Err(external(cause)),
    };
    let [_, info, fsync, pauses] = &replies[..] else { return Ok(false) };
    let run_id = InfoDict::from_redis_value_ref(info).ok().and_then(|info| info.get::<String>("run_id"));
    let is = |reply, wanted: &str| {
        Vec::<(String, String)>::from_redis_value_ref(reply)
            .is_ok_and(|pairs| pairs.iter().any(|pair| pair.1 == wanted))
    };
    Ok(run_id.as_deref().and_then(short_id) == Some(process) && is(fsync, "always") && is(pauses, "no"))
}
