//! From keys to the segments that may hold them.

use std::collections::HashSet;

use super::run::Resident;
use super::snapshot::Catalog;
use crate::error::{Error, Result};
use crate::kernel::{Lanes, Task};
use crate::key::scheme::{Scheme, SchemeId};
use crate::key::{Key, KeyHash};

/// How many keys' cache misses to overlap.
const GROUP: usize = 16;

/// The candidates of each key of a batch, ascending.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Candidates {
    ids: Vec<u64>,
    /// One more than there are keys.
    bounds: Vec<usize>,
}

impl Candidates {
    /// How many keys were asked about.
    pub fn len(&self) -> usize {
        self.bounds.len() - 1
    }

    /// Whether no key was asked about.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The candidates of the key at `index`.
    ///
    /// # Panics
    /// If the batch had no such key.
    pub fn get(&self, index: usize) -> &[u64] {
        &self.ids[self.bounds[index]..self.bounds[index + 1]]
    }

    /// Each key's candidates, in the batch's order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[u64]> {
        (0..self.len()).map(|index| self.get(index))
    }
}

impl Catalog {
    /// The ids of the segments that may hold the key, ascending. No other segment does.
    ///
    /// Fails for a key of another [`scheme`](Self::scheme), or if what it reads is damaged.
    pub fn candidates(&self, key: impl Key) -> Result<Vec<u64>> {
        let mut ids = Vec::new();
        self.candidates_into(KeyHash::of(key), &mut ids)?;
        Ok(ids)
    }

    /// [`candidates`](Self::candidates) for a hash. They replace the contents of `ids`, so that a mapped
    /// catalog need not allocate.
    pub fn candidates_into<S: Scheme>(&self, hash: KeyHash<S>, ids: &mut Vec<u64>) -> Result<()> {
        ids.clear();
        ids.extend_from_slice(self.always_candidates());
        self.search(S::ID, &[hash.to_bits()], |_, id| ids.push(id))?;
        ids.sort_unstable();
        ids.dedup();
        Ok(())
    }

    /// The candidates of each hash, with cache misses overlapped and requests joined.
    pub fn candidates_batch<S: Scheme>(&self, hashes: &[KeyHash<S>]) -> Result<Candidates> {
        let mut hits = Vec::new();
        self.search(S::ID, KeyHash::as_bits(hashes), |index, id| hits.push((index, id)))?;
        for index in 0..hashes.len() {
            hits.extend(self.always_candidates().iter().map(|&id| (index, id)));
        }
        // Hits come in a few long ascending stretches, which this sort merges.
        hits.sort();
        hits.dedup();
        let mut bounds = vec![0; hashes.len() + 1];
        hits.iter().for_each(|&(index, _)| bounds[index + 1] += 1);
        (0..hashes.len()).for_each(|index| bounds[index + 1] += bounds[index]);
        Ok(Candidates { ids: hits.iter().map(|&(_, id)| id).collect(), bounds })
    }

    /// The segments that may hold any of the hashes, ascending.
    pub fn candidates_of_any<S: Scheme>(&self, hashes: &[KeyHash<S>]) -> Result<Vec<u64>> {
        let mut ids: HashSet<u64> = self.always_candidates().iter().copied().collect();
        self.search(S::ID, KeyHash::as_bits(hashes), |_, id| _ = ids.insert(id))?;
        let mut ids = Vec::from_iter(ids);
        ids.sort_unstable();
        Ok(ids)
    }

    pub(super) fn check_scheme(&self, scheme: SchemeId) -> Result<()> {
        if scheme == self.scheme() {
            return Ok(());
        }
        Err(Error::Mismatch(format!("the catalog's keys are {}, and these are {scheme}", self.scheme())))
    }

    /// Calls `found` with the index of a hash and a live segment, for each match.
    fn search(&self, scheme: SchemeId, hashes: &[u64], found: impl FnMut(usize, u64)) -> Result<()> {
        self.check_scheme(scheme)?;
        self.0.kernel.run(Search { catalog: self, hashes, found })
    }
}

/// A task only so that it is compiled with the CPU's instruction for counting bits.
struct Search<'a, F> {
    catalog: &'a Catalog,
    hashes: &'a [u64],
    found: F,
}

impl<F: FnMut(usize, u64)> Task for Search<'_, F> {
    type Output = Result<()>;

    #[inline(always)]
    fn run<L: Lanes>(mut self, _: L) -> Result<()> {
        // For a single key, only the runs' misses can overlap.
        if let ([hash], runs @ [_, _, ..]) = (self.hashes, &self.catalog.0.runs[..]) {
            runs.iter().filter_map(|run| run.resident()).for_each(|run| run.prefetch_entry(*hash));
            runs.iter().filter_map(|run| run.resident()).for_each(|run| run.prefetch_block(*hash));
        }
        for (entry, run) in self.catalog.members() {
            let mut outcome = Ok(());
            let report = |index, slot| {
                if outcome.is_ok() && entry.is_live(slot) {
                    outcome = run.segment_in(slot).map(|id| (self.found)(index, id));
                }
            };
            match run.resident() {
                Some(run) => find_in_place(run, self.hashes, report)?,
                None => run.find_all(self.hashes, report)?,
            }
            outcome?;
        }
        Ok(())
    }
}

#[inline(always)]
fn find_in_place(run: Resident, hashes: &[u64], mut found: impl FnMut(usize, u32)) -> Result<()> {
    for (group, first) in hashes.chunks(GROUP).zip((0..).step_by(GROUP)) {
        for &hash in hashes.iter().skip(first + GROUP).take(GROUP) {
            run.prefetch_entry(hash);
        }
        for &hash in group {
            run.prefetch_block(hash);
        }
        for (&hash, index) in group.iter().zip(first..) {
            run.find(hash, |slot| found(index, slot))?;
        }
    }
    Ok(())
}
