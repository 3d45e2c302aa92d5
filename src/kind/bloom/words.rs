//! Testing and setting a key's bits in memory.

use std::hint::cold_path;
use std::sync::atomic::{AtomicU64, Ordering};

use super::Shape;
use super::sequence::{Leap, Sequence};
use super::shape::WORD_BITS;
use crate::kernel::prefetch;

/// 64 bits, little-endian and at any alignment, so that memory and blocks hold the same bytes.
pub(crate) type Word = [u8; 8];

/// How many hashes a batch works on at once.
pub(crate) const BATCH: usize = 512;
/// A single probe or insert tests this many bits before it branches. Each is a coin toss for the branch
/// predictor, but together they reject fifteen absent keys in sixteen.
const LEAD: u32 = 4;
/// Up to this size a filter stays in the nearest caches, and prefetching is wasted work.
const CACHED_BYTES: u64 = 512 << 10;
/// About how many bits ahead a batched insert prefetches.
const BITS_AHEAD: usize = 64;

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

/// Probes the stages of a scalable filter, given oldest first. They all follow one sequence.
#[inline(always)]
pub(crate) fn any_stage_contains<'a>(
    stages: impl DoubleEndedIterator<Item = (&'a Shape, &'a [Word])> + Clone,
    hash: u64,
) -> bool {
    let mut waiting = false;
    for (shape, words) in stages.clone().rev().take_while(|(shape, _)| shape.bytes() > CACHED_BYTES) {
        let mut sequence = Sequence::unsharded(hash);
        (0..LEAD).for_each(|_| prefetch(words, (sequence.next(shape.shard_bits) / WORD_BITS) as usize));
        waiting = true;
    }
    // The small stages fill the wait for the large ones. With no wait, start where most keys are.
    if waiting { any_in_order(stages, hash) } else { any_in_order(stages.rev(), hash) }
}

#[inline(always)]
fn any_in_order<'a>(stages: impl Iterator<Item = (&'a Shape, &'a [Word])>, hash: u64) -> bool {
    for (shape, words) in stages {
        if shape.all_set(words, Sequence::unsharded(hash)) {
            return true;
        }
    }
    false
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
        let sequence = &mut sequence;
        match self.hashes.checked_sub(LEAD) {
            Some(rest) => {
                self.next_are_set(words, sequence, LEAD) && self.next_are_set(words, sequence, rest)
            }
            None => self.next_are_set(words, sequence, self.hashes),
        }
    }

    /// This is a plain loop because a large caller may leave `fold` out of line, and then `LEAD` is not unrolled.
    #[inline(always)]
    fn next_are_set(&self, words: &(impl Words + ?Sized), sequence: &mut Sequence, count: u32) -> bool {
        let mut all = 1;
        for _ in 0..count {
            all &= words.bit(sequence.next(self.shard_bits));
        }
        all != 0
    }

    /// Sets the answer of each hash that may be present, and leaves the others as they are.
    pub(crate) fn mark_present(&self, words: &(impl Words + ?Sized), hashes: &[u64], answers: &mut [bool]) {
        for (hashes, answers) in hashes.chunks(BATCH).zip(answers.chunks_mut(BATCH)) {
            if self.is_plain() {
                self.sift(words, hashes, answers);
            } else {
                hashes.iter().zip(answers).for_each(|(&hash, answer)| *answer |= self.contains(words, hash));
            }
        }
    }

    /// Each round tests one bit of every key still in doubt. So an absent key costs two reads on average,
    /// and since neither a branch nor an address depends on them, their cache misses overlap.
    fn sift(&self, words: &(impl Words + ?Sized), hashes: &[u64], answers: &mut [bool]) {
        let mut in_doubt = [0_u64; BATCH / 64];
        for (mask, hashes) in in_doubt.iter_mut().zip(hashes.chunks(64)) {
            *mask = u64::MAX >> (64 - hashes.len());
        }
        let mut leap = Leap::NONE;
        for _ in 0..self.hashes {
            for (mask, hashes) in in_doubt.iter_mut().zip(hashes.chunks(64)) {
                let bit_of = |at: usize| words.bit(leap.position(hashes[at], self.shard_bits)) & 1;
                *mask = ones_of(*mask).fold(0, |passed, at| passed | bit_of(at) << at);
            }
            leap = leap.further();
        }
        for (mask, answers) in in_doubt.into_iter().zip(answers.chunks_mut(64)) {
            ones_of(mask).for_each(|at| answers[at] = true);
        }
    }

    /// Sets a key's bits, and returns how many of them were clear.
    #[inline(always)]
    pub(crate) fn insert(&self, words: &mut [Word], hash: u64) -> u64 {
        if self.is_plain() {
            return self.set_all(words, Sequence::unsharded(hash));
        }
        self.insert_in_any_form(words, hash)
    }

    /// Sets a key's bits, and says whether any was clear. That is quicker than counting them: one of the first
    /// few nearly always is, and then the rest can be set without a look.
    #[inline(always)]
    #[allow(unsafe_code, reason = "kernel")]
    pub(crate) fn insert_uncounted(&self, words: &mut [Word], hash: u64) -> bool {
        if !self.is_plain() || self.hashes < LEAD || words.is_empty() {
            return self.insert_in_any_form(words, hash) > 0;
        }
        let (bytes, mut sequence) = (words.as_flattened_mut(), Sequence::unsharded(hash));
        // Loading a bit takes fewer instructions than a shift does on x86-64.
        const BITS: &[u8; 8] = &[1, 2, 4, 8, 16, 32, 64, 128];
        // Gives the bit if it was clear.
        let set_next = |bytes: &mut [u8], sequence: &mut Sequence| {
            let position = sequence.next(8 * bytes.len() as u64);
            // SAFETY: an unsharded sequence scales each position to below the number of bits, which is not 0.
            let byte = unsafe { bytes.get_unchecked_mut((position / 8) as usize) };
            let bit = BITS[position as usize % 8];
            !std::mem::replace(byte, *byte | bit) & bit
        };
        let mut clear = 0;
        for _ in 0..LEAD {
            clear |= set_next(bytes, &mut sequence);
        }
        if clear == 0 {
            cold_path();
            for _ in LEAD..self.hashes {
                clear |= set_next(bytes, &mut sequence);
            }
            return clear != 0;
        }
        for _ in LEAD..self.hashes {
            set_next(bytes, &mut sequence);
        }
        true
    }

    #[inline(never)]
    fn insert_in_any_form(&self, words: &mut [Word], hash: u64) -> u64 {
        self.set_all(words, self.sequence(hash))
    }

    #[inline(always)]
    fn set_all(&self, words: &mut [Word], mut sequence: Sequence) -> u64 {
        let shard_bits = self.shard_bits;
        (0..self.hashes).map(|_| set(words, sequence.next(shard_bits))).sum()
    }

    /// [`insert`](Self::insert) for each hash in order, with the cache misses overlapped.
    #[inline]
    pub(crate) fn insert_each(&self, words: &mut [Word], hashes: &[u64], mut report: impl FnMut(u64)) {
        if self.bytes() <= CACHED_BYTES || !self.is_plain() {
            return hashes.iter().for_each(|&hash| report(self.insert(words, hash)));
        }
        // Each step sets the bits of an earlier key, and puts the next key's in their place in the ring.
        let (per_key, shard_bits, mut ring) =
            (self.hashes as usize, self.shard_bits, [0; Self::MAX_HASHES as usize]);
        let ahead = (BITS_AHEAD / per_key).max(1);
        let mut slot = 0;
        for at in 0..hashes.len() + ahead {
            let positions = &mut ring[slot * per_key..][..per_key];
            slot = if slot + 1 == ahead { 0 } else { slot + 1 };
            if at >= ahead {
                report(positions.iter().map(|&position| set(words, position)).sum());
            }
            if let Some(mut sequence) = hashes.get(at).copied().map(Sequence::unsharded) {
                for position in positions {
                    *position = sequence.next(shard_bits);
                    prefetch(words, (*position / WORD_BITS) as usize);
                }
            }
        }
    }
}

/// Returns 1 if the bit was clear.
#[inline(always)]
fn set(words: &mut [Word], position: u64) -> u64 {
    let word = &mut words[(position / WORD_BITS) as usize];
    let old = u64::from_le_bytes(*word);
    *word = (old | 1 << (position % WORD_BITS)).to_le_bytes();
    !old >> (position % WORD_BITS) & 1
}

/// The places of the set bits, lowest first.
#[inline(always)]
fn ones_of(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let at = (mask != 0).then(|| mask.trailing_zeros() as usize)?;
        mask &= mask - 1;
        Some(at)
    })
}
