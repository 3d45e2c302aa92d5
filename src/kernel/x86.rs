//! The AVX2 and AVX-512 kernels.

use std::arch::x86_64::*;

use super::probe::reader;
use super::{LANES, Lanes, Moved, Portable, Task, VECTOR_BYTES};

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
    fn advance(self, words: &mut [u64; LANES], terms: [u64; LANES], positions: &mut [u32; LANES]) -> Moved {
        let ([one, other], terms): ([__m256i; 2], [__m256i; 2]) =
            (bytemuck::cast(*words), bytemuck::cast(terms));
        let sums = [self.xor(one, terms[0]), self.xor(other, terms[1])];
        // SAFETY: `self` proves AVX2.
        unsafe {
            let zero = _mm256_setzero_si256();
            let [one, other] = sums.map(|sum| _mm256_castsi256_ps(sum));
            // The words' low halves, in the order 0 1 4 5 2 3 6 7, which unpacking undoes.
            let lows = _mm256_castps_si256(_mm256_shuffle_ps::<0b10_00_10_00>(one, other));
            // AVX2 cannot count zeros, but the lowest set bit, as a float, has that count as its exponent.
            let lowest = _mm256_cvtepi32_ps(self.and(lows, _mm256_sub_epi32(zero, lows)));
            let exponents = self.and(_mm256_srli_epi32::<23>(_mm256_castps_si256(lowest)), self.splat(255));
            let skips = _mm256_sub_epi32(exponents, self.splat(127));
            if !self.tops_disjoint(skips, skips) {
                std::hint::cold_path();
                *words = bytemuck::cast(sums);
                return advance_past_zeros(words, positions);
            }
            *words = bytemuck::cast([
                _mm256_srlv_epi64(sums[0], _mm256_unpacklo_epi32(skips, zero)),
                _mm256_srlv_epi64(sums[1], _mm256_unpackhi_epi32(skips, zero)),
            ]);
            let skips = _mm256_permute4x64_epi64::<0b11_01_10_00>(skips);
            *positions = bytemuck::cast(_mm256_add_epi32(self.set(*positions), skips));
            let stopped = _mm256_movemask_ps(_mm256_castsi256_ps(_mm256_cmpeq_epi32(skips, zero)));
            Moved { stopped: stopped as u8, saw_zero: false }
        }
    }
}

/// For words of which some have a low half of zero.
#[inline(never)]
fn advance_past_zeros(words: &mut [u64; LANES], positions: &mut [u32; LANES]) -> Moved {
    Portable.advance(words, [0; LANES], positions)
}
