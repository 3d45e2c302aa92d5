//! One Redis key of a filter, and each thing that can be done to it.

use std::time::Duration;

use redis::{Cmd, ConnectionLike, FromRedisValue, RedisError};

use super::scripts::{CREATE, MANAGE, PEEK, Script, Visitor};
use super::trailer::{COUNT_AT, GUARD_LEN, TRAILER_LEN, Trailer};
use crate::error::{Error, Result};

/// How much of a shard one script copies out, so that other clients get their turn.
const READ_BYTES: usize = 1 << 20;
/// Far enough away, and well within the integers that Lua holds exactly.
const LONGEST_LIFE: Duration = Duration::from_secs(100 * 365 * 24 * 60 * 60);

/// Shard 0 has the filter's own name. No hash tag is added, so a cluster spreads the shards.
pub(super) fn key_of(name: &str, index: u32) -> String {
    if index == 0 { name.into() } else { format!("{name}:shard:{index}") }
}

/// Milliseconds to live as the scripts take them, with -1 for ever.
#[derive(Clone, Copy)]
pub(super) struct Life(i64);

impl Life {
    pub fn new(duration: Option<Duration>) -> Result<Self> {
        match duration {
            None => Ok(Self(-1)),
            Some(duration) if (Duration::from_millis(1)..=LONGEST_LIFE).contains(&duration) => {
                Ok(Self(duration.as_millis() as i64))
            }
            Some(duration) => {
                Err(Error::Invalid(format!("an expiry must be 1 ms to 100 years away, not {duration:?}")))
            }
        }
    }
}

/// What a key holds.
pub(super) enum Found {
    Nothing,
    /// A value that is no part of a filter.
    Foreign,
    Shard(Trailer, Option<Duration>),
    /// A part of a filter whose parameters cannot be read, with the bytes that guard it.
    Unreadable(Error, [u8; GUARD_LEN]),
}

pub(super) fn peek(connection: &mut dyn ConnectionLike, key: &str) -> Result<Found> {
    let reply: Option<(Vec<u8>, u64, i64)> =
        PEEK.run(connection, key, |command| command).map_err(external)?;
    let Some((end, len, life)) = reply else { return Ok(Found::Nothing) };
    let Some(end) = end.first_chunk().filter(|_| Trailer::is_marked(&end)) else { return Ok(Found::Foreign) };
    Ok(match Trailer::decode(end, len) {
        Ok(trailer) => Found::Shard(trailer, u64::try_from(life).ok().map(Duration::from_millis)),
        Err(error) => Found::Unreadable(error, guard_of(end)),
    })
}

fn guard_of(trailer: &[u8; TRAILER_LEN]) -> [u8; GUARD_LEN] {
    std::array::from_fn(|at| trailer[at])
}

fn external(cause: RedisError) -> Error {
    Error::external("Redis", cause)
}

/// A key, and what it must hold for an operation to go ahead.
pub(super) struct Guarded {
    key: String,
    guard: [u8; GUARD_LEN],
}

impl Guarded {
    pub fn new(key: String, guard: [u8; GUARD_LEN]) -> Self {
        Self { key, guard }
    }

    fn run<T: FromRedisValue>(
        &self,
        connection: &mut dyn ConnectionLike,
        script: &Script,
        arguments: impl Fn(&mut Cmd) -> &mut Cmd,
    ) -> Result<T> {
        let reply = script.run(connection, &self.key, |command| arguments(command.arg(&self.guard[..])));
        reply.map_err(|cause| match cause.code() {
            Some("SEGFILTERLOST") => self.lost(),
            Some("SEGFILTERCHANGED") => self.changed(),
            _ => external(cause),
        })
    }

    fn lost(&self) -> Error {
        Error::Damaged(format!(
            "the Redis key {:?} is gone: it expired, was evicted or was deleted",
            self.key
        ))
    }

    fn changed(&self) -> Error {
        Error::Mismatch(format!("the Redis key {:?} was replaced since this filter was opened", self.key))
    }

    pub fn delete(&self, connection: &mut dyn ConnectionLike) -> Result<()> {
        self.run(connection, &MANAGE, |command| command.arg("delete"))
    }

    pub fn expire(&self, connection: &mut dyn ConnectionLike, life: Life) -> Result<()> {
        self.run(connection, &MANAGE, |command| command.arg("expire").arg(life.0))
    }

    pub fn read(&self, connection: &mut dyn ConnectionLike, bytes: &mut [u8]) -> Result<()> {
        for (start, part) in (0..).step_by(READ_BYTES).zip(bytes.chunks_mut(READ_BYTES)) {
            let last = start + part.len() - 1;
            let reply: Vec<u8> =
                self.run(connection, &MANAGE, |command| command.arg("read").arg(start).arg(last))?;
            if reply.len() != part.len() {
                return Err(self.changed());
            }
            part.copy_from_slice(&reply);
        }
        Ok(())
    }
}

/// A shard whose parameters are known.
pub(super) struct Shard {
    pub value: Guarded,
    trailer: Trailer,
}

impl Shard {
    pub fn new(name: &str, trailer: Trailer) -> Self {
        Self { value: Guarded::new(key_of(name, trailer.index), guard_of(&trailer.encode())), trailer }
    }

    fn bytes(&self) -> u64 {
        self.trailer.identity.shard_bytes()
    }

    /// Says whether the key was free. If not, it is left as it is.
    pub fn create(&self, connection: &mut dyn ConnectionLike, life: Life) -> Result<bool> {
        let trailer = self.trailer.encode();
        let reply = CREATE.run(connection, &self.value.key, |command| {
            command.arg(self.bytes()).arg(&trailer[..]).arg(life.0)
        });
        reply.map_err(external)
    }

    /// Marks it as ready.
    pub fn publish(&self, connection: &mut dyn ConnectionLike, life: Life) -> Result<()> {
        let ready = Trailer { ready: true, ..self.trailer }.encode();
        self.value.run(connection, &MANAGE, |command| {
            command.arg("publish").arg(self.bytes()).arg(&ready[..]).arg(life.0)
        })
    }

    pub fn clear(&self, connection: &mut dyn ConnectionLike) -> Result<()> {
        let empty = Trailer { count: 0, ..self.trailer }.encode();
        self.value.run(connection, &MANAGE, |command| command.arg("clear").arg(self.bytes()).arg(&empty[..]))
    }

    /// Its count of keys and its time to live.
    pub fn status(&self, connection: &mut dyn ConnectionLike) -> Result<(u64, Option<Duration>)> {
        match peek(connection, &self.value.key)? {
            Found::Shard(found, life) if guard_of(&found.encode()) == self.value.guard => {
                Ok((found.count, life))
            }
            Found::Nothing => Err(self.value.lost()),
            _ => Err(self.value.changed()),
        }
    }

    /// Says for each key whether all of its bits were set before the visit.
    pub fn visit(
        &self,
        connection: &mut dyn ConnectionLike,
        keys: &[&[u64]],
        visitor: &Visitor,
    ) -> Result<Vec<bool>> {
        let first_bit = u64::from(self.trailer.index) * self.bytes() * 8;
        let reply: Vec<u8> = self.value.run(connection, &visitor.script, |command| {
            visitor.add_keys(command.arg((self.bytes() + COUNT_AT as u64) * 8), keys, first_bit)
        })?;
        if reply.len() != keys.len() {
            return Err(Error::external("Redis", format!("{} answers for {} keys", reply.len(), keys.len())));
        }
        Ok(reply.into_iter().map(|answer| answer != b'0').collect())
    }
}
