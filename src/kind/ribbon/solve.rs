//! Back-substitution, from the last slot to the first, with one lane for each column.

use super::layout::{GROUP_SLOTS, Layout};
use crate::kernel::{LANES, Lanes, VECTOR_BYTES};
use crate::key::mix::noise;

/// Solves the window that starts at `first_group`, and writes its words.
#[inline(always)]
pub(super) fn solve<L: Lanes>(
    lanes: L,
    settled: &[u64],
    layout: &Layout,
    first_group: usize,
    words: &mut [u8],
) {
    let window_at = layout.group_at(first_group);
    for vector in 0..(layout.columns as usize).div_ceil(LANES) {
        let mut solved = Solved { lanes, near: lanes.splat(0), far: lanes.splat(0) };
        for (group, rows) in settled.as_chunks::<GROUP_SLOTS>().0.iter().enumerate().rev() {
            let group = first_group + group;
            for (quad, rows) in rows.as_chunks::<4>().0.iter().enumerate().rev() {
                if rows[0] & rows[1] & rows[2] & rows[3] & 1 != 0 {
                    solved.four(*rows);
                    continue;
                }
                for (index, &row) in rows.iter().enumerate().rev() {
                    let slot = group * GROUP_SLOTS + 4 * quad + index;
                    solved.one(row, (noise(slot as u64) >> (vector * LANES)) as u32);
                }
            }
            let at = layout.group_at(group) - window_at + vector * VECTOR_BYTES;
            let used = (layout.columns_of(group) - vector * LANES).min(LANES);
            let bytes = lanes.to_bytes(solved.near);
            for (lane, word) in bytes.as_chunks::<4>().0.iter().enumerate() {
                if lane < used {
                    words[at + 4 * lane..][..4].copy_from_slice(word);
                }
            }
        }
    }
}

/// In each column, the 64 slots solved last. The newest is bit 0 of `near`.
struct Solved<L: Lanes> {
    lanes: L,
    near: L::Vector,
    far: L::Vector,
}

impl<L: Lanes> Solved<L> {
    /// In each column, the sum of the slots that `coefficients` picks, as 0 or 1.
    #[inline(always)]
    fn sum(&self, coefficients: u64) -> L::Vector {
        let lanes = self.lanes;
        let near = lanes.and(self.near, lanes.splat(coefficients as u32));
        let far = lanes.and(self.far, lanes.splat((coefficients >> 32) as u32));
        lanes.shift_right(lanes.parity_on_top(lanes.xor(near, far)), lanes.splat(31))
    }

    #[inline(always)]
    fn push(&mut self, bits: L::Vector, count: u32) {
        let lanes = self.lanes;
        let carried = lanes.shift_right(self.near, lanes.splat(32 - count));
        self.far = lanes.or(lanes.shift_left(self.far, lanes.splat(count)), carried);
        self.near = lanes.or(lanes.shift_left(self.near, lanes.splat(count)), bits);
    }

    /// A slot without a row is free, and takes bit `lane` of `free_bits` in each column.
    #[inline(always)]
    fn one(&mut self, row: u64, free_bits: u32) {
        let bits = match row {
            0 => self.lanes.set(std::array::from_fn(|lane| free_bits >> lane & 1)),
            _ => self.sum(row >> 1),
        };
        self.push(bits, 1);
    }

    /// One slot at a time is bound by latency. So first clear the four rows of each other's slots,
    /// and their sums can run side by side.
    #[inline(always)]
    fn four(&mut self, rows: [u64; 4]) {
        let lanes = self.lanes;
        let (mut cleared, mut bits) = ([0; 4], lanes.splat(0));
        for index in (0..4).rev() {
            cleared[index] = rows[index] >> (4 - index);
            for later in index + 1..4 {
                cleared[index] ^= cleared[later] & (rows[index] >> (later - index) & 1).wrapping_neg();
            }
            bits = lanes.or(bits, lanes.shift_left(self.sum(cleared[index]), lanes.splat(index as u32)));
        }
        self.push(bits, 4);
    }
}
