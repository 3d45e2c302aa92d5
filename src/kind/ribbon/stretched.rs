//! Reading a stretched ribbon, whose table gives each bucket a first slot and a number of slots.
//!
//! A record describes 32 buckets: a base slot, an average stride, and for each of their 33 edges one
//! byte that says how far it lies from that straight line.
#![allow(unsafe_code, reason = "kernel")]

use super::layout::{GROUP_SLOTS, Layout};
use super::solution::Solution;
use crate::error::Result;
use crate::kernel::{Kernel, Lanes};
use crate::key::mix::scale;
use crate::kind::Stored;
use crate::kind::empty::Empty;
use crate::reader::{AnyReader, Probe};

const RECORD_BUCKETS: usize = 32;
const EDGES_AT: usize = 5;
const RECORD_LEN: usize = EDGES_AT + RECORD_BUCKETS + 1;

pub(in crate::kind) fn open(stored: Stored<'_>, kernel: Kernel) -> Result<AnyReader<'_>> {
    let layout = Layout::decode(stored, |layout| {
        let buckets = u64::from(layout.buckets);
        let records = buckets.div_ceil(RECORD_BUCKETS as u64);
        (layout.homes == 0).then_some(buckets + records * (RECORD_LEN - RECORD_BUCKETS) as u64)
    })?;
    Ok(match (layout.columns, layout.first_wide) {
        (0, _) => AnyReader::new(Empty, kernel),
        (8, 0) => AnyReader::new(Stretched::<1, true>::new(layout, stored.payload), kernel),
        (..=8, _) => AnyReader::new(Stretched::<1, false>::new(layout, stored.payload), kernel),
        (..=16, _) => AnyReader::new(Stretched::<2, false>::new(layout, stored.payload), kernel),
        _ => AnyReader::new(Stretched::<3, false>::new(layout, stored.payload), kernel),
    })
}

#[derive(Clone)]
struct Stretched<'a, const VECTORS: usize, const FULL: bool> {
    solution: Solution<'a, VECTORS, FULL>,
    table: &'a [u8],
}

impl<'a, const VECTORS: usize, const FULL: bool> Stretched<'a, VECTORS, FULL> {
    fn new(layout: Layout, payload: &'a [u8]) -> Self {
        let solution = Solution::new(layout, payload);
        Self { solution, table: solution.table() }
    }
}

// SAFETY: it is plain data.
unsafe impl<const VECTORS: usize, const FULL: bool> Probe for Stretched<'_, VECTORS, FULL> {
    type Place = u32;
    const LOCATE_AHEAD: bool = true;

    #[inline(always)]
    fn locate(&self, hash: u64) -> u32 {
        let (bucket, fraction) = scale(hash, self.solution.layout().buckets.into());
        let (record, index) = (bucket as usize / RECORD_BUCKETS, bucket as usize % RECORD_BUCKETS);
        // SAFETY: `open` checked that the table reaches to the second edge of the last bucket.
        let (base, [stride, from, to]) = unsafe {
            let record = self.table.as_ptr().add(record * RECORD_LEN);
            let edge = record.add(EDGES_AT + index);
            (u32::from_le_bytes(*record.cast()), [*record.add(4), *edge, *edge.add(1)].map(u32::from))
        };
        let (first, len) =
            (base.wrapping_add(index as u32 * stride + from), (stride + to).wrapping_sub(from));
        // The last bucket runs past the last start, and the table may not have been checksummed.
        first.wrapping_add(scale(fraction, len.into()).0 as u32).min(self.solution.last_start)
    }

    #[inline(always)]
    fn prefetch(&self, slot: u32) {
        self.solution.prefetch(self.solution.layout().group_at(slot as usize / GROUP_SLOTS) / 4);
    }

    #[inline(always)]
    unsafe fn test<L: Lanes>(&self, lanes: L, slot: u32, hash: u64) -> bool {
        // SAFETY: `locate` gives no slot past the last start.
        unsafe { self.solution.passes(lanes, self.solution.place(slot, hash)) }
    }

    fn footprint(&self) -> usize {
        self.solution.payload.len()
    }

    fn expected_rate(&self) -> f64 {
        self.solution.layout().rate()
    }

    fn describe(&self) -> String {
        self.solution.layout().describe()
    }
}
