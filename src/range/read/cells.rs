//! Whether any cell between two is taken.

use crate::elias_fano::{List, WINDOW, mask};
use crate::kernel::Lanes;

/// Fewer than one bucket in a hundred holds more cells than this.
const USUAL_RUN: u64 = 4;

/// `None` means nonsense.
#[inline(always)]
pub(super) fn any_taken(lanes: impl Lanes, list: List<'_>, first: u64, last: u64) -> Option<bool> {
    let low_bits = list.layout.low_bits;
    let mut bucket = first >> low_bits;
    list.prefetch(first);
    let (mut bit, mut index) = list.start_of(lanes, bucket)?;
    let run = u64::from(list.bits_from(bit)?.trailing_ones());
    if last >> low_bits == bucket && run <= USUAL_RUN && USUAL_RUN as u32 * low_bits <= WINDOW {
        // Most ranges lie within one bucket. Its cells are compared without a branch to mispredict.
        let (lows, from) = (list.bits_from(list.low_at(index))?, first & mask(low_bits));
        let mut inside = 0_u32;
        for nth in 0..USUAL_RUN as u32 {
            let low = lows >> (nth * low_bits) & mask(low_bits);
            inside |= u32::from(low.wrapping_sub(from) <= last - first) << nth;
        }
        return Some(inside.trailing_zeros() < run as u32);
    }
    while index < list.room && bucket <= last >> low_bits {
        let empty = list.bits_from(bit)?.trailing_zeros().min(WINDOW);
        (bit, bucket) = (bit + u64::from(empty), bucket + u64::from(empty));
        if empty < WINDOW {
            let cell = bucket << low_bits | list.bits_from(list.low_at(index))? & mask(low_bits);
            if cell >= first {
                return Some(cell <= last);
            }
            (bit, index) = (bit + 1, index + 1);
        }
    }
    Some(false)
}
