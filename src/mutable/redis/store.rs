//! The bit store of a shared filter, which sends each key to its shard.

use std::fmt;
use std::sync::{Arc, Mutex};

use redis::ConnectionLike;

use super::continuity::Progress;
use super::open_shard::OpenShard;
use super::scripts::Visitor;
use super::shard::Shard;
use super::trailer::Identity;
use crate::error::{Error, Result};
use crate::mutable::parameters::{PARAMETERS_LEN, Parameters};
use crate::mutable::store::{BitStore, KeyBits};

/// The [`BitStore`] of a [`RedisBloom`](super::RedisBloom).
#[derive(Clone)]
pub struct RedisStore<C> {
    connection: C,
    filter: Arc<Opened>,
    /// Whether inserts may go into shards that are marked as lossy.
    refilling: bool,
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
    /// One for each shard.
    seen: Vec<Mutex<Progress>>,
}

impl Opened {
    fn shard(&self, index: u32) -> OpenShard<'_> {
        OpenShard {
            shard: Shard::new(&self.name, self.identity.trailer(index)),
            seen: &self.seen[index as usize],
        }
    }
}

impl<C> RedisStore<C> {
    pub(super) fn new(connection: C, name: &str, identity: Identity) -> Self {
        let [inserter, prober] = [true, false].map(|writing| Visitor::new(identity.shape.hashes(), writing));
        let seen = (0..identity.shape.shards()).map(|_| Mutex::default()).collect();
        let filter = Arc::new(Opened { name: name.into(), identity, inserter, prober, seen });
        Self { connection, filter, refilling: false }
    }

    pub(super) fn name(&self) -> &str {
        &self.filter.name
    }

    pub(super) fn attach<D>(&self, connection: D) -> RedisStore<D> {
        RedisStore { connection, filter: self.filter.clone(), refilling: self.refilling }
    }

    pub(super) fn for_refilling(&mut self) -> RedisStore<&mut C> {
        RedisStore { connection: &mut self.connection, filter: self.filter.clone(), refilling: true }
    }
}

impl<C: ConnectionLike> RedisStore<C> {
    /// Shard 0 comes last, so that it is the last to expire and frees the name only then.
    pub(super) fn on_each_shard<T>(
        &mut self,
        mut operation: impl FnMut(&OpenShard<'_>, &mut dyn ConnectionLike) -> Result<T>,
    ) -> Result<Vec<T>> {
        (0..self.filter.identity.shape.shards())
            .rev()
            .map(|index| operation(&self.filter.shard(index), &mut self.connection))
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
            let shard = self.filter.shard(group[0].0);
            let heard = shard.visit(&mut self.connection, &keys, visitor, writing && self.refilling)?;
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

    fn keep_parameters(&mut self, _: [u8; PARAMETERS_LEN]) -> Result<[u8; PARAMETERS_LEN]> {
        let Identity { shape, scheme, secret, .. } = self.filter.identity;
        Ok(Parameters::new(shape, scheme, secret).encode())
    }

    fn set(&mut self, keys: KeyBits<'_>) -> Result<Vec<bool>> {
        Ok(self.visit(keys, true)?.into_iter().map(|were_set| !were_set).collect())
    }

    fn test(&mut self, keys: KeyBits<'_>) -> Result<Vec<bool>> {
        self.visit(keys, false)
    }

    fn clear(&mut self) -> Result<()> {
        self.on_each_shard(|open, connection| open.shard.clear(connection)).map(drop)
    }

    fn read(&mut self, bytes: &mut [u8]) -> Result<()> {
        let (identity, len) = (self.filter.identity, bytes.len() as u64);
        if len != identity.shape.bytes() {
            return Err(Error::Mismatch(format!(
                "the filter has {} bytes, not {len}",
                identity.shape.bytes()
            )));
        }
        (0..)
            .zip(bytes.chunks_mut(identity.shard_bytes() as usize))
            .try_for_each(|(index, part)| self.filter.shard(index).read(&mut self.connection, part))
    }
}
