//! New pairs until the commit: partitioned by the top of the hash, 8 bytes each, spilled when need be.
//!
//! A record is the next 48 bits of the hash and the low 16 bits of the slot. Slots only rise, so the
//! rest of a slot follows from the record's place in its partition.

use std::fs::File;
use std::io::Write;
use std::ops::RangeInclusive;
use std::path::PathBuf;

use crate::catalog::folder::read_exact_at;
use crate::error::{Error, Result};

const PARTITION_BITS: u32 = 8;
const PARTITIONS: usize = 1 << PARTITION_BITS;
const SLOT_BITS: u32 = 16;
const SLOT_MASK: u64 = (1 << SLOT_BITS) - 1;
/// Records to read back at a time.
const READ_LEN: usize = 8192;

pub(super) struct Pending {
    buffers: Box<[Vec<u64>; PARTITIONS]>,
    buffer_len: usize,
    /// For each partition, the offsets of its spilled buffers, which are all full.
    spilled: Vec<Vec<u64>>,
    /// For each multiple of 2^16 slots, how many records each partition had by then.
    epochs: Vec<[u64; PARTITIONS]>,
    folder: PathBuf,
    /// It has no name, so it vanishes even if the process is killed.
    spill: Option<File>,
    spill_len: u64,
}

impl Pending {
    pub fn new(memory: usize, folder: PathBuf) -> Self {
        Self {
            buffers: Box::new([const { Vec::new() }; PARTITIONS]),
            buffer_len: memory / PARTITIONS / size_of::<u64>(),
            spilled: vec![Vec::new(); PARTITIONS],
            epochs: Vec::new(),
            folder,
            spill: None,
            spill_len: 0,
        }
    }

    /// `slot` must be at least the last one. After a failure, some of its hashes are there.
    pub fn extend(&mut self, slot: u32, hashes: &[u64]) -> Result<()> {
        while self.epochs.len() < (slot >> SLOT_BITS) as usize {
            let len = |part: usize| {
                self.spilled[part].len() as u64 * self.buffer_len as u64 + self.buffers[part].len() as u64
            };
            self.epochs.push(std::array::from_fn(len));
        }
        for &hash in hashes {
            let part = partition_of(hash);
            if self.buffers[part].len() == self.buffers[part].capacity() {
                self.make_room(part).map_err(Error::at(&self.folder))?;
            }
            self.buffers[part].push(hash << PARTITION_BITS & !SLOT_MASK | u64::from(slot) & SLOT_MASK);
        }
        Ok(())
    }

    #[cold]
    fn make_room(&mut self, part: usize) -> std::io::Result<()> {
        let buffer = &mut self.buffers[part];
        if buffer.len() < self.buffer_len {
            // Large steps, since the system backs only the pages that get written.
            let len = (buffer.len() * 64).max(32).min(self.buffer_len);
            return Ok(buffer.try_reserve_exact(len - buffer.len())?);
        }
        let file = match &mut self.spill {
            Some(file) => file,
            none => none.insert(tempfile::tempfile_in(&self.folder)?),
        };
        // A write that failed half way has moved the cursor.
        std::io::Seek::seek(file, std::io::SeekFrom::Start(self.spill_len))?;
        file.write_all(bytemuck::cast_slice(&buffer[..self.buffer_len]))?;
        self.spilled[part].push(self.spill_len);
        self.spill_len += (self.buffer_len * size_of::<u64>()) as u64;
        buffer.drain(..self.buffer_len);
        Ok(())
    }

    /// Calls `visit` with the hash, less its last 8 bits, and the slot of each pair in the partitions
    /// that hold these hashes.
    #[inline]
    pub fn scan(&self, hashes: RangeInclusive<u64>, mut visit: impl FnMut(u64, u32)) -> Result<()> {
        let mut read = Vec::new();
        for part in partition_of(*hashes.start())..=partition_of(*hashes.end()) {
            let top = (part as u64) << (64 - PARTITION_BITS);
            let (mut seen, mut epoch) = (0, 0);
            let mut visit_all = |mut records: &[u64]| {
                while !records.is_empty() {
                    let left = self.epochs.get(epoch).map_or(u64::MAX, |ends| ends[part] - seen);
                    let (now, later) = records.split_at(left.min(records.len() as u64) as usize);
                    let base = (epoch as u32) << SLOT_BITS;
                    for &record in now {
                        visit(
                            top | (record & !SLOT_MASK) >> PARTITION_BITS,
                            base | (record & SLOT_MASK) as u32,
                        );
                    }
                    seen += now.len() as u64;
                    epoch += usize::from(!later.is_empty());
                    records = later;
                }
            };
            for (&offset, file) in self.spilled[part].iter().zip(self.spill.iter().cycle()) {
                for start in (0..self.buffer_len).step_by(READ_LEN) {
                    read.resize(READ_LEN.min(self.buffer_len - start), 0_u64);
                    read_exact_at(file, bytemuck::cast_slice_mut(&mut read), offset + 8 * start as u64)
                        .map_err(Error::at(&self.folder))?;
                    visit_all(&read);
                }
            }
            visit_all(&self.buffers[part]);
        }
        Ok(())
    }
}

#[inline(always)]
fn partition_of(hash: u64) -> usize {
    (hash >> (64 - PARTITION_BITS)) as usize
}
