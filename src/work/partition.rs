//! Groups hashes into parts that fit a cache, without a second copy of them all.
//!
//! Each chunk of the array is sorted by part on its own, so a part is one run in every chunk.

use std::ops::Range;

use super::parallel;
use crate::kernel::for_each_hoisted;

/// A chunk and its copy fit the second-level cache.
const MIN_CHUNK_LEN: usize = 1 << 14;
/// Bounds the index, and keeps runs long.
const MAX_CHUNKS: usize = 256;

#[derive(Default)]
pub(crate) struct Partition {
    parts: usize,
    chunk_len: usize,
    /// For each chunk, where in it each part's run ends.
    ends: Vec<u32>,
    copies: Vec<Vec<u64>>,
}

impl Partition {
    /// Reorders `hashes`. `part_of` must return less than `parts`.
    pub fn split(
        &mut self,
        hashes: &mut [u64],
        parts: usize,
        threads: usize,
        part_of: impl Fn(u64) -> usize + Sync,
    ) {
        self.parts = parts;
        self.ends.clear();
        if parts == 1 {
            self.chunk_len = hashes.len();
            self.ends.push(hashes.len() as u32);
            return;
        }
        self.chunk_len = hashes.len().div_ceil(MAX_CHUNKS).max(MIN_CHUNK_LEN);
        self.ends.resize(hashes.len().div_ceil(self.chunk_len) * parts, 0);
        let chunks = hashes.chunks_mut(self.chunk_len).zip(self.ends.chunks_mut(parts));
        parallel::for_each(chunks, parallel::borrow(&mut self.copies, threads), |(chunk, next), copy| {
            copy.clear();
            copy.extend_from_slice(chunk);
            for_each_hoisted(copy, |_, hash| next[part_of(hash)] += 1);
            let mut start = 0;
            for place in next.iter_mut() {
                start += std::mem::replace(place, start);
            }
            // A store whose address waits for a load stalls the loads after it, so find the places first.
            let mut places = [0_u32; 512];
            for hashes in copy.chunks(places.len()) {
                for_each_hoisted(hashes, |index, hash| {
                    let next = &mut next[part_of(hash)];
                    places[index] = std::mem::replace(next, *next + 1);
                });
                for_each_hoisted(&places[..hashes.len()], |index, place| {
                    chunk[place as usize] = hashes[index]
                });
            }
        });
    }

    /// Where a part's hashes are.
    pub fn runs(&self, part: usize) -> impl Iterator<Item = Range<usize>> + Clone {
        self.ends.chunks(self.parts).enumerate().map(move |(chunk, ends)| {
            let (base, start) =
                (chunk * self.chunk_len, part.checked_sub(1).map_or(0, |before| ends[before]));
            base + start as usize..base + ends[part] as usize
        })
    }

    pub fn len_of(&self, part: usize) -> usize {
        self.runs(part).map(|run| run.len()).sum()
    }
}
