//! Lanes as plain arrays, which compilers turn into NEON or SSE2.

use std::array::from_fn;
use std::hint::select_unpredictable;
use std::num::NonZero;

use super::{LANES, Lanes, Moved, Task, VECTOR_BYTES};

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

/// [`Lanes::advance`] for one lane.
#[inline(always)]
pub(crate) fn advance_one(word: &mut u64, term: u64, position: &mut u32) -> Moved {
    *word ^= term;
    let Some(sum) = NonZero::new(*word) else {
        std::hint::cold_path();
        return Moved { stopped: 1, saw_zero: true };
    };
    *word >>= sum.trailing_zeros();
    *position += sum.trailing_zeros();
    Moved { stopped: sum.get() as u8 & 1, saw_zero: false }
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
    fn parity_on_top(self, mut a: Words) -> Words {
        // NEON counts bits, and SSE2 does not.
        if cfg!(target_arch = "aarch64") {
            return a.map(|word| word.count_ones() << 31);
        }
        for shift in [16, 8, 4, 2, 1] {
            a = from_fn(|lane| a[lane] ^ a[lane] << shift);
        }
        a
    }
    #[inline(always)]
    fn tops_disjoint(self, a: Words, b: Words) -> bool {
        union(self.and(a, b)) >> 31 == 0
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
    #[inline(always)]
    fn advance(self, words: &mut [u64; LANES], terms: [u64; LANES], positions: &mut Words) -> Moved {
        let mut all = Moved::default();
        for lane in (0..LANES).rev() {
            let Moved { stopped, saw_zero } =
                advance_one(&mut words[lane], terms[lane], &mut positions[lane]);
            all = Moved { stopped: 2 * all.stopped + stopped, saw_zero: all.saw_zero | saw_zero };
        }
        all
    }
}
