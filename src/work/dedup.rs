//! Exact deduplication of hashes, in place.

use std::collections::HashSet;
use std::hash::{BuildHasher, Hasher, RandomState};
use std::hint::select_unpredictable;

use super::partition::Partition;
use crate::key::mix::scale;

/// The set of one part fits the second-level cache.
const PART_LEN: usize = 1 << 14;

#[derive(Default)]
pub(crate) struct Dedup {
    seen: HashSet<u64, Scrambler>,
}

impl Dedup {
    pub fn memory_usage(&self) -> usize {
        // A set has a control byte for each place, and uses seven places in eight.
        self.seen.capacity() * (size_of::<u64>() + 1) * 8 / 7
    }

    /// Leaves each hash once, in no particular order.
    pub fn run(&mut self, hashes: &mut Vec<u64>, partition: &mut Partition, threads: usize) {
        let Some(&marker) = hashes.first() else { return };
        let parts = hashes.len().div_ceil(PART_LEN);
        partition.split(hashes, parts, threads.min(parts), move |hash| scale(hash, parts as u64).0 as usize);
        for part in 0..parts {
            self.seen.clear();
            // A longer part is one of many copies.
            self.seen.reserve(partition.len_of(part).min(PART_LEN + PART_LEN / 8));
            for run in partition.runs(part) {
                for hash in &mut hashes[run] {
                    *hash = select_unpredictable(self.seen.insert(*hash), *hash, marker);
                }
            }
        }
        let mut kept = 0;
        for index in 0..hashes.len() {
            hashes[kept] = hashes[index];
            kept += usize::from(hashes[kept] != marker);
        }
        hashes.truncate(kept);
        hashes.push(marker);
    }
}

/// One multiplication by a random number, so that chosen keys cannot crowd the set.
#[derive(Clone, Copy)]
struct Scrambler(u64);

impl Default for Scrambler {
    fn default() -> Self {
        Self(RandomState::new().hash_one(0) | 1)
    }
}

impl BuildHasher for Scrambler {
    type Hasher = Self;

    fn build_hasher(&self) -> Self {
        *self
    }
}

impl Hasher for Scrambler {
    #[inline]
    fn write_u64(&mut self, word: u64) {
        let (high, low) = scale(word, self.0);
        self.0 = high ^ low;
    }

    fn write(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|&byte| self.write_u64(byte.into()));
    }

    #[inline]
    fn finish(&self) -> u64 {
        self.0
    }
}
