//! An open run. Nothing is read until it is needed, and nothing is believed before its checksum.

use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::block::{Block, OVERREAD};
use super::header::{HEADER_LEN, Header, OFFSET_LEN};
use super::pieces::Pieces;
use super::table::Table;
use crate::catalog::storage::Contents;
use crate::catalog::wire::damaged;
use crate::error::{Error, Result};
use crate::kernel::{Lanes, Portable, prefetch};

/// A file this small is fetched whole, and once.
const SMALL_FILE: u64 = 64 << 10;
/// Bounds what is held of a file that is read by ranges.
const BLOCKS_AT_ONCE: usize = 1024;
const BOUNDS_LEN: usize = 2 * OFFSET_LEN as usize;

pub(in crate::catalog) struct Run {
    pub header: Header,
    pub(super) file_len: u64,
    pub(super) directory_start: u64,
    contents: Contents,
    small_file: OnceLock<Vec<u8>>,
    table: OnceLock<Table>,
    /// For a mapped run, a bit for each block whose checksum has held.
    checked: Box<[AtomicU64]>,
}

impl Run {
    /// `file_len` must have passed [`Header::check_file_len`].
    pub fn new(header: Header, file_len: u64, contents: Contents) -> Result<Self> {
        let (found, blocks) = match &contents {
            Contents::Mapped(bytes) => (Some((**bytes).as_ref().len() as u64), header.shape.blocks()),
            Contents::Ranged(file) => (file.known_len(), 0),
        };
        if let Some(found) = found.filter(|&found| found != file_len) {
            return Err(damaged(format!("{}: expected {file_len} bytes, found {found}", header.name)));
        }
        let checked = (0..blocks.div_ceil(64)).map(|_| AtomicU64::new(0)).collect();
        let directory_start = file_len - header.directory_len();
        let (small_file, table) = Default::default();
        Ok(Self { header, file_len, directory_start, contents, small_file, table, checked })
    }

    #[inline(always)]
    pub fn resident(&self) -> Option<Resident<'_>> {
        match &self.contents {
            Contents::Mapped(bytes) => Some(Resident { run: self, bytes: (**bytes).as_ref() }),
            Contents::Ranged(_) => None,
        }
    }

    #[inline]
    pub fn slots_to_ids(&self, slots: &mut [u64]) -> Result<()> {
        let Header { first_segment, last_segment, shape, .. } = &self.header;
        // Ids without gaps need no table, which saves a request.
        let has_gaps = last_segment - first_segment >= shape.slots.into();
        for slot in slots {
            *slot = if has_gaps { self.table()?.ids[*slot as usize] } else { first_segment + *slot };
        }
        Ok(())
    }

    pub fn slot_of(&self, segment: u64) -> Result<Option<u32>> {
        if !(self.header.first_segment..=self.header.last_segment).contains(&segment) {
            return Ok(None);
        }
        Ok(self.table()?.ids.binary_search(&segment).ok().map(|slot| slot as u32))
    }

    #[inline]
    pub fn table(&self) -> Result<&Table> {
        once(&self.table, || self.read_table().map_err(|error| self.named(error)))
    }

    #[cold]
    pub(super) fn read_table(&self) -> Result<Table> {
        let range = HEADER_LEN as u64..self.header.blocks_start();
        Table::parse(self.fetch([range.clone()].into_iter())?.get(range)?, &self.header)
    }

    /// Calls `found` with the index of a hash and a slot, for each match. For a run that is read by
    /// ranges: each block is fetched once, and neighbours together.
    pub fn find_all(&self, hashes: &[u64], mut found: impl FnMut(usize, u32)) -> Result<()> {
        let mut places: Vec<_> = hashes.iter().map(|&hash| self.header.shape.place(hash)).zip(0..).collect();
        places.sort_unstable();
        let mut groups = places.chunk_by(|a, b| a.0.0 == b.0.0);
        self.visit_blocks(groups.clone().map(|group| group[0].0.0), |_, block| {
            groups
                .next()?
                .iter()
                .try_for_each(|&((_, first), index)| block.find(Portable, first, |slot| found(index, slot)))
        })
    }

    /// Calls `visit` with the hashes and slots of each block that holds the hashes from `first` to `last`.
    pub fn scan(&self, first: u64, last: u64, mut visit: impl FnMut(&[(u64, u32)])) -> Result<()> {
        let mut pairs = Vec::new();
        let blocks = self.header.shape.place(first).0..=self.header.shape.place(last).0;
        self.visit_blocks(blocks, |number, block| {
            pairs.clear();
            block.decode(number, |hash, slot| pairs.push((hash, slot))).map(|()| visit(&pairs))
        })
    }

    /// Two rounds of requests: the blocks' bounds, and then the blocks. `numbers` must ascend.
    fn visit_blocks(
        &self,
        mut numbers: impl Iterator<Item = u64>,
        mut visit: impl FnMut(u64, Block) -> Option<()>,
    ) -> Result<()> {
        let mut visit_some = |numbers: Vec<u64>| {
            let entry = |&number: &u64| self.entry_at(number)..self.entry_at(number) + BOUNDS_LEN as u64;
            let directory = self.fetch(numbers.iter().map(entry))?;
            let mut ranges = Vec::<Range<u64>>::with_capacity(numbers.len());
            for number in &numbers {
                let range = bounds(directory.get(entry(number))?)
                    .filter(|range| range.start <= range.end && range.end <= self.directory_start);
                let range = range.filter(|range| ranges.last().is_none_or(|last| last.end <= range.start));
                ranges.push(range.ok_or_else(|| bad_block(*number))?);
            }
            let padded = |range: &Range<u64>| range.start..range.end + OVERREAD;
            let blocks = self.fetch(ranges.iter().map(padded))?;
            for (&number, range) in numbers.iter().zip(&ranges) {
                Block::new(&self.header.shape, blocks.get(padded(range))?)
                    .filter(|block| block.is_whole(self.header.block_seed(number)))
                    .and_then(|block| visit(number, block))
                    .ok_or_else(|| bad_block(number))?;
            }
            Ok(())
        };
        loop {
            match numbers.by_ref().take(BLOCKS_AT_ONCE).collect::<Vec<_>>() {
                some if some.is_empty() => return Ok(()),
                some => visit_some(some).map_err(|error| self.named(error))?,
            }
        }
    }

    pub(super) fn fetch(&self, ranges: impl Iterator<Item = Range<u64>>) -> Result<Pieces<'_>> {
        match &self.contents {
            Contents::Mapped(bytes) => Ok(Pieces::whole((**bytes).as_ref())),
            Contents::Ranged(file) if self.file_len <= SMALL_FILE => {
                let whole =
                    || Ok(file.read(std::slice::from_ref(&(0..self.file_len)))?.pop().unwrap_or_default());
                Ok(Pieces::whole(once(&self.small_file, whole)?))
            }
            Contents::Ranged(file) => Pieces::fetch(&**file, ranges),
        }
    }

    #[inline(always)]
    fn entry_at(&self, block: u64) -> u64 {
        self.directory_start + block * OFFSET_LEN
    }

    #[cold]
    pub(super) fn named(&self, error: Error) -> Error {
        let name = self.header.name.to_string();
        match error {
            Error::Damaged(what) if !what.contains(&name) => damaged(format!("{name}: {what}")),
            other => other,
        }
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

/// A failure is not remembered, so the next call tries again.
#[inline]
fn once<T>(cell: &OnceLock<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(value) => Ok(value),
        None => fill(cell, make),
    }
}

#[cold]
fn fill<T>(cell: &OnceLock<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    make().map(|value| cell.get_or_init(|| value))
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
        prefetch(self.bytes, self.run.entry_at(self.run.header.shape.place(hash).0) as usize);
    }

    #[inline(always)]
    pub fn prefetch_block(&self, hash: u64) {
        let (number, first) = self.run.header.shape.place(hash);
        if let Some(block) = self.block(number) {
            block.prefetch(first);
        }
    }

    /// Calls `found` with the slot of each match. `None` means that the block is damaged.
    #[inline(always)]
    pub fn find(&self, lanes: impl Lanes, hash: u64, found: impl FnMut(u32)) -> Option<()> {
        let (number, first) = self.run.header.shape.place(hash);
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
        let (number, first) = self.run.header.shape.place(hash);
        let block = self.block(number).filter(|block| block.is_whole(self.run.header.block_seed(number)))?;
        self.run.checked[number as usize / 64].fetch_or(1 << (number % 64), Relaxed);
        block.find(Portable, first, found)
    }

    #[cold]
    pub fn damage_at(&self, hash: u64) -> Error {
        self.run.named(bad_block(self.run.header.shape.place(hash).0))
    }

    #[inline(always)]
    fn block(&self, number: u64) -> Option<Block<'a>> {
        let entry = self.run.entry_at(number) as usize;
        let range = bounds(self.bytes.get(entry..entry.wrapping_add(BOUNDS_LEN))?)?;
        Block::new(
            &self.run.header.shape,
            self.bytes.get(range.start as usize..(range.end + OVERREAD) as usize)?,
        )
    }
}
