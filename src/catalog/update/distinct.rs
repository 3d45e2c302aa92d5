//! One segment's distinct hashes, found on the caller's thread in bounded memory.

use std::path::Path;

use super::pending::Pending;
use crate::error::Result;
use crate::kernel::for_each_hoisted;
use crate::work::dedup::Dedup;
use crate::work::partition::Partition;

/// With this many cells for each hash, or up to twice as many, about one in ten shares its cell.
const CELLS_PER_HASH: usize = 8;
const CELLS_PER_WORD: usize = 32;

#[derive(Default)]
pub(super) struct Distinct {
    hashes: Vec<u64>,
    limit: usize,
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
    pub fn gather(
        &mut self,
        mut hashes: impl Iterator<Item = u64>,
        memory: usize,
        folder: &Path,
    ) -> Result<()> {
        let limit = memory / size_of::<u64>();
        (self.limit, self.overflow) = (limit, None);
        self.hashes.clear();
        hashes.try_for_each(|hash| -> Result<()> {
            if self.hashes.len() == limit {
                self.settle(limit / 2, folder)?;
            }
            self.hashes.push(hash);
            Ok(())
        })?;
        self.settle(if self.overflow.is_some() { 0 } else { limit }, folder)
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
        // Equal hashes fall in one slice of the range, and a slice is expected to fill half the memory.
        let bits = (2 * count).div_ceil(self.limit as u64).next_power_of_two().ilog2().max(1);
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
