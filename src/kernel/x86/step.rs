//! A step of elimination in two passes: the rows meet their slots one by one, and then move on eight at a time.

use std::arch::x86_64::*;
use std::hint::cold_path;
use std::mem::transmute;

use super::X86;
use crate::kernel::{LANES, Rows, for_each_hoisted};

/// With no more rows than this, each step waits for the one before, and plain words finish sooner.
const FEW: usize = 16;

#[inline(always)]
pub(super) fn step<const AVX512: bool>(
    _: X86<AVX512>,
    rows: &mut Rows,
    mut swap: impl FnMut(usize, u64) -> u64,
) {
    if rows.len <= FEW {
        return rows.step(swap);
    }
    let Rows { words, slots, met, len, .. } = rows;
    for_each_hoisted(
        &slots[..*len],
        #[inline(always)]
        |index, slot| met[index] = swap(slot as usize, words[index]),
    );
    // The last vector is filled with rows that met nothing.
    let (padded, mut kept) = (len.next_multiple_of(LANES), 0);
    for index in *len..padded {
        (words[index], met[index]) = (1, 0);
    }
    for vector in 0..padded / LANES {
        let terms = [rows.words.as_chunks().0[vector], rows.met.as_chunks().0[vector]];
        let slots = rows.slots.as_chunks().0[vector];
        // SAFETY: the first argument proves the instructions. No more rows are kept than have been read, so
        // there is room for eight more.
        unsafe {
            if AVX512 {
                keep_avx512(rows, &mut kept, terms, slots);
            } else {
                keep_avx2(rows, &mut kept, terms, slots);
            }
        }
    }
    rows.len = kept;
}

/// [`Rows::keep`] for eight sums, each given as its two terms.
///
/// # Safety
/// The CPU must have the AVX-512 kernel, and there must be room for eight rows after those `kept`.
#[inline(always)]
unsafe fn keep_avx512(rows: &mut Rows, kept: &mut usize, terms: [[u64; LANES]; 2], slots: [u32; LANES]) {
    // SAFETY: the caller promises both.
    unsafe {
        let [words, met] = transmute::<[[u64; LANES]; 2], [__m512i; 2]>(terms);
        let sums = _mm512_xor_si512(words, met);
        let skips =
            _mm512_popcnt_epi64(_mm512_andnot_si512(sums, _mm512_sub_epi64(sums, _mm512_set1_epi64(1))));
        let mut moving = _mm512_test_epi64_mask(skips, skips);
        let zeros = _mm512_testn_epi64_mask(sums, sums);
        if zeros != 0 {
            cold_path();
            (rows.saw_zero, moving) = (true, moving & !zeros);
        }
        let words = _mm512_maskz_compress_epi64(moving, _mm512_srlv_epi64(sums, skips));
        let slots = _mm256_add_epi32(bytemuck::cast(slots), _mm512_cvtepi64_epi32(skips));
        _mm512_storeu_si512(rows.words.as_mut_ptr().add(*kept).cast(), words);
        _mm256_storeu_si256(
            rows.slots.as_mut_ptr().add(*kept).cast(),
            _mm256_maskz_compress_epi32(moving, slots),
        );
        *kept += moving.count_ones() as usize;
    }
}

/// As [`keep_avx512`].
///
/// # Safety
/// The CPU must have the AVX2 kernel, and there must be room for eight rows after those `kept`.
#[inline(always)]
unsafe fn keep_avx2(rows: &mut Rows, kept: &mut usize, terms: [[u64; LANES]; 2], slots: [u32; LANES]) {
    let [words, met]: [[__m256i; 2]; 2] = bytemuck::cast(terms);
    // SAFETY: the caller promises both.
    unsafe {
        let (zero, sums) = (
            _mm256_setzero_si256(),
            [_mm256_xor_si256(words[0], met[0]), _mm256_xor_si256(words[1], met[1])],
        );
        // The words' low halves, in the order 0 1 4 5 2 3 6 7, which unpacking undoes.
        let lows =
            _mm256_shuffle_ps::<0b10_00_10_00>(_mm256_castsi256_ps(sums[0]), _mm256_castsi256_ps(sums[1]));
        let lows = _mm256_castps_si256(lows);
        // AVX2 cannot count zeros, but the lowest set bit, as a float, has that count as its exponent.
        let lowest =
            _mm256_castps_si256(_mm256_cvtepi32_ps(_mm256_and_si256(lows, _mm256_sub_epi32(zero, lows))));
        let exponents = _mm256_and_si256(_mm256_srli_epi32::<23>(lowest), _mm256_set1_epi32(255));
        let skips = _mm256_sub_epi32(exponents, _mm256_set1_epi32(127));
        if _mm256_movemask_ps(_mm256_castsi256_ps(skips)) != 0 {
            // Some low half is zero.
            cold_path();
            for (sum, slot) in bytemuck::cast::<_, [u64; LANES]>(sums).into_iter().zip(slots) {
                rows.keep(kept, sum, slot);
            }
            return;
        }
        let words = [
            _mm256_srlv_epi64(sums[0], _mm256_unpacklo_epi32(skips, zero)),
            _mm256_srlv_epi64(sums[1], _mm256_unpackhi_epi32(skips, zero)),
        ];
        let skips = _mm256_permute4x64_epi64::<0b11_01_10_00>(skips);
        let moving = _mm256_movemask_ps(_mm256_castsi256_ps(_mm256_cmpgt_epi32(skips, zero))) as u8 as usize;
        let order = _mm256_cvtepu8_epi32(_mm_cvtsi64_si128(CHOSEN_LANES[moving] as i64));
        let slots = _mm256_permutevar8x32_epi32(_mm256_add_epi32(bytemuck::cast(slots), skips), order);
        _mm256_storeu_si256(rows.slots.as_mut_ptr().add(*kept).cast(), slots);
        for (words, moving) in [(words[0], moving & 15), (words[1], moving >> 4)] {
            let words = _mm256_permutevar8x32_epi32(words, bytemuck::cast(CHOSEN_PAIRS[moving]));
            _mm256_storeu_si256(rows.words.as_mut_ptr().add(*kept).cast(), words);
            *kept += moving.count_ones() as usize;
        }
    }
}

/// For each choice of lanes, the numbers of those lanes in order, one to a byte.
const CHOSEN_LANES: &[u64; 256] = &{
    let (mut table, mut choice) = ([0; 256], 1);
    while choice < 256 {
        table[choice] = table[choice & (choice - 1)] << 8 | choice.trailing_zeros() as u64;
        choice += 1;
    }
    table
};

/// For each choice of four 64-bit lanes, the numbers of their 32-bit halves in order.
const CHOSEN_PAIRS: &[[u32; LANES]; 16] = &{
    let (mut table, mut entry) = ([[0; LANES]; 16], 0);
    while entry < 16 * LANES {
        let (choice, half) = (entry / LANES, entry % LANES);
        table[choice][half] = 2 * (CHOSEN_LANES[choice] >> (half / 2 * 8)) as u8 as u32 + half as u32 % 2;
        entry += 1;
    }
    table
};
