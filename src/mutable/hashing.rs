//! How a mutable filter turns keys into hashes.

use std::fmt;
use std::marker::PhantomData;

use crate::error::{Error, Result};
use crate::key::scheme::{Scheme, SchemeId};
use crate::key::{Askable, Key, KeyHash, Query, Secret};
use crate::kind::bloom::BATCH;

#[derive(Clone, Copy)]
pub(super) struct Hashing<S> {
    pub secret: Option<Secret>,
    /// Carried from the block that a filter was loaded from to the one that it is saved as.
    pub notation: u16,
    scheme: PhantomData<S>,
}

impl<S: Scheme> Hashing<S> {
    pub fn new(secret: Option<Secret>) -> Self {
        Self { secret, notation: 0, scheme: PhantomData }
    }

    /// For a stored filter, whose keys must be of this scheme.
    pub fn of_stored(scheme: SchemeId, secret: Option<Secret>) -> Result<Self> {
        if scheme == S::ID {
            return Ok(Self::new(secret));
        }
        Err(Error::Mismatch(format!("the filter's keys are {scheme}, but it was opened for {}", S::ID)))
    }

    #[inline(always)]
    pub fn hash(&self, key: impl Key<Scheme = S>) -> u64 {
        match &self.secret {
            None => key.plain_hash(),
            Some(secret) => keyed_hash(key, secret),
        }
    }

    /// A caller's hash, which is of no use under a secret.
    #[inline(always)]
    pub fn accept(&self, hash: KeyHash<S>) -> Option<u64> {
        hash.hash_under(self.secret.as_ref())
    }

    #[inline]
    pub fn require(&self, query: impl Query<Scheme = S>) -> Result<u64> {
        query
            .hash_under(self.secret.as_ref())
            .ok_or_else(|| Error::Mismatch("a keyed filter needs the key itself, not its hash".into()))
    }

    /// Starts a filter's `Debug` output.
    pub fn debug<'a, 'b>(&self, f: &'a mut fmt::Formatter<'b>, name: &str) -> fmt::DebugStruct<'a, 'b> {
        let mut fields = f.debug_struct(name);
        fields.field("scheme", &S::ID).field("keyed", &self.secret.is_some());
        fields
    }

    /// Hands the keys' hashes over a batch at a time.
    #[inline]
    pub fn in_batches(&self, keys: impl IntoIterator<Item: Key<Scheme = S>>, mut take: impl FnMut(&[u64])) {
        let (mut keys, mut batch) = (keys.into_iter(), [0; BATCH]);
        loop {
            let len = batch.iter_mut().zip(&mut keys).map(|(place, key)| *place = self.hash(key)).count();
            take(&batch[..len]);
            if len < BATCH {
                return;
            }
        }
    }
}

/// Out of line, so that an unkeyed probe stays small enough to inline.
#[inline(never)]
fn keyed_hash(key: impl Key, secret: &Secret) -> u64 {
    key.keyed_hash(secret)
}
