//! A Bloom filter that processes share through Redis 7 or later, or Valkey. It needs no server module.

mod continuity;
mod lifecycle;
mod open_shard;
mod options;
mod receipt;
mod recovery;
mod scripts;
mod server;
mod shard;
mod store;
mod trailer;
mod value;

use std::time::Duration;

pub use options::RedisOptions;
use redis::ConnectionLike;
pub use store::RedisStore;
use trailer::Identity;
use value::TimeToLive;

use super::hashing::Hashing;
use super::store::StoredBloom;
use crate::error::{Error, Result};
use crate::key::scheme::{Bytes, Scheme};

/// A Bloom filter in Redis, over a connection `C` of your own: single, pooled or cluster, owned or `&mut`.
///
/// Inserting, probing, clearing and copying down are the methods of [`StoredBloom`]. An insert or a probe
/// is one atomic round trip, and a batch is one for each shard. A lost connection, a lost shard, a
/// filter that was made again, or a restart or failover that may have lost inserts is an error, never "absent".
///
/// ```no_run
/// use segfilter::mutable::redis::{RedisBloom, RedisOptions};
///
/// let connection = redis::Client::open("redis://:password@localhost")?.get_connection()?;
/// let mut seen = RedisBloom::open_or_create(connection, "seen", RedisOptions::new(1_000_000, 1e-4))?;
/// if seen.insert("order:17")? {
///     println!("no other client has seen it");
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub type RedisBloom<C, S = Bytes> = StoredBloom<RedisStore<C>, S>;

/// Deletes all that is left of the filter of this name, and says whether there was anything.
pub fn delete(mut connection: impl ConnectionLike, name: &str) -> Result<bool> {
    lifecycle::delete(&mut connection, name)
}

impl<C, S: Scheme> RedisBloom<C, S> {
    fn over(connection: C, name: &str, identity: Identity) -> Result<Self> {
        let hashing = Hashing::of_stored(identity.scheme, identity.secret)?;
        Ok(Self { store: RedisStore::new(connection, name, identity), shape: identity.shape, hashing })
    }

    /// Its name, which is also the Redis key of its first shard.
    pub fn name(&self) -> &str {
        self.store.name()
    }

    /// The same filter over another connection, such as one from a pool. It costs no round trip.
    pub fn attach<D>(&self, connection: D) -> RedisBloom<D, S> {
        StoredBloom { store: self.store.attach(connection), shape: self.shape, hashing: self.hashing }
    }

    /// Lets go of the connection. Threads can share the result, and [`attach`](Self::attach) their own.
    pub fn detach(self) -> RedisBloom<(), S> {
        self.attach(())
    }
}

impl<C: ConnectionLike, S: Scheme> RedisBloom<C, S> {
    /// Makes an empty filter. Fails if the name is taken.
    pub fn create(mut connection: C, name: &str, options: RedisOptions) -> Result<Self> {
        let identity = options.new_identity(S::ID)?;
        if !lifecycle::create(&mut connection, name, &identity, options.time_to_live()?)? {
            return Err(Error::AlreadyExists(format!("the Redis key {name:?} exists already")));
        }
        Self::over(connection, name, identity)
    }

    /// Opens a filter by its name alone. The server has its parameters and any secret.
    pub fn open(mut connection: C, name: &str) -> Result<Self> {
        match lifecycle::find(&mut connection, name)? {
            Some(identity) => Self::over(connection, name, identity),
            None => Err(Error::Invalid(format!("Redis has no filter named {name:?}"))),
        }
    }

    /// Opens the filter, which must have these parameters, or makes it if there is none. Clients that race
    /// all get the same one. An existing filter keeps its expiry.
    pub fn open_or_create(mut connection: C, name: &str, options: RedisOptions) -> Result<Self> {
        let (identity, time_to_live) = (options.new_identity(S::ID)?, options.time_to_live()?);
        loop {
            if let Some(found) = lifecycle::find(&mut connection, name)? {
                options.check(name, &found)?;
                return Self::over(connection, name, found);
            }
            if lifecycle::create(&mut connection, name, &identity, time_to_live)? {
                return Self::over(connection, name, identity);
            }
        }
    }

    /// How many inserts, by all clients, found their key new. It also checks that every shard is there.
    pub fn count(&mut self) -> Result<u64> {
        let counts = self.store.on_each_shard(|shard, connection| shard.count(connection))?;
        Ok(counts.into_iter().fold(0, u64::saturating_add))
    }

    /// Whether it holds no keys.
    pub fn is_empty(&mut self) -> Result<bool> {
        Ok(self.count()? == 0)
    }

    /// The false-positive rate to expect from its count. Overfilling takes it past the rate asked for.
    pub fn expected_rate(&mut self) -> Result<f64> {
        let count = self.count()?;
        Ok(self.shape.rate_with(count))
    }

    /// Lets the whole filter expire this long from now, or never with `None`.
    pub fn expire_in(&mut self, time_to_live: impl Into<Option<Duration>>) -> Result<()> {
        let time_to_live = TimeToLive::new(time_to_live.into())?;
        self.store
            .on_each_shard(|open, connection| open.shard.value.expire(connection, time_to_live))
            .map(drop)
    }

    /// How long it is until the filter expires, if it does.
    pub fn time_to_live(&mut self) -> Result<Option<Duration>> {
        let times = self.store.on_each_shard(|open, connection| open.shard.value.time_to_live(connection))?;
        Ok(times.into_iter().flatten().min())
    }
}

fn random() -> Result<u64> {
    getrandom::u64().map_err(|cause| Error::external("random source", cause.to_string()))
}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/redis.md")]
struct Manual;
