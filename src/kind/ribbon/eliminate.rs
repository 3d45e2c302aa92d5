//! Gaussian elimination of one window's rows.
//!
//! A row takes its start slot. If another was there, their sum moves on to its first coefficient.
//! Hundreds of rows take one step each in turn, so that no step waits for the one before it and none
//! branches on data. Which of two rows stays makes no difference to the solution.
#![allow(unsafe_code, reason = "kernel")]

use super::row_of;
use super::starts::Starts;
use crate::kernel::{Lanes, Rows, for_each_hoisted};

pub(super) struct Elimination<'a, L> {
    lanes: L,
    starts: &'a Starts,
    /// For each slot, the row that starts there, or zero. No row reaches past the last slot.
    settled: &'a mut [u64],
    /// The rows that have yet to settle.
    moving: Rows,
}

impl<'a, L: Lanes> Elimination<'a, L> {
    #[inline(always)]
    pub fn new(lanes: L, starts: &'a Starts, settled: &'a mut Vec<u64>) -> Self {
        settled.clear();
        settled.resize(starts.slots(), 0);
        Self { lanes, starts, settled, moving: Rows::new() }
    }

    /// Whether some row was the sum of others, as the second copy of a key always is.
    #[inline(always)]
    pub fn saw_redundant_row(&self) -> bool {
        self.moving.saw_zero
    }

    /// Starts the rows of these hashes, and steps whenever that fills the list.
    #[inline(always)]
    pub fn feed(&mut self, hashes: &[u64]) {
        // Batches of one length let the compiler use vectors, and the CPU predict the loop.
        let (batches, rest) = hashes.as_chunks::<{ Rows::WAITING }>();
        for batch in batches {
            self.add(batch);
        }
        self.add(rest);
    }

    #[inline(always)]
    fn add(&mut self, hashes: &[u64]) {
        let (starts, Rows { words, slots, len, .. }) = (self.starts, &mut self.moving);
        let (mut new_words, mut new_slots) = ([0; Rows::WAITING], [0; Rows::WAITING]);
        for_each_hoisted(
            hashes,
            #[inline(always)]
            |index, hash| new_slots[index] = starts.move_of(hash),
        );
        for (index, &hash) in hashes.iter().enumerate() {
            (new_words[index], new_slots[index]) = (row_of(hash), starts.after_move(hash, new_slots[index]));
        }
        words[*len..][..Rows::WAITING].copy_from_slice(&new_words);
        slots[*len..][..Rows::WAITING].copy_from_slice(&new_slots);
        *len += hashes.len();
        while self.moving.len >= Rows::CAPACITY {
            let waiting = std::mem::replace(&mut self.moving.len, Rows::CAPACITY) - Rows::CAPACITY;
            self.step();
            let Rows { words, slots, len, .. } = &mut self.moving;
            words.copy_within(Rows::CAPACITY.., *len);
            slots.copy_within(Rows::CAPACITY.., *len);
            *len += waiting;
        }
    }

    #[inline(always)]
    pub fn drain(&mut self) {
        while self.moving.len > 0 {
            self.step();
        }
    }

    #[inline(always)]
    fn step(&mut self) {
        let settled = &mut *self.settled;
        self.lanes.step_rows(
            &mut self.moving,
            // SAFETY: no row starts in the last 64 slots, sums of rows reach no further
            // than their terms, and a row only moves to one of its own coefficients.
            #[inline(always)]
            |slot, row| unsafe { std::mem::replace(settled.get_unchecked_mut(slot), row) },
        );
    }
}
