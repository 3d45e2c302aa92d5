//! The AVX2 and AVX-512 kernels.

use std::arch::x86_64::*;

use super::probe::reader;
use super::{LANES, Lanes, Pairs, Task, VECTOR_BYTES, portable};

/// Only `detect` makes one, so holding it proves that the CPU has the instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct X86<const AVX512: bool>(());

pub(super) type Avx2 = X86<false>;
pub(super) type Avx512 = X86<true>;

/// Names a kernel's features once, for both detection and compilation.
macro_rules! kernel {
    ($lanes:ty: $($feature:tt),*) => {
        impl $lanes {
            pub fn detect() -> Option<Self> {
                ($(is_x86_feature_detected!($feature))&&*).then_some(Self(()))
            }

            pub fn run<T: Task>(self, task: T) -> T::Output {
                #[target_feature($(enable = $feature),*)]
                fn compiled<T: Task>(lanes: $lanes, task: T) -> T::Output {
                    task.run(lanes)
                }
                // SAFETY: `self` proves that the CPU has these features.
                unsafe { compiled(self, task) }
            }
        }
        reader!($lanes, #[target_feature($(enable = $feature),*)]);
    };
}
kernel!(Avx2: "avx2", "bmi1", "bmi2", "lzcnt", "popcnt");
kernel!(Avx512: "avx2", "bmi1", "bmi2", "lzcnt", "popcnt", "avx512f", "avx512vl", "avx512dq", "avx512vpopcntdq");

macro_rules! binary {
    ($($name:ident = $intrinsic:ident),*) => {$(
        #[inline(always)]
        fn $name(self, a: __m256i, b: __m256i) -> __m256i {
            // SAFETY: `self` proves AVX2.
            unsafe { $intrinsic(a, b) }
        }
    )*};
}

impl<const AVX512: bool> Lanes for X86<AVX512> {
    type Vector = __m256i;

    binary!(and = _mm256_and_si256, or = _mm256_or_si256, xor = _mm256_xor_si256);
    binary!(multiply = _mm256_mullo_epi32, shift_left = _mm256_sllv_epi32, shift_right = _mm256_srlv_epi32);

    #[inline(always)]
    fn splat(self, word: u32) -> __m256i {
        // SAFETY: `self` proves AVX2.
        unsafe { _mm256_set1_epi32(word as i32) }
    }
    #[inline(always)]
    fn set(self, words: [u32; LANES]) -> __m256i {
        bytemuck::cast(words)
    }
    #[inline(always)]
    fn load(self, bytes: &[u8; VECTOR_BYTES]) -> __m256i {
        // SAFETY: `self` proves AVX2, and the load takes any alignment.
        unsafe { _mm256_loadu_si256(bytes.as_ptr().cast()) }
    }
    #[inline(always)]
    fn to_bytes(self, a: __m256i) -> [u8; VECTOR_BYTES] {
        bytemuck::cast(a)
    }
    #[inline(always)]
    fn parity_on_top(self, a: __m256i) -> __m256i {
        // SAFETY: `self` proves AVX2, and AVX-512 where the constant says so.
        unsafe {
            if AVX512 {
                return _mm256_slli_epi32::<31>(_mm256_popcnt_epi32(a));
            }
            // Fold each byte into a nibble and look its parity up; one product then adds the four.
            let nibbles = self.and(self.xor(a, _mm256_srli_epi32::<4>(a)), self.splat(0x0F0F_0F0F));
            let table =
                _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 1, 1, 0, 1, 0, 0, 1, 1, 0, 0, 1, 0, 1, 1, 0));
            self.multiply(_mm256_shuffle_epi8(table, nibbles), self.splat(0x8080_8080))
        }
    }
    #[inline(always)]
    fn tops_disjoint(self, a: __m256i, b: __m256i) -> bool {
        // SAFETY: `self` proves AVX2.
        unsafe { _mm256_testz_ps(_mm256_castsi256_ps(a), _mm256_castsi256_ps(b)) != 0 }
    }
    #[inline(always)]
    fn covers(self, a: __m256i, bits: __m256i) -> bool {
        // SAFETY: `self` proves AVX2.
        unsafe { _mm256_testc_si256(a, bits) != 0 }
    }
    #[inline(always)]
    fn nth_one(self, word: u64, rank: u32) -> u32 {
        // SAFETY: `self` proves BMI2.
        unsafe { _pdep_u64(1 << rank, word) }.trailing_zeros()
    }
    #[inline(always)]
    fn pack_even(self, pairs: Pairs, out: (&mut [u64; LANES], &mut [u64; LANES])) -> (usize, bool) {
        // SAFETY: `self` proves AVX2, and AVX-512 where the constant says so.
        unsafe { if AVX512 { pack_even_512(pairs, out) } else { pack_even_256(pairs, out) } }
    }
}

/// # Safety
/// The CPU must have the AVX-512 kernel's features.
#[inline(always)]
unsafe fn pack_even_512(pairs: Pairs, out: (&mut [u64; LANES], &mut [u64; LANES])) -> (usize, bool) {
    // SAFETY: the caller vouches for the instructions, and each array is one vector.
    unsafe {
        let (words, positions) =
            (_mm512_loadu_epi64(pairs.0.as_ptr().cast()), _mm512_loadu_epi64(pairs.1.as_ptr().cast()));
        let one = _mm512_set1_epi64(1);
        let nonzero = _mm512_test_epi64_mask(words, words);
        let keep = _mm512_mask_testn_epi64_mask(nonzero, words, one);
        let skip = _mm512_popcnt_epi64(_mm512_andnot_si512(words, _mm512_sub_epi64(words, one)));
        _mm512_storeu_epi64(
            out.0.as_mut_ptr().cast(),
            _mm512_maskz_compress_epi64(keep, _mm512_srlv_epi64(words, skip)),
        );
        _mm512_storeu_epi64(
            out.1.as_mut_ptr().cast(),
            _mm512_maskz_compress_epi64(keep, _mm512_add_epi64(positions, skip)),
        );
        (keep.count_ones() as usize, nonzero != 0xFF)
    }
}

/// For each set of four 64-bit lanes to drop, the 32-bit lanes of the others.
static SURVIVORS: [[u32; LANES]; 16] = {
    let (mut table, mut dropped) = ([[0; LANES]; 16], 0);
    while dropped < 16 {
        let (mut kept, mut lane) = (0, 0);
        while lane < LANES {
            table[dropped][kept] = lane as u32;
            kept += !(dropped >> (lane / 2)) & 1;
            lane += 1;
        }
        dropped += 1;
    }
    table
};

/// # Safety
/// The CPU must have AVX2.
#[inline(always)]
unsafe fn pack_even_256(pairs: Pairs, out: (&mut [u64; LANES], &mut [u64; LANES])) -> (usize, bool) {
    let (words, positions): ([__m256i; 2], [__m256i; 2]) = (bytemuck::cast(pairs.0), bytemuck::cast(pairs.1));
    // SAFETY: the caller vouches for the instructions, and the second half is stored at most four in.
    unsafe {
        // AVX2 cannot count zeros, but the lowest set bit, as a float, has that count as its exponent.
        let mut skips = words;
        for skip in &mut skips {
            let lowest = _mm256_and_si256(*skip, _mm256_sub_epi32(_mm256_setzero_si256(), *skip));
            let exponent = _mm256_srli_epi32::<23>(_mm256_castps_si256(_mm256_cvtepi32_ps(lowest)));
            *skip = _mm256_sub_epi64(
                _mm256_and_si256(exponent, _mm256_set1_epi64x(255)),
                _mm256_set1_epi64x(127),
            );
        }
        // That sees only a word's low half, and is negative if the half is zero.
        if _mm256_movemask_pd(_mm256_castsi256_pd(_mm256_or_si256(skips[0], skips[1]))) != 0 {
            std::hint::cold_path();
            return portable::pack_even(pairs, out);
        }
        let mut kept = 0;
        for half in 0..2 {
            let odd = _mm256_movemask_pd(_mm256_castsi256_pd(_mm256_slli_epi64::<63>(words[half]))) as usize;
            let survivors = bytemuck::cast(SURVIVORS[odd % 16]);
            let (words, positions) =
                (_mm256_srlv_epi64(words[half], skips[half]), _mm256_add_epi64(positions[half], skips[half]));
            _mm256_storeu_si256(
                out.0.as_mut_ptr().add(kept).cast(),
                _mm256_permutevar8x32_epi32(words, survivors),
            );
            _mm256_storeu_si256(
                out.1.as_mut_ptr().add(kept).cast(),
                _mm256_permutevar8x32_epi32(positions, survivors),
            );
            kept += 4 - odd.count_ones() as usize;
        }
        (kept, false)
    }
}
