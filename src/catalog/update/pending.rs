//! New pairs until the commit: partitioned by the top of the hash, 8 bytes each, spilled when need be.
//!
//! A record is the next 48 bits of the hash and the low 16 bits of the slot. Slots only rise, so the
//! rest of a slot follows from the record's place in its partition. A spill writes each partition in
//! pages, each of which ends in a checksum of the size of a record.

use std::fs::File;
use std::io::{self, BufWriter, Seek, SeekFrom, Write};
use std::ops::{Range, RangeInclusive};
use std::path::PathBuf;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::catalog::folder::read_exact_at;
use crate::catalog::wire::damaged;
use crate::error::{Error, Result};
use crate::kernel::for_each_hoisted;
use crate::memory::reserve;

const PARTITION_BITS: u32 = 8;
const PARTITIONS: usize = 1 << PARTITION_BITS;
const SLOT_BITS: u32 = 16;
const SLOT_MASK: u64 = (1 << SLOT_BITS) - 1;
const RECORD_LEN: usize = size_of::<u64>();
/// A page of records.
const MAX_CHUNK_LEN: usize = 512;
/// The bytes to spill, or to read back, at a time.
const IO_LEN: usize = 64 << 10;
const RECORDS_PER_PAGE: usize = IO_LEN / RECORD_LEN - 1;

pub(super) struct Pending {
    /// Handed out in chunks, one after another, so that no more is touched than is used.
    arena: Vec<u64>,
    arena_limit: usize,
    /// A power of two.
    chunk_len: usize,
    /// Where each partition's next record goes. At a multiple of the chunk length, it needs a new chunk.
    next: Box<[usize; PARTITIONS]>,
    /// Where each partition's chunks start.
    chunks: Vec<Vec<usize>>,
    /// For each spill, the offsets at which the partitions start and the last one ends.
    spills: Vec<[u64; PARTITIONS + 1]>,
    /// For each multiple of 2^16 slots, how many records each partition had by then.
    epochs: Vec<[u64; PARTITIONS]>,
    folder: PathBuf,
    /// It has no name, so it vanishes even if the process is killed.
    file: Option<File>,
}

/// Records that share a partition and the top of their slots.
pub(super) struct Batch<'a> {
    records: &'a [u64],
    top: u64,
    first_slot: u32,
}

impl Batch<'_> {
    /// Each hash, less its last 8 bits, and its slot.
    #[inline(always)]
    pub fn pairs(&self) -> impl Iterator<Item = (u64, u32)> {
        let Self { records, top, first_slot } = *self;
        records.iter().map(move |record| {
            (top | (record & !SLOT_MASK) >> PARTITION_BITS, first_slot | (record & SLOT_MASK) as u32)
        })
    }
}

impl Pending {
    /// `memory` is also the least that [`set_memory`](Self::set_memory) may leave it.
    pub fn new(memory: usize, folder: PathBuf) -> Self {
        let chunk_len = 1 << (memory / RECORD_LEN / PARTITIONS / 4).clamp(1, MAX_CHUNK_LEN).ilog2();
        Self {
            arena: Vec::new(),
            arena_limit: memory / RECORD_LEN,
            chunk_len,
            next: Box::new([0; PARTITIONS]),
            chunks: vec![Vec::new(); PARTITIONS],
            spills: Vec::new(),
            epochs: Vec::new(),
            folder,
            file: None,
        }
    }

    /// Spills at once if it holds more than this.
    pub fn set_memory(&mut self, memory: usize) -> Result<()> {
        self.arena_limit = memory / RECORD_LEN;
        if self.arena.len() > self.arena_limit { self.spill() } else { Ok(()) }
    }

    /// `slot` must be at least the last one. After a failure, some of its hashes are there.
    pub fn extend(&mut self, slot: u32, hashes: &[u64]) -> Result<()> {
        while self.epochs.len() < (slot >> SLOT_BITS) as usize {
            let records = |len: u64| len / RECORD_LEN as u64 - len.div_ceil(IO_LEN as u64);
            let spilled = |part: usize| self.spilled(part).map(|bytes| records(bytes.end - bytes.start));
            let held = |part: usize| self.held(part).map(|records| records.len() as u64);
            let lens = std::array::from_fn(|part| spilled(part).chain(held(part)).sum());
            self.epochs.push(lens);
        }
        // At worst, every partition starts a chunk and wastes nearly all of it.
        let slack = PARTITIONS * self.chunk_len;
        for hashes in hashes.chunks(slack / 4) {
            self.make_room(hashes.len() + slack)?;
            let (arena, next, chunks, chunk_len) =
                (&mut self.arena, &mut *self.next, &mut self.chunks[..], self.chunk_len);
            for_each_hoisted(
                hashes,
                #[inline(always)]
                move |_, hash| {
                    let part = partition_of(hash);
                    let mut at = next[part];
                    if at & (chunk_len - 1) == 0 {
                        at = start_chunk(arena, &mut chunks[part], chunk_len);
                    }
                    next[part] = at + 1;
                    arena[at] = hash << PARTITION_BITS & !SLOT_MASK | u64::from(slot) & SLOT_MASK;
                },
            );
        }
        Ok(())
    }

    fn make_room(&mut self, records: usize) -> Result<()> {
        if self.arena.len() + records > self.arena_limit {
            self.spill()?;
        }
        if self.arena.len() + records <= self.arena.capacity() {
            return Ok(());
        }
        // Large steps, since only the pages that get written cost anything. The step that would pass half
        // the limit goes all the way, because a later one would double the capacity.
        let (step, left) = ((self.arena.len() * 64).min(1 << 27), self.arena_limit - self.arena.len());
        reserve(&mut self.arena, if 2 * step < left { step.max(records) } else { left } as u64)
    }

    /// Moves every record to the file, or none.
    fn spill(&mut self) -> Result<()> {
        let offsets = self.write_partitions().map_err(Error::at(&self.folder))?;
        self.spills.push(offsets);
        self.arena.clear();
        self.arena.shrink_to(self.arena_limit);
        self.next.fill(0);
        self.chunks.iter_mut().for_each(Vec::clear);
        Ok(())
    }

    fn write_partitions(&mut self) -> io::Result<[u64; PARTITIONS + 1]> {
        let mut file = match &self.file {
            Some(file) => file.try_clone()?,
            None => self.file.insert(tempfile::tempfile_in(&self.folder)?).try_clone()?,
        };
        let mut offsets = [self.spills.last().map_or(0, |last| last[PARTITIONS]); PARTITIONS + 1];
        file.seek(SeekFrom::Start(offsets[0]))?;
        let mut out = BufWriter::with_capacity(IO_LEN, file);
        let (mut page, mut offset) = (Vec::with_capacity(RECORDS_PER_PAGE + 1), offsets[0]);
        for part in 0..PARTITIONS {
            let mut chunks = self.held(part);
            let mut rest = chunks.next();
            while let Some(records) = rest {
                let (some, later) = records.split_at(records.len().min(RECORDS_PER_PAGE - page.len()));
                page.extend_from_slice(some);
                rest = if later.is_empty() { chunks.next() } else { Some(later) };
                if page.len() == RECORDS_PER_PAGE || rest.is_none() {
                    page.push(checksum(&page, offset));
                    out.write_all(bytemuck::cast_slice(&page))?;
                    offset += size_of_val(&page[..]) as u64;
                    page.clear();
                }
            }
            offsets[part + 1] = offset;
        }
        out.flush().map(|()| offsets)
    }

    fn held(&self, part: usize) -> impl Iterator<Item = &[u64]> {
        self.chunks[part]
            .iter()
            .map(move |&start| &self.arena[start..self.next[part].min(start + self.chunk_len)])
    }

    fn spilled(&self, part: usize) -> impl Iterator<Item = Range<u64>> {
        self.spills.iter().map(move |offsets| offsets[part]..offsets[part + 1])
    }

    /// Visits every record of the partitions that hold these hashes.
    pub fn scan(&self, hashes: RangeInclusive<u64>, visit: &mut dyn FnMut(Batch)) -> Result<()> {
        let mut read = Vec::new();
        for part in partition_of(*hashes.start())..=partition_of(*hashes.end()) {
            let top = (part as u64) << (64 - PARTITION_BITS);
            let (mut seen, mut epoch) = (0, 0);
            let mut visit_all = |mut rest: &[u64]| {
                while !rest.is_empty() {
                    let left = self.epochs.get(epoch).map_or(u64::MAX, |ends| ends[part] - seen);
                    let (records, later) = rest.split_at(left.min(rest.len() as u64) as usize);
                    visit(Batch { records, top, first_slot: (epoch as u32) << SLOT_BITS });
                    seen += records.len() as u64;
                    epoch += usize::from(!later.is_empty());
                    rest = later;
                }
            };
            for (bytes, file) in self.spilled(part).zip(self.file.iter().cycle()) {
                for start in bytes.clone().step_by(IO_LEN) {
                    read.resize((bytes.end - start).min(IO_LEN as u64) as usize / RECORD_LEN, 0_u64);
                    read_exact_at(file, bytemuck::cast_slice_mut(&mut read), start)
                        .map_err(Error::at(&self.folder))?;
                    if read.pop() != Some(checksum(&read, start)) {
                        let folder = self.folder.display();
                        return Err(damaged(format!("keys that were spilled to {folder} came back changed")));
                    }
                    visit_all(&read);
                }
            }
            self.held(part).for_each(visit_all);
        }
        Ok(())
    }
}

/// The offset is the seed, so that a page does not pass in another's place.
fn checksum(records: &[u64], offset: u64) -> u64 {
    xxh3_64_with_seed(bytemuck::cast_slice(records), offset)
}

#[cold]
fn start_chunk(arena: &mut Vec<u64>, chunks: &mut Vec<usize>, chunk_len: usize) -> usize {
    let start = arena.len();
    chunks.push(start);
    arena.resize(start + chunk_len, 0);
    start
}

#[inline(always)]
fn partition_of(hash: u64) -> usize {
    (hash >> (64 - PARTITION_BITS)) as usize
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::key::mix::noise;

    #[test]
    fn spilled_pairs_come_back_or_fail_their_checksum() {
        let folder = tempfile::tempdir().unwrap();
        let mut pending = Pending::new(1 << 20, folder.path().into());
        // Half the hashes share a partition, which so takes several pages. The slots pass two epochs.
        let hash = |slot: u32| noise(slot.into()) >> (slot % 2 * 8) & !0xFF;
        (0..150_000).for_each(|slot| pending.extend(slot, &[hash(slot)]).unwrap());
        let mut slots = Vec::new();
        let mut note = |(found, slot)| slots.push((found == hash(slot)).then_some(slot).unwrap());
        pending.scan(0..=u64::MAX, &mut |batch| batch.pairs().for_each(&mut note)).unwrap();
        slots.sort_unstable();
        assert!(slots.into_iter().eq(0..150_000));

        let mut file = pending.file.as_ref().unwrap();
        let len = file.metadata().unwrap().len();
        for at in (0..len).step_by(9973).chain([len - 1]) {
            let mut byte = [0];
            read_exact_at(file, &mut byte, at).unwrap();
            for (byte, is_whole) in [(byte[0] ^ 1, false), (byte[0], true)] {
                file.seek(SeekFrom::Start(at)).and_then(|_| file.write_all(&[byte])).unwrap();
                assert_eq!(pending.scan(0..=u64::MAX, &mut |_| ()).is_ok(), is_whole, "byte {at}");
            }
        }
    }
}
