//! One segment's distinct hashes, found on the caller's thread in bounded memory.

use std::path::Path;

use super::pending::Pending;
use crate::error::Result;
use crate::work::dedup::Dedup;
use crate::work::partition::Partition;

#[derive(Default)]
pub(super) struct Distinct {
    hashes: Vec<u64>,
    dedup: Dedup,
    partition: Partition,
    /// For a segment that does not fit: all its hashes, some of them repeated, and their count.
    overflow: Option<(Pending, u64)>,
    limit: usize,
}

impl Distinct {
    /// Takes a segment's hashes, holding up to `memory` bytes of them, and as much again if they overflow.
    pub fn gather(&mut self, hashes: impl Iterator<Item = u64>, memory: usize, folder: &Path) -> Result<()> {
        let mut hashes = hashes.fuse();
        self.limit = memory / size_of::<u64>();
        self.hashes.clear();
        self.overflow = None;
        loop {
            self.hashes.extend(hashes.by_ref().take(self.limit - self.hashes.len()));
            let next = hashes.next();
            self.deduplicate();
            let crowded =
                if next.is_some() { self.hashes.len() > self.limit / 2 } else { self.overflow.is_some() };
            if crowded {
                let (pending, count) =
                    self.overflow.get_or_insert_with(|| (Pending::new(memory, folder.into()), 0));
                pending.extend(0, &self.hashes)?;
                *count += self.hashes.len() as u64;
                self.hashes.clear();
            }
            match next {
                Some(hash) => self.hashes.push(hash),
                None => return Ok(()),
            }
        }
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
            pending.scan(range.clone(), |hash, _| {
                self.hashes.extend(Some(hash).filter(|hash| range.contains(hash)))
            })?;
            self.deduplicate();
            take(&self.hashes)?;
        }
        Ok(())
    }

    fn deduplicate(&mut self) {
        self.dedup.run(&mut self.hashes, &mut self.partition, 1);
    }
}
