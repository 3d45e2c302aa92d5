//! Peeling: remove a key that is alone in some slot until none is left, then give values in reverse.
//!
//! Where a shape is ordered, keys are added a part at a time and peeled right behind, so the work stays
//! in the cache. No step branches on data.
#![allow(unsafe_code, reason = "kernel")]

use std::hint::select_unpredictable;

use super::{Layout, Shape, fingerprint};
use crate::error::Result;
use crate::format::writer::reserve;
use crate::kernel::{Kernel, Lanes, Task};
use crate::key::mix::scale;
use crate::work::partition::Partition;

const PART_KEYS: usize = 1 << 14;
/// Past this many slots the order is freed before the block is allocated, which lowers the peak.
const KEPT_SLOTS: usize = 1 << 19;

#[derive(Default)]
pub(super) struct Peeler {
    /// For each slot, the xor of the hashes in it; then the hash that was peeled from it; then its value.
    cells: Vec<u64>,
    counts: Vec<u8>,
    /// The slots peeled so far, and after them the slots that wait.
    order: Vec<u32>,
}

impl Peeler {
    /// Whether every key was peeled.
    pub fn solve<S: Shape>(
        &mut self,
        kernel: Kernel,
        hashes: &mut [u64],
        partition: &mut Partition,
        layout: Layout<S>,
    ) -> Result<bool> {
        let slots = layout.shape.slots();
        zeroed(&mut self.cells, slots)?;
        zeroed(&mut self.counts, slots)?;
        // A slot waits at most once, and one more place takes the writes that are not kept.
        zeroed(&mut self.order, slots + 1)?;
        let parts = if S::ORDERED { (hashes.len() / (2 * PART_KEYS) * 2).max(1) } else { 1 };
        partition.split(hashes, parts, 1, |hash| scale(layout.rehash.apply(hash), parts as u64).0 as usize);
        let solved = kernel.run(Attempt { peeler: self, hashes, partition, parts, layout });
        if slots > KEPT_SLOTS {
            self.order = Vec::new();
        }
        Ok(solved)
    }

    pub fn write(&self, bits: u32, payload: &mut [u8]) {
        match bits {
            8 => self.write_as::<1>(payload),
            16 => self.write_as::<2>(payload),
            _ => self.write_as::<4>(payload),
        }
    }

    fn write_as<const BYTES: usize>(&self, payload: &mut [u8]) {
        for (slot, cell) in payload.as_chunks_mut::<BYTES>().0.iter_mut().zip(&self.cells) {
            slot.copy_from_slice(&cell.to_le_bytes()[..BYTES]);
        }
    }
}

fn zeroed<T: Copy + Default>(items: &mut Vec<T>, len: usize) -> Result<()> {
    items.clear();
    reserve(items, len as u64)?;
    items.resize(len, T::default());
    Ok(())
}

struct Attempt<'a, S> {
    peeler: &'a mut Peeler,
    hashes: &'a [u64],
    partition: &'a Partition,
    parts: usize,
    layout: Layout<S>,
}

impl<S: Shape> Task for Attempt<'_, S> {
    type Output = bool;

    #[inline(always)]
    fn run<L: Lanes>(self, _lanes: L) -> bool {
        let Self { peeler: Peeler { cells, counts, order }, hashes, partition, parts, layout } = self;
        let shape = layout.shape;
        let mut graph = Graph { shape, cells, counts, order, peeled: 0, complete: 0 };
        for part in 0..parts {
            let mut overflowed = false;
            for run in partition.runs(part) {
                for &hash in &hashes[run] {
                    overflowed |= graph.add(layout.rehash.apply(hash));
                }
            }
            if overflowed {
                return false;
            }
            // No key of a later part touches a slot below the first position of that part's least hash.
            let next_hash = u64::try_from(((part as u128 + 1) << 64) / parts as u128);
            graph.peel_below(next_hash.map_or(shape.slots(), |hash| shape.positions(hash)[0]));
        }
        let solved = graph.peeled == hashes.len();
        if solved {
            graph.assign();
        }
        solved
    }
}

/// `cells` and `counts` have an element for each of the shape's slots, and `order` one more.
struct Graph<'a, S> {
    shape: S,
    cells: &'a mut [u64],
    counts: &'a mut [u8],
    order: &'a mut [u32],
    peeled: usize,
    /// The slots below this one have all of their keys.
    complete: usize,
}

impl<S: Shape> Graph<'_, S> {
    /// Returns whether a count overflowed, which takes duplicates or chosen keys.
    #[inline(always)]
    fn add(&mut self, hash: u64) -> bool {
        for slot in self.shape.positions(hash) {
            // SAFETY: a shape's positions are below its slots.
            let (cell, count) =
                unsafe { (self.cells.get_unchecked_mut(slot), self.counts.get_unchecked_mut(slot)) };
            *cell ^= hash;
            *count = count.wrapping_add(1);
            if *count == 0 {
                return true;
            }
        }
        false
    }

    #[inline(always)]
    fn peel_below(&mut self, complete: usize) {
        let (mut peeled, mut next, mut end) = (self.peeled, self.peeled, self.peeled);
        for (slot, &count) in (self.complete..).zip(&self.counts[self.complete..complete]) {
            self.order[end] = slot as u32;
            end += usize::from(count == 1);
        }
        while next < end {
            // SAFETY: `order` holds only slots. Counts are exact and, once complete, only fall, so a slot
            // joins it at most once, and `peeled <= next < end <= slots`.
            unsafe {
                let slot = *self.order.get_unchecked(next) as usize;
                next += 1;
                // Its key may have gone through another slot meanwhile. Then the cell is zero, and
                // nothing below changes anything.
                let (hash, live) = (*self.cells.get_unchecked(slot), *self.counts.get_unchecked(slot));
                *self.order.get_unchecked_mut(peeled) = slot as u32;
                peeled += usize::from(live);
                let stand_in = (slot as u64).wrapping_mul(crate::key::mix::GOLDEN);
                for other in self.shape.positions(select_unpredictable(live != 0, hash, stand_in)) {
                    *self.cells.get_unchecked_mut(other) ^= hash;
                    let count = self.counts.get_unchecked_mut(other);
                    *count -= live;
                    *self.order.get_unchecked_mut(end) = other as u32;
                    end += usize::from(u8::from((*count == 1) & (other < complete)) & live);
                }
                *self.cells.get_unchecked_mut(slot) = hash;
            }
        }
        (self.peeled, self.complete) = (peeled, complete);
    }

    #[inline(always)]
    fn assign(&mut self) {
        for &slot in self.order[..self.peeled].iter().rev() {
            // SAFETY: `order` holds only slots, and a shape's positions are below its slots.
            unsafe {
                let hash = *self.cells.get_unchecked(slot as usize);
                let [a, b, c] = self.shape.positions(hash).map(|other| *self.cells.get_unchecked(other));
                // One of the three is this slot, which still holds the hash.
                *self.cells.get_unchecked_mut(slot as usize) = fingerprint(hash) ^ a ^ b ^ c ^ hash;
            }
        }
    }
}
