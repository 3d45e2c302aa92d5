//! Gaussian elimination of one window's rows.
//!
//! A row takes its start slot. If another was there, their sum moves on to its first coefficient.
//! Hundreds of rows take one step each in turn, so that no step waits for the one before it and none
//! branches on data. Which of two rows stays makes no difference to the solution.
#![allow(unsafe_code, reason = "kernel")]

use super::layout::ROW_SLOTS;
use super::row_of;
use crate::kernel::{LANES, Lanes, Moved, advance_one, for_each_hoisted};

/// As many as one byte can number.
const IN_FLIGHT: usize = 256;

/// For each byte, the places of its set bits, one to a byte.
const PLACES: [u64; 256] = {
    let (mut table, mut byte) = ([0; 256], 1);
    while byte < 256 {
        table[byte] = table[byte & (byte - 1)] << 8 | byte.trailing_zeros() as u64;
        byte += 1;
    }
    table
};

pub(super) struct Elimination<'a, L> {
    lanes: L,
    /// For each slot, the row that starts there, or zero. No row reaches past the last slot.
    settled: &'a mut [u64],
    slots: [u32; IN_FLIGHT],
    rows: [u64; IN_FLIGHT],
    /// How many places of those two lists are in use, the vacant ones included.
    len: usize,
    /// The places whose rows have come to an end, ascending.
    vacant: [u8; IN_FLIGHT + LANES],
    vacancies: usize,
    /// Whether some row was the sum of others, as the second copy of a key always is.
    pub saw_redundant_row: bool,
}

impl<'a, L: Lanes> Elimination<'a, L> {
    #[inline(always)]
    pub fn new(lanes: L, settled: &'a mut Vec<u64>, slots: usize) -> Self {
        assert!(slots > ROW_SLOTS);
        settled.clear();
        settled.resize(slots, 0);
        let (slots, rows, vacant) = ([0; IN_FLIGHT], [0; IN_FLIGHT], [0; IN_FLIGHT + LANES]);
        Self { lanes, settled, slots, rows, len: 0, vacant, vacancies: 0, saw_redundant_row: false }
    }

    /// Starts as many of `hashes` as there is room for, steps if that fills the list, and returns the rest.
    #[inline(always)]
    pub fn feed<'h>(&mut self, hashes: &'h [u64], start_of: impl Fn(u64) -> u32) -> &'h [u64] {
        if self.vacancies == 0 {
            self.vacancies = hashes.len().min(IN_FLIGHT - self.len);
            for (vacant, place) in self.vacant[..self.vacancies].iter_mut().zip(self.len..) {
                *vacant = place as u8;
            }
            self.len += self.vacancies;
        }
        let (fresh, rest) = hashes.split_at(hashes.len().min(self.vacancies));
        let last_start = (self.settled.len() - ROW_SLOTS - 1) as u32;
        self.vacancies -= fresh.len();
        let Self { slots, rows, .. } = self;
        for_each_hoisted(
            &self.vacant[self.vacancies..][..fresh.len()],
            #[inline(always)]
            |index, place| {
                let (hash, place) = (fresh[index], place as u8 as usize);
                (slots[place], rows[place]) = (start_of(hash).min(last_start), row_of(hash));
            },
        );
        if self.len - self.vacancies == IN_FLIGHT {
            self.step();
        }
        rest
    }

    #[inline(always)]
    pub fn drain(&mut self) {
        loop {
            for &place in self.vacant[..self.vacancies].iter().rev() {
                self.len -= 1;
                let (place, last) = (usize::from(place), self.len % IN_FLIGHT);
                (self.slots[place], self.rows[place]) = (self.slots[last], self.rows[last]);
            }
            self.vacancies = 0;
            if self.len == 0 {
                return;
            }
            self.step();
        }
    }

    /// No place may be vacant.
    #[inline(always)]
    fn step(&mut self) {
        let (settled, len) = (&mut *self.settled, self.len);
        // SAFETY: `feed` starts each row 64 slots or more from the end, sums of rows reach no further than
        // their terms, and a row only moves to one of its own coefficients.
        let mut swap =
            |slot: u64, row| unsafe { std::mem::replace(settled.get_unchecked_mut(slot as usize), row) };
        let (slots, last_slots) = self.slots[..len].as_chunks_mut::<LANES>();
        let (rows, last_rows) = self.rows[..len].as_chunks_mut::<LANES>();
        let mut ended = [0_u8; IN_FLIGHT / LANES];
        for ((slots, rows), ended) in slots.iter_mut().zip(rows.iter_mut()).zip(&mut ended) {
            // One at a time, so that two rows that want the same slot see each other.
            let mut met = [0; LANES];
            for_each_hoisted(
                slots,
                #[inline(always)]
                |lane, slot| met[lane] = swap(slot, rows[lane]),
            );
            let moved = self.lanes.advance(rows, met, slots);
            *ended = moved.stopped;
            if moved.saw_zero {
                self.saw_redundant_row = true;
            }
        }
        for (lane, (slot, row)) in last_slots.iter_mut().zip(last_rows).enumerate() {
            let Moved { stopped, saw_zero } = advance_one(row, swap((*slot).into(), *row), slot);
            ended[len / LANES] |= stopped << lane;
            self.saw_redundant_row |= saw_zero;
        }
        let (vacant, mut vacancies) = (&mut self.vacant, 0);
        for_each_hoisted(
            &ended[..len.div_ceil(LANES)],
            #[inline(always)]
            |group, ended| {
                let places =
                    PLACES[ended as u8 as usize] + group as u64 * u64::from_le_bytes([LANES as u8; 8]);
                vacant[vacancies % IN_FLIGHT..][..LANES].copy_from_slice(&places.to_le_bytes());
                vacancies += ended.count_ones() as usize;
            },
        );
        self.vacancies = vacancies;
    }
}
