//! Asking with keys or with their hashes, many at a time.

use std::iter::Fuse;
use std::ops::Range;

use super::scheme::Scheme;
use super::{Key, KeyHash, Secret};

/// How many hashes to gather for one batched probe.
const BATCH: usize = 512;

/// What a filter can be asked with: a [`Key`], or the [`KeyHash`] of one.
pub trait Query: sealed::Askable {
    /// The scheme of the key.
    type Scheme: Scheme;
}

pub(crate) mod sealed {
    pub trait Askable {
        /// Its hash in a filter with this secret, which a hash made without the secret cannot give.
        #[doc(hidden)]
        fn hash_under(&self, secret: Option<&super::Secret>) -> Option<u64>;
    }
}

impl<K: Key> Query for K {
    type Scheme = K::Scheme;
}

impl<K: Key> sealed::Askable for K {
    #[inline(always)]
    fn hash_under(&self, secret: Option<&Secret>) -> Option<u64> {
        Some(secret.map_or_else(|| self.plain_hash(), |secret| self.keyed_hash(secret)))
    }
}

macro_rules! hash_queries {
    ($($type:ty),*) => {$(
        impl<S: Scheme> Query for $type {
            type Scheme = S;
        }
        impl<S: Scheme> sealed::Askable for $type {
            #[inline(always)]
            fn hash_under(&self, secret: Option<&Secret>) -> Option<u64> {
                secret.is_none().then_some(self.to_bits())
            }
        }
    )*};
}
hash_queries!(KeyHash<S>, &KeyHash<S>);

/// An answer for each query, worked out a batch at a time. `probe` is given hashes, and answers that are all
/// `false`. Hashes are of no use under a secret, so there each is a "maybe".
#[inline]
pub(crate) fn answer_each<I: IntoIterator<Item: Query>, P: Fn(&[u64], &mut [bool])>(
    queries: I,
    secret: Option<Secret>,
    probe: P,
) -> Answers<I::IntoIter, P> {
    Answers { queries: queries.into_iter().fuse(), secret, probe, batch: [false; BATCH], ready: 0..0 }
}

pub(crate) struct Answers<I, P> {
    queries: Fuse<I>,
    secret: Option<Secret>,
    probe: P,
    batch: [bool; BATCH],
    /// The answers of the batch that have yet to be given.
    ready: Range<usize>,
}

impl<I: Iterator<Item: Query>, P: Fn(&[u64], &mut [bool])> Answers<I, P> {
    /// Answers the next batch, and says whether there was one.
    fn refill(&mut self) -> bool {
        let mut hashes = [0; BATCH];
        // Apart, so that the usual loop is compiled without the secret.
        let (len, hashed) = match &self.secret {
            None => hash_into(&mut hashes, &mut self.queries, None),
            secret => hash_into(&mut hashes, &mut self.queries, secret.as_ref()),
        };
        self.batch[..len].fill(!hashed);
        if hashed && len > 0 {
            (self.probe)(&hashes[..len], &mut self.batch[..len]);
        }
        self.ready = 0..len;
        len > 0
    }

    /// Quicker than `collect`, since it copies whole batches.
    pub fn into_vec(mut self) -> Vec<bool> {
        let mut all = Vec::with_capacity(self.size_hint().0);
        while !self.ready.is_empty() || self.refill() {
            all.extend_from_slice(&self.batch[std::mem::take(&mut self.ready)]);
        }
        all
    }
}

/// Returns how many queries it took, and whether all had a hash.
#[inline(always)]
fn hash_into(
    hashes: &mut [u64],
    queries: impl Iterator<Item: Query>,
    secret: Option<&Secret>,
) -> (usize, bool) {
    hashes.iter_mut().zip(queries).fold((0, true), |(len, hashed), (place, query)| {
        let hash = sealed::Askable::hash_under(&query, secret);
        *place = hash.unwrap_or(0);
        (len + 1, hashed && hash.is_some())
    })
}

impl<I: Iterator<Item: Query>, P: Fn(&[u64], &mut [bool])> Iterator for Answers<I, P> {
    type Item = bool;

    #[inline]
    fn next(&mut self) -> Option<bool> {
        if self.ready.is_empty() && !self.refill() {
            return None;
        }
        self.ready.next().map(|index| self.batch[index])
    }

    #[inline]
    fn fold<T, F: FnMut(T, bool) -> T>(mut self, mut all: T, mut add: F) -> T {
        while !self.ready.is_empty() || self.refill() {
            all = self.batch[std::mem::take(&mut self.ready)].iter().copied().fold(all, &mut add);
        }
        all
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let (least, most) = self.queries.size_hint();
        (least.saturating_add(self.ready.len()), most.and_then(|most| most.checked_add(self.ready.len())))
    }
}
