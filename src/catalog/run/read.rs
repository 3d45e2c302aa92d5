//! An open run. Nothing is read until it is needed, and nothing is believed before its checksum.

use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};

use super::block::Block;
use super::geometry::Space;
use super::header::{Header, OFFSET_LEN};
use super::rice;
use super::table::{IDS_PER_PAGE, IdPages, SegmentTable};
use crate::catalog::file::{StoredFile, once};
use crate::catalog::storage::Storage;
use crate::catalog::wire::{self, damaged};
use crate::elias_fano::OVERREAD;
use crate::error::{Error, Result};
use crate::kernel::{Lanes, Portable, prefetch};

/// Bounds what is held of a file that is read by ranges.
const BLOCKS_AT_ONCE: usize = 1024;
const BOUNDS_LEN: usize = 2 * OFFSET_LEN as usize;
/// A run reads single pages of ids for this many lookups. After that it is in use, and keeps them all.
const LOOKUPS_BY_PAGE: u32 = 16;

pub(in crate::catalog) struct Run {
    pub header: Header,
    pub(super) file: StoredFile,
    pub(super) directory_start: u64,
    table: OnceLock<SegmentTable>,
    lookups_by_page: AtomicU32,
    /// For a mapped run, a bit for each block whose checksum has held.
    checked: Box<[AtomicU64]>,
}

impl Run {
    /// `file_len` must have passed [`Header::check_file_len`].
    pub fn open(storage: &dyn Storage, header: Header, file_len: u64) -> Result<Self> {
        Ok(Self::new(header, StoredFile::open(storage, header.name(), file_len)?))
    }

    pub(super) fn new(header: Header, file: StoredFile) -> Self {
        let blocks = if file.mapped().is_some() { header.geometry.blocks() } else { 0 };
        let checked = (0..blocks.div_ceil(64)).map(|_| AtomicU64::new(0)).collect();
        let directory_start = file.len - header.directory_len();
        let (table, lookups_by_page) = Default::default();
        Self { header, file, directory_start, table, lookups_by_page, checked }
    }

    /// For a run of the main key space.
    #[inline(always)]
    pub fn resident(&self) -> Option<Resident<'_>> {
        self.file.mapped().map(|bytes| Resident { run: self, bytes })
    }

    #[inline]
    pub fn slots_to_ids(&self, slots: &mut [u64]) -> Result<()> {
        // Ids without gaps need no table, which saves a request.
        if self.header.skipped_ids() == 0 {
            slots.iter_mut().for_each(|slot| *slot += self.header.first_segment);
        } else if let Some(table) = self.table.get() {
            slots.iter_mut().for_each(|slot| *slot = table.ids[*slot as usize]);
        } else if !slots.is_empty() {
            return self.read_ids(slots);
        }
        Ok(())
    }

    #[cold]
    fn read_ids(&self, slots: &mut [u64]) -> Result<()> {
        let has_pages = self.header.has_id_pages() && u64::from(self.header.geometry.slots) > IDS_PER_PAGE;
        if has_pages && self.lookups_by_page.fetch_add(1, Relaxed) < LOOKUPS_BY_PAGE {
            return IdPages::of(&self.header).read(&self.file, slots).map_err(|error| self.file.named(error));
        }
        self.table()?;
        self.slots_to_ids(slots)
    }

    pub fn slot_of(&self, segment: u64) -> Result<Option<u32>> {
        if !(self.header.first_segment..=self.header.last_segment).contains(&segment) {
            return Ok(None);
        }
        if self.header.skipped_ids() == 0 {
            return Ok(Some((segment - self.header.first_segment) as u32));
        }
        Ok(self.table()?.ids.binary_search(&segment).ok().map(|slot| slot as u32))
    }

    #[inline]
    pub fn table(&self) -> Result<&SegmentTable> {
        once(&self.table, || {
            SegmentTable::read(&self.file, &self.header).map_err(|error| self.file.named(error))
        })
    }

    /// Calls `found` with the index of a hash and a slot, for each match. For a run of the main key space
    /// that is read by ranges: each block is fetched once, and neighbours together.
    pub fn find_all(&self, hashes: &[u64], mut found: impl FnMut(usize, u32)) -> Result<()> {
        self.visit_places(hashes, |bytes, places| {
            let block = Block::new(&self.header.geometry, bytes)?;
            places
                .iter()
                .try_for_each(|&((_, first), index)| block.find(Portable, first, |slot| found(index, slot)))
        })
    }

    /// The slots that match every one of the hashes, ascending. For a run of coarse keys.
    pub fn slots_with_all(&self, hashes: &[u64]) -> Result<Vec<u64>> {
        let (mut values, mut survivors) = (Vec::new(), None::<Vec<u64>>);
        self.visit_places(hashes, |bytes, places| {
            if survivors.as_ref().is_some_and(Vec::is_empty) {
                return Some(());
            }
            rice::decode(&self.header.geometry, bytes, &mut values)?;
            for &((_, first), _) in places {
                let from = |least: u64| values.partition_point(|&value| value < least);
                let matches = &values[from(first)..from(first + u64::from(self.header.geometry.slots))];
                match &mut survivors {
                    Some(slots) => slots.retain(|slot| matches.binary_search(&(first + slot)).is_ok()),
                    None => survivors = Some(matches.iter().map(|value| value - first).collect()),
                }
            }
            Some(())
        })?;
        Ok(survivors.unwrap_or_default())
    }

    /// Calls `visit` with each block that the hashes fall in, and with the place and index of those hashes.
    fn visit_places(
        &self,
        hashes: &[u64],
        mut visit: impl FnMut(&[u8], &[((u64, u64), usize)]) -> Option<()>,
    ) -> Result<()> {
        let mut places: Vec<_> =
            hashes.iter().map(|&hash| self.header.geometry.place(hash)).zip(0..).collect();
        places.sort_unstable();
        let mut groups = places.chunk_by(|a, b| a.0.0 == b.0.0);
        self.visit_blocks(groups.clone().map(|group| group[0].0.0), |_, bytes| visit(bytes, groups.next()?))
    }

    /// Calls `visit` with the hashes and slots of each block that holds the hashes from `first` to `last`.
    pub fn scan(&self, first: u64, last: u64, mut visit: impl FnMut(&[(u64, u32)])) -> Result<()> {
        let (geometry, mut pairs, mut values) = (&self.header.geometry, Vec::new(), Vec::new());
        self.visit_blocks(geometry.place(first).0..=geometry.place(last).0, |number, bytes| {
            pairs.clear();
            match geometry.space {
                Space::Main => {
                    Block::new(geometry, bytes)?.decode(number, |hash, slot| pairs.push((hash, slot)))?
                }
                Space::Coarse => {
                    rice::decode(geometry, bytes, &mut values)?;
                    pairs.extend(values.iter().map(|&value| geometry.pair(number, value)));
                }
            }
            visit(&pairs);
            Some(())
        })
    }

    /// Two rounds of requests: the blocks' bounds, and then the blocks. `numbers` must ascend.
    ///
    /// `visit` gets a block whose checksum holds, up to `OVERREAD` past its end. It returns `None` for nonsense.
    pub(super) fn visit_blocks(
        &self,
        mut numbers: impl Iterator<Item = u64>,
        mut visit: impl FnMut(u64, &[u8]) -> Option<()>,
    ) -> Result<()> {
        let mut visit_some = |numbers: Vec<u64>| {
            let entry = |&number: &u64| self.entry_at(number)..self.entry_at(number) + BOUNDS_LEN as u64;
            let directory = self.file.fetch(numbers.iter().map(entry))?;
            let mut ranges = Vec::<Range<u64>>::with_capacity(numbers.len());
            for number in &numbers {
                let range = bounds(directory.get(entry(number))?)
                    .filter(|range| range.start <= range.end && range.end <= self.directory_start);
                let range = range.filter(|range| ranges.last().is_none_or(|last| last.end <= range.start));
                ranges.push(range.ok_or_else(|| bad_block(*number))?);
            }
            let padded = |range: &Range<u64>| range.start..range.end + OVERREAD;
            let blocks = self.file.fetch(ranges.iter().map(padded))?;
            for (&number, range) in numbers.iter().zip(&ranges) {
                Some(blocks.get(padded(range))?)
                    .filter(|bytes| self.is_whole(number, bytes))
                    .and_then(|bytes| visit(number, bytes))
                    .ok_or_else(|| bad_block(number))?;
            }
            Ok(())
        };
        loop {
            match numbers.by_ref().take(BLOCKS_AT_ONCE).collect::<Vec<_>>() {
                some if some.is_empty() => return Ok(()),
                some => visit_some(some).map_err(|error| self.file.named(error))?,
            }
        }
    }

    /// `bytes` go up to `OVERREAD` past the block's end.
    fn is_whole(&self, number: u64, bytes: &[u8]) -> bool {
        let len = bytes.len().saturating_sub(OVERREAD as usize);
        wire::unseal(&bytes[..len], self.header.file.seed(number)).is_some()
    }

    #[inline(always)]
    fn entry_at(&self, block: u64) -> u64 {
        self.directory_start + block * OFFSET_LEN
    }
}

/// Where a block claims to be, from its entry in the directory and the next.
#[inline(always)]
fn bounds(entries: &[u8]) -> Option<Range<u64>> {
    const SPARE_BITS: u64 = 64 - 8 * OFFSET_LEN;
    let (first, last) =
        (u64::from_le_bytes(*entries.first_chunk()?), u64::from_le_bytes(*entries.last_chunk()?));
    Some(first << SPARE_BITS >> SPARE_BITS..last >> SPARE_BITS)
}

#[cold]
fn bad_block(number: u64) -> Error {
    damaged(format!("block {number} fails its checksum or makes no sense"))
}

/// A mapped run. A lookup is two dependent cache misses, which a batch overlaps by taking each step
/// for several keys in turn.
///
/// It is not `Copy`: a wide load of what was just stored in halves would wait for the last lookup.
pub(in crate::catalog) struct Resident<'a> {
    run: &'a Run,
    bytes: &'a [u8],
}

impl<'a> Resident<'a> {
    #[inline(always)]
    pub fn prefetch_entry(&self, hash: u64) {
        prefetch(self.bytes, self.run.entry_at(self.run.header.geometry.place(hash).0) as usize);
    }

    #[inline(always)]
    pub fn prefetch_block(&self, hash: u64) {
        let (number, first) = self.run.header.geometry.place(hash);
        if let Some(block) = self.block(number) {
            block.prefetch(first);
        }
    }

    /// Calls `found` with the slot of each match. `None` means that the block is damaged.
    #[inline(always)]
    pub fn find(&self, lanes: impl Lanes, hash: u64, found: impl FnMut(u32)) -> Option<()> {
        let (number, first) = self.run.header.geometry.place(hash);
        let checked = self.run.checked.get(number as usize / 64)?.load(Relaxed) >> (number % 64) & 1 == 1;
        if !checked {
            return self.check_and_find(hash, found);
        }
        let block = self.block(number)?;
        block.prefetch(first);
        block.find(lanes, first, found)
    }

    #[cold]
    #[inline(never)]
    fn check_and_find(&self, hash: u64, found: impl FnMut(u32)) -> Option<()> {
        let (number, first) = self.run.header.geometry.place(hash);
        let block = self.block(number).filter(|block| self.run.is_whole(number, block.bytes))?;
        self.run.checked[number as usize / 64].fetch_or(1 << (number % 64), Relaxed);
        block.find(Portable, first, found)
    }

    #[cold]
    pub fn damage_at(&self, hash: u64) -> Error {
        self.run.file.named(bad_block(self.run.header.geometry.place(hash).0))
    }

    #[inline(always)]
    fn block(&self, number: u64) -> Option<Block<'a>> {
        let entry = self.run.entry_at(number) as usize;
        let range = bounds(self.bytes.get(entry..entry.wrapping_add(BOUNDS_LEN))?)?;
        Block::new(
            &self.run.header.geometry,
            self.bytes.get(range.start as usize..(range.end + OVERREAD) as usize)?,
        )
    }
}
