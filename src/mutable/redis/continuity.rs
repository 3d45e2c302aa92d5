//! Whether a shard still has every insert that was acknowledged.
//!
//! A restart or a failover can take a shard back in time. So each shard bears a stamp with its server's
//! replication id, which changes at both, and `continuity.lua` compares the two before any bit is touched.
//! The id also changes harmlessly, and [`Stamp::is_continued_by`] tells those cases apart. As a second
//! check, each client remembers the highest count that it has seen.

use super::server::Server;
use super::trailer::field;
use crate::error::Result;
use crate::format::fields::{Fields, record};

pub(super) const STAMP_LEN: usize = 48;
/// A replication id is kept as the hexadecimal digits that a script finds in `INFO`.
const HISTORY_LEN: usize = 16;

#[derive(Clone, Copy, PartialEq)]
pub(super) struct ServerIds {
    /// Its replication id.
    pub history: u64,
    /// Its run id.
    pub process: u64,
    /// An id that outlasts a restart, or 0 if it has none.
    pub node: u64,
    /// It syncs every write to disk before it replies.
    pub durable: bool,
}

/// Says on which server a shard was last known to be whole, or found not to be.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Stamp {
    pub server: ServerIds,
    /// Random, and drawn again whenever the shard's count may rightly fall.
    pub epoch: u64,
    /// The shard may have lost inserts, and nobody has refilled it or accepted that.
    pub lossy: bool,
}

impl Stamp {
    pub fn new(server: &Server) -> Result<Self> {
        Ok(Self { server: server.ids, epoch: super::random()?, lossy: false })
    }

    pub fn encode(&self) -> [u8; STAMP_LEN] {
        let ServerIds { history, process, node, durable } = self.server;
        let rest: [u8; STAMP_LEN - HISTORY_LEN] =
            record(&[(self.epoch, 8), (self.lossy.into(), 1), (durable.into(), 7), (process, 8), (node, 8)]);
        field(&[&digits(history)[..], &rest].concat(), 0)
    }

    /// `None` for bytes that no stamp has.
    pub fn decode(bytes: &[u8; STAMP_LEN]) -> Option<Self> {
        let history = u64::from_str_radix(str::from_utf8(&bytes[..HISTORY_LEN]).ok()?, 16).ok()?;
        let mut fields = Fields(&bytes[HISTORY_LEN..]);
        let [epoch, lossy, durable, process, node] = [8, 1, 7, 8, 8].map(|width| fields.take(width));
        let stamp = Self {
            server: ServerIds { history, process, node, durable: durable != 0 },
            epoch,
            lossy: lossy != 0,
        };
        (stamp.encode() == *bytes).then_some(stamp)
    }

    /// Whether a shard with this stamp can have come to be on `now` without losing a write.
    pub fn is_continued_by(&self, now: &Server) -> bool {
        let then = self.server;
        if then.history == now.ids.history {
            return true;
        }
        if then.process == now.ids.process {
            // A primary takes a new id when its first replica comes, and an hour after its last one goes.
            // It then forgets the former id, which it keeps when it is promoted.
            return !now.has_former_history;
        }
        if then.node == now.ids.node {
            // The same server has restarted.
            return then.node != 0 && then.durable && now.ids.durable && !now.was_replica;
        }
        // Another node has it, either by a failover or because its slot was migrated. A failover promotes a
        // replica, and leaves the former primary without slots.
        now.has_imported_keys && (!now.was_replica || now.other_primaries.contains(&then.node))
    }
}

fn digits(history: u64) -> [u8; HISTORY_LEN] {
    field(format!("{history:016x}").as_bytes(), 0)
}

/// How far a shard has come. Within one epoch its count never falls, unless inserts are lost.
#[derive(Clone, Copy, Default)]
pub(super) struct Progress {
    pub epoch: u64,
    pub count: u64,
}

impl Progress {
    pub const LEN: usize = 16;

    pub fn decode(bytes: &[u8; Self::LEN]) -> Self {
        Self { epoch: u64::from_le_bytes(field(bytes, 0)), count: u64::from_be_bytes(field(bytes, 8)) }
    }

    pub fn is_behind(&self, other: Self) -> bool {
        self.epoch == other.epoch && self.count < other.count
    }
}

/// What a client tells `continuity.lua`.
pub(super) struct Expectation {
    pub seen: Progress,
    /// Whether to go on in a shard that is marked as lossy.
    pub refilling: bool,
    /// A stamp's replication id and the server's, if the client has found that nothing was lost between
    /// them. A server that refuses writes cannot take a new stamp, and must still answer probes.
    pub harmless_change: Option<[u64; 2]>,
}

impl Expectation {
    pub fn encode(&self) -> Vec<u8> {
        let [from, to] = self.harmless_change.map_or([[0; HISTORY_LEN]; 2], |ids| ids.map(digits));
        let Progress { epoch, count } = self.seen;
        [&epoch.to_le_bytes()[..], &count.to_be_bytes(), &[self.refilling.into()], &from, &to].concat()
    }
}
