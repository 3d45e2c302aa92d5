//! Reading a shifted ribbon. A hash has a home slot, and its row starts there plus its bucket's shift.
#![allow(unsafe_code, reason = "kernel")]

use super::layout::{GROUP_SLOTS, Layout, MAX_SHIFTED_GROUPS, nearest_start, scale_top, shifted_slot};
use super::regions::Regions;
use super::solution::{Coefficients, PlacedRow, Solution, prefetch_around};
use crate::error::Result;
use crate::format::header::Geometry;
use crate::kernel::{Kernel, LANES, Lanes, Lookup};
use crate::kind::Stored;
use crate::kind::empty::Empty;
use crate::reader::{AnyReader, CACHED_BYTES, Reader};

/// How many hashes a batch locates at once, and so how many cache misses it overlaps.
const CHUNK: usize = 32;

/// The bytes of the table, if the layout is that of a shifted ribbon.
#[inline(always)]
fn table_len(layout: &Layout) -> Option<u64> {
    let is_shifted = layout.groups <= MAX_SHIFTED_GROUPS && (1..=layout.slots()).contains(&layout.homes);
    is_shifted.then_some(layout.buckets.into())
}

pub(in crate::kind) fn open(stored: Stored<'_>, kernel: Kernel) -> Result<AnyReader<'_>> {
    let (layout, payload) = (Layout::decode(stored, table_len)?, stored.payload);
    Ok(match (layout.columns, layout.first_wide) {
        (0, _) => AnyReader::new(Empty, kernel),
        (8, 0) => AnyReader::new(Shifted::<1, true>::new(layout, payload), kernel),
        (..=8, _) => open_any_width::<1>(layout, payload, kernel),
        (..=16, _) => open_any_width::<2>(layout, payload, kernel),
        _ => open_any_width::<3>(layout, payload, kernel),
    })
}

fn open_any_width<const VECTORS: usize>(layout: Layout, payload: &[u8], kernel: Kernel) -> AnyReader<'_> {
    if layout.groups < Regions::<VECTORS>::MIN_GROUPS {
        return AnyReader::new(Shifted::<VECTORS, false>::new(layout, payload), kernel);
    }
    AnyReader::new(Regions::<VECTORS>::new(layout, payload), kernel)
}

/// A shifted ribbon of up to eight columns, as the default is. It opens in a few instructions, since each
/// probe reads the geometry from the block.
#[derive(Clone, Copy)]
pub(crate) struct NarrowRibbon<'a> {
    geometry: &'a Geometry,
    payload: &'a [u8],
}

impl<'a> NarrowRibbon<'a> {
    /// Gives nothing for a ribbon that is wider, empty or damaged.
    #[inline(always)]
    pub fn open(stored: Stored<'a>) -> Option<Self> {
        let layout = Layout::read(stored.geometry);
        (layout.columns <= LANES as u32 && layout.holds_keys_of(stored, table_len))
            .then_some(Self { geometry: stored.geometry, payload: stored.payload })
    }
}

impl Lookup for NarrowRibbon<'_> {
    #[inline(always)]
    fn find<L: Lanes>(&self, lanes: L, hash: u64) -> bool {
        match Layout::read(self.geometry) {
            layout @ Layout { columns: 8, first_wide: 0, .. } => {
                Shifted::<1, true>::new(layout, self.payload).find(lanes, hash)
            }
            layout => Shifted::<1, false>::new(layout, self.payload).find(lanes, hash),
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Shifted<'a, const VECTORS: usize, const FULL: bool> {
    solution: Solution<'a, VECTORS, FULL>,
    /// A byte for each bucket.
    shifts: &'a [u8],
}

impl<'a, const VECTORS: usize, const FULL: bool> Shifted<'a, VECTORS, FULL> {
    #[inline(always)]
    pub fn new(layout: Layout, payload: &'a [u8]) -> Self {
        let solution = Solution::new(layout, payload);
        Self { solution, shifts: solution.table() }
    }

    #[inline(always)]
    fn home(&self, hash: u64) -> u32 {
        scale_top(hash, self.solution.layout().homes).0
    }

    #[inline(always)]
    fn shift(&self, hash: u64) -> u8 {
        // SAFETY: the bucket is below their count, and `decode` checked that each has its byte.
        unsafe { *self.shifts.get_unchecked(scale_top(hash, self.solution.layout().buckets).0 as usize) }
    }

    #[inline(always)]
    fn slot(&self, hash: u64, shift: u8) -> u32 {
        // The first and last buckets run past the ends, and the table may not have been checksummed.
        nearest_start(shifted_slot(self.home(hash), shift), self.solution.last_start)
    }

    /// Works out the rows of a whole chunk, in loops that the compiler turns into vector instructions.
    #[inline(always)]
    fn locate(&self, hashes: &[u64; CHUNK], rows: &mut PlacedRows) {
        let mut shifts = [0; CHUNK];
        for index in 0..CHUNK {
            shifts[index] = self.shift(hashes[index]);
        }
        for index in 0..CHUNK {
            let slot = self.slot(hashes[index], shifts[index]);
            let mut row = self.solution.place(slot, hashes[index]);
            // The same mask, made by a shift, since vectors are slow at looking it up.
            row.coefficients.in_first = u32::MAX << (slot % GROUP_SLOTS as u32);
            rows.set(index, row);
        }
    }
}

impl<const VECTORS: usize, const FULL: bool> Lookup for Shifted<'_, VECTORS, FULL> {
    #[inline(always)]
    fn find<L: Lanes>(&self, lanes: L, hash: u64) -> bool {
        let home = self.solution.layout().group_at(self.home(hash) as usize / GROUP_SLOTS);
        prefetch_around::<VECTORS>(self.solution.payload.as_ptr().wrapping_add(home));
        // SAFETY: `slot` gives none past the last start.
        unsafe { self.solution.passes(lanes, self.solution.place(self.slot(hash, self.shift(hash)), hash)) }
    }
}

// SAFETY: it is plain data.
unsafe impl<const VECTORS: usize, const FULL: bool> Reader for Shifted<'_, VECTORS, FULL> {
    #[inline(always)]
    fn find_each<L: Lanes>(&self, lanes: L, hashes: &[u64], answers: &mut [bool]) {
        let (chunks, rest) = hashes.as_chunks::<CHUNK>();
        let (answers, rest_answers) = answers[..hashes.len()].as_chunks_mut::<CHUNK>();
        if let Some(first) = chunks.first() {
            let cached = self.solution.payload.len() <= CACHED_BYTES && chunks.len() > 1;
            let [rows, next] = &mut [PlacedRows::default(), PlacedRows::default()];
            let (mut rows, mut next) = (rows, next);
            self.locate(first, rows);
            (0..CHUNK).for_each(|index| self.solution.prefetch(rows.get(index).at));
            for (chunk, answers) in answers.iter_mut().enumerate() {
                let later = chunks.get(chunk + 1);
                if let Some(later) = later {
                    self.locate(later, next);
                }
                for (index, answer) in answers.iter_mut().enumerate() {
                    if !cached {
                        self.solution.prefetch(next.get(index).at);
                    }
                    // SAFETY: `locate` placed the row.
                    *answer = unsafe { self.solution.passes(lanes, rows.get(index)) };
                }
                std::mem::swap(&mut rows, &mut next);
            }
        }
        for (answer, &hash) in rest_answers.iter_mut().zip(rest) {
            *answer = self.find(lanes, hash);
        }
    }

    fn expected_rate(&self) -> f64 {
        self.solution.layout().rate()
    }

    fn describe(&self) -> String {
        self.solution.layout().describe()
    }
}

/// The rows of a chunk, with an array for each field, as vectors need them.
#[derive(Default)]
struct PlacedRows {
    at: [u32; CHUNK],
    columns: [[u32; CHUNK]; 2],
    ends: [u32; CHUNK],
    in_first: [u32; CHUNK],
    middle: [u32; CHUNK],
}

impl PlacedRows {
    #[inline(always)]
    fn set(&mut self, index: usize, row: PlacedRow) {
        // A ribbon has under 2^27 groups of at most 24 words.
        self.at[index] = row.at as u32;
        [self.columns[0][index], self.columns[1][index]] = [row.columns[0] as u32, row.columns[1] as u32];
        Coefficients { ends: self.ends[index], in_first: self.in_first[index], middle: self.middle[index] } =
            row.coefficients;
    }

    #[inline(always)]
    fn get(&self, index: usize) -> PlacedRow {
        PlacedRow {
            at: self.at[index] as usize,
            columns: [self.columns[0][index] as usize, self.columns[1][index] as usize],
            coefficients: Coefficients {
                ends: self.ends[index],
                in_first: self.in_first[index],
                middle: self.middle[index],
            },
        }
    }
}
