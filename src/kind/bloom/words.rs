//! Testing and setting a key's bits in memory.

use std::sync::atomic::{AtomicU64, Ordering};

use super::Shape;
use super::sequence::Sequence;
use super::shape::WORD_BITS;
use crate::kernel::prefetch;

/// 64 bits, little-endian and at any alignment, so that memory and blocks hold the same bytes.
pub(crate) type Word = [u8; 8];

/// How many hashes a batch works on at once.
pub(crate) const BATCH: usize = 256;
/// A single probe tests this many bits before it branches. Each is a coin toss for the branch
/// predictor, but together they reject fifteen absent keys in sixteen.
const LEAD: u32 = 4;
/// Up to this size a filter stays in the nearest caches, and prefetching is wasted work.
const CACHED_BYTES: u64 = 512 << 10;
/// How many keys ahead a batched insert prefetches.
const AHEAD: usize = 8;

/// Words that a probe can read.
pub(crate) trait Words {
    fn word(&self, index: usize) -> u64;

    /// The bit at `position` in the lowest place. The other places are unspecified.
    #[inline(always)]
    fn bit(&self, position: u64) -> u64 {
        self.word((position / WORD_BITS) as usize) >> (position % WORD_BITS)
    }
}

impl Words for [Word] {
    #[inline(always)]
    fn word(&self, index: usize) -> u64 {
        u64::from_le_bytes(self[index])
    }
}

impl Words for [AtomicU64] {
    /// Relaxed is enough: the bits guard no other memory, and a set bit stays set until a clear.
    #[inline(always)]
    fn word(&self, index: usize) -> u64 {
        self[index].load(Ordering::Relaxed)
    }
}

pub(crate) fn count_ones(words: &[Word]) -> u64 {
    words.iter().map(|&word| u64::from(u64::from_le_bytes(word).count_ones())).sum()
}

/// Probes the stages of a scalable filter, which all follow one sequence.
#[inline(always)]
pub(crate) fn any_stage_contains<'a>(
    mut stages: impl Iterator<Item = (&'a Shape, &'a [Word])>,
    hash: u64,
) -> bool {
    stages.any(|(shape, words)| shape.all_set(words, Sequence::unsharded(hash)))
}

impl Shape {
    #[inline(always)]
    pub(crate) fn contains(&self, words: &(impl Words + ?Sized), hash: u64) -> bool {
        if self.is_plain() {
            return self.all_set(words, Sequence::unsharded(hash));
        }
        self.contains_in_any_form(words, hash)
    }

    #[inline(never)]
    fn contains_in_any_form(&self, words: &(impl Words + ?Sized), hash: u64) -> bool {
        self.all_set(words, self.sequence(hash))
    }

    #[inline(always)]
    fn all_set(&self, words: &(impl Words + ?Sized), mut sequence: Sequence) -> bool {
        let mut next_are_set =
            |count| (0..count).fold(1, |all, _| all & words.bit(sequence.next(self.shard_bits))) != 0;
        match self.hashes.checked_sub(LEAD) {
            Some(rest) => next_are_set(LEAD) && next_are_set(rest),
            None => next_are_set(self.hashes),
        }
    }

    /// Sets the answer of each hash that may be present, and leaves the others as they are.
    ///
    /// Each round tests one bit of every key still in doubt. So an absent key costs two reads on
    /// average, no branch depends on them, and their cache misses overlap.
    pub(crate) fn mark_present(&self, words: &(impl Words + ?Sized), hashes: &[u64], answers: &mut [bool]) {
        let mut in_doubt = [(Sequence::default(), 0); BATCH];
        for (hashes, answers) in hashes.chunks(BATCH).zip(answers.chunks_mut(BATCH)) {
            for (index, (place, &hash)) in in_doubt.iter_mut().zip(hashes).enumerate() {
                *place = (self.sequence(hash), index);
            }
            let mut len = hashes.len();
            for _ in 0..self.hashes {
                for at in 0..std::mem::take(&mut len) {
                    let (mut sequence, index) = in_doubt[at % BATCH];
                    let bit = words.bit(sequence.next(self.shard_bits)) & 1;
                    in_doubt[len % BATCH] = (sequence, index);
                    len += bit as usize;
                }
            }
            for &(_, index) in &in_doubt[..len] {
                answers[index] = true;
            }
        }
    }

    /// Sets a key's bits, and returns how many of them were clear.
    #[inline(always)]
    pub(crate) fn insert(&self, words: &mut [Word], hash: u64) -> u64 {
        let mut were_clear = 0;
        for position in self.positions(hash) {
            let word = &mut words[(position / WORD_BITS) as usize];
            let (old, bit) = (u64::from_le_bytes(*word), 1 << (position % WORD_BITS));
            *word = (old | bit).to_le_bytes();
            were_clear += u64::from(old & bit == 0);
        }
        were_clear
    }

    /// [`insert`](Self::insert) for each hash in order, with the cache misses overlapped.
    #[inline]
    pub(crate) fn insert_each(&self, words: &mut [Word], hashes: &[u64], mut report: impl FnMut(u64)) {
        for (at, &hash) in hashes.iter().enumerate() {
            if self.bytes() > CACHED_BYTES
                && let Some(&later) = hashes.get(at + AHEAD)
            {
                self.positions(later).for_each(|position| prefetch(words, (position / WORD_BITS) as usize));
            }
            report(self.insert(words, hash));
        }
    }
}
