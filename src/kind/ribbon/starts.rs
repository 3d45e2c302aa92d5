//! Where the rows of one window start, as a reader will work it out from the table.

use super::layout::{GROUP_SLOTS, Layout, ROW_SLOTS, nearest_start, scale_top, shifted_slot};
use super::placement::Span;
use super::size::MAX_WINDOW_BUCKETS;

pub(super) struct Starts {
    homes: u32,
    buckets: u32,
    last_start: u32,
    /// What to add to a home for a slot within the window, by the low bits of the bucket's number.
    moves: [u32; MAX_WINDOW_BUCKETS],
}

impl Starts {
    #[inline(always)]
    pub fn new(layout: &Layout, span: Span, shifts: &[u8]) -> Self {
        let (first_slot, mut moves) = ((span.first_group * GROUP_SLOTS) as u32, [0; MAX_WINDOW_BUCKETS]);
        for (bucket, &shift) in (span.first_bucket..).zip(shifts) {
            moves[bucket % MAX_WINDOW_BUCKETS] = shifted_slot(0, shift).wrapping_sub(first_slot);
        }
        let last_start = (span.groups * GROUP_SLOTS - ROW_SLOTS - 1) as u32;
        Self { homes: layout.homes, buckets: layout.buckets, last_start, moves }
    }

    /// The slots of the window. No row starts in the last 64.
    #[inline(always)]
    pub fn slots(&self) -> usize {
        self.last_start as usize + ROW_SLOTS + 1
    }

    /// The half of [`of`](Self::of) that looks the table up, which vectors cannot do quickly.
    #[inline(always)]
    pub fn move_of(&self, hash: u64) -> u32 {
        self.moves[scale_top(hash, self.buckets).0 as usize % MAX_WINDOW_BUCKETS]
    }

    #[inline(always)]
    pub fn after_move(&self, hash: u64, moved: u32) -> u32 {
        nearest_start(scale_top(hash, self.homes).0.wrapping_add(moved), self.last_start)
    }

    #[inline(always)]
    pub fn of(&self, hash: u64) -> u32 {
        self.after_move(hash, self.move_of(hash))
    }
}
