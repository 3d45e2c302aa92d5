//! From keys to the segments that may hold them.

use super::manifest::Entry;
use super::run::{Resident, Run, Space};
use super::snapshot::Catalog;
use crate::error::{Error, Result};
use crate::kernel::{Lanes, Task};
use crate::key::scheme::{Scheme, SchemeId};
use crate::key::{Key, KeyHash};
use crate::memory::reserve;

/// How many keys ahead of the probe a batch asks for blocks.
const AHEAD: usize = 8;
/// A long list is sorted and probed this many hashes at a time, which bounds the memory for it.
const HASHES_AT_ONCE: usize = 1 << 14;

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
    #[inline]
    pub fn candidates_into<S: Scheme>(&self, hash: KeyHash<S>, ids: &mut Vec<u64>) -> Result<()> {
        self.check_scheme(S::ID)?;
        let hash = hash.to_bits();
        ids.clear();
        if self.0.runs[Space::Main as usize].len() > 1 {
            prefetch_all(self, hash);
        }
        // The oldest runs are the largest, so they get the most time to arrive.
        for (entry, run) in self.members(Space::Main).rev() {
            let before = ids.len();
            match run.resident() {
                Some(run) => self
                    .0
                    .kernel
                    .run(One { run: &run, hash, slots: ids })
                    .ok_or_else(|| run.damage_at(hash))?,
                None => find_by_ranges(run, hash, ids)?,
            }
            if ids.len() > before {
                slots_to_ids(entry, run, ids, before)?;
            }
        }
        if ids.len() > 1 || !self.always_candidates().is_empty() {
            complete(self, ids);
        }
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

    /// The segments that may hold any of the hashes, ascending. Repeated hashes are looked up once.
    pub fn candidates_of_any<S: Scheme>(&self, hashes: &[KeyHash<S>]) -> Result<Vec<u64>> {
        self.check_scheme(S::ID)?;
        let hashes = sorted_distinct(KeyHash::as_bits(hashes))?;
        self.candidates_by_run(Space::Main, |run| {
            let mut slots = SlotSet::default();
            for hashes in hashes.chunks(HASHES_AT_ONCE) {
                self.search_run(run, hashes, |_, slot| slots.insert(slot))?;
                if slots.len() == run.header.geometry.slots {
                    break;
                }
            }
            Ok(slots.to_vec())
        })
    }

    /// The live segments among each run's `slots_of`, and those that are always candidates, ascending.
    pub(super) fn candidates_by_run(
        &self,
        space: Space,
        mut slots_of: impl FnMut(&Run) -> Result<Vec<u64>>,
    ) -> Result<Vec<u64>> {
        let mut ids = self.always_candidates().to_vec();
        for (entry, run) in self.members(space) {
            let before = ids.len();
            ids.append(&mut slots_of(run)?);
            slots_to_ids(entry, run, &mut ids, before)?;
        }
        // Each run gave an ascending stretch, and this sort merges them.
        ids.sort();
        Ok(ids)
    }

    #[inline]
    pub(super) fn check_scheme(&self, scheme: SchemeId) -> Result<()> {
        if scheme == self.scheme() { Ok(()) } else { Err(self.wrong_scheme(scheme)) }
    }

    #[cold]
    fn wrong_scheme(&self, scheme: SchemeId) -> Error {
        Error::Mismatch(format!("the catalog's keys are {}, and these are {scheme}", self.scheme()))
    }

    /// Calls `found` with the index of a hash and a live segment, for each match.
    fn search(&self, scheme: SchemeId, hashes: &[u64], mut found: impl FnMut(usize, u64)) -> Result<()> {
        self.check_scheme(scheme)?;
        for (entry, run) in self.members(Space::Main) {
            let mut outcome = Ok(());
            let found = |index, slot| {
                if outcome.is_ok() && entry.is_live(slot) {
                    let mut id = [slot.into()];
                    outcome = run.slots_to_ids(&mut id).map(|()| found(index, id[0]));
                }
            };
            self.search_run(run, hashes, found)?;
            outcome?;
        }
        Ok(())
    }

    /// Calls `found` with the index of a hash and a slot, for each match.
    fn search_run(&self, run: &Run, hashes: &[u64], found: impl FnMut(usize, u32)) -> Result<()> {
        match run.resident() {
            Some(run) => self.0.kernel.run(Many { run, hashes, found }),
            None => run.find_all(hashes, found),
        }
    }
}

/// Takes memory for the distinct hashes, and not for their repeats.
fn sorted_distinct(mut hashes: &[u64]) -> Result<Vec<u64>> {
    let mut distinct = Vec::new();
    while !hashes.is_empty() {
        let some;
        (some, hashes) = hashes.split_at(hashes.len().min(HASHES_AT_ONCE.max(4 * distinct.len())));
        reserve(&mut distinct, some.len() as u64)?;
        distinct.extend(some);
        distinct.sort_unstable();
        distinct.dedup();
    }
    Ok(distinct)
}

/// A bit for each slot, up to the highest that was inserted.
#[derive(Default)]
struct SlotSet(Vec<u64>);

impl SlotSet {
    #[inline]
    fn insert(&mut self, slot: u32) {
        let word = slot as usize / 64;
        if word >= self.0.len() {
            self.0.resize(word + 1, 0);
        }
        self.0[word] |= 1 << (slot % 64);
    }

    fn len(&self) -> u32 {
        self.0.iter().map(|word| word.count_ones()).sum()
    }

    fn to_vec(&self) -> Vec<u64> {
        let mut slots = Vec::with_capacity(self.len() as usize);
        for (mut word, first) in self.0.iter().copied().zip((0..).step_by(64)) {
            while word != 0 {
                slots.push(first + u64::from(word.trailing_zeros()));
                word &= word - 1;
            }
        }
        slots
    }
}

/// One key in one mapped run. The CPU looks only so far past a cache miss, so all that an absent key
/// does not need is out of line, and the caller's next lookup can start during this one.
struct One<'a> {
    run: &'a Resident<'a>,
    hash: u64,
    slots: &'a mut Vec<u64>,
}

impl Task for One<'_> {
    type Output = Option<()>;

    #[inline(always)]
    fn run<L: Lanes>(self, lanes: L) -> Option<()> {
        let slots = self.slots;
        self.run.find(lanes, self.hash, move |slot| slots.push(slot.into()))
    }
}

#[inline(never)]
fn prefetch_all(catalog: &Catalog, hash: u64) {
    catalog.0.runs[Space::Main as usize]
        .iter()
        .filter_map(|run| run.resident())
        .for_each(|run| run.prefetch_block(hash));
}

#[cold]
fn find_by_ranges(run: &Run, hash: u64, slots: &mut Vec<u64>) -> Result<()> {
    run.find_all(&[hash], |_, slot| slots.push(slot.into()))
}

/// Turns the slots from `start` on into the ids of those that are live.
#[inline]
fn slots_to_ids(entry: &Entry, run: &Run, ids: &mut Vec<u64>, start: usize) -> Result<()> {
    if !entry.removed.is_empty() {
        drop_removed(entry, ids, start);
    }
    run.slots_to_ids(&mut ids[start..])
}

#[inline(never)]
fn drop_removed(entry: &Entry, slots: &mut Vec<u64>, start: usize) {
    slots.extract_if(start.., |slot| !entry.is_live(*slot as u32)).for_each(drop);
}

#[inline(never)]
fn complete(catalog: &Catalog, ids: &mut Vec<u64>) {
    ids.extend_from_slice(catalog.always_candidates());
    ids.sort_unstable();
    ids.dedup();
}

/// Many keys in one mapped run.
struct Many<'a, F> {
    run: Resident<'a>,
    hashes: &'a [u64],
    found: F,
}

impl<F: FnMut(usize, u32)> Task for Many<'_, F> {
    type Output = Result<()>;

    #[inline(always)]
    fn run<L: Lanes>(mut self, lanes: L) -> Result<()> {
        for (index, &hash) in self.hashes.iter().enumerate() {
            if let Some(&later) = self.hashes.get(index + 2 * AHEAD) {
                self.run.prefetch_entry(later);
            }
            if let Some(&soon) = self.hashes.get(index + AHEAD) {
                self.run.prefetch_block(soon);
            }
            self.run
                .find(lanes, hash, |slot| (self.found)(index, slot))
                .ok_or_else(|| self.run.damage_at(hash))?;
        }
        Ok(())
    }
}
