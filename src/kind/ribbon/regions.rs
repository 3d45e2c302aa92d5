//! A quicker single probe for a shifted ribbon whose groups are of two widths.
//!
//! Nearly every row lies wholly in the region of narrow groups or wholly in that of wide ones, on the same
//! side as its home. So the probe picks a region by the home, and then works as if all groups were alike.
//! The few rows near the border or the ends take the general probe.
#![allow(unsafe_code, reason = "kernel")]

use std::hint::cold_path;
use std::marker::PhantomData;

use super::layout::{GROUP_SLOTS, Layout, scale_top, shifted_slot};
use super::shifted::Shifted;
use super::solution::{Coefficients, passes, prefetch_around};
use crate::kernel::{Lanes, Lookup, Portable};
use crate::reader::Reader;

/// Each array is for the narrow region and then the wide one.
#[derive(Clone, Copy)]
#[repr(C)] // Keeps all that a probe reads together.
pub(super) struct Regions<'a, const VECTORS: usize> {
    words: [*const u8; 2],
    shifts: *const u8,
    first_slot: [u32; 2],
    /// At how many slots, from the first, a row can start and use this region's group length.
    starts: [u32; 2],
    group_len: [u32; 2],
    /// The least top half of a hash whose home is in the wide region.
    wide_from: u32,
    layout: Layout,
    payload: PhantomData<&'a [u8]>,
}

// SAFETY: the pointers stand for a shared slice.
unsafe impl<const VECTORS: usize> Send for Regions<'_, VECTORS> {}
// SAFETY: as above.
unsafe impl<const VECTORS: usize> Sync for Regions<'_, VECTORS> {}

impl<'a, const VECTORS: usize> Regions<'a, VECTORS> {
    /// In a smaller filter so many rows are near an edge that the general probe is quicker.
    pub const MIN_GROUPS: u32 = 64;

    /// `layout` must have been decoded for this payload, and have as many columns as the type says.
    pub fn new(layout: Layout, payload: &'a [u8]) -> Self {
        let (border, starts) = (layout.first_wide * GROUP_SLOTS as u32, layout.last_start() + 1);
        let at = |offset: usize| payload.as_ptr().wrapping_add(offset);
        Self {
            words: [at(0), at(layout.group_at(layout.first_wide as usize))],
            shifts: at(layout.words_len() as usize),
            first_slot: [0, border],
            // Only the lengths of a row's first two groups matter, so its third may be a wide one.
            starts: [border.saturating_sub(GROUP_SLOTS as u32).min(starts), starts.saturating_sub(border)],
            group_len: [4 * (layout.columns - 1), 4 * layout.columns],
            wide_from: (u64::from(border) << 32).div_ceil(layout.homes.into()).min(u32::MAX.into()) as u32,
            layout,
            payload: PhantomData,
        }
    }

    /// Out of line, so that the usual probe needs few registers.
    #[inline(never)]
    fn find_near_edge(&self, hash: u64) -> bool {
        self.general().find(Portable, hash)
    }

    #[inline(always)]
    fn general(&self) -> Shifted<'a, VECTORS, false> {
        let len = self.layout.payload_len(self.layout.buckets.into()) as usize;
        // SAFETY: this is the payload that `new` borrowed for `'a`, whose length the layout gives.
        Shifted::new(self.layout, unsafe { std::slice::from_raw_parts(self.words[0], len) })
    }
}

impl<const VECTORS: usize> Lookup for Regions<'_, VECTORS> {
    #[inline(always)]
    fn find<L: Lanes>(&self, lanes: L, hash: u64) -> bool {
        let home = scale_top(hash, self.layout.homes).0;
        let region = usize::from((hash >> 32) as u32 >= self.wide_from);
        let (words, group_len) = (self.words[region], self.group_len[region] as usize);
        let group_at = |slot: u32| words.wrapping_add(slot as usize / GROUP_SLOTS * group_len);
        let home = home.wrapping_sub(self.first_slot[region]);
        prefetch_around::<VECTORS>(group_at(home));
        // SAFETY: the bucket is below their count, and each has its byte.
        let shift = unsafe { *self.shifts.add(scale_top(hash, self.layout.buckets).0 as usize) };
        let slot = shifted_slot(home, shift);
        if slot >= self.starts[region] {
            cold_path();
            return self.find_near_edge(hash);
        }
        // SAFETY: the slot is no later than the last start, and its first two groups have this length.
        unsafe { passes::<L, VECTORS>(lanes, group_at(slot), [group_len; 2], Coefficients::at(slot, hash)) }
    }
}

// SAFETY: it is plain data.
unsafe impl<const VECTORS: usize> Reader for Regions<'_, VECTORS> {
    #[inline(always)]
    fn find_each<L: Lanes>(&self, lanes: L, hashes: &[u64], answers: &mut [bool]) {
        self.general().find_each(lanes, hashes, answers);
    }

    fn expected_rate(&self) -> f64 {
        self.layout.rate()
    }

    fn describe(&self) -> String {
        self.layout.describe()
    }
}
