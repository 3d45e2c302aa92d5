//! Putting a filter back into use after a restart or failover that may have lost inserts.

use redis::ConnectionLike;

use super::RedisBloom;
use crate::error::{Error, Result};
use crate::key::scheme::Scheme;
use crate::mutable::store::StoredBloom;

impl<C: ConnectionLike, S: Scheme> RedisBloom<C, S> {
    /// Whether a restart or failover may have cost it inserts. If so, the shards concerned refuse inserts and
    /// probes from all clients, until one calls [`refill`](Self::refill), [`accept_loss`](Self::accept_loss)
    /// or [`clear`](Self::clear).
    pub fn may_have_lost_keys(&mut self) -> Result<bool> {
        let lossy =
            self.store.on_each_shard(|shard, connection| Ok(shard.review(connection)?.stamp.lossy))?;
        Ok(lossy.contains(&true))
    }

    /// Lets `fill` insert again all keys that may have been lost, and then puts the filter back into use.
    ///
    /// Other clients get errors until `fill` has succeeded, so none hears "absent" meanwhile. If it fails,
    /// or the server loses writes again, the filter stays out of use.
    pub fn refill<E: From<Error>>(
        &mut self,
        fill: impl FnOnce(&mut RedisBloom<&mut C, S>) -> Result<(), E>,
    ) -> Result<(), E> {
        let epochs =
            self.store.on_each_shard(|shard, connection| Ok(shard.review(connection)?.stamp.epoch))?;
        fill(&mut StoredBloom {
            store: self.store.for_refilling(),
            shape: self.shape,
            hashing: self.hashing,
        })?;
        // Each new loss starts a new epoch.
        let mut epochs = epochs.into_iter();
        self.accept_loss_if(|epoch| epochs.next() == Some(epoch))?;
        Ok(())
    }

    /// Puts the filter back into use as it is, for all clients. **Keys that were lost then answer "absent".**
    pub fn accept_loss(&mut self) -> Result<()> {
        self.accept_loss_if(|_| true)
    }

    /// `acceptable` gets the epoch of each shard in turn.
    fn accept_loss_if(&mut self, mut acceptable: impl FnMut(u64) -> bool) -> Result<()> {
        let outcome = self.store.on_each_shard(|shard, connection| {
            let review = shard.review(connection)?;
            let acceptable = acceptable(review.stamp.epoch);
            // Another client may take the mark off at the same moment, which a second review shows.
            let in_use = !review.stamp.lossy
                || acceptable
                    && (shard.accept(connection, &review)? || !shard.review(connection)?.stamp.lossy);
            if in_use { Ok(()) } else { Err(shard.lossy()) }
        });
        outcome.map(drop)
    }
}
