//! Groups hashes into parts that fit a cache, without a second copy of them all.
//!
//! Each chunk of the array is sorted by part on its own, so a part is one run in every chunk.

use std::ops::Range;

use super::parallel;
use crate::kernel::for_each_hoisted;
use crate::memory::held_by;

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
    spaces: Vec<Space>,
}

impl Partition {
    /// Reorders `hashes`. `part_of` must return less than `parts`.
    pub fn split(
        &mut self,
        hashes: &mut [u64],
        parts: usize,
        threads: usize,
        part_of: impl Fn(u64) -> usize + Copy + Sync,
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
        let sort = |(chunk, ends), space: &mut Space| space.sort(chunk, ends, part_of);
        parallel::for_each(chunks, parallel::borrow(&mut self.spaces, threads), sort);
    }

    /// Where a part's hashes are.
    pub fn runs(&self, part: usize) -> impl Iterator<Item = Range<usize>> + Clone {
        self.ends.chunks(self.parts).enumerate().map(move |(chunk, ends)| {
            let (base, start) =
                (chunk * self.chunk_len, part.checked_sub(1).map_or(0, |before| ends[before]));
            base + start as usize..base + ends[part] as usize
        })
    }

    pub fn memory_usage(&self) -> usize {
        let spaces = self.spaces.iter().map(|space| held_by(&space.sorted) + held_by(&space.starts));
        held_by(&self.ends) + spaces.sum::<usize>()
    }

    pub fn len_of(&self, part: usize) -> usize {
        self.runs(part).map(|run| run.len()).sum()
    }
}

/// Where one thread sorts its chunks.
#[derive(Default)]
struct Space {
    sorted: Vec<u64>,
    /// Where each part starts in `sorted`, and where the last one's room ends.
    starts: Vec<u32>,
}

impl Space {
    /// Counting first would take a third of the time. So each part gets room that only repeated or chosen
    /// keys overflow, and then the first try has counted them for a second.
    fn sort(&mut self, chunk: &mut [u64], ends: &mut [u32], part_of: impl Fn(u64) -> usize + Copy) {
        // The last part may be nearly empty.
        let mean = chunk.len() / (ends.len() - 1);
        let room = chunk.len().min(mean + 5 * mean.isqrt() + 8);
        self.starts.clear();
        self.starts.extend((0..=ends.len()).map(|part| (part * room) as u32));
        // Two parts take the most room, and a smaller set must not allocate again.
        self.sorted.reserve((2 * chunk.len()).saturating_sub(self.sorted.len()));
        self.sorted.resize(self.sorted.len().max(ends.len() * room), 0);
        loop {
            ends.copy_from_slice(&self.starts[..ends.len()]);
            scatter(chunk, ends, &mut self.sorted, part_of);
            if ends.iter().zip(&self.starts[1..]).all(|(end, limit)| end <= limit) {
                break;
            }
            let mut total = 0;
            for (start, end) in self.starts.iter_mut().zip(&*ends) {
                total += end - std::mem::replace(start, total);
            }
            self.starts[ends.len()] = total;
        }
        let mut filled = 0;
        for (end, &start) in ends.iter_mut().zip(&self.starts) {
            let run = &self.sorted[start as usize..*end as usize];
            chunk[filled..][..run.len()].copy_from_slice(run);
            filled += run.len();
            *end = filled as u32;
        }
    }
}

/// Puts each hash at its part's `next` place, or else at the last one.
#[inline(never)]
fn scatter(hashes: &[u64], next: &mut [u32], out: &mut [u64], part_of: impl Fn(u64) -> usize) {
    const BLOCK: usize = 32;
    let Some(last) = out.len().checked_sub(1) else { return };
    let mut take_place = |hash| {
        let next = &mut next[part_of(hash)];
        std::mem::replace(next, *next + 1)
    };
    let (blocks, rest) = hashes.as_chunks::<BLOCK>();
    for hashes in blocks {
        // A store whose address waits for a load stalls the loads after it, so find the places first.
        let mut places = [0; BLOCK];
        for_each_hoisted(
            hashes,
            #[inline(always)]
            |index, hash| places[index] = take_place(hash),
        );
        for_each_hoisted(
            &places,
            #[inline(always)]
            |index, place| out[last.min(place as usize)] = hashes[index],
        );
    }
    for &hash in rest {
        out[last.min(take_place(hash) as usize)] = hash;
    }
}
