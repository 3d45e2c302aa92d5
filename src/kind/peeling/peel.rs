//! Peeling: remove a key that is alone in some slot until none is left, then give values in reverse.
//!
//! Where a placement is ordered, keys are added a part at a time and peeled right behind, so the work stays
//! in the cache. No step branches on data.
#![allow(unsafe_code, reason = "kernel")]

use std::hint::select_unpredictable;
use std::ops::Range;

use super::{Layout, Placement, Rehash, fingerprint};
use crate::error::Result;
use crate::kernel::{Lanes, Task, for_each_hoisted, prefetch};
use crate::key::mix::scale;
use crate::kind::{Job, OwnScratch};
use crate::memory::{held_by, reserve};
use crate::work::partition::Partition;

const PART_KEYS: usize = 1 << 14;
/// Past this many slots the order is freed before the block is allocated, which lowers the peak.
const KEPT_SLOTS: usize = 1 << 19;

/// A cell's low bits count the keys in its slot, and the rest add up their indices. So one addition puts
/// a key in, and a cell of one key names it. In the end a cell holds its slot's value.
pub(super) trait Cell: Copy + Default + Into<u64> + Send + Sync + 'static {
    const MAX_KEYS: u64 = 1 << (8 * size_of::<Self>() as u32 - COUNT_BITS);
    fn truncated(wide: u64) -> Self;
}

impl Cell for u32 {
    #[inline(always)]
    fn truncated(wide: u64) -> Self {
        wide as u32
    }
}

impl Cell for u64 {
    #[inline(always)]
    fn truncated(wide: u64) -> Self {
        wide
    }
}

const COUNT_BITS: u32 = 6;
const COUNT: u64 = (1 << COUNT_BITS) - 1;
/// Only duplicates and chosen keys bring a count this near to overflowing.
const CROWDED: u64 = 1 << (COUNT_BITS - 1);
/// How many keys' cache misses overlap.
const BATCH: usize = 64;

#[derive(Default)]
pub(super) struct Peeler<C> {
    cells: Vec<C>,
    /// The slots peeled so far, and after them the slots that wait.
    order: Vec<u32>,
}

impl<C: Cell> OwnScratch for Peeler<C> {
    fn memory_usage(&self) -> usize {
        held_by(&self.cells) + held_by(&self.order)
    }
}

impl<C: Cell> Peeler<C> {
    /// Writes the payload if every key can be peeled, and says whether it did.
    pub fn attempt<S: Placement>(job: &mut Job<'_, '_>, layout: Layout<S>) -> Result<bool> {
        let (hashes, (partition, peeler)) = (&mut job.hashes[..], job.scratch.parts::<Self>());
        assert!(hashes.len() as u64 <= C::MAX_KEYS);
        let slots = layout.placement.slots();
        zeroed(&mut peeler.cells, slots)?;
        // A slot joins the order at most once, and one more place takes the writes that are not kept.
        zeroed(&mut peeler.order, slots + 1)?;
        let parts = if S::ORDERED { (hashes.len() / (2 * PART_KEYS) * 2).max(1) } else { 1 };
        partition
            .split(hashes, parts, 1, move |hash| scale(layout.rehash.apply(hash), parts as u64).0 as usize);
        let Self { cells, order } = peeler;
        let graph = Graph { layout, hashes, cells, order, peeled: 0, complete: 0 };
        let solved = job.kernel.run(Attempt { graph, partition, parts });
        if slots > KEPT_SLOTS {
            peeler.order = Vec::new();
        }
        if solved {
            let payload = job.out.payload(layout.payload_len())?;
            match layout.bits {
                8 => peeler.write::<1>(payload),
                16 => peeler.write::<2>(payload),
                _ => peeler.write::<4>(payload),
            }
        }
        Ok(solved)
    }

    fn write<const BYTES: usize>(&self, payload: &mut [u8]) {
        for (slot, &cell) in payload.as_chunks_mut::<BYTES>().0.iter_mut().zip(&self.cells) {
            slot.copy_from_slice(&cell.into().to_le_bytes()[..BYTES]);
        }
    }
}

fn zeroed<T: Copy + Default>(items: &mut Vec<T>, len: usize) -> Result<()> {
    items.clear();
    reserve(items, len as u64)?;
    items.resize(len, T::default());
    Ok(())
}

struct Attempt<'a, S, C> {
    graph: Graph<'a, S, C>,
    partition: &'a Partition,
    parts: usize,
}

impl<S: Placement, C: Cell> Task for Attempt<'_, S, C> {
    type Output = bool;

    #[inline(always)]
    fn run<L: Lanes>(self, _lanes: L) -> bool {
        let Self { mut graph, partition, parts } = self;
        let placement = graph.layout.placement;
        for part in 0..parts {
            for run in partition.runs(part) {
                if !graph.add(run) {
                    return false;
                }
            }
            // No key of a later part touches a slot below the first position of that part's least hash.
            let next_hash = u64::try_from(((part as u128 + 1) << 64) / parts as u128);
            graph.peel_below(next_hash.map_or(placement.slots(), |hash| placement.positions(hash)[0]));
        }
        let solved = graph.peeled == graph.hashes.len();
        if solved {
            graph.assign();
        }
        solved
    }
}

/// `cells` has an element for each of the placement's slots.
struct Graph<'a, S, C> {
    layout: Layout<S>,
    hashes: &'a [u64],
    cells: &'a mut [C],
    order: &'a mut [u32],
    peeled: usize,
    /// The slots below this one have all of their keys.
    complete: usize,
}

impl<S: Placement, C: Cell> Graph<'_, S, C> {
    /// Fails if a slot is crowded.
    #[inline(always)]
    fn add(&mut self, indices: Range<usize>) -> bool {
        let (Layout { placement, rehash, .. }, cells) = (self.layout, &mut *self.cells);
        let (mut key, mut seen) = ((indices.start as u64) << COUNT_BITS | 1, 0);
        for_each_hoisted(
            &self.hashes[indices],
            #[inline(always)]
            |_, hash| {
                for slot in placement.positions(rehash.apply(hash)) {
                    // SAFETY: a placement's positions are below its slots.
                    let cell = unsafe { cells.get_unchecked_mut(slot) };
                    *cell = C::truncated((*cell).into().wrapping_add(key));
                    seen |= (*cell).into();
                }
                key += 1 << COUNT_BITS;
            },
        );
        seen & CROWDED == 0
    }

    /// The hash of the one key that each slot has, or had when it was peeled. An empty slot gives any hash.
    #[inline(always)]
    fn look_up<'b>(&self, slots: &[u32], hashes: &'b mut [u64; BATCH]) -> &'b [u64] {
        let hashes = &mut hashes[..slots.len()];
        for (hash, &slot) in hashes.iter_mut().zip(slots) {
            // SAFETY: `order` holds only slots.
            *hash = unsafe { *self.cells.get_unchecked(slot as usize) }.into() >> COUNT_BITS;
        }
        hashes.iter_mut().for_each(|index| *index = self.hashes[*index as usize]);
        if self.layout.rehash != Rehash::None {
            hashes.iter_mut().for_each(|hash| *hash = self.layout.rehash.apply(*hash));
        }
        if !S::ORDERED {
            let slots = hashes.iter().flat_map(|&hash| self.layout.placement.positions(hash));
            slots.for_each(|slot| prefetch(self.cells, slot));
        }
        hashes
    }

    #[inline(always)]
    fn peel_below(&mut self, complete: usize) {
        let (mut next, mut end) = (self.peeled, self.peeled);
        let [mut hashes, mut peeled] = [[0; BATCH]; 2];
        // For each key of a batch: its two other slots, what it leaves in them, and whether they then join.
        let (mut others, mut left, mut touched) = ([0; BATCH], [[0_u32; 2]; BATCH], [[0; 2]; BATCH]);
        for start in (self.complete..complete).step_by(BATCH) {
            let cells = &self.cells[start..complete.min(start + BATCH)];
            for ((entry, &cell), slot) in hashes.iter_mut().zip(cells).zip(start..) {
                *entry = candidate(slot as u32, cell.into() & COUNT == 1);
            }
            end = enqueue(self.order, end, &hashes[..cells.len()]);
        }
        while next < end {
            let slots = &self.order[next..end.min(next + BATCH)];
            let (hashes, len) = (self.look_up(slots, &mut hashes), slots.len().min(BATCH));
            let (placement, cells) = (self.layout.placement, &mut *self.cells);
            for ((&hash, &own), others) in hashes.iter().zip(slots).zip(&mut others) {
                let [a, b, c] = placement.positions(hash).map(|slot| slot as u32);
                let [one, other] = [a, b].map(|slot| u64::from(select_unpredictable(slot == own, c, slot)));
                *others = one | other << 32;
            }
            for_each_hoisted(
                &others[..len],
                #[inline(always)]
                |index, others| {
                    // SAFETY: `order` holds only slots, and a placement's positions are below its slots.
                    unsafe {
                        let own = *slots.get_unchecked(index);
                        // If the key has gone through another slot meanwhile, this is 0 and changes nothing.
                        let key = (*cells.get_unchecked(own as usize)).into();
                        peeled[index] = candidate(own, key & 1 == 1);
                        for (slot, left) in
                            [others as u32, (others >> 32) as u32].into_iter().zip(&mut left[index])
                        {
                            let cell = cells.get_unchecked_mut(slot as usize);
                            *cell = C::truncated((*cell).into().wrapping_sub(key));
                            *left = (*cell).into() as u32;
                        }
                    }
                },
            );
            // Apart from the updates, so that it is compiled without branches.
            for index in 0..len {
                for side in 0..2 {
                    let slot = (others[index] >> (32 * side)) as u32;
                    let joins = (u64::from(left[index][side]) & COUNT == 1) & (slot < complete as u32);
                    touched[index][side] = candidate(slot, joins) & (peeled[index] | u64::from(u32::MAX));
                }
            }
            next += len;
            self.peeled = enqueue(self.order, self.peeled, &peeled[..len]);
            end = enqueue(self.order, end, touched[..len].as_flattened());
        }
        self.complete = complete;
    }

    #[inline(always)]
    fn assign(&mut self) {
        let mut hashes = [0; BATCH];
        for slots in self.order[..self.peeled].rchunks(BATCH) {
            for (&hash, &own) in self.look_up(slots, &mut hashes).iter().zip(slots).rev() {
                // SAFETY: `order` holds only slots, and a placement's positions are below its slots.
                unsafe {
                    let [a, b, c] = self
                        .layout
                        .placement
                        .positions(hash)
                        .map(|slot| (*self.cells.get_unchecked(slot)).into());
                    // One of the three is this slot, which still holds its key.
                    let cell = self.cells.get_unchecked_mut(own as usize);
                    *cell = C::truncated(fingerprint(hash) ^ a ^ b ^ c ^ (*cell).into());
                }
            }
        }
    }
}

/// A slot, and whether it is to join the order.
#[inline(always)]
fn candidate(slot: u32, joins: bool) -> u64 {
    u64::from(slot) | u64::from(joins) << 32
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::format::writer::{BlockWriter, Destination};
    use crate::kernel::Kernel;
    use crate::key::mix::noise;
    use crate::kind::Scratch;
    use crate::kind::peeling::Fuse;

    fn payload<C: Cell>(keys: u64) -> Vec<u8> {
        let (mut block, mut hashes) = (Vec::new(), (0..keys).map(noise).collect());
        let out = &mut BlockWriter::new(Destination::Append(&mut block), None);
        let (scratch, kernel) = (&mut Scratch::default(), Kernel::default());
        let mut job = Job { hashes: &mut hashes, scratch, out, kernel, threads: 1 };
        let layout = Layout { placement: Fuse::for_keys(keys, 0), rehash: Rehash::Seeded(7), bits: 32 };
        assert!(Peeler::<C>::attempt(&mut job, layout).unwrap());
        block
    }

    #[test]
    fn the_wide_cells_of_huge_sets_give_the_same_bytes() {
        assert!(payload::<u64>(100_000) == payload::<u32>(100_000));
    }
}
