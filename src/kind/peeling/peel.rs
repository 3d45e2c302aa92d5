//! Peeling: remove a key that is alone in some slot until none is left, then give values in reverse.
//!
//! Where a shape is ordered, keys are added a part at a time and peeled right behind, so the work stays
//! in the cache. No step branches on data.
#![allow(unsafe_code, reason = "kernel")]

use std::hint::select_unpredictable;

use super::{Layout, Shape, fingerprint};
use crate::error::Result;
use crate::kernel::{Kernel, Lanes, Task, for_each_hoisted, prefetch};
use crate::key::mix::scale;
use crate::memory::reserve;
use crate::work::partition::Partition;

const PART_KEYS: usize = 1 << 14;
/// Past this many slots the order is freed before the block is allocated, which lowers the peak.
const KEPT_SLOTS: usize = 1 << 19;

/// Packed, so that a slot is nine bytes of one cache line.
#[derive(Clone, Copy, Default)]
#[repr(C, packed)]
struct Cell {
    /// The xor of the hashes in the slot; then the hash that was peeled from it; then its value.
    word: u64,
    count: u8,
}

#[derive(Default)]
pub(super) struct Peeler {
    cells: Vec<Cell>,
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

        // A slot joins the order at most once, and one more place takes the writes that are not kept.
        zeroed(&mut self.order, slots + 1)?;
        let parts = if S::ORDERED { (hashes.len() / (2 * PART_KEYS) * 2).max(1) } else { 1 };
        partition
            .split(hashes, parts, 1, move |hash| scale(layout.rehash.apply(hash), parts as u64).0 as usize);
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
            slot.copy_from_slice(&{ cell.word }.to_le_bytes()[..BYTES]);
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
        let Self { peeler: Peeler { cells, order }, hashes, partition, parts, layout } = self;
        let shape = layout.shape;
        let mut graph = Graph { shape, cells, order, peeled: 0, complete: 0 };
        for part in 0..parts {
            let mut overflowed = false;
            for run in partition.runs(part) {
                for_each_hoisted(
                    &hashes[run],
                    #[inline(always)]
                    |_, hash| overflowed |= graph.add(layout.rehash.apply(hash)),
                );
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

/// `cells` has an element for each of the shape's slots.
struct Graph<'a, S> {
    shape: S,
    cells: &'a mut [Cell],
    order: &'a mut [u32],

    peeled: usize,
    /// The slots below this one have all of their keys.
    complete: usize,
}

impl<S: Shape> Graph<'_, S> {
    #[inline(always)]
    fn prefetch(&self, hash: u64) {
        self.shape.positions(hash).into_iter().for_each(|slot| prefetch(self.cells, slot));
    }

    /// Returns whether a count overflowed, which takes duplicates or chosen keys.
    #[inline(always)]
    fn add(&mut self, hash: u64) -> bool {
        let mut overflowed = false;
        for slot in self.shape.positions(hash) {
            // SAFETY: a shape's positions are below its slots.
            let cell = unsafe { self.cells.get_unchecked_mut(slot) };
            cell.word ^= hash;
            cell.count = cell.count.wrapping_add(1);
            overflowed |= cell.count == 0;
        }
        overflowed
    }

    #[inline(always)]
    fn peel_below(&mut self, complete: usize) {
        const BATCH: usize = 64;
        let (mut next, mut end) = (self.peeled, self.peeled);
        let [mut hashes, mut peeled] = [[0; BATCH]; 2];
        let mut touched = [[0; 2]; BATCH];
        for start in (self.complete..complete).step_by(BATCH) {
            let cells = &self.cells[start..complete.min(start + BATCH)];
            for ((entry, cell), slot) in hashes.iter_mut().zip(cells).zip(start..) {
                *entry = candidate(slot, cell.count == 1);
            }
            end = enqueue(self.order, end, &hashes[..cells.len()]);
        }
        while next < end {
            let len = (end - next).min(BATCH);
            for ((hash, entry), &slot) in hashes.iter_mut().zip(&mut peeled).zip(&self.order[next..end]) {
                (*hash, *entry) = (self.cells[slot as usize].word, slot.into());
            }
            if !S::ORDERED {
                hashes[..len].iter().for_each(|&hash| self.prefetch(hash));
            }
            let (shape, cells) = (self.shape, &mut *self.cells);
            for_each_hoisted(
                &hashes[..len],
                #[inline(always)]
                |index, hash| {
                    let (own, [a, b, c]) = (peeled[index] as usize, shape.positions(hash));
                    // The key may have gone through another slot meanwhile. Then nothing changes.
                    // SAFETY: `order` holds only slots.
                    let live = unsafe { cells.get_unchecked(own) }.count;
                    peeled[index] |= u64::from(live) << 32;
                    for (slot, entry) in [a, b].into_iter().zip(&mut touched[index]) {
                        let slot = select_unpredictable(slot == own, c, slot);
                        // SAFETY: a shape's positions are below its slots.
                        let cell = unsafe { cells.get_unchecked_mut(slot) };
                        cell.count -= live;
                        cell.word ^= hash & u64::from(live).wrapping_neg();
                        *entry = candidate(slot, (cell.count == 1) & (slot < complete) & (live != 0));
                    }
                },
            );
            next += len;
            self.peeled = enqueue(self.order, self.peeled, &peeled[..len]);
            end = enqueue(self.order, end, touched[..len].as_flattened());
        }
        self.complete = complete;
    }

    #[inline(always)]
    fn assign(&mut self) {
        const AHEAD: usize = 32;
        let order = &self.order[..self.peeled];
        for (index, &slot) in order.iter().enumerate().rev() {
            // SAFETY: `order` holds only slots, and a shape's positions are below its slots.
            unsafe {
                prefetch(self.cells, *order.get_unchecked(index.saturating_sub(AHEAD)) as usize);
                if !S::ORDERED {
                    self.prefetch(self.cells[order[index.saturating_sub(AHEAD / 2)] as usize].word);
                }
                let hash = self.cells.get_unchecked(slot as usize).word;
                let [a, b, c] = self.shape.positions(hash).map(|other| self.cells.get_unchecked(other).word);
                // One of the three is this slot, which still holds the hash.
                self.cells.get_unchecked_mut(slot as usize).word = fingerprint(hash) ^ a ^ b ^ c ^ hash;
            }
        }
    }
}

/// A slot, and whether it is to join the order.
#[inline(always)]
fn candidate(slot: usize, joins: bool) -> u64 {
    slot as u64 | u64::from(joins) << 32
}

/// Returns the order's new end.
#[inline(always)]
fn enqueue(order: &mut [u32], mut end: usize, candidates: &[u64]) -> usize {
    for_each_hoisted(
        candidates,
        #[inline(always)]
        |_, candidate| {
            order[end] = candidate as u32;
            end += (candidate >> 32) as usize;
        },
    );
    end
}
