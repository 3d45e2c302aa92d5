//! How a kind is sized and built, and what it is given to do that with.

use std::any::Any;

use crate::error::{Error, Result};
use crate::format::header::Geometry;
use crate::format::writer::BlockWriter;
use crate::kernel::Kernel;
use crate::work::dedup::Dedup;
use crate::work::partition::Partition;

/// Sizing must give the same result on every CPU, so it uses `libm`, never `std`'s logarithms and powers.
pub(crate) trait Algorithm: Sync {
    /// Refuses a size that the kind cannot give. Rates are already in (0, 1), and bits positive and finite.
    fn check(&self, sizing: Sizing) -> Result<()>;

    /// The same size in the form that is cheapest to build from. A policy works this out once.
    fn resolve(&self, sizing: Sizing) -> Sizing {
        sizing
    }

    /// What a filter of so many distinct keys will be like. Its bytes never fall as `keys` grows.
    fn estimate(&self, sizing: Sizing, keys: u64) -> Estimate;

    /// Writes the payload. `job.hashes` may be reordered and deduplicated, and what is left of them is
    /// the header's key count.
    fn build(&self, sizing: Sizing, job: Job<'_, '_>) -> Result<Geometry>;
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Sizing {
    Rate(f64),
    BitsPerKey(f64),
}

pub(crate) fn check_rate(rate: f64) -> Result<()> {
    if rate > 0.0 && rate < 1.0 {
        return Ok(());
    }
    Err(Error::Invalid(format!("a false-positive rate must be above 0 and below 1 (0.01 is 1%), not {rate}")))
}

pub(crate) struct Estimate {
    /// No fewer than a build writes.
    pub payload_len: u64,
    pub rate: f64,
}

pub(crate) struct Job<'a, 'b> {
    pub hashes: &'a mut Vec<u64>,
    pub scratch: &'a mut Scratch,
    pub out: &'a mut BlockWriter<'b>,
    pub kernel: Kernel,
    pub threads: usize,
}

impl Job<'_, '_> {
    /// Builds a kind in which a duplicate only wastes space. `plan` gives the shape and the payload's length
    /// for a count of keys, and `insert` returns how many of some keys seemed to be there already.
    ///
    /// Deduplication costs more than such a build, so it waits until `rate` cannot explain that number.
    pub fn insert_with_few_duplicates<T>(
        &mut self,
        plan: impl Fn(u64) -> (T, u64),
        rate: impl Fn(&T, u64) -> f64,
        insert: impl Fn(&T, &mut [u8], &[u64]) -> usize,
    ) -> Result<T> {
        const KEYS_BETWEEN_LOOKS: usize = 1 << 14;
        let keys = self.hashes.len() as u64;
        let (shape, len) = plan(keys);
        let (payload, mut repeats) = (self.out.payload(len)?, 0);
        let has_duplicates = self.hashes.chunks(KEYS_BETWEEN_LOOKS).any(|hashes| {
            repeats += insert(&shape, payload, hashes);
            repeats > 0 && repeats as f64 > keys as f64 * rate(&shape, keys)
        });
        if !has_duplicates {
            return Ok(shape);
        }
        self.scratch.deduplicate(self.hashes, self.threads);
        let (shape, len) = plan(self.hashes.len() as u64);
        insert(&shape, self.out.payload(len)?, self.hashes);
        Ok(shape)
    }
}

/// The part of [`Scratch`] that one kind defines.
pub(crate) trait OwnScratch: Any + Send + Sync {
    fn memory_usage(&self) -> usize;
}

/// Memory that a builder keeps from one build to the next.
#[derive(Default)]
pub(crate) struct Scratch {
    partition: Partition,
    dedup: Dedup,
    own: Option<Box<dyn OwnScratch>>,
}

impl Scratch {
    pub fn deduplicate(&mut self, hashes: &mut Vec<u64>, threads: usize) {
        self.dedup.run(hashes, &mut self.partition, threads);
    }

    /// The shared partition, and the kind's own space.
    pub fn parts<T: OwnScratch + Default>(&mut self) -> (&mut Partition, &mut T) {
        self.own.take_if(|own| !(&**own as &dyn Any).is::<T>());
        let own: &mut dyn Any = &mut **self.own.get_or_insert_with(|| Box::new(T::default()));
        (&mut self.partition, own.downcast_mut().expect("any other type was just removed"))
    }

    pub fn memory_usage(&self) -> usize {
        let own = self.own.as_ref().map_or(0, |own| own.memory_usage());
        self.partition.memory_usage() + self.dedup.memory_usage() + own
    }
}
