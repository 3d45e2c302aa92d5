//! The Bloom filter of a fixed size.

use std::fmt;
use std::ops::{BitAnd, BitOr};

use super::block::{self, BlockOptions, saved_as_block};
use super::hashing::Hashing;
use super::picture;
use super::table::Table;
use crate::error::{Error, Result};
use crate::filter::Filter;
use crate::key::scheme::{Bytes, Scheme, SchemeId};
use crate::key::{Key, KeyHash, Query, Secret, answer_each};
use crate::kind::bloom::{Layout, Shape};
use crate::memory::held_by;

/// A Bloom filter of a fixed size. Its keys are all of one [`scheme`](crate::scheme).
///
/// Two filters are equal when they hash alike and have the same bits.
///
/// ```
/// use segfilter::mutable::Bloom;
///
/// let mut seen = Bloom::new(10_000, 0.01)?;
/// assert!(seen.insert("apple"));
/// assert!(!seen.insert("apple"));
/// assert_eq!(seen.may_contain_batch(["apple", "pear"]), [true, false]);
/// assert_eq!(seen.count(), 1);
/// # Ok::<(), segfilter::Error>(())
/// ```
#[derive(Clone)]
pub struct Bloom<S = Bytes> {
    pub(super) table: Table,
    pub(super) hashing: Hashing<S>,
}

impl<S: Scheme> Bloom<S> {
    /// An empty filter that lets at most `rate` of absent keys through, up to `capacity` keys.
    pub fn new(capacity: u64, rate: f64) -> Result<Self> {
        Self::with_shape(Shape::new(capacity, rate)?)
    }

    /// An empty filter of `bits`, rounded up to a multiple of 64, in which each key sets `hashes`.
    pub fn with_size(bits: u64, hashes: u32) -> Result<Self> {
        Self::with_shape(Shape::with_size(bits, hashes)?)
    }

    /// An empty filter of this shape.
    pub fn with_shape(shape: Shape) -> Result<Self> {
        Ok(Self { table: Table::new(shape)?, hashing: Hashing::new(None) })
    }

    /// An empty filter that hashes with SipHash under `secret`, for keys that an outsider chooses.
    pub fn keyed(shape: Shape, secret: Secret) -> Result<Self> {
        Ok(Self { table: Table::new(shape)?, hashing: Hashing::new(Some(secret)) })
    }

    /// Adds a key, and says whether it was new. A false positive passes for an old key.
    #[inline]
    pub fn insert(&mut self, key: impl Key<Scheme = S>) -> bool {
        self.table.insert(self.hashing.hash(key))
    }

    /// [`insert`](Self::insert) by a key's hash. Only a [keyed](Self::is_keyed) filter fails.
    #[inline]
    pub fn insert_hash(&mut self, hash: KeyHash<S>) -> Result<bool> {
        Ok(self.table.insert(self.hashing.require(hash)?))
    }

    /// [`insert`](Self::insert) for each key in order, with the cache misses overlapped. `extend` does
    /// the same without the answers.
    pub fn insert_batch(&mut self, keys: impl IntoIterator<Item: Key<Scheme = S>>) -> Vec<bool> {
        let mut answers = Vec::new();
        self.hashing.in_batches(keys, |hashes| self.table.insert_each(hashes, |new| answers.push(new)));
        answers
    }

    /// Whether the key may be present.
    #[inline]
    pub fn may_contain(&self, key: impl Key<Scheme = S>) -> bool {
        self.table.contains(self.hashing.hash(key))
    }

    /// Whether the key with this hash may be present. It always may if the filter [is keyed](Self::is_keyed).
    #[inline]
    pub fn may_contain_hash(&self, hash: KeyHash<S>) -> bool {
        self.hashing.accept(hash).is_none_or(|hash| self.table.contains(hash))
    }

    /// An answer for each key or hash, in order. It takes them in batches, which overlaps the cache misses.
    #[inline]
    pub fn may_contain_each(
        &self,
        queries: impl IntoIterator<Item: Query<Scheme = S>>,
    ) -> impl Iterator<Item = bool> {
        answer_each(queries, self.hashing.secret, |hashes, answers| self.table.mark_present(hashes, answers))
    }

    /// [`may_contain_each`](Self::may_contain_each), collected.
    pub fn may_contain_batch(&self, queries: impl IntoIterator<Item: Query<Scheme = S>>) -> Vec<bool> {
        answer_each(queries, self.hashing.secret, |hashes, answers| self.table.mark_present(hashes, answers))
            .into_vec()
    }

    /// The bytes of memory that it holds.
    pub fn memory_usage(&self) -> usize {
        size_of::<Self>() + held_by(&self.table.words)
    }

    /// Forgets every key.
    pub fn clear(&mut self) {
        self.table.clear();
    }

    /// Whether no bit is set.
    pub fn is_empty(&self) -> bool {
        self.table.ones() == 0
    }

    /// About how many distinct keys it holds: the inserts that found their key new. After a union or an
    /// intersection, and past its capacity, it is the number of keys that would set as many bits.
    pub fn count(&self) -> u64 {
        self.table.count()
    }

    /// The share of its bits that are set: about a half at its capacity.
    pub fn fill_ratio(&self) -> f64 {
        self.table.fill_ratio()
    }

    /// The false-positive rate that its bits give now. Overfilling takes it past [`Shape::rate`].
    pub fn expected_rate(&self) -> f64 {
        self.table.expected_rate()
    }

    /// Its parameters.
    pub fn shape(&self) -> Shape {
        self.table.shape
    }

    /// Whether it hashes under a [`Secret`].
    pub fn is_keyed(&self) -> bool {
        self.hashing.secret.is_some()
    }

    /// Its bits as text: see [`picture_of`](super::picture_of).
    pub fn picture(&self) -> String {
        picture::draw(&Layout::Fixed(self.table.stage()))
    }

    /// Adds the keys of a filter with the same bits, hashes and secret. Any other is refused.
    pub fn union_with(&mut self, other: &Self) -> Result<()> {
        self.check_alike(other)?;
        self.table.merge(&other.table, BitOr::bitor);
        Ok(())
    }

    /// Keeps the keys that a filter with the same bits, hashes and secret has too. Bits that the two
    /// share by chance stay, so the rate and the count are above those of the common keys alone.
    pub fn intersect_with(&mut self, other: &Self) -> Result<()> {
        self.check_alike(other)?;
        self.table.merge(&other.table, BitAnd::bitand);
        Ok(())
    }

    /// [`union_with`](Self::union_with) into a new filter, which `&a | &b` also gives.
    pub fn union(&self, other: &Self) -> Result<Self> {
        let mut both = self.clone();
        both.union_with(other).map(|()| both)
    }

    /// [`intersect_with`](Self::intersect_with) into a new filter, which `&a & &b` also gives.
    pub fn intersection(&self, other: &Self) -> Result<Self> {
        let mut common = self.clone();
        common.intersect_with(other).map(|()| common)
    }

    fn check_alike(&self, other: &Self) -> Result<()> {
        let (ours, theirs) = (self.shape(), other.shape());
        if !ours.probes_like(&theirs) {
            return Err(Error::Mismatch(format!(
                "unlike filters cannot be combined: ({ours}) and ({theirs})"
            )));
        }
        if self.hashing.secret != other.hashing.secret {
            return Err(Error::Mismatch(
                "filters cannot be combined unless they have the same secret".into(),
            ));
        }
        // A column's type says how its values were hashed, and the result can record only one.
        let types = [self.hashing.notation, other.hashing.notation];
        if S::ID == SchemeId::ColumnValues && types[0] != types[1] && !types.contains(&0) {
            return Err(Error::Mismatch("filters of columns of different types cannot be combined".into()));
        }
        Ok(())
    }

    /// [`to_filter`](Self::to_filter), compressed or bound to a segment.
    pub fn to_filter_with(&self, options: BlockOptions) -> Result<Filter<'static>> {
        block::write(&Layout::Fixed(self.table.stage()), &self.hashing, options)
    }

    /// Copies a Bloom filter that was saved, built or imported, to take more keys.
    pub fn from_filter(filter: &Filter<'_>) -> Result<Self> {
        let Layout::Fixed(stage) = block::layout_of(filter)? else {
            return Err(Error::Mismatch("the filter is scalable: load it as a ScalableBloom".into()));
        };
        Ok(Self { hashing: block::hashing_of(filter)?, table: Table::copy_of(&stage)? })
    }

    /// Takes over another library's bits.
    #[cfg(feature = "serde")]
    pub(crate) fn imported(shape: Shape, words: Vec<crate::kind::bloom::Word>, secret: Secret) -> Self {
        Self { table: Table::from_words(shape, words, None), hashing: Hashing::new(Some(secret)) }
    }
}

saved_as_block!(Bloom);

impl<K: Key> Extend<K> for Bloom<K::Scheme> {
    fn extend<I: IntoIterator<Item = K>>(&mut self, keys: I) {
        self.hashing.in_batches(keys, |hashes| self.table.insert_each(hashes, |_| ()));
    }
}

impl<S: Scheme> BitOr for &Bloom<S> {
    type Output = Result<Bloom<S>>;

    fn bitor(self, other: Self) -> Self::Output {
        self.union(other)
    }
}

impl<S: Scheme> BitAnd for &Bloom<S> {
    type Output = Result<Bloom<S>>;

    fn bitand(self, other: Self) -> Self::Output {
        self.intersection(other)
    }
}

impl<S: Scheme> PartialEq for Bloom<S> {
    fn eq(&self, other: &Self) -> bool {
        self.hashing.secret == other.hashing.secret && self.table == other.table
    }
}

impl<S: Scheme> Eq for Bloom<S> {}

impl<S: Scheme> fmt::Debug for Bloom<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.hashing.debug(f, "Bloom").field("shape", &self.shape()).field("count", &self.count()).finish()
    }
}
