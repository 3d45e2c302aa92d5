//! What a new shared filter is to be like.

use std::time::Duration;

use super::shard::OVERHEAD;
use super::trailer::Identity;
use super::value::TimeToLive;
use crate::error::{Error, Result};
use crate::key::Secret;
use crate::key::scheme::SchemeId;
use crate::kind::bloom::Shape;

/// Larger values stall the server when they are made, cleared or moved to another node.
const USUAL_SHARD_BYTES: u64 = 16 << 20;
/// A Redis string ends at 512 MiB.
const MAX_SHARD_BYTES: u64 = (512 << 20) - OVERHEAD as u64;

#[derive(Clone, Copy, Debug)]
enum Keying {
    Unkeyed,
    Random,
    Under(Secret),
}

/// The parameters of a new [`RedisBloom`](super::RedisBloom).
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct RedisOptions {
    capacity: u64,
    rate: f64,
    shards: Option<u32>,
    keying: Keying,
    time_to_live: Option<Duration>,
}

impl RedisOptions {
    /// A filter that lets at most `rate` of absent keys through, up to `capacity` keys. It has a shard
    /// for each 16 MiB, and does not expire.
    pub fn new(capacity: u64, rate: f64) -> Self {
        Self { capacity, rate, shards: None, keying: Keying::Unkeyed, time_to_live: None }
    }

    /// Sets the number of shards, for instance to spread a small, busy filter over a cluster.
    pub fn shards(self, shards: u32) -> Self {
        Self { shards: Some(shards), ..self }
    }

    /// Hashes with SipHash under `secret`. It is stored with the filter, for other clients to read.
    pub fn secret(self, secret: Secret) -> Self {
        Self { keying: Keying::Under(secret), ..self }
    }

    /// Like [`secret`](Self::secret), with one drawn by the client that comes to make the filter.
    pub fn random_secret(self) -> Self {
        Self { keying: Keying::Random, ..self }
    }

    /// Lets the whole filter expire this long after it is made.
    pub fn expire_in(self, time_to_live: Duration) -> Self {
        Self { time_to_live: Some(time_to_live), ..self }
    }

    /// The shape that the filter will have. A server's time goes by the bit, so it has
    /// [fewer hashes](Shape::with_fewer_hashes) than a filter in memory.
    pub fn shape(&self) -> Result<Shape> {
        let needed =
            Shape::new(self.capacity, self.rate)?.with_fewer_hashes().bytes().div_ceil(USUAL_SHARD_BYTES);
        let shards = self.shards.unwrap_or(needed.min(Shape::MAX_SHARDS.into()) as u32);
        let shape = Shape::sharded(self.capacity, self.rate, shards)?.with_fewer_hashes();
        if shape.bytes() / u64::from(shards) > MAX_SHARD_BYTES {
            let bytes = shape.bytes();
            return Err(Error::Limit(format!(
                "a Redis string ends at 512 MiB, so {bytes} bytes need more shards than {shards}"
            )));
        }
        Ok(shape)
    }

    pub(super) fn time_to_live(&self) -> Result<TimeToLive> {
        TimeToLive::new(self.time_to_live)
    }

    pub(super) fn new_identity(&self, scheme: SchemeId) -> Result<Identity> {
        let secret = match self.keying {
            Keying::Unkeyed => None,
            Keying::Random => Some(Secret::random()?),
            Keying::Under(secret) => Some(secret),
        };
        Ok(Identity { id: super::random()?, shape: self.shape()?, scheme, secret })
    }

    /// Fails unless these options could have made the filter that was found.
    pub(super) fn check(&self, name: &str, found: &Identity) -> Result<()> {
        let shape = found.shape;
        let (capacity, rate, shards) = (shape.capacity(), shape.rate(), shape.shards());
        if (capacity, rate, shards) != (self.capacity, self.rate, self.shards.unwrap_or(shards)) {
            return Err(Error::Mismatch(format!(
                "the filter {name:?} exists with other parameters: capacity {capacity}, rate {rate}, shards {shards}"
            )));
        }
        let fault = match (self.keying, found.secret) {
            (Keying::Unkeyed, Some(_)) => "is keyed",
            (Keying::Random | Keying::Under(_), None) => "is not keyed",
            (Keying::Under(ours), Some(theirs)) if ours != theirs => "has another secret",
            _ => return Ok(()),
        };
        Err(Error::Mismatch(format!("the filter {name:?} exists and {fault}")))
    }
}
