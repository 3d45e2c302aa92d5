//! The Bloom filter that grows.

use std::fmt;

use super::block::{self, BlockOptions, saved_as_block};
use super::hashing::Hashing;
use super::picture;
use super::table::Table;
use crate::error::{Error, Result};
use crate::filter::Filter;
use crate::key::scheme::{Bytes, Scheme};
use crate::key::{Key, KeyHash, Query, Secret, answer_each};
use crate::kind::bloom::{Growth, Layout, Plan, Shape, Stage, any_stage_contains};
use crate::memory::held_by;

const DEFAULT_FIRST_CAPACITY: u64 = 1024;

/// A Bloom filter that needs no capacity. Whenever it is full it adds a larger stage with a lower
/// rate, so that the rate asked for holds over all stages together.
///
/// While there is no memory for a new stage, it overfills the last one. No key is lost, and
/// [`expected_rate`](Self::expected_rate) shows the cost, which a saved [`Filter`]'s does not.
///
/// ```
/// use segfilter::mutable::ScalableBloom;
///
/// let mut seen = ScalableBloom::new(0.01)?;
/// seen.extend(0..100_000_u64);
/// assert!(seen.may_contain(99_999_u64));
/// assert!(seen.expected_rate() <= 0.01);
/// # Ok::<(), segfilter::Error>(())
/// ```
#[derive(Clone)]
pub struct ScalableBloom<S = Bytes> {
    plan: Plan,
    /// Oldest first, and never empty.
    stages: Vec<Table>,
    hashing: Hashing<S>,
}

impl<S: Scheme> ScalableBloom<S> {
    /// An empty filter that lets at most `rate` of absent keys through, which must be 1e-9 or more. It
    /// starts with room for 1,024 keys, and doubles.
    pub fn new(rate: f64) -> Result<Self> {
        Self::with_growth(rate, DEFAULT_FIRST_CAPACITY, Growth::default())
    }

    /// An empty filter whose first stage holds `first_capacity` keys.
    pub fn with_growth(rate: f64, first_capacity: u64, growth: Growth) -> Result<Self> {
        let plan = Plan::new(rate, first_capacity, growth)?;
        Ok(Self { plan, stages: vec![Table::new(plan.shape_of(0))?], hashing: Hashing::new(None) })
    }

    /// Like [`with_growth`](Self::with_growth), but hashing with SipHash under `secret`.
    pub fn keyed(rate: f64, first_capacity: u64, growth: Growth, secret: Secret) -> Result<Self> {
        Ok(Self { hashing: Hashing::new(Some(secret)), ..Self::with_growth(rate, first_capacity, growth)? })
    }

    /// Adds a key, and says whether it was new. A false positive passes for an old key.
    #[inline]
    pub fn insert(&mut self, key: impl Key<Scheme = S>) -> bool {
        self.add(self.hashing.hash(key))
    }

    /// [`insert`](Self::insert) by a key's hash. Only a [keyed](Self::is_keyed) filter fails.
    #[inline]
    pub fn insert_hash(&mut self, hash: KeyHash<S>) -> Result<bool> {
        Ok(self.add(self.hashing.require(hash)?))
    }

    /// [`insert`](Self::insert) for each key in order.
    pub fn insert_batch(&mut self, keys: impl IntoIterator<Item: Key<Scheme = S>>) -> Vec<bool> {
        keys.into_iter().map(|key| self.insert(key)).collect()
    }

    fn add(&mut self, hash: u64) -> bool {
        if self.contains(hash) {
            return false;
        }
        if self.stages.last().is_some_and(|last| last.inserted >= last.shape.capacity()) {
            self.stages.extend(Table::new(self.plan.shape_of(self.stages.len())).ok());
        }
        self.stages.last_mut().expect("there is always a stage").insert(hash)
    }

    /// Whether the key may be present. It is hashed once for all stages.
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
        answer_each(queries, self.hashing.secret, |hashes, answers| self.mark_present(hashes, answers))
    }

    /// [`may_contain_each`](Self::may_contain_each), collected.
    pub fn may_contain_batch(&self, queries: impl IntoIterator<Item: Query<Scheme = S>>) -> Vec<bool> {
        answer_each(queries, self.hashing.secret, |hashes, answers| self.mark_present(hashes, answers))
            .into_vec()
    }

    /// The bytes of memory that it holds.
    pub fn memory_usage(&self) -> usize {
        size_of::<Self>()
            + held_by(&self.stages)
            + self.stages.iter().map(|stage| held_by(&stage.words)).sum::<usize>()
    }

    fn mark_present(&self, hashes: &[u64], answers: &mut [bool]) {
        self.stages.iter().for_each(|stage| stage.mark_present(hashes, answers));
    }

    #[inline]
    fn contains(&self, hash: u64) -> bool {
        any_stage_contains(self.stages.iter().map(|stage| (&stage.shape, &stage.words[..])), hash)
    }

    /// Forgets every key, and frees all stages but the first.
    pub fn clear(&mut self) {
        self.stages.truncate(1);
        self.stages[0].clear();
    }

    /// Whether it holds no keys.
    pub fn is_empty(&self) -> bool {
        self.stages.iter().all(|stage| stage.ones() == 0)
    }

    /// About how many distinct keys it holds: the inserts that found their key new.
    pub fn count(&self) -> u64 {
        self.stages.iter().map(Table::count).sum()
    }

    /// How many keys it can hold before it next grows.
    pub fn capacity(&self) -> u64 {
        self.stages().map(|shape| shape.capacity()).sum()
    }

    /// The false-positive rate that it was asked to keep to.
    pub fn rate(&self) -> f64 {
        self.plan.rate
    }

    /// The false-positive rate that its bits give now.
    pub fn expected_rate(&self) -> f64 {
        self.stages.iter().fold(0.0, |so_far, stage| so_far + (1.0 - so_far) * stage.expected_rate())
    }

    /// The share of its bits that are set.
    pub fn fill_ratio(&self) -> f64 {
        let ones: u64 = self.stages.iter().map(Table::ones).sum();
        ones as f64 / self.stages().map(|shape| shape.bits()).sum::<u64>() as f64
    }

    /// How much larger each stage is than the one before.
    pub fn growth(&self) -> Growth {
        self.plan.growth
    }

    /// The parameters of each stage, oldest first.
    pub fn stages(&self) -> impl ExactSizeIterator<Item = Shape> {
        self.stages.iter().map(|stage| stage.shape)
    }

    /// Whether it hashes under a [`Secret`].
    pub fn is_keyed(&self) -> bool {
        self.hashing.secret.is_some()
    }

    /// Its bits as text: see [`picture_of`](super::picture_of).
    pub fn picture(&self) -> String {
        picture::draw(&self.layout())
    }

    fn layout<'a>(&'a self) -> Layout<'a> {
        // The format has no overfull stages.
        let within_capacity =
            |stage: Stage<'a>| Stage { keys: stage.keys.min(stage.shape.capacity()), ..stage };
        Layout::Scalable(self.plan, self.stages.iter().map(Table::stage).map(within_capacity).collect())
    }

    /// [`to_filter`](Self::to_filter), compressed or bound to a segment.
    pub fn to_filter_with(&self, options: BlockOptions) -> Result<Filter<'static>> {
        block::write(&self.layout(), &self.hashing, options)
    }

    /// Copies a scalable filter that was saved, to take more keys.
    pub fn from_filter(filter: &Filter<'_>) -> Result<Self> {
        let Layout::Scalable(plan, stages) = block::layout_of(filter)? else {
            return Err(Error::Mismatch("the filter has a fixed size: load it as a Bloom".into()));
        };
        let hashing = block::hashing_of(filter)?;
        Ok(Self { plan, stages: stages.iter().map(Table::copy_of).collect::<Result<_>>()?, hashing })
    }
}

saved_as_block!(ScalableBloom);

impl<K: Key> Extend<K> for ScalableBloom<K::Scheme> {
    fn extend<I: IntoIterator<Item = K>>(&mut self, keys: I) {
        for key in keys {
            self.insert(key);
        }
    }
}

impl<S: Scheme> PartialEq for ScalableBloom<S> {
    fn eq(&self, other: &Self) -> bool {
        self.plan == other.plan && self.hashing.secret == other.hashing.secret && self.stages == other.stages
    }
}

impl<S: Scheme> Eq for ScalableBloom<S> {}

impl<S: Scheme> fmt::Debug for ScalableBloom<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = self.hashing.debug(f, "ScalableBloom");
        fields
            .field("rate", &self.rate())
            .field("stages", &self.stages.len())
            .field("count", &self.count())
            .finish()
    }
}
