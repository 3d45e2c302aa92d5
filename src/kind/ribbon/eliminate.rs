//! Gaussian elimination of one window's rows.
//!
//! A row takes its start slot if that is free. Otherwise it is reduced by the row that is there and
//! moves on to its next coefficient. Hundreds of rows take one step each in turn, so that no step waits
//! for the one before it and none branches on data.
#![allow(unsafe_code, reason = "kernel")]

use std::hint::select_unpredictable;

use super::layout::ROW_SLOTS;

use crate::kernel::{LANES, Lanes, Pairs, for_each_hoisted};

const IN_FLIGHT: usize = 192;

pub(super) struct Elimination<'a, L> {
    lanes: L,
    /// For each slot, the row that starts there, or zero. No row reaches past the last slot.
    settled: &'a mut [u64],
    slots: [u64; IN_FLIGHT + LANES],
    rows: [u64; IN_FLIGHT + LANES],
    /// What each row found in its slot.
    met: [u64; IN_FLIGHT + LANES],
    len: usize,
    /// Whether some row was the sum of others, as the second copy of a key always is.
    pub saw_redundant_row: bool,
}

impl<'a, L: Lanes> Elimination<'a, L> {
    #[inline(always)]
    pub fn new(lanes: L, settled: &'a mut Vec<u64>, slots: usize) -> Self {
        assert!(slots > ROW_SLOTS);
        settled.clear();
        settled.resize(slots, 0);
        let [slots, rows, met] = [[0; IN_FLIGHT + LANES]; 3];
        Self { lanes, settled, slots, rows, met, len: 0, saw_redundant_row: false }
    }

    /// Starts as many of `hashes` as there is room for, steps if that fills the list, and returns the rest.
    #[inline(always)]
    pub fn feed<'h>(&mut self, hashes: &'h [u64], start_of: impl Fn(u64) -> u32) -> &'h [u64] {
        let (fresh, rest) = hashes.split_at(hashes.len().min(IN_FLIGHT - self.len));
        let last_start = (self.settled.len() - ROW_SLOTS - 1) as u32;
        for ((slot, row), &hash) in
            self.slots[self.len..].iter_mut().zip(&mut self.rows[self.len..]).zip(fresh)
        {
            (*slot, *row) = (start_of(hash).min(last_start).into(), super::row_of(hash));
        }
        self.len += fresh.len();
        if self.len == IN_FLIGHT {
            self.step();
        }
        rest
    }

    #[inline(always)]
    pub fn drain(&mut self) {
        while self.len > 0 {
            self.step();
        }
    }

    #[inline(always)]
    fn step(&mut self) {
        let len = self.len.min(IN_FLIGHT);
        let Self { settled, slots, rows, met, .. } = self;
        let settled = &mut **settled;
        // One at a time, so that two rows that want the same slot see each other.
        for_each_hoisted(
            &slots[..len],
            #[inline(always)]
            |index, slot| {
                // SAFETY: `feed` starts each row 64 slots or more from the end, sums of rows reach no
                // further than their terms, and a row only moves to one of its own coefficients.
                let place = unsafe { settled.get_unchecked_mut(slot as usize) };
                met[index] = *place;
                *place = select_unpredictable(met[index] == 0, rows[index], met[index]);
            },
        );
        // A row that met nothing stays odd, and so leaves the list. So does this padding.
        self.rows[len..len + LANES].fill(1);
        self.met[len..len + LANES].fill(0);
        let (mut kept, mut redundant) = (0, false);
        // Each group is loaded before the one ahead of it is stored: see `for_each_hoisted`.
        let mut coming = self.reduced(0);
        for next in 1..=len.div_ceil(LANES) {
            let reduced = std::mem::replace(&mut coming, self.reduced(next));
            // SAFETY: no more are kept than have been read, which is under `IN_FLIGHT`.
            let out = unsafe { (lanes_at(&mut self.rows, kept), lanes_at(&mut self.slots, kept)) };
            let (packed, saw_zero) = self.lanes.pack_even(reduced, out);
            kept += packed;
            redundant |= saw_zero;
        }
        self.len = kept;
        self.saw_redundant_row |= redundant;
    }

    #[inline(always)]
    fn reduced(&self, group: usize) -> Pairs {
        let (rows, met) = (self.rows.as_chunks::<LANES>().0[group], self.met.as_chunks::<LANES>().0[group]);
        (std::array::from_fn(|lane| rows[lane] ^ met[lane]), self.slots.as_chunks().0[group])
    }
}

/// # Safety
/// `at` must be at most `IN_FLIGHT`.
#[inline(always)]
unsafe fn lanes_at(list: &mut [u64; IN_FLIGHT + LANES], at: usize) -> &mut [u64; LANES] {
    // SAFETY: the caller keeps `at + LANES` within the list.
    unsafe { &mut *list.as_mut_ptr().add(at).cast() }
}
