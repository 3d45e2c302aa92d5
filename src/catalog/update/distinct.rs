//! One segment's distinct hashes, found on the caller's thread in bounded memory.

use std::path::Path;

use super::pending::Pending;
use crate::error::{Error, Result};
use crate::kernel::for_each_hoisted;
use crate::key::mix::mix;
use crate::memory::reserve;
use crate::work::dedup::Dedup;
use crate::work::partition::Partition;

/// With this many cells for each hash, or up to twice as many, about one in ten shares its cell.
const CELLS_PER_HASH: usize = 8;
const CELLS_PER_WORD: usize = 32;
/// The most recent hashes that are remembered, to drop their repeats as they come. They fit the
/// second-level cache.
const MAX_RECENT: usize = 1 << 15;
/// Hashes are taken from the caller this many at a time, and then sifted in a loop of their own.
pub(super) const BATCH_LEN: usize = 1024;

#[derive(Default)]
pub(super) struct Distinct {
    hashes: Vec<u64>,
    limit: usize,
    /// Set for coarse keys, of which only this many bits count.
    prefix_bits: Option<u32>,
    /// The last hash seen for each value of its low bits.
    recent: Vec<u64>,
    /// For a segment that does not fit: all its hashes, some of them repeated, and their count.
    overflow: Option<(Pending, u64)>,
    /// Two bits a cell: whether a hash fell in it, and whether a second did.
    cells: Vec<u64>,
    suspects: Vec<u64>,
    dedup: Dedup,
    partition: Partition,
}

impl Distinct {
    /// Takes a segment's hashes, holding up to `memory` bytes of them, and as much again if they overflow.
    /// `fill` appends up to [`BATCH_LEN`] of them, and says whether there may be more.
    ///
    /// With `repetitive`, it spends a little on each hash to drop most repeats at once.
    pub fn gather<E: From<Error>>(
        &mut self,
        mut fill: impl FnMut(&mut Vec<u64>) -> Result<bool, E>,
        repetitive: bool,
        memory: usize,
        folder: &Path,
    ) -> Result<(), E> {
        let limit = memory / size_of::<u64>();
        if limit < self.limit {
            // More threads now share the budget, so the buffers must shrink.
            *self = Self::default();
        }
        (self.limit, self.overflow, self.prefix_bits) = (limit, None, None);
        self.hashes.clear();
        self.recent.clear();
        loop {
            if self.hashes.len() + BATCH_LEN > limit {
                self.settle(limit / 2, folder)?;
            }
            let start = self.hashes.len();
            reserve(&mut self.hashes, BATCH_LEN as u64)?;
            if !fill(&mut self.hashes)? {
                return Ok(self.settle(if self.overflow.is_some() { 0 } else { limit }, folder)?);
            }
            if repetitive {
                self.drop_recent(start);
            }
        }
    }

    /// Drops those of the hashes from `start` on that were seen lately.
    fn drop_recent(&mut self, start: usize) {
        // The table grows with the segment, so that a small one does not pay for clearing a large table.
        let len = 1 << MAX_RECENT.min(self.limit / 4).min(4 * self.hashes.len()).ilog2();
        if len > self.recent.len() {
            // Each place starts with a value that belongs elsewhere, and so matches nothing.
            self.recent.clear();
            self.recent.extend((0..len as u64).map(|place| !place));
        }
        let (hashes, recent, mut kept) = (&mut self.hashes[..], &mut self.recent[..], start);
        for index in start..hashes.len() {
            let hash = hashes[index];
            hashes[kept] = hash;
            kept +=
                usize::from(std::mem::replace(&mut recent[hash as usize & (recent.len() - 1)], hash) != hash);
        }
        self.hashes.truncate(kept);
    }

    /// From now on, hashes that share a prefix are one. `bits_for` gives its length from the count of hashes.
    pub fn keep_prefixes(&mut self, bits_for: impl FnOnce(u64) -> u32) -> Result<()> {
        let mut count = 0;
        self.drain(|hashes| {
            count += hashes.len() as u64;
            Ok(())
        })?;
        self.prefix_bits = Some(bits_for(count));
        if self.overflow.is_none() {
            self.deduplicate();
        }
        Ok(())
    }

    pub fn prefix_bits(&self) -> Option<u32> {
        self.prefix_bits
    }

    /// Deduplicates, and moves the hashes to the overflow if more than `most` are left.
    #[inline(never)]
    fn settle(&mut self, most: usize, folder: &Path) -> Result<()> {
        self.deduplicate();
        if self.hashes.len() > most {
            let fresh = || (Pending::new(self.limit * size_of::<u64>(), folder.into()), 0);
            let (pending, count) = self.overflow.get_or_insert_with(fresh);
            pending.extend(0, &self.hashes)?;
            *count += self.hashes.len() as u64;
            self.hashes.clear();
        }
        Ok(())
    }

    /// Hands over what was gathered, each hash once.
    pub fn drain(&mut self, mut take: impl FnMut(&[u64]) -> Result<()>) -> Result<()> {
        let Some((pending, count)) = self.overflow.take() else { return take(&self.hashes) };
        let outcome = self.drain_slices(&pending, count, take);
        self.overflow = Some((pending, count));
        outcome
    }

    /// Gives back the memory and the disk that a large segment took.
    pub fn drop_overflow(&mut self) {
        self.overflow = None;
    }

    fn drain_slices(
        &mut self,
        pending: &Pending,
        count: u64,
        mut take: impl FnMut(&[u64]) -> Result<()>,
    ) -> Result<()> {
        // Equal hashes fall in one slice of the range, and a slice is expected to fill half the memory.
        let bits = (2 * count).div_ceil(self.limit as u64).next_power_of_two().ilog2().max(1);
        let bits = bits.min(self.prefix_bits.unwrap_or(bits));
        for slice in 0..1_u64 << bits {
            let first = slice << (64 - bits);
            let range = first..=first | u64::MAX >> bits;
            self.hashes.clear();
            pending.scan(range.clone(), &mut |batch| {
                self.hashes.extend(batch.pairs().map(|(hash, _)| hash).filter(|hash| range.contains(hash)));
            })?;
            self.deduplicate();
            take(&self.hashes)?;
        }
        Ok(())
    }

    /// A hash that is alone in its cell is distinct, which spares most of them the exact check.
    fn deduplicate(&mut self) {
        if let Some(bits) = self.prefix_bits {
            // The rest of each hash is made from its prefix, since the cells below need mixed bits.
            let rest = u64::MAX >> bits;
            self.hashes.iter_mut().for_each(|hash| *hash = *hash & !rest | mix(*hash | rest) & rest);
        }
        let words = (self.hashes.len() * CELLS_PER_HASH / CELLS_PER_WORD).next_power_of_two();
        self.cells.clear();
        self.cells.resize(words, 0);
        let (cells, suspects) = (&mut self.cells[..words], &mut self.suspects);
        // From the middle of the hash: a slice of the overflow shares its top, and has lost its bottom.
        let cell = move |hash: u64| ((hash >> 13) as usize & (words - 1), 1 << (hash >> 7 & 62));
        for_each_hoisted(&self.hashes, |_, hash| {
            let (word, once) = cell(hash);
            cells[word] |= once | (cells[word] & once) << 1;
        });
        suspects.clear();
        let (hashes, mut kept) = (&mut self.hashes[..], 0);
        for index in 0..hashes.len() {
            let (word, once) = cell(hashes[index]);
            if cells[word] & once << 1 == 0 {
                hashes[kept] = hashes[index];
                kept += 1;
            } else {
                suspects.push(hashes[index]);
            }
        }
        self.hashes.truncate(kept);
        self.dedup.run(suspects, &mut self.partition, 1);
        self.hashes.append(suspects);
    }
}
