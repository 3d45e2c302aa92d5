//! One shard of a filter: making it, clearing it and changing what follows its bits.

use redis::ConnectionLike;

use super::continuity::{STAMP_LEN, Stamp};
use super::receipt::RECEIPTS_LEN;
use super::scripts::{CREATE, external};
use super::server::Server;
use super::trailer::{GUARD_LEN, TRAILER_LEN, Trailer, field};
use super::value::{Guarded, TimeToLive};
use crate::error::Result;

/// The bytes that follow a shard's bits.
pub(super) const OVERHEAD: usize = RECEIPTS_LEN + STAMP_LEN + TRAILER_LEN;

/// Shard 0 has the filter's own name. No hash tag is added, so a cluster spreads the shards.
pub(super) fn key_of(name: &str, index: u32) -> String {
    if index == 0 { name.into() } else { format!("{name}:shard:{index}") }
}

/// A shard whose parameters are known.
pub(super) struct Shard {
    pub value: Guarded,
    pub trailer: Trailer,
}

impl Shard {
    pub fn new(name: &str, trailer: Trailer) -> Self {
        let value = Guarded { key: key_of(name, trailer.index), guard: field(&trailer.encode(), 0) };
        Self { value, trailer }
    }

    pub fn bytes(&self) -> u64 {
        self.trailer.identity.shard_bytes()
    }

    /// All that follows the bits of an empty shard.
    ///
    /// It is sent as one argument, and is the only way that the secret is. SLOWLOG keeps just the first
    /// 128 bytes of an argument, which here are empty receipts.
    fn empty_overhead(&self, connection: &mut dyn ConnectionLike) -> Result<Vec<u8>> {
        let stamp = Stamp::new(&Server::of(connection, &self.value.key)?)?;
        Ok([&[0; RECEIPTS_LEN][..], &stamp.encode(), &Trailer { count: 0, ..self.trailer }.encode()].concat())
    }

    /// Says whether the key was free. If not, it is left as it is.
    pub fn create(&self, connection: &mut dyn ConnectionLike, time_to_live: TimeToLive) -> Result<bool> {
        let overhead = self.empty_overhead(connection)?;
        let reply = self
            .value
            .run(connection, &CREATE, |command| command.arg(self.bytes()).arg(&overhead).arg(time_to_live.0));
        reply.map_err(external)
    }

    /// Marks it as ready.
    pub fn publish(&self, connection: &mut dyn ConnectionLike, time_to_live: TimeToLive) -> Result<()> {
        let ready = Trailer { ready: true, ..self.trailer }.encode();
        let at = self.bytes() + (OVERHEAD - TRAILER_LEN) as u64;
        self.value
            .manage(connection, "publish", |command| {
                command.arg(at).arg(&ready[..GUARD_LEN]).arg(time_to_live.0)
            })
            .map(drop)
    }

    pub fn clear(&self, connection: &mut dyn ConnectionLike) -> Result<()> {
        let overhead = self.empty_overhead(connection)?;
        self.value.manage(connection, "clear", |command| command.arg(self.bytes()).arg(&overhead)).map(drop)
    }

    /// Turns the value `old`, of version 1, into this shard. Its bits, count and expiry stay.
    pub fn upgrade(&self, connection: &mut dyn ConnectionLike, old: &Guarded) -> Result<()> {
        let overhead = self.empty_overhead(connection)?;
        let outcome = old.manage(connection, "upgrade", |command| command.arg(self.bytes()).arg(&overhead));
        // Another client may have done it first.
        outcome.map(drop).or_else(|error| self.value.time_to_live(connection).map(drop).or(Err(error)))
    }

    /// Replaces the stamp, unless it is no longer `old`.
    pub fn restamp(
        &self,
        connection: &mut dyn ConnectionLike,
        old: &[u8; STAMP_LEN],
        new: Stamp,
    ) -> Result<bool> {
        let at = self.bytes() + RECEIPTS_LEN as u64;
        self.value
            .manage(connection, "restamp", |command| command.arg(at).arg(&new.encode()[..]).arg(&old[..]))
    }
}
