//! Finding, making and deleting a filter whose shards no one script can reach.
//!
//! A maker first claims shard 0, under a lease, then makes the others, and at last marks shard 0 as
//! ready. So nobody opens half of a filter, and a maker that dies holds the name only briefly.

use std::time::Duration;

use redis::ConnectionLike;

use super::shard::{Shard, key_of};
use super::trailer::{Identity, Trailer};
use super::value::{Found, Guarded, TimeToLive, peek};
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
        let (trailer, time_to_live) = match peek(connection, name)? {
            Found::Nothing => return Ok(None),
            Found::Shard { trailer, time_to_live, .. } if trailer.index == 0 => (trailer, time_to_live),
            Found::Unreadable(_, error) => return Err(error),
            Found::Shard { .. } | Found::Foreign => return Err(taken(name)),
        };
        if trailer.ready {
            if trailer.needs_upgrade {
                upgrade(connection, name, &trailer.identity)?;
            }
            return Ok(Some(trailer.identity));
        }
        if time_to_live.is_none_or(|left| left > LEASE) {
            return Err(Error::Damaged(format!("the filter {name:?} was never finished: delete it")));
        }
        std::thread::sleep(POLL);
    }
}

/// Brings shards of version 1 up to date. Shard 0 comes last, so that the next client takes up an upgrade
/// that was cut short. A shard that is missing or damaged is left to fail when it is used.
fn upgrade(connection: &mut dyn ConnectionLike, name: &str, identity: &Identity) -> Result<()> {
    for index in (0..identity.shape.shards()).rev() {
        if let Found::Shard { value, trailer, .. } = peek(connection, &key_of(name, index))?
            && trailer.needs_upgrade
            && (trailer.identity, trailer.index) == (*identity, index)
        {
            Shard::new(name, identity.trailer(index)).upgrade(connection, &value)?;
        }
    }
    Ok(())
}

/// Makes an empty filter, unless the name is taken.
pub(super) fn create(
    connection: &mut dyn ConnectionLike,
    name: &str,
    identity: &Identity,
    time_to_live: TimeToLive,
) -> Result<bool> {
    let claim = Shard::new(name, Trailer { ready: false, ..identity.trailer(0) });
    let lease = TimeToLive::new(Some(LEASE))?;
    if !claim.create(connection, lease)? {
        return Ok(false);
    }
    let mut attempted = 1..1;
    let outcome = (|| {
        remove_leftovers(connection, name, identity.shape.shards())?;
        for index in 1..identity.shape.shards() {
            attempted.end = index + 1;
            if !Shard::new(name, identity.trailer(index)).create(connection, time_to_live)? {
                return Err(taken(&key_of(name, index)));
            }
            claim.value.expire(connection, lease)?;
        }
        claim.publish(connection, time_to_live)
    })();
    let Err(error) = outcome else { return Ok(true) };

    // The filter may be published and in use although the reply was lost. The claim's guard matches only
    // while it is not, so nothing else is deleted unless the claim could be.
    let shard = |index| Shard::new(name, identity.trailer(index)).value;
    if claim.value.delete(connection).is_ok() {
        // The first error is the one to report, and the next maker removes what is left.
        let _ = attempted.try_for_each(|index| shard(index).delete(connection));
    } else if shard(0).time_to_live(connection).is_ok() {
        return Ok(true);
    }
    Err(error)
}

/// Deletes the empty shards that a maker who died has left.
fn remove_leftovers(connection: &mut dyn ConnectionLike, name: &str, shards: u32) -> Result<()> {
    let leftovers = later_shards(connection, name, shards)?;
    if leftovers.iter().any(|leftover| leftover.has_keys) {
        return Err(Error::Damaged(format!(
            "the filter {name:?} has lost its first shard, and others still hold keys: delete it to start again"
        )));
    }
    leftovers.iter().try_for_each(|leftover| leftover.value.delete(connection))
}

/// Deletes all that is left of a filter, and says whether there was anything.
pub(super) fn delete(connection: &mut dyn ConnectionLike, name: &str) -> Result<bool> {
    let (first, shards) = match peek(connection, name)? {
        Found::Nothing => (None, 0),
        Found::Shard { value, trailer, .. } if trailer.index == 0 => {
            (Some(value), trailer.identity.shape.shards())
        }
        Found::Unreadable(value, _) => (Some(value), 0),
        Found::Shard { .. } | Found::Foreign => return Err(taken(name)),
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
        match peek(connection, &key_of(name, index))? {
            Found::Shard { value, trailer, .. } if trailer.index == index => {
                end = end.max(trailer.identity.shape.shards());
                found.push(Leftover { value, has_keys: trailer.count > 0 });
            }
            Found::Unreadable(value, _) => found.push(Leftover { value, has_keys: true }),
            Found::Nothing | Found::Foreign | Found::Shard { .. } => {}
        }
        index += 1;
    }
    Ok(found)
}
