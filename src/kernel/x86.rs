//! The AVX2 and AVX-512 kernels.

use std::arch::x86_64::*;

use super::probe::reader;
use super::{LANES, Lanes, Task, VECTOR_BYTES};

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
}
