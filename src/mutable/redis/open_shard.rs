//! Reading and setting a shard's bits, but only while it has every insert.

use std::sync::{Mutex, MutexGuard, PoisonError};

use redis::{Cmd, ConnectionLike};

use super::continuity::{Expectation, Progress, STAMP_LEN, Stamp};
use super::receipt::Request;
use super::scripts::{ENDING, READ, Script, Visitor};
use super::server::Server;
use super::shard::{OVERHEAD, Shard};
use super::trailer::{COUNT_AT, TRAILER_LEN, field};
use crate::error::{Error, Result};

/// How much of a shard one script copies out, so that other clients get their turn.
const READ_BYTES: usize = 1 << 20;
/// An operation starts again when the shard changes servers under it, which does not happen often in a row.
const MOST_ATTEMPTS: usize = 8;

/// A shard of an open filter, with the furthest progress that this process has seen it make.
pub(super) struct OpenShard<'a> {
    pub shard: Shard,
    pub seen: &'a Mutex<Progress>,
}

/// The outcome of a closer look at a shard.
pub(super) struct Review {
    /// The stamp that it should have now.
    pub stamp: Stamp,
    /// The replication id that it bore, unless inserts may have been lost since then.
    continues: Option<u64>,
}

impl OpenShard<'_> {
    fn seen(&self) -> MutexGuard<'_, Progress> {
        self.seen.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Judges whether it may have lost inserts, and stamps it with the verdict for all other clients.
    pub fn review(&self, connection: &mut dyn ConnectionLike) -> Result<Review> {
        let value = &self.shard.value;
        for _ in 0..MOST_ATTEMPTS {
            // In this order, so that each of the three is at least as recent as the one before.
            let seen = *self.seen();
            let ending: Vec<u8> =
                value.run(connection, &ENDING, |command| command).map_err(|cause| value.explain(cause))?;
            let server = Server::of(connection, &value.key)?;

            if ending.len() != STAMP_LEN + TRAILER_LEN {
                return Err(value.replaced());
            }
            let (stored, count) =
                (field(&ending, 0), u64::from_be_bytes(field(&ending, STAMP_LEN + COUNT_AT)));
            let sound = Stamp::decode(&stored).filter(|old| {
                old.is_continued_by(&server) && !Progress { epoch: old.epoch, count }.is_behind(seen)
            });
            let stamp = match sound {
                Some(old) => Stamp { server: server.ids, ..old },
                None => Stamp { lossy: true, ..Stamp::new(&server)? },
            };
            // If the server refuses writes, the verdict still stands, and the next client reaches it again.
            if stamp.encode() == stored || self.shard.restamp(connection, &stored, stamp).unwrap_or(true) {
                return Ok(Review { stamp, continues: sound.map(|old| old.server.history) });
            }
        }
        Err(self.unsettled())
    }

    /// Takes off the mark that `review` found.
    pub fn accept(&self, connection: &mut dyn ConnectionLike, review: &Review) -> Result<bool> {
        self.shard.restamp(connection, &review.stamp.encode(), Stamp { lossy: false, ..review.stamp })
    }

    pub fn lossy(&self) -> Error {
        Error::Damaged(format!(
            "the Redis key {:?} may have lost inserts, as in a restart or failover: \
             call the filter's `refill` or `accept_loss`",
            self.shard.value.key
        ))
    }

    fn unsettled(&self) -> Error {
        Error::Conflict(format!("the Redis key {:?} keeps changing servers: try again", self.shard.value.key))
    }

    /// Runs a script that has `continuity.lua`. Gives the shard's count, and the rest of the reply, of `len` bytes.
    fn run(
        &self,
        connection: &mut dyn ConnectionLike,
        script: &Script,
        refilling: bool,
        len: usize,
        arguments: impl Fn(&mut Cmd) -> &mut Cmd,
    ) -> Result<(u64, Vec<u8>)> {
        let (value, mut harmless_change) = (&self.shard.value, None);
        for _ in 0..MOST_ATTEMPTS {
            let expectation = Expectation { seen: *self.seen(), refilling, harmless_change }.encode();
            match value.run::<Vec<u8>>(connection, script, |command| arguments(command.arg(&expectation))) {
                Ok(mut reply) if reply.len() == Progress::LEN + len => {
                    let (progress, mut seen) = (Progress::decode(&field(&reply, 0)), self.seen());
                    // Another thread may have had a later reply sooner.
                    if !progress.is_behind(*seen) {
                        *seen = progress;
                    }
                    reply.drain(..Progress::LEN);
                    return Ok((progress.count, reply));
                }
                Ok(_) => return Err(value.replaced()),
                Err(cause) if cause.code() == Some("SEGFILTERREVIEW") => {
                    let Review { stamp, continues } = self.review(connection)?;
                    let former =
                        continues.filter(|_| refilling || !stamp.lossy).ok_or_else(|| self.lossy())?;
                    harmless_change = Some([former, stamp.server.history]);
                }
                Err(cause) => return Err(value.explain(cause)),
            }
        }
        Err(self.unsettled())
    }

    pub fn count(&self, connection: &mut dyn ConnectionLike) -> Result<u64> {
        Ok(self.run(connection, &READ, false, 1, |command| command.arg(0).arg(0))?.0)
    }

    pub fn read(&self, connection: &mut dyn ConnectionLike, bytes: &mut [u8]) -> Result<()> {
        for (start, part) in (0..).step_by(READ_BYTES).zip(bytes.chunks_mut(READ_BYTES)) {
            let last = start + part.len() - 1;
            let (_, reply) =
                self.run(connection, &READ, false, part.len(), |command| command.arg(start).arg(last))?;
            part.copy_from_slice(&reply);
        }
        Ok(())
    }

    /// Says for each key whether all of its bits were set before the visit.
    pub fn visit(
        &self,
        connection: &mut dyn ConnectionLike,
        keys: &[&[u64]],
        visitor: &Visitor,
        refilling: bool,
    ) -> Result<Vec<bool>> {
        let bytes = self.shard.bytes();
        let first_bit = u64::from(self.shard.trailer.index) * bytes * 8;
        let request = visitor.writes.then(Request::new).transpose()?;
        let (_, answers) = self.run(connection, &visitor.script, refilling, keys.len(), |command| {
            if let Some(Request { id, bucket }) = &request {
                let count_at = bytes + (OVERHEAD - TRAILER_LEN + COUNT_AT) as u64;
                command.arg(count_at * 8).arg(bytes + bucket.start).arg(bytes + bucket.end - 1).arg(&id[..]);
            }
            visitor.add_keys(command, keys, first_bit)
        })?;
        Ok(answers.into_iter().map(|answer| answer != b'0').collect())
    }
}
