//! A list of rows of a band matrix, and one step of Gaussian elimination on all of them.

use std::hint::cold_path;

use super::LANES;

#[repr(C, align(64))] // Starts each array on a cache line.
pub(crate) struct Rows {
    /// The first `len` are each row's coefficients, which are odd, and the slot that bit 0 stands for.
    pub words: [u64; Self::CAPACITY + Self::WAITING],
    pub slots: [u32; Self::CAPACITY + Self::WAITING],
    /// Room for a kernel to note what each row met.
    pub(super) met: [u64; Self::CAPACITY],
    pub len: usize,
    /// Whether a row has met its equal.
    pub saw_zero: bool,
}

impl Rows {
    /// The cache lines that this many rows work on fit the first-level cache.
    pub const CAPACITY: usize = 32 * LANES;
    /// Room after those for rows that wait for the next step.
    pub const WAITING: usize = 16;

    #[inline(always)]
    pub fn new() -> Self {
        let (words, slots, met) = ([0; _], [0; _], [0; _]);
        Self { words, slots, met, len: 0, saw_zero: false }
    }

    /// Gives each row in turn to `swap`, which returns the row that it meets in its slot, or zero. A row that
    /// meets nothing, or its equal, leaves the list. Otherwise the sum of the two takes its place, moved up
    /// to its first coefficient.
    #[inline(always)]
    pub fn step(&mut self, mut swap: impl FnMut(usize, u64) -> u64) {
        // All the rows of a group are loaded before any is stored, for the reason that `hoist.rs` gives.
        const GROUP: usize = 4;
        let (grouped, mut kept) = (self.len.min(Self::CAPACITY) / GROUP * GROUP, 0);
        for first in (0..grouped).step_by(GROUP) {
            let (mut sums, mut slots) = ([0; GROUP], [0; GROUP]);
            for lane in 0..GROUP {
                (sums[lane], slots[lane]) = (self.words[first + lane], self.slots[first + lane]);
            }
            for lane in 0..GROUP {
                sums[lane] ^= swap(slots[lane] as usize, sums[lane]);
            }
            for lane in 0..GROUP {
                // SAFETY: no more rows are kept than have been read.
                unsafe { self.keep(&mut kept, sums[lane], slots[lane]) };
            }
        }
        for index in grouped..self.len {
            let (word, slot) = (self.words[index], self.slots[index]);
            // SAFETY: as above.
            unsafe { self.keep(&mut kept, word ^ swap(slot as usize, word), slot) };
        }
        self.len = kept;
    }

    /// Writes a sum as row number `kept`, and counts it unless it is odd or zero.
    ///
    /// # Safety
    /// `kept` must be below the capacity.
    #[inline(always)]
    pub(super) unsafe fn keep(&mut self, kept: &mut usize, sum: u64, slot: u32) {
        if sum == 0 {
            cold_path();
            self.saw_zero = true;
            return;
        }
        let skip = sum.trailing_zeros();
        // SAFETY: the caller promises it.
        unsafe {
            *self.words.get_unchecked_mut(*kept) = sum >> skip;
            *self.slots.get_unchecked_mut(*kept) = slot + skip;
        }
        *kept += usize::from(skip > 0);
    }
}
