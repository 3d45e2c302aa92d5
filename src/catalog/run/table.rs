//! A run's segments. Pairs name a segment by its slot, which is its place in this table.
//!
//! Each id is stored as the count of ids that were skipped before it, in a fixed width and in checksummed
//! pages. So ids without gaps take no room, and a lookup reads only the page that it needs.

use std::ops::Range;

use super::header::{HEADER_LEN, Header};
use crate::catalog::file::{FileId, StoredFile};
use crate::catalog::wire::{self, CHECKSUM_LEN, Cursor, damaged};
use crate::error::Result;
use crate::format::fields::Fields;
use crate::memory::reserve;

pub(super) const IDS_PER_PAGE: u64 = 1024;

#[derive(Default)]
pub(in crate::catalog) struct SegmentTable {
    /// Ascending.
    pub ids: Vec<u64>,
    pub pairs: Vec<u64>,
}

impl SegmentTable {
    /// There must be a segment.
    pub(super) fn encode(&self, file: FileId) -> Vec<u8> {
        let skipped = |slot: usize| self.ids[slot] - self.ids[0] - slot as u64;
        let width = width_of(skipped(self.ids.len() - 1)) as usize;
        let mut out = Vec::new();
        if width > 0 {
            for (first, page) in (0..self.ids.len()).step_by(IDS_PER_PAGE as usize).zip(0..) {
                let start = out.len();
                for slot in first..self.ids.len().min(first + IDS_PER_PAGE as usize) {
                    out.extend(&skipped(slot).to_le_bytes()[..width]);
                }
                wire::seal(&mut out, start, page_seed(file, page));
            }
        }
        let start = out.len();
        self.pairs.iter().for_each(|&pairs| wire::put(&mut out, pairs));
        wire::seal(&mut out, start, file.id as u32);
        out
    }

    pub(super) fn read(file: &StoredFile, header: &Header) -> Result<Self> {
        let whole = HEADER_LEN as u64..header.blocks_start();
        let pieces = file.fetch([whole.clone()])?;
        let (slots, pages) = (u64::from(header.geometry.slots), IdPages::of(header));
        let counts = pieces.get(if header.has_id_pages() { pages.end()..whole.end } else { whole })?;
        let mut cursor = Cursor(unseal(counts, header.file.id as u32)?);
        let mut table = Self::default();
        if header.has_id_pages() {
            reserve(&mut table.ids, slots)?;
            table.ids.extend(0..slots);
            pages.slots_to_ids(|range| pieces.get(range), &mut table.ids)?;
        } else {
            table.ids = cursor.ascending()?;
        }
        reserve(&mut table.pairs, table.ids.len() as u64)?;
        for _ in &table.ids {
            table.pairs.push(cursor.number()?);
        }
        cursor.finish()?;
        let Self { ids, pairs } = &table;
        if ids.len() as u64 != slots
            || !ids.is_sorted_by(|one, next| one < next)
            || (ids[0], ids[ids.len() - 1]) != (header.first_segment, header.last_segment)
            || pairs.iter().map(|&count| u128::from(count)).sum::<u128>() != header.pairs.into()
        {
            return Err(contradiction());
        }
        Ok(table)
    }
}

/// Where a run's ids are.
pub(super) struct IdPages<'a> {
    header: &'a Header,
    width: u64,
}

impl<'a> IdPages<'a> {
    pub fn of(header: &'a Header) -> Self {
        Self { header, width: width_of(header.skipped_ids()) }
    }

    /// Where the counts of pairs start.
    pub fn end(&self) -> u64 {
        self.offset_of(u64::from(self.header.geometry.slots).div_ceil(IDS_PER_PAGE))
    }

    fn offset_of(&self, page: u64) -> u64 {
        let ids = (page * IDS_PER_PAGE).min(self.header.geometry.slots.into());
        HEADER_LEN as u64 + if self.width == 0 { 0 } else { ids * self.width + page * CHECKSUM_LEN as u64 }
    }

    fn bytes_of(&self, page: u64) -> Range<u64> {
        self.offset_of(page)..self.offset_of(page + 1)
    }

    /// Turns slots into ids, reading only their pages.
    pub fn read(&self, file: &StoredFile, slots: &mut [u64]) -> Result<()> {
        let mut pages: Vec<_> = slots.iter().map(|slot| slot / IDS_PER_PAGE).collect();
        pages.sort_unstable();
        pages.dedup();
        let pieces = file.fetch(pages.iter().map(|&page| self.bytes_of(page)))?;
        self.slots_to_ids(|range| pieces.get(range), slots)
    }

    fn slots_to_ids<'b>(
        &self,
        get: impl Fn(Range<u64>) -> Result<&'b [u8]>,
        slots: &mut [u64],
    ) -> Result<()> {
        for slots in slots.chunk_by_mut(|one, next| one / IDS_PER_PAGE == next / IDS_PER_PAGE) {
            let page = slots[0] / IDS_PER_PAGE;
            let bytes = match self.width {
                0 => &[],
                _ => unseal(get(self.bytes_of(page))?, page_seed(self.header.file, page))?,
            };
            for slot in slots {
                let at = (*slot % IDS_PER_PAGE * self.width) as usize;
                let skipped = Fields(&bytes[at..]).take(self.width as usize);
                if skipped > self.header.skipped_ids() {
                    return Err(contradiction());
                }
                *slot += self.header.first_segment + skipped;
            }
        }
        Ok(())
    }
}

/// The bytes that a number needs.
fn width_of(number: u64) -> u64 {
    number.bit_width().div_ceil(8).into()
}

/// Pages count down from -1, so that none has a block's seed.
fn page_seed(file: FileId, page: u64) -> u32 {
    file.seed(!page)
}

fn unseal(bytes: &[u8], seed: u32) -> Result<&[u8]> {
    wire::unseal(bytes, seed).ok_or_else(|| damaged("its segment table fails its checksum"))
}

fn contradiction() -> crate::Error {
    damaged("its segment table contradicts its header")
}
