//! Lanes as plain arrays, which compilers turn into NEON or SSE2.

use std::array::from_fn;
use std::hint::select_unpredictable;

use super::{LANES, Lanes, Task, VECTOR_BYTES};

#[derive(Clone, Copy)]
pub(crate) struct Portable;

impl Portable {
    /// Out of line, as the other kernels' tasks are.
    #[inline(never)]
    pub(super) fn run<T: Task>(self, task: T) -> T::Output {
        task.run(self)
    }
}

type Words = [u32; LANES];

#[inline(always)]
fn zip(a: Words, b: Words, operation: impl Fn(u32, u32) -> u32) -> Words {
    from_fn(|lane| operation(a[lane], b[lane]))
}

#[inline(always)]
fn union(words: Words) -> u32 {
    words.into_iter().fold(0, |all, word| all | word)
}

/// NEON counts bits, and SSE2 does not.
const COUNTS_BITS: bool = cfg!(target_arch = "aarch64");

/// The parity of word `i` as bit `i`.
#[inline(always)]
fn parities_of(words: [u32; 8]) -> u32 {
    if COUNTS_BITS {
        return (0..8).fold(0, |all, index| all | (words[index].count_ones() & 1) << index);
    }
    // Folding neighbouring bits together leaves room to interleave two words, then two pairs, and so on.
    let interleave = |low: u32, high: u32, shift: u32, lows: u32| {
        (low ^ low >> shift) & lows | (high ^ high << shift) & !lows
    };
    let pair = |first: usize| interleave(words[first], words[first + 1], 1, 0x5555_5555);
    let four = |first: usize| interleave(pair(first), pair(first + 2), 2, 0x3333_3333);
    let all = interleave(four(0), four(4), 4, 0x0F0F_0F0F);
    let halves = all ^ all << 16;
    (halves ^ halves << 8) >> 24
}

/// Each word's parity as its top bit. The other bits are unspecified.
#[inline(always)]
fn parity_on_top(mut words: Words) -> Words {
    if COUNTS_BITS {
        return words.map(|word| word.count_ones() << 31);
    }
    for shift in [16, 8, 4, 2, 1] {
        words = from_fn(|lane| words[lane] ^ words[lane] << shift);
    }
    words
}

impl Lanes for Portable {
    type Vector = Words;

    #[inline(always)]
    fn splat(self, word: u32) -> Words {
        [word; LANES]
    }
    #[inline(always)]
    fn set(self, words: Words) -> Words {
        words
    }
    #[inline(always)]
    fn load(self, bytes: &[u8; VECTOR_BYTES]) -> Words {
        from_fn(|lane| u32::from_le_bytes(bytes.as_chunks().0[lane]))
    }
    #[inline(always)]
    fn to_bytes(self, a: Words) -> [u8; VECTOR_BYTES] {
        bytemuck::cast(a.map(u32::to_le))
    }
    #[inline(always)]
    fn and(self, a: Words, b: Words) -> Words {
        zip(a, b, |a, b| a & b)
    }
    #[inline(always)]
    fn or(self, a: Words, b: Words) -> Words {
        zip(a, b, |a, b| a | b)
    }
    #[inline(always)]
    fn xor(self, a: Words, b: Words) -> Words {
        zip(a, b, |a, b| a ^ b)
    }
    #[inline(always)]
    fn multiply(self, a: Words, b: Words) -> Words {
        zip(a, b, u32::wrapping_mul)
    }
    #[inline(always)]
    fn shift_left(self, a: Words, counts: Words) -> Words {
        zip(a, counts, u32::wrapping_shl)
    }
    #[inline(always)]
    fn shift_right(self, a: Words, counts: Words) -> Words {
        zip(a, counts, u32::wrapping_shr)
    }
    #[inline(always)]
    fn parities(self, [low, high]: [Words; 2], masks: &[u64; 8]) -> Words {
        // One long loop over the lanes, which compilers vectorise more surely than many short ones.
        let mut parities = [0; LANES];
        for lane in 0..LANES {
            let picked =
                |index: usize| low[lane] & masks[index] as u32 ^ high[lane] & (masks[index] >> 32) as u32;
            parities[lane] = parities_of([
                picked(0),
                picked(1),
                picked(2),
                picked(3),
                picked(4),
                picked(5),
                picked(6),
                picked(7),
            ]);
        }
        parities
    }
    #[inline(always)]
    fn all_even(self, a: Words, chosen: Words) -> bool {
        union(self.and(parity_on_top(a), chosen)) >> 31 == 0
    }
    #[inline(always)]
    fn covers(self, a: Words, bits: Words) -> bool {
        union(zip(a, bits, |a, bits| !a & bits)) == 0
    }
    #[inline(always)]
    fn nth_one(self, word: u64, mut rank: u32) -> u32 {
        let mut place = 0;
        for width in [32, 16, 8, 4, 2, 1] {
            let below = (word >> place << (64 - width)).count_ones();
            let above = (place + width, rank.wrapping_sub(below));
            (place, rank) = select_unpredictable(rank >= below, above, (place, rank));
        }
        place
    }
}
