//! Gaussian elimination of one window's rows.
//!
//! A row takes its start slot if that is free. Otherwise it is reduced by the row that is there and
//! moves on to its next coefficient. Hundreds of rows take one step each in turn, so that no step waits
//! for the one before it and none branches on data.
#![allow(unsafe_code, reason = "kernel")]

use std::hint::select_unpredictable;

use super::layout::ROW_SLOTS;

const IN_FLIGHT: usize = 256;

pub(super) struct Elimination<'a> {
    /// For each slot, the row that starts there, or zero. No row reaches past the last slot.
    settled: &'a mut [u64],
    slots: [u32; IN_FLIGHT],
    rows: [u64; IN_FLIGHT],
    len: usize,
    /// Whether some row was the sum of others, as the second copy of a key always is.
    pub saw_redundant_row: bool,
}

impl<'a> Elimination<'a> {
    #[inline(always)]
    pub fn new(settled: &'a mut Vec<u64>, slots: usize) -> Self {
        assert!(slots > ROW_SLOTS);
        settled.clear();
        settled.resize(slots, 0);
        Self { settled, slots: [0; IN_FLIGHT], rows: [0; IN_FLIGHT], len: 0, saw_redundant_row: false }
    }

    /// Starts as many of `hashes` as there is room for, steps if that fills the list, and returns the rest.
    #[inline(always)]
    pub fn feed<'h>(&mut self, hashes: &'h [u64], start_of: impl Fn(u64) -> u32) -> &'h [u64] {
        let (fresh, rest) = hashes.split_at(hashes.len().min(IN_FLIGHT - self.len));
        let last_start = (self.settled.len() - ROW_SLOTS) as u32;
        for ((slot, row), &hash) in
            self.slots[self.len..].iter_mut().zip(&mut self.rows[self.len..]).zip(fresh)
        {
            (*slot, *row) = (start_of(hash), super::row_of(hash));
            assert!(*slot <= last_start);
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
        let mut kept = 0;
        for index in 0..self.len.min(IN_FLIGHT) {
            let (slot, row) = (self.slots[index], self.rows[index]);
            // SAFETY: `feed` starts each row 64 slots or more from the end, sums of rows reach no
            // further than their terms, and a row only moves to one of its own coefficients.
            let place = unsafe { self.settled.get_unchecked_mut(slot as usize) };
            let met = *place;
            *place = select_unpredictable(met == 0, row, met);
            let reduced = row ^ met;
            if reduced == 0 {
                std::hint::cold_path();
                self.saw_redundant_row = true;
                continue;
            }
            let skip = reduced.trailing_zeros();
            // SAFETY: `kept` is at most `index`.
            unsafe {
                *self.slots.get_unchecked_mut(kept) = slot + skip;
                *self.rows.get_unchecked_mut(kept) = reduced >> skip;
            }
            kept += usize::from(met != 0);
        }
        self.len = kept;
    }
}
