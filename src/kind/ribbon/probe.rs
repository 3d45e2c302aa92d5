//! Probing: a key may be present when its row has even parity against every column.
#![allow(unsafe_code, reason = "kernel")]

use super::buckets::Table;
use super::layout::{GROUP_SLOTS, Layout};
use super::row_of;
use crate::error::Result;
use crate::kernel::{AnyReader, Kernel, LANES, Lanes, Probe, VECTOR_BYTES, prefetch};
use crate::kind::Stored;
use crate::kind::empty::Empty;

pub(super) fn open(stored: Stored<'_>, kernel: Kernel) -> Result<AnyReader<'_>> {
    let layout = Layout::decode(&stored.geometry, stored.keys, stored.payload.len())?;
    Ok(match ((layout.columns as usize).div_ceil(LANES), layout.first_wide > 0) {
        (0, _) => kernel.bind(Empty),
        (1, false) => kernel.bind(Columns::<1, false>::new(layout, stored.payload)),
        (1, true) => kernel.bind(Columns::<1, true>::new(layout, stored.payload)),
        (2, _) => kernel.bind(Columns::<2, true>::new(layout, stored.payload)),
        _ => kernel.bind(Columns::<3, true>::new(layout, stored.payload)),
    })
}

/// The bits of a group's word from each slot on. Loading one takes fewer instructions than making it.
const FROM_SLOT: [u32; GROUP_SLOTS] = {
    let (mut masks, mut slot) = ([0; GROUP_SLOTS], 0);
    while slot < GROUP_SLOTS {
        masks[slot] = u32::MAX << slot;
        slot += 1;
    }
    masks
};

/// From `n` on, these are the top bits of all lanes but the last `n`.
const TOPS: &[[u32; LANES]; 2] = &[[1 << 31; LANES], [0; LANES]];

/// A ribbon whose groups fit `VECTORS` vectors, and may be of two widths if `FRACTIONAL`.
#[derive(Clone)]
struct Columns<'a, const VECTORS: usize, const FRACTIONAL: bool> {
    layout: Layout,
    last_start: u32,
    table: Table<'a>,
    payload: &'a [u8],
    /// Which lanes of the last vector hold columns: in a wide group, and from the second on in a narrow one.
    in_use: &'static [u32; LANES + 1],
}

impl<'a, const VECTORS: usize, const FRACTIONAL: bool> Columns<'a, VECTORS, FRACTIONAL> {
    /// `layout` must have been decoded for this payload.
    fn new(layout: Layout, payload: &'a [u8]) -> Self {
        let spare_lanes = VECTORS * LANES - layout.columns as usize;
        let in_use = TOPS.as_flattened()[spare_lanes..].first_chunk().expect("some lane holds a column");
        let table = Table::new(&payload[layout.words_len() as usize..], layout.buckets.into());
        Self { layout, last_start: layout.starts() - 1, table, payload, in_use }
    }

    #[inline(always)]
    fn layout(&self) -> Layout {
        if FRACTIONAL { self.layout } else { Layout { first_wide: 0, ..self.layout } }
    }
}

// SAFETY: it is plain data.
unsafe impl<const VECTORS: usize, const FRACTIONAL: bool> Probe for Columns<'_, VECTORS, FRACTIONAL> {
    type Place = u32;
    const LOCATE_AHEAD: bool = true;

    #[inline(always)]
    fn locate(&self, hash: u64) -> u32 {
        // The last bucket runs past the last start, and the table may not have been checksummed.
        self.table.start_slot(hash).min(self.last_start)
    }

    #[inline(always)]
    fn prefetch(&self, slot: u32) {
        let start = self.layout().group_at(slot as usize / GROUP_SLOTS);
        let len = 8 * self.layout.columns as usize + VECTORS * VECTOR_BYTES;
        for line in 0..(3 * VECTORS).div_ceil(2) {
            prefetch(self.payload, start + 64 * line);
        }
        prefetch(self.payload, start + len - 1);
    }

    #[inline(always)]
    unsafe fn test<L: Lanes>(&self, lanes: L, slot: u32, hash: u64) -> bool {
        let (layout, group, shift) = (self.layout(), slot as usize / GROUP_SLOTS, slot % GROUP_SLOTS as u32);
        // Rotated, one half of the row meets the second group, and the other is split over its neighbours.
        let row = row_of(hash).rotate_left(shift);
        let (split, whole) = (lanes.splat(row as u32), lanes.splat((row >> 32) as u32));
        let in_first = lanes.splat(FROM_SLOT[shift as usize]);
        let first = layout.group_at(group);
        let second = first + 4 * layout.columns_of(group);
        let third = second + 4 * layout.columns_of(group + 1);
        for vector in 0..VECTORS {
            // SAFETY: `locate` keeps the slot 65 from the end, so all three groups exist, and
            // `Layout::decode` checked that `VECTORS` whole vectors follow the last group's start.
            let words = |at: usize| unsafe { &*self.payload.as_ptr().add(at + vector * VECTOR_BYTES).cast() };
            let (first, third) = (lanes.load(words(first)), lanes.load(words(third)));
            let ends = lanes.xor(third, lanes.and(lanes.xor(first, third), in_first));
            let terms = lanes.xor(lanes.and(ends, split), lanes.and(lanes.load(words(second)), whole));
            let odd = lanes.parity_on_top(terms);
            let in_use =
                self.in_use.as_slice().array_windows().nth(usize::from(group < layout.first_wide as usize));
            let in_use = if vector + 1 < VECTORS { odd } else { lanes.set(*in_use.expect("there are two")) };
            // The first vector already rejects all but one absent key in 256.
            if !lanes.tops_disjoint(odd, in_use) {
                return false;
            }
        }
        true
    }

    fn footprint(&self) -> usize {
        self.payload.len()
    }

    fn expected_rate(&self) -> f64 {
        self.layout.rate()
    }

    fn describe(&self) -> String {
        let Layout { buckets, groups, columns, .. } = self.layout;
        let columns = f64::from(columns) - self.layout.narrow_share();
        format!("{columns:.2} columns, {} slots, {buckets} buckets", groups as usize * GROUP_SLOTS)
    }
}
