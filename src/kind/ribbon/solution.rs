//! The stored columns, and the test of a row against them: a key may be present when every parity is even.
#![allow(unsafe_code, reason = "kernel")]

use super::layout::{GROUP_SLOTS, Layout};
use super::row_of;
use crate::kernel::{LANES, Lanes, VECTOR_BYTES, prefetch, prefetch_at};

const CACHE_LINE: usize = 64;
/// For each vector, so many lines hold all the words of about nine rows in ten.
const LINES_AROUND_HOME: usize = 5;
/// A row lies after its start, so the first of those lines is only this many bytes before its home.
const BEFORE_HOME: usize = 96;

/// Loading a mask takes fewer instructions than making it.
struct Masks {
    /// For each count of columns, the lanes of a vector that hold one.
    in_use: [[u32; LANES]; LANES + 1],
    /// The bits of a group's word from each slot on.
    from_slot: [u32; GROUP_SLOTS],
}

const MASKS: &Masks = &{
    let mut masks = Masks { in_use: [[0; LANES]; LANES + 1], from_slot: [0; GROUP_SLOTS] };
    let mut index = 0;
    while index < GROUP_SLOTS {
        masks.from_slot[index] = u32::MAX << index;
        if index < LANES {
            masks.in_use[index + 1] = masks.in_use[index];
            masks.in_use[index + 1][index] = u32::MAX;
        }
        index += 1;
    }
    masks
};

/// Columns whose groups fit `VECTORS` vectors. If `FULL`, every group is exactly one vector.
#[derive(Clone, Copy)]
pub(super) struct Solution<'a, const VECTORS: usize, const FULL: bool> {
    pub payload: &'a [u8],
    layout: Layout,
    pub last_start: u32,
}

/// A row, cut up to meet the three groups that it lies in.
#[derive(Clone, Copy)]
pub(super) struct Coefficients {
    /// Those in the first group, where `in_first` is set, and elsewhere those in the third.
    pub ends: u32,
    pub in_first: u32,
    pub middle: u32,
}

impl Coefficients {
    #[inline(always)]
    pub fn at(slot: u32, hash: u64) -> Self {
        // Rotated, one half of the row meets the second group, and the other is split over its neighbours.
        let offset = slot % GROUP_SLOTS as u32;
        let row = row_of(hash).rotate_left(offset);
        Self { ends: row as u32, in_first: MASKS.from_slot[offset as usize], middle: (row >> 32) as u32 }
    }
}

#[derive(Clone, Copy)]
pub(super) struct PlacedRow {
    /// Where the first group starts, in words.
    pub at: usize,
    /// How many columns the first and the second group have.
    pub columns: [usize; 2],
    pub coefficients: Coefficients,
}

impl<'a, const VECTORS: usize, const FULL: bool> Solution<'a, VECTORS, FULL> {
    /// `layout` must have been decoded for this payload, and have as many columns as the type says.
    #[inline(always)]
    pub fn new(layout: Layout, payload: &'a [u8]) -> Self {
        debug_assert_eq!((layout.columns as usize).div_ceil(LANES), VECTORS);
        Self { payload, layout, last_start: layout.last_start() }
    }

    /// With constants where the type gives them, which shortens the arithmetic.
    #[inline(always)]
    pub fn layout(&self) -> Layout {
        if FULL { Layout { first_wide: 0, columns: LANES as u32, ..self.layout } } else { self.layout }
    }

    #[inline(always)]
    pub fn table(&self) -> &'a [u8] {
        // SAFETY: the layout was decoded for this payload, which starts with the words.
        unsafe { self.payload.get_unchecked(self.layout().words_len() as usize..) }
    }

    #[inline(always)]
    pub fn place(&self, slot: u32, hash: u64) -> PlacedRow {
        let (layout, group) = (self.layout(), slot as usize / GROUP_SLOTS);
        PlacedRow {
            at: layout.group_at(group) / 4,
            columns: [layout.columns_of(group), layout.columns_of(group + 1)],
            coefficients: Coefficients::at(slot, hash),
        }
    }

    /// Asks for the three groups that start `at` so many words.
    #[inline(always)]
    pub fn prefetch(&self, at: usize) {
        for line in 0..(3 * VECTORS).div_ceil(2) {
            prefetch(self.payload, 4 * at + CACHE_LINE * line);
        }
        if !FULL {
            let len = 8 * self.layout.columns as usize + VECTORS * VECTOR_BYTES;
            prefetch(self.payload, 4 * at + len - 1);
        }
    }

    /// # Safety
    /// `row` must be what [`place`](Self::place) gives for a slot no later than the last start.
    #[inline(always)]
    pub unsafe fn passes<L: Lanes>(&self, lanes: L, row: PlacedRow) -> bool {
        let lens = if FULL { [VECTOR_BYTES; 2] } else { [4 * row.columns[0], 4 * row.columns[1]] };
        // SAFETY: the last start leaves three groups, and `Layout::decode` checked that `VECTORS` whole
        // vectors follow the start of the last.
        unsafe { passes::<L, VECTORS>(lanes, self.payload.as_ptr().add(4 * row.at), lens, row.coefficients) }
    }
}

/// Whether a row has even parity in each column of the group at `first`. `lens` are the bytes of that group
/// and of the next.
///
/// # Safety
/// `VECTORS` vectors must be readable from the start of each of the three groups. The first group's words
/// must fill all of those vectors but the last, and fit in them.
#[inline(always)]
pub(super) unsafe fn passes<L: Lanes, const VECTORS: usize>(
    lanes: L,
    first: *const u8,
    lens: [usize; 2],
    row: Coefficients,
) -> bool {
    for vector in 0..VECTORS {
        // SAFETY: the caller promises that these are readable.
        let load = |at: usize| lanes.load(unsafe { &*first.add(at + vector * VECTOR_BYTES).cast() });
        let (first, second, third) = (load(0), load(lens[0]), load(lens[0] + lens[1]));
        let ends = lanes.xor(third, lanes.and(lanes.xor(first, third), lanes.splat(row.in_first)));
        let terms =
            lanes.xor(lanes.and(ends, lanes.splat(row.ends)), lanes.and(second, lanes.splat(row.middle)));
        let used_bytes = if vector + 1 < VECTORS { VECTOR_BYTES } else { lens[0] - vector * VECTOR_BYTES };
        // SAFETY: the caller promises that this vector has from 0 to 8 columns, each of four bytes.
        let in_use = unsafe { *MASKS.in_use.as_ptr().byte_add(used_bytes * LANES) };
        // The first vector already rejects all but one absent key in 256.
        if !lanes.all_even(terms, lanes.set(in_use)) {
            return false;
        }
    }
    true
}

/// Asks for the lines around `home`. Shifts are small, so a row's words are most likely among them. They load
/// while its shift does, and so a cold probe waits for memory once.
#[inline(always)]
pub(super) fn prefetch_around<const VECTORS: usize>(home: *const u8) {
    for line in 0..LINES_AROUND_HOME * VECTORS {
        prefetch_at(home.wrapping_add(CACHE_LINE * line).wrapping_sub(BEFORE_HOME * VECTORS));
    }
}
