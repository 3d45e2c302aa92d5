//! A Bloom filter that processes share through Redis 7 or later, or Valkey. It needs no server module.

mod lifecycle;
mod options;
mod scripts;
mod shard;
mod trailer;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

pub use options::RedisOptions;
use redis::ConnectionLike;
use scripts::Visitor;
use shard::{Life, Shard};
use trailer::Identity;

use super::hashing::Hashing;
use super::store::{BitStore, KeyBits, StoredBloom};
use crate::error::{Error, Result};
use crate::key::scheme::{Bytes, Scheme};

/// A Bloom filter in Redis, over a connection `C` of your own: single, pooled or cluster, owned or `&mut`.
///
/// Inserting, probing, clearing and copying down are the methods of [`StoredBloom`]. An insert or a probe
/// is one atomic round trip, and a batch is one for each shard. A lost connection, a lost shard or a
/// filter that was made again is an error, never "absent".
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

/// The [`BitStore`] of a [`RedisBloom`].
#[derive(Clone)]
pub struct RedisStore<C> {
    connection: C,
    filter: Arc<Opened>,
}

impl<C> fmt::Debug for RedisStore<C> {
    /// Leaves out the connection and the filter's trailer, which may both hold secrets.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RedisStore").finish_non_exhaustive()
    }
}

/// All that does not depend on the connection.
struct Opened {
    name: String,
    identity: Identity,
    inserter: Visitor,
    prober: Visitor,
}

/// Deletes all that is left of the filter of this name, and says whether there was anything.
pub fn delete(mut connection: impl ConnectionLike, name: &str) -> Result<bool> {
    lifecycle::delete(&mut connection, name)
}

impl<C, S: Scheme> RedisBloom<C, S> {
    fn over(connection: C, name: &str, identity: Identity) -> Result<Self> {
        let hashing = Hashing::of_stored(identity.scheme, identity.secret)?;
        let [inserter, prober] = [true, false].map(|writing| Visitor::new(identity.shape.hashes(), writing));
        let filter = Arc::new(Opened { name: name.into(), identity, inserter, prober });
        Ok(Self { store: RedisStore { connection, filter }, shape: identity.shape, hashing })
    }

    /// Its name, which is also the Redis key of its first shard.
    pub fn name(&self) -> &str {
        &self.store.filter.name
    }

    /// The same filter over another connection, such as one from a pool. It costs no round trip.
    pub fn attach<D>(&self, connection: D) -> RedisBloom<D, S> {
        let store = RedisStore { connection, filter: self.store.filter.clone() };
        StoredBloom { store, shape: self.shape, hashing: self.hashing }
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
        if !lifecycle::create(&mut connection, name, &identity, options.life()?)? {
            return Err(Error::Mismatch(format!("the Redis key {name:?} exists already")));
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
        let (identity, life) = (options.new_identity(S::ID)?, options.life()?);
        loop {
            if let Some(found) = lifecycle::find(&mut connection, name)? {
                options.check(name, &found)?;
                return Self::over(connection, name, found);
            }
            if lifecycle::create(&mut connection, name, &identity, life)? {
                return Self::over(connection, name, identity);
            }
        }
    }

    /// How many inserts, by all clients, found their key new. It also checks that every shard is there.
    pub fn count(&mut self) -> Result<u64> {
        let statuses = self.store.on_each_shard(Shard::status)?;
        Ok(statuses.into_iter().fold(0, |sum, (count, _)| sum.saturating_add(count)))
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
    pub fn expire_in(&mut self, life: impl Into<Option<Duration>>) -> Result<()> {
        let life = Life::new(life.into())?;
        self.store.on_each_shard(|shard, connection| shard.value.expire(connection, life)).map(drop)
    }

    /// How long it is until the filter expires, if it does.
    pub fn time_to_live(&mut self) -> Result<Option<Duration>> {
        Ok(self.store.on_each_shard(Shard::status)?.into_iter().filter_map(|(_, life)| life).min())
    }
}

impl<C: ConnectionLike> RedisStore<C> {
    fn shard(&self, index: u32) -> Shard {
        Shard::new(&self.filter.name, self.filter.identity.trailer(index))
    }

    /// Shard 0 comes last, so that it is the last to expire and frees the name only then.
    fn on_each_shard<T>(
        &mut self,
        operation: impl Fn(&Shard, &mut dyn ConnectionLike) -> Result<T>,
    ) -> Result<Vec<T>> {
        (0..self.filter.identity.shape.shards())
            .rev()
            .map(|index| operation(&self.shard(index), &mut self.connection))
            .collect()
    }

    /// Says for each key whether all of its bits were set, in one round trip for each shard.
    fn visit(&mut self, keys: KeyBits<'_>, writing: bool) -> Result<Vec<bool>> {
        let (shard_bits, hashes) =
            (self.filter.identity.shard_bytes() * 8, self.filter.identity.shape.hashes() as usize);
        let mut routed = Vec::with_capacity(keys.len());
        for (at, key) in keys.enumerate() {
            let index = key[0] / shard_bits;
            let within = index * shard_bits..self.bits().min((index + 1).saturating_mul(shard_bits));
            if key.len() != hashes || !key.iter().all(|position| within.contains(position)) {
                return Err(Error::Mismatch("these bits are not those of a key of this Redis filter".into()));
            }
            routed.push((index as u32, at, key));
        }
        routed.sort_unstable_by_key(|&(index, at, _)| (index, at));
        let visitor = if writing { &self.filter.inserter } else { &self.filter.prober };
        let mut answers = vec![true; routed.len()];
        for group in routed.chunk_by(|a, b| a.0 == b.0) {
            let keys: Vec<_> = group.iter().map(|&(_, _, key)| key).collect();
            let heard = self.shard(group[0].0).visit(&mut self.connection, &keys, visitor)?;
            for (&(_, at, _), answer) in group.iter().zip(heard) {
                answers[at] = answer;
            }
        }
        Ok(answers)
    }
}

impl<C: ConnectionLike> BitStore for RedisStore<C> {
    fn bits(&self) -> u64 {
        self.filter.identity.shape.bits()
    }

    fn set(&mut self, keys: KeyBits<'_>) -> Result<Vec<bool>> {
        Ok(self.visit(keys, true)?.into_iter().map(|were_set| !were_set).collect())
    }

    fn test(&mut self, keys: KeyBits<'_>) -> Result<Vec<bool>> {
        self.visit(keys, false)
    }

    fn clear(&mut self) -> Result<()> {
        self.on_each_shard(Shard::clear).map(drop)
    }

    fn read(&mut self, bytes: &mut [u8]) -> Result<()> {
        let parts = (0..).zip(bytes.chunks_mut(self.filter.identity.shard_bytes() as usize));
        parts
            .into_iter()
            .try_for_each(|(index, part)| self.shard(index).value.read(&mut self.connection, part))
    }
}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/redis.md")]
struct Manual;
