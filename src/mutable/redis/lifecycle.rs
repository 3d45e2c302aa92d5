//! Finding, making and deleting a filter whose shards no one script can reach.
//!
//! A maker first claims shard 0, under a lease, then makes the others, and at last marks shard 0 as
//! ready. So nobody opens half of a filter, and a maker that dies holds the name only briefly.

use std::time::Duration;

use redis::ConnectionLike;

use super::shard::{Found, Guarded, Life, Shard, key_of, peek};
use super::trailer::{Identity, Trailer};
use crate::error::{Error, Result};

/// Renewed after each shard.
const LEASE: Duration = Duration::from_secs(30);
const POLL: Duration = Duration::from_millis(10);
/// How many shards to look for when none is left to say how many there were.
const SHARDS_TO_TRY: u32 = 8;

fn taken(key: &str) -> Error {
    Error::Mismatch(format!("the Redis key {key:?} holds something else, and is left as it is"))
}

/// The filter of this name, after waiting for one that is being made.
pub(super) fn find(connection: &mut dyn ConnectionLike, name: &str) -> Result<Option<Identity>> {
    loop {
        match peek(connection, name)? {
            Found::Nothing => return Ok(None),
            Found::Shard(Trailer { index: 0, ready: true, identity, .. }, _) => return Ok(Some(identity)),
            Found::Shard(Trailer { index: 0, .. }, Some(left)) if left <= LEASE => std::thread::sleep(POLL),
            Found::Shard(Trailer { index: 0, .. }, _) => {
                return Err(Error::Damaged(format!("the filter {name:?} was never finished: delete it")));
            }
            Found::Unreadable(error, _) => return Err(error),
            Found::Shard(..) | Found::Foreign => return Err(taken(name)),
        }
    }
}

/// Makes an empty filter, unless the name is taken.
pub(super) fn create(
    connection: &mut dyn ConnectionLike,
    name: &str,
    identity: &Identity,
    life: Life,
) -> Result<bool> {
    let (claim, lease) =
        (Shard::new(name, Trailer { ready: false, ..identity.trailer(0) }), Life::new(Some(LEASE))?);
    if !claim.create(connection, lease)? {
        return Ok(false);
    }
    let mut made = Vec::new();
    let outcome = (|| {
        let leftovers = later_shards(connection, name, identity.shape.shards())?;
        if leftovers.iter().any(|leftover| leftover.has_keys) {
            return Err(Error::Damaged(format!(
                "the filter {name:?} has lost its first shard, and others still hold keys: delete it to start again"
            )));
        }
        for leftover in leftovers {
            leftover.value.delete(connection)?;
        }
        for index in 1..identity.shape.shards() {
            let shard = Shard::new(name, identity.trailer(index));
            if !shard.create(connection, life)? {
                return Err(taken(&key_of(name, index)));
            }
            made.push(shard);
            claim.value.expire(connection, lease)?;
        }
        claim.publish(connection, life)
    })();
    if outcome.is_err() {
        // The first error is the one to report, and the next maker removes what is left.
        let _ = made.iter().chain([&claim]).try_for_each(|shard| shard.value.delete(connection));
    }
    outcome.map(|()| true)
}

/// Deletes all that is left of a filter, and says whether there was anything.
pub(super) fn delete(connection: &mut dyn ConnectionLike, name: &str) -> Result<bool> {
    let (first, shards) = match peek(connection, name)? {
        Found::Nothing => (None, 0),
        Found::Shard(trailer, _) if trailer.index == 0 => {
            (Some(Shard::new(name, trailer).value), trailer.identity.shape.shards())
        }
        Found::Unreadable(_, guard) => (Some(Guarded::new(name.into(), guard)), 0),
        Found::Shard(..) | Found::Foreign => return Err(taken(name)),
    };
    // Shard 0 goes last, since it keeps other makers out.
    let later = later_shards(connection, name, shards)?;
    let values: Vec<_> = later.into_iter().map(|leftover| leftover.value).chain(first).collect();
    values.iter().try_for_each(|value| value.delete(connection))?;
    Ok(!values.is_empty())
}

struct Leftover {
    value: Guarded,
    has_keys: bool,
}

/// The shards from 1 on of whatever filter has or had this name.
fn later_shards(connection: &mut dyn ConnectionLike, name: &str, expected: u32) -> Result<Vec<Leftover>> {
    let (mut found, mut index, mut end) = (Vec::new(), 1, expected.max(SHARDS_TO_TRY));
    while index < end {
        let key = key_of(name, index);
        match peek(connection, &key)? {
            Found::Shard(trailer, _) if trailer.index == index => {
                end = end.max(trailer.identity.shape.shards());
                found.push(Leftover { value: Shard::new(name, trailer).value, has_keys: trailer.count > 0 });
            }
            Found::Unreadable(_, guard) => {
                found.push(Leftover { value: Guarded::new(key, guard), has_keys: true })
            }
            Found::Nothing | Found::Foreign | Found::Shard(..) => {}
        }
        index += 1;
    }
    Ok(found)
}
