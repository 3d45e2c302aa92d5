//! The Bloom filter that threads share.

use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use super::block::{BlockOptions, saved_as_block};
use super::bloom::Bloom;
use super::hashing::Hashing;
use super::table::Table;
use crate::error::Result;
use crate::filter::Filter;
use crate::key::scheme::{Bytes, Scheme};
use crate::key::{Key, KeyHash, Query, Secret, answer_each};
use crate::kind::bloom::{Shape, Words};
use crate::memory::{held_by, reserve};

const LOCK_STRIPES: usize = 64;

/// A lock with a cache line to itself.
#[derive(Default)]
#[repr(align(64))]
struct LockStripe(Mutex<()>);

fn lock_stripes() -> Box<[LockStripe; LOCK_STRIPES]> {
    Box::new(std::array::from_fn(|_| LockStripe::default()))
}

/// A Bloom filter of a fixed size that threads use through `&self`. Probes take no lock.
///
/// Once an insert has returned, every later probe finds the key. Threads share no counter, so
/// [`count`](Self::count) and the other statistics read all of the bits.
///
/// ```
/// use segfilter::mutable::ConcurrentBloom;
///
/// let seen = ConcurrentBloom::new(10_000, 0.01)?;
/// let heard_new = std::thread::scope(|scope| {
///     let threads = [(); 4].map(|()| scope.spawn(|| seen.insert_if_new("apple")));
///     threads.map(|thread| thread.join().unwrap())
/// });
/// assert_eq!(heard_new.iter().filter(|&&new| new).count(), 1);
/// # Ok::<(), segfilter::Error>(())
/// ```
pub struct ConcurrentBloom<S = Bytes> {
    shape: Shape,
    words: Vec<AtomicU64>,
    hashing: Hashing<S>,
    /// A key's bits lie in several words, so those who ask whether it is new must take turns.
    locks: Box<[LockStripe; LOCK_STRIPES]>,
}

impl<S: Scheme> ConcurrentBloom<S> {
    /// An empty filter that lets at most `rate` of absent keys through, up to `capacity` keys.
    pub fn new(capacity: u64, rate: f64) -> Result<Self> {
        Self::with_shape(Shape::new(capacity, rate)?)
    }

    /// An empty filter of this shape.
    pub fn with_shape(shape: Shape) -> Result<Self> {
        let (mut words, len) = (Vec::new(), shape.bits() / 64);
        reserve(&mut words, len)?;
        words.resize_with(len as usize, AtomicU64::default);
        Ok(Self { shape, words, hashing: Hashing::new(None), locks: lock_stripes() })
    }

    /// An empty filter that hashes with SipHash under `secret`, for keys that an outsider chooses.
    pub fn keyed(shape: Shape, secret: Secret) -> Result<Self> {
        Ok(Self { hashing: Hashing::new(Some(secret)), ..Self::with_shape(shape)? })
    }

    /// Adds a key, without a lock.
    #[inline]
    pub fn insert(&self, key: impl Key<Scheme = S>) {
        self.set_bits(self.hashing.hash(key));
    }

    /// [`insert`](Self::insert) by a key's hash. Only a [keyed](Self::is_keyed) filter fails.
    #[inline]
    pub fn insert_hash(&self, hash: KeyHash<S>) -> Result<()> {
        self.set_bits(self.hashing.require(hash)?);
        Ok(())
    }

    /// Adds a key, and says whether it was new. Of all the threads that add one key this way, exactly one
    /// hears `true`, or none if it is a false positive. Only a new key takes a lock, one of 64.
    #[inline]
    pub fn insert_if_new(&self, key: impl Key<Scheme = S>) -> bool {
        let hash = self.hashing.hash(key);
        if self.contains(hash) {
            return false;
        }
        let _turn = self.locks[hash as usize % LOCK_STRIPES].0.lock().unwrap_or_else(PoisonError::into_inner);
        self.set_bits(hash)
    }

    /// Says whether any was clear.
    #[inline(always)]
    fn set_bits(&self, hash: u64) -> bool {
        let mut any_clear = false;
        for position in self.shape.positions(hash) {
            // A write takes the line from every other core, even if it changes nothing.
            if self.words.bit(position) & 1 == 0 {
                self.words[(position / 64) as usize].fetch_or(1 << (position % 64), Relaxed);
                any_clear = true;
            }
        }
        any_clear
    }

    #[inline(always)]
    fn contains(&self, hash: u64) -> bool {
        self.shape.contains(&*self.words, hash)
    }

    /// Whether the key may be present.
    #[inline]
    pub fn may_contain(&self, key: impl Key<Scheme = S>) -> bool {
        self.contains(self.hashing.hash(key))
    }

    /// Whether the key with this hash may be present. It always may if the filter [is keyed](Self::is_keyed).
    #[inline]
    pub fn may_contain_hash(&self, hash: KeyHash<S>) -> bool {
        self.hashing.accept(hash).is_none_or(|hash| self.contains(hash))
    }

    /// An answer for each key or hash, in order. It takes them in batches, which overlaps the cache misses.
    #[inline]
    pub fn may_contain_each(
        &self,
        queries: impl IntoIterator<Item: Query<Scheme = S>>,
    ) -> impl Iterator<Item = bool> {
        answer_each(queries, self.hashing.secret, |hashes, answers| {
            self.shape.mark_present(&*self.words, hashes, answers)
        })
    }

    /// [`may_contain_each`](Self::may_contain_each), collected.
    pub fn may_contain_batch(&self, queries: impl IntoIterator<Item: Query<Scheme = S>>) -> Vec<bool> {
        answer_each(queries, self.hashing.secret, |hashes, answers| {
            self.shape.mark_present(&*self.words, hashes, answers)
        })
        .into_vec()
    }

    /// The bytes of memory that it holds.
    pub fn memory_usage(&self) -> usize {
        size_of::<Self>() + held_by(&self.words) + size_of_val(&*self.locks)
    }

    /// Forgets every key. One that is inserted while this runs may be forgotten too.
    pub fn clear(&self) {
        self.words.iter().for_each(|word| word.store(0, Relaxed));
    }

    /// A copy that holds every key whose insert returned before this call. It stops no other thread.
    pub fn snapshot(&self) -> Bloom<S> {
        let words = self.loaded().map(u64::to_le_bytes).collect();
        Bloom { table: Table::from_words(self.shape, words, None), hashing: self.hashing }
    }

    fn loaded(&self) -> impl Iterator<Item = u64> {
        self.words.iter().map(|word| word.load(Relaxed))
    }

    fn ones(&self) -> u64 {
        self.loaded().map(|word| u64::from(word.count_ones())).sum()
    }

    /// Whether no bit is set.
    pub fn is_empty(&self) -> bool {
        self.loaded().all(|word| word == 0)
    }

    /// About how many distinct keys it holds: the number that would set as many bits.
    pub fn count(&self) -> u64 {
        self.shape.keys_behind(self.ones())
    }

    /// The share of its bits that are set: about a half at its capacity.
    pub fn fill_ratio(&self) -> f64 {
        self.ones() as f64 / self.shape.bits() as f64
    }

    /// The false-positive rate that its bits give now. Overfilling takes it past [`Shape::rate`].
    pub fn expected_rate(&self) -> f64 {
        let ones = self.ones();
        self.shape.rate_at(ones as f64 / self.shape.bits() as f64, self.shape.keys_behind(ones))
    }

    /// Its parameters.
    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// Whether it hashes under a [`Secret`].
    pub fn is_keyed(&self) -> bool {
        self.hashing.secret.is_some()
    }

    /// [`to_filter`](Self::to_filter), compressed or bound to a segment.
    pub fn to_filter_with(&self, options: BlockOptions) -> Result<Filter<'static>> {
        self.snapshot().to_filter_with(options)
    }

    /// As [`Bloom::from_filter`]: the two save the same block.
    pub fn from_filter(filter: &Filter<'_>) -> Result<Self> {
        Bloom::from_filter(filter).map(Self::from)
    }
}

saved_as_block!(ConcurrentBloom);

impl<S: Scheme> From<Bloom<S>> for ConcurrentBloom<S> {
    fn from(Bloom { table, hashing }: Bloom<S>) -> Self {
        let mut words = Vec::new();
        // For its huge pages. If it fails, so does the allocation that follows.
        let _ = reserve(&mut words, table.words.len() as u64);
        words.extend(table.words.into_iter().map(|word| AtomicU64::new(u64::from_le_bytes(word))));
        Self { shape: table.shape, words, hashing, locks: lock_stripes() }
    }
}

impl<S: Scheme> fmt::Debug for ConcurrentBloom<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.hashing.debug(f, "ConcurrentBloom").field("shape", &self.shape).finish_non_exhaustive()
    }
}
