//! Back-substitution, from the last slot to the first, with one lane for each column.
//!
//! One slot at a time, each would wait for the one before. So the rows of each block of eight slots are first
//! cleared of each other's slots, and then all eight are solved at once.

use super::layout::{GROUP_SLOTS, Layout, MAX_COLUMNS};
use crate::kernel::{BLOCK_SLOTS, Block, LANES, Lanes, VECTOR_BYTES};
use crate::key::mix::noise;

const GROUP_BLOCKS: usize = GROUP_SLOTS / BLOCK_SLOTS;
/// How many groups are cleared before they are solved.
const STRETCH_GROUPS: usize = 16;
/// Solves the window that starts at `first_group`, and writes its words.
#[inline(always)]
pub(super) fn solve<L: Lanes>(
    lanes: L,
    settled: &[u64],
    layout: &Layout,
    first_group: usize,
    words: &mut [u8],
) {
    let mut states =
        [Solved { lanes, near: lanes.splat(0), far: lanes.splat(0) }; MAX_COLUMNS as usize / LANES];
    let states = &mut states[..(layout.columns as usize).div_ceil(LANES)];
    let mut cleared = [Block::default(); STRETCH_GROUPS * GROUP_BLOCKS];
    let mut free = [0; STRETCH_GROUPS * GROUP_BLOCKS];
    for (stretch, blocks) in settled.as_chunks().0.chunks(cleared.len()).enumerate().rev() {
        lanes.clear_blocks(blocks, &mut cleared, &mut free);
        for (vector, state) in states.iter_mut().enumerate() {
            let mut solved = *state;
            for index in (0..blocks.len()).rev() {
                let first_slot = (first_group + stretch * STRETCH_GROUPS) * GROUP_SLOTS + index * BLOCK_SLOTS;
                let free_bits = |slot: usize| (noise((first_slot + slot) as u64) >> (vector * LANES)) as u32;
                solved.block(&blocks[index], &cleared[index], free[index], free_bits);
                if index % GROUP_BLOCKS == 0 {
                    let group = first_slot / GROUP_SLOTS;
                    let at = layout.group_at(group) - layout.group_at(first_group) + vector * VECTOR_BYTES;
                    write(
                        lanes.to_bytes(solved.near),
                        &mut words[at..],
                        layout.columns_of(group) - vector * LANES,
                    );
                }
            }
            *state = solved;
        }
    }
}

/// Writes a word for each of the first `columns` lanes.
#[inline(always)]
fn write(bytes: [u8; VECTOR_BYTES], words: &mut [u8], columns: usize) {
    for (lane, word) in bytes.as_chunks::<4>().0.iter().enumerate() {
        if lane < columns {
            words[4 * lane..][..4].copy_from_slice(word);
        }
    }
}

/// In each column, the 64 slots solved last. The newest is bit 0 of `near`.
#[derive(Clone, Copy)]
struct Solved<L: Lanes> {
    lanes: L,
    near: L::Vector,
    far: L::Vector,
}

impl<L: Lanes> Solved<L> {
    /// A slot without a row is free, and takes bit `lane` of its `free_bits` in each column.
    #[inline(always)]
    fn block(&mut self, rows: &Block, cleared: &Block, free: u8, free_bits: impl Fn(usize) -> u32) {
        let lanes = self.lanes;
        let in_lanes = |bits: u32| lanes.set(std::array::from_fn(|lane| bits >> lane & 1));
        if free != 0 {
            if !free.is_power_of_two() {
                for (slot, &row) in rows.iter().enumerate().rev() {
                    let bits = match row {
                        0 => in_lanes(free_bits(slot)),
                        _ => lanes.parities([self.near, self.far], &[row >> 1, 0, 0, 0, 0, 0, 0, 0]),
                    };
                    self.push(bits, 1);
                }
                return;
            }
            // No row reaches the oldest slot, so its bit stands for the free slot in a cleared row.
            let value =
                lanes.shift_left(in_lanes(free_bits(free.trailing_zeros() as usize)), lanes.splat(31));
            self.far = lanes.or(lanes.and(self.far, lanes.splat(u32::MAX >> 1)), value);
        }
        self.push(lanes.parities([self.near, self.far], cleared), BLOCK_SLOTS as u32);
    }

    #[inline(always)]
    fn push(&mut self, bits: L::Vector, count: u32) {
        let lanes = self.lanes;
        let carried = lanes.shift_right(self.near, lanes.splat(32 - count));
        self.far = lanes.or(lanes.shift_left(self.far, lanes.splat(count)), carried);
        self.near = lanes.or(lanes.shift_left(self.near, lanes.splat(count)), bits);
    }
}
