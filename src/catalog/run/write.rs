//! Writes a run as a stream, a stripe of the hash range at a time, from pairs in any order.

use std::io::Write;
use std::ops::RangeInclusive;

use super::block::Encoder;
use super::header::{Header, MAX_FILE_LEN, OFFSET_LEN, RunName};
use super::shape::{MAX_SLOTS, Shape};
use super::table::Table;
use crate::catalog::wire::{self, damaged};
use crate::error::{Error, Result};
use crate::work::parallel;

/// A stripe of this many pairs fits the second-level cache.
const CACHED_STRIPE: u64 = 1 << 16;
/// New keys wait in this many partitions, and a narrower stripe reads its partition again.
const CHEAP_STRIPES: u64 = 256;
/// A pair's value with slack, its share of the output, and of the input that it is read from.
const BYTES_PER_PAIR: usize = 20;

/// What writing may use.
#[derive(Clone, Copy)]
pub(in crate::catalog) struct Effort {
    pub memory: usize,
    pub threads: usize,
}

/// The pairs of a new run.
pub(in crate::catalog) trait Pairs: Sync {
    /// Pushes every pair in the stripe's range. It may push others too.
    fn fill(&self, stripe: &mut Stripe) -> Result<()>;
}

/// The values of a range of whole blocks.
pub(in crate::catalog) struct Stripe {
    shape: Shape,
    first_block: u64,
    blocks: Vec<Vec<u64>>,
}

impl Stripe {
    pub fn hashes(&self) -> RangeInclusive<u64> {
        let start = |block: u64| (u128::from(block) << (64 - self.shape.blocks().ilog2())) as u64;
        start(self.first_block)..=start(self.first_block + self.blocks.len() as u64).wrapping_sub(1)
    }

    #[inline(always)]
    pub fn push(&mut self, hash: u64, slot: u32) {
        let (block, first) = self.shape.place(hash);
        let index = usize::try_from(block.wrapping_sub(self.first_block)).unwrap_or(usize::MAX);
        if let Some(values) = self.blocks.get_mut(index) {
            values.push(first + u64::from(slot));
        }
    }
}

/// A stripe and its encoding.
struct Job {
    stripe: Stripe,
    bytes: Vec<u8>,
    block_ends: Vec<usize>,
    pairs: Result<u64>,
}

impl Job {
    fn run(&mut self, header: &Header, pairs: &dyn Pairs, encoder: &mut Encoder) -> Result<u64> {
        // Blocks that a popular key swelled give their memory back.
        let mean = (header.pairs / header.shape.blocks()) as usize;
        let room = mean + 4 * mean.isqrt();
        for values in &mut self.stripe.blocks {
            values.clear();
            values.shrink_to(room);
            values.reserve_exact(room);
        }
        pairs.fill(&mut self.stripe)?;
        self.bytes.clear();
        self.block_ends.clear();
        for (values, number) in self.stripe.blocks.iter().zip(self.stripe.first_block..) {
            let start = self.bytes.len();
            encoder.encode(&header.shape, values, &mut self.bytes);
            wire::seal(&mut self.bytes, start, header.block_seed(number));
            self.block_ends.push(self.bytes.len());
        }
        Ok(self.stripe.blocks.iter().map(|values| values.len() as u64).sum())
    }
}

pub(in crate::catalog) struct Writer {
    pub header: Header,
    table: Vec<u8>,
}

impl Writer {
    pub fn new(name: RunName, prefix_bits: u32, table: &Table) -> Result<Self> {
        let pairs = table.pairs.iter().sum();
        let shape = u32::try_from(table.ids.len())
            .ok()
            .and_then(|slots| Shape::for_pairs(prefix_bits, slots, pairs))
            .ok_or_else(|| Error::Limit(format!("a catalog holds {MAX_SLOTS} segments")))?;
        let (first_segment, last_segment) = (table.ids[0], table.ids[table.ids.len() - 1]);
        let table = table.encode(name);
        let header =
            Header { name, shape, pairs, first_segment, last_segment, table_len: table.len() as u64 };
        Ok(Self { header, table })
    }

    /// Returns the file's length.
    pub fn write(&self, pairs: &dyn Pairs, effort: Effort, out: &mut dyn Write) -> Result<u64> {
        let header = &self.header;
        out.write_all(&header.encode())?;
        out.write_all(&self.table)?;
        let mut directory = Vec::with_capacity(header.directory_len() as usize);
        let mut note = |offset: u64| directory.extend(&offset.to_le_bytes()[..OFFSET_LEN as usize]);
        let (mut offset, mut written) = (header.blocks_start(), 0);
        note(offset);

        let (stripes, threads) = self.plan(effort);
        let width = header.shape.blocks() / stripes;
        let job = |_| Job {
            stripe: Stripe { shape: header.shape, first_block: 0, blocks: vec![Vec::new(); width as usize] },
            bytes: Vec::new(),
            block_ends: Vec::new(),
            pairs: Ok(0),
        };
        let mut jobs: Vec<_> = (0..threads).map(job).collect();
        let mut encoders = Vec::new();
        for first in (0..stripes).step_by(threads) {
            jobs.truncate((stripes - first) as usize);
            let encoders = parallel::borrow(&mut encoders, jobs.len());
            parallel::for_each(jobs.iter_mut().zip(first..), encoders, |(job, stripe), encoder| {
                job.stripe.first_block = stripe * width;
                job.pairs = job.run(header, pairs, encoder);
            });
            for job in &mut jobs {
                written += std::mem::replace(&mut job.pairs, Ok(0))?;
                job.block_ends.iter().for_each(|&end| note(offset + end as u64));
                offset += job.bytes.len() as u64;
                out.write_all(&job.bytes)?;
            }
            if offset + header.directory_len() > MAX_FILE_LEN {
                return Err(Error::Limit(format!("a catalog's run holds {MAX_FILE_LEN} bytes")));
            }
        }
        if written != header.pairs {
            return Err(damaged(format!(
                "the runs to merge hold {written} pairs, and claim {}",
                header.pairs
            )));
        }
        out.write_all(&directory)?;
        Ok(offset + header.directory_len())
    }

    /// How many stripes, a power of two, and how many of them at once.
    fn plan(&self, effort: Effort) -> (u64, usize) {
        let pairs = self.header.pairs;
        let at_once = (effort.memory / BYTES_PER_PAIR) as u64;
        let cheap = pairs.div_ceil(CACHED_STRIPE).min(CHEAP_STRIPES);
        let stripes = cheap.max(pairs.div_ceil(at_once)).next_power_of_two().min(self.header.shape.blocks());
        let fitting = at_once / pairs.div_ceil(stripes).max(1);
        (stripes, fitting.min(stripes).clamp(1, effort.threads as u64) as usize)
    }
}
