//! One Redis key: what it holds, and what can be done to it without knowing a filter's parameters.

use std::time::Duration;

use redis::{Cmd, ConnectionLike, FromRedisValue, RedisError, RedisResult};

use super::scripts::{MANAGE, PEEK, Script, external};
use super::trailer::{GUARD_LEN, Trailer, field};
use crate::error::{Error, Result};

/// Far enough away, and well within the integers that Lua holds exactly.
const LONGEST_TIME_TO_LIVE: Duration = Duration::from_secs(100 * 365 * 24 * 60 * 60);
const GONE: &str = "SEGFILTERLOST";
const REPLACED: &str = "SEGFILTERCHANGED";

/// In milliseconds, as the scripts take it, with -1 for ever.
#[derive(Clone, Copy)]
pub(super) struct TimeToLive(pub i64);

impl TimeToLive {
    pub fn new(duration: Option<Duration>) -> Result<Self> {
        match duration {
            None => Ok(Self(-1)),
            Some(duration) if (Duration::from_millis(1)..=LONGEST_TIME_TO_LIVE).contains(&duration) => {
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
    Shard {
        value: Guarded,
        trailer: Trailer,
        time_to_live: Option<Duration>,
    },
    /// A part of a filter whose parameters cannot be read.
    Unreadable(Guarded, Error),
}

pub(super) fn peek(connection: &mut dyn ConnectionLike, key: &str) -> Result<Found> {
    let reply: Option<(Vec<u8>, u64, i64)> =
        PEEK.run(connection, key, |command| command).map_err(external)?;
    let Some((end, len, milliseconds)) = reply else { return Ok(Found::Nothing) };
    let Some(end) = end.first_chunk().filter(|end| Trailer::is_marked(end)) else {
        return Ok(Found::Foreign);
    };
    let value = Guarded { key: key.into(), guard: field(end, 0) };
    let time_to_live = u64::try_from(milliseconds).ok().map(Duration::from_millis);
    Ok(match Trailer::decode(end, len) {
        Ok(trailer) => Found::Shard { value, trailer, time_to_live },
        Err(error) => Found::Unreadable(value, error),
    })
}

/// A key, and the start of the trailer that it must have for an operation to go ahead.
pub(super) struct Guarded {
    pub key: String,
    pub guard: [u8; GUARD_LEN],
}

impl Guarded {
    /// Runs a script that starts with `guard.lua`. Pass its errors to [`explain`](Self::explain).
    pub fn run<T: FromRedisValue>(
        &self,
        connection: &mut dyn ConnectionLike,
        script: &Script,
        arguments: impl Fn(&mut Cmd) -> &mut Cmd,
    ) -> RedisResult<T> {
        script.run(connection, &self.key, |command| arguments(command.arg(&self.guard[..])))
    }

    /// Runs an action of `manage.lua`, and says whether it was taken.
    pub fn manage(
        &self,
        connection: &mut dyn ConnectionLike,
        action: &str,
        arguments: impl Fn(&mut Cmd) -> &mut Cmd,
    ) -> Result<bool> {
        self.run(connection, &MANAGE, |command| arguments(command.arg(action)))
            .map_err(|cause| self.explain(cause))
    }

    pub fn explain(&self, cause: RedisError) -> Error {
        match cause.code() {
            Some(GONE) => self.gone(),
            Some(REPLACED) => self.replaced(),
            Some("SEGFILTERRESENT") => Error::external(
                "Redis",
                "a batch was sent again after a lost reply: its keys are in, but which were new is not known",
            ),
            _ => external(cause),
        }
    }

    fn gone(&self) -> Error {
        Error::Damaged(format!(
            "the Redis key {:?} is gone: it expired, was evicted or was deleted",
            self.key
        ))
    }

    pub fn replaced(&self) -> Error {
        Error::Mismatch(format!("the Redis key {:?} was replaced since this filter was opened", self.key))
    }

    /// Succeeds if the key is gone already, as it is when the command is sent twice.
    pub fn delete(&self, connection: &mut dyn ConnectionLike) -> Result<()> {
        match self.run::<()>(connection, &MANAGE, |command| command.arg("delete")) {
            Err(cause) if cause.code() != Some(GONE) => Err(self.explain(cause)),
            _ => Ok(()),
        }
    }

    pub fn expire(&self, connection: &mut dyn ConnectionLike, time_to_live: TimeToLive) -> Result<()> {
        self.manage(connection, "expire", |command| command.arg(time_to_live.0)).map(drop)
    }

    /// Fails unless the key holds this very shard.
    pub fn time_to_live(&self, connection: &mut dyn ConnectionLike) -> Result<Option<Duration>> {
        match peek(connection, &self.key)? {
            Found::Shard { value, time_to_live, .. } if value.guard == self.guard => Ok(time_to_live),
            Found::Nothing => Err(self.gone()),
            _ => Err(self.replaced()),
        }
    }
}
