//! The AVX2 and AVX-512 kernels.

mod step;

use std::arch::x86_64::*;

use super::block::{self, Block};
use super::{LANES, Lanes, Lookup, Rows, Task, VECTOR_BYTES};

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

            #[inline(always)]
            pub fn compile<T: Lookup>(self) -> fn(&T, u64) -> bool {
                #[target_feature($(enable = $feature),*)]
                fn compiled<T: Lookup>(lookup: &T, hash: u64) -> bool {
                    let lanes: $lanes = X86(());
                    lookup.find(lanes, hash)
                }
                // SAFETY: the function is unsafe only on a CPU without these features, and `self` proves
                // that this one has them.
                unsafe { std::mem::transmute::<unsafe fn(&T, u64) -> bool, fn(&T, u64) -> bool>(compiled) }
            }
        }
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
    fn parities(self, [low, high]: [__m256i; 2], masks: &[u64; 8]) -> __m256i {
        // Read as halves, each mask goes from memory to all lanes in one load.
        let masks: &[[u32; 2]; 8] = bytemuck::cast_ref(masks);
        let mut all = self.splat(0);
        for (bit, &[low_mask, high_mask]) in masks.iter().enumerate() {
            let picked = self.xor(self.and(low, self.splat(low_mask)), self.and(high, self.splat(high_mask)));
            let parity = if AVX512 {
                // SAFETY: `self` proves AVX-512 where the constant says so.
                let count = unsafe { _mm256_popcnt_epi32(picked) };
                self.and(self.shift_left(count, self.splat(bit as u32)), self.splat(1 << bit))
            } else {
                byte_parities(self, picked, (1_u8 << bit).cast_signed())
            };
            all = self.or(all, parity);
        }
        if AVX512 {
            return all;
        }
        let halves = self.xor(all, self.shift_left(all, self.splat(16)));
        self.shift_right(self.xor(halves, self.shift_left(halves, self.splat(8))), self.splat(24))
    }
    #[inline(always)]
    fn all_even(self, a: __m256i, chosen: __m256i) -> bool {
        // SAFETY: `self` proves AVX2, and AVX-512 where the constant says so.
        unsafe {
            let odd_on_top = if AVX512 {
                _mm256_slli_epi32::<31>(_mm256_popcnt_epi32(a))
            } else {
                // One product adds up the parities of the four bytes.
                self.multiply(byte_parities(self, a, 1), self.splat(0x8080_8080))
            };
            _mm256_testz_ps(_mm256_castsi256_ps(odd_on_top), _mm256_castsi256_ps(chosen)) != 0
        }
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
    fn clear_blocks(self, blocks: &[Block], cleared: &mut [Block], free: &mut [u8]) {
        // Given AVX-512, the compiler would gather and scatter here, which takes twice as long.
        #[target_feature(enable = "avx2")]
        fn with_avx2(blocks: &[Block], cleared: &mut [Block], free: &mut [u8]) {
            block::clear_each(blocks, cleared, free);
        }
        // Through a pointer that the compiler cannot see into, or it would inline the call.
        let with_avx2 = std::hint::black_box(with_avx2 as unsafe fn(&[Block], &mut [Block], &mut [u8]));
        // SAFETY: `self` proves AVX2.
        unsafe { with_avx2(blocks, cleared, free) }
    }
    #[inline(always)]
    fn step_rows(self, rows: &mut Rows, swap: impl FnMut(usize, u64) -> u64) {
        step::step(self, rows, swap);
    }
}

/// Folds each byte into a nibble, and looks its parity up. Gives `odd` for a byte of odd parity, or else zero.
#[inline(always)]
fn byte_parities<const AVX512: bool>(lanes: X86<AVX512>, a: __m256i, odd: i8) -> __m256i {
    // SAFETY: `lanes` proves AVX2.
    unsafe {
        let nibbles = lanes.and(lanes.xor(a, _mm256_srli_epi32::<4>(a)), lanes.splat(0x0F0F_0F0F));
        let table = _mm_setr_epi8(0, odd, odd, 0, odd, 0, 0, odd, odd, 0, 0, odd, 0, odd, odd, 0);
        _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(table), nibbles)
    }
}
