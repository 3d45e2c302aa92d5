//! Writes a run as a stream, a stripe of the hash range at a time, from pairs in any order.

use std::io::Write;
use std::ops::RangeInclusive;
use std::sync::mpsc;
use std::thread;

use super::block::Encoder;
use super::geometry::{Geometry, MAX_SLOTS, Space};
use super::header::{Header, MAX_FILE_LEN, OFFSET_LEN};
use super::table::SegmentTable;
use crate::catalog::file::FileId;
use crate::catalog::wire::{self, FORMAT_VERSION, damaged};
use crate::error::{Error, Result};
use crate::kernel::for_each_hoisted;

/// A stripe of this many pairs fits the second-level cache.
const CACHED_STRIPE: u64 = 1 << 16;
/// New keys wait in this many partitions, and a narrower stripe reads its partition again.
const CHEAP_STRIPES: u64 = 256;
/// A pair's value with slack, its share of the output, and of the input that it is read from.
const BYTES_PER_PAIR: usize = 24;
/// Pairs are placed in one loop and scattered in another, this many at a time.
const STAGED: usize = 128;

/// What writing may use.
#[derive(Clone, Copy)]
pub(in crate::catalog) struct Effort {
    pub memory: usize,
    pub threads: usize,
}

/// The pairs of a new run.
pub(in crate::catalog) trait Pairs: Sync {
    /// Gives the stripe every pair in its range. It passes over any others.
    fn fill(&self, stripe: &mut Stripe) -> Result<()>;
}

/// The values of a range of whole blocks.
pub(in crate::catalog) struct Stripe {
    geometry: Geometry,
    first_block: u64,
    blocks: Vec<Vec<u64>>,
    encoder: Encoder,
}

impl Stripe {
    pub fn hashes(&self) -> RangeInclusive<u64> {
        let start = |block: u64| (u128::from(block) << (64 - self.geometry.blocks().ilog2())) as u64;
        start(self.first_block)..=start(self.first_block + self.blocks.len() as u64).wrapping_sub(1)
    }

    /// Takes hashes with their slots. A slot that the run does not have drops its pair.
    #[inline]
    pub fn extend(&mut self, mut pairs: impl Iterator<Item = (u64, u32)>) {
        let (geometry, first_block, blocks) = (self.geometry, self.first_block, &mut self.blocks[..]);
        let (mut places, mut values) = ([0; STAGED], [0; STAGED]);
        loop {
            let mut len = 0;
            for (hash, slot) in pairs.by_ref().take(STAGED) {
                let (block, first) = geometry.place(hash);
                places[len] = if slot < geometry.slots { block.wrapping_sub(first_block) } else { u64::MAX };
                values[len] = first + u64::from(slot);
                len += 1;
            }
            for_each_hoisted(
                &places[..len],
                #[inline(always)]
                |index, place| {
                    if place < blocks.len() as u64 {
                        blocks[place as usize].push(values[index]);
                    }
                },
            );
            if len < STAGED {
                return;
            }
        }
    }

    fn encode(&mut self, number: u64, header: &Header, pairs: &dyn Pairs) -> Result<Encoded> {
        self.first_block = number * self.blocks.len() as u64;
        // Blocks that a popular key swelled give their memory back.
        let mean = (header.pairs / header.geometry.blocks()) as usize;
        let room = mean + 4 * mean.isqrt();
        for values in &mut self.blocks {
            values.clear();
            values.shrink_to(room);
            values
                .try_reserve_exact(room)
                .map_err(|_| Error::OutOfMemory("no room to write a run".into()))?;
        }
        pairs.fill(self)?;
        let mut out = Encoded::default();
        out.bytes.reserve(self.blocks.len() * room * (self.geometry.layout.low_bits as usize + 3) / 8);
        for (values, number) in self.blocks.iter().zip(self.first_block..) {
            let start = out.bytes.len();
            self.encoder.encode(&self.geometry, values, &mut out.bytes);
            wire::seal(&mut out.bytes, start, header.file.seed(number));
            out.block_ends.push(out.bytes.len());
            out.pairs += values.len() as u64;
        }
        Ok(out)
    }
}

/// A stripe's blocks.
#[derive(Default)]
struct Encoded {
    bytes: Vec<u8>,
    block_ends: Vec<usize>,
    pairs: u64,
}

pub(in crate::catalog) struct Writer {
    pub header: Header,
    table: Vec<u8>,
}

impl Writer {
    pub fn new(file: FileId, space: Space, prefix_bits: u32, table: SegmentTable) -> Result<Self> {
        let pairs = table.pairs.iter().sum();
        let geometry = u32::try_from(table.ids.len())
            .ok()
            .and_then(|slots| Geometry::for_pairs(space, prefix_bits, slots, pairs))
            .ok_or_else(|| Error::Limit(format!("a catalog holds {MAX_SLOTS} segments")))?;
        let (first_segment, last_segment) = (table.ids[0], table.ids[table.ids.len() - 1]);
        let table = table.encode(file);
        let (version, table_len) = (FORMAT_VERSION, table.len() as u64);
        let header = Header { version, file, geometry, pairs, first_segment, last_segment, table_len };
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

        self.encode_in_order(pairs, effort, &mut |stripe| {
            written += stripe.pairs;
            stripe.block_ends.iter().for_each(|&end| note(offset + end as u64));
            offset += stripe.bytes.len() as u64;
            if offset + header.directory_len() > MAX_FILE_LEN {
                return Err(Error::Limit(format!("a catalog's run holds {MAX_FILE_LEN} bytes")));
            }
            Ok(out.write_all(&stripe.bytes)?)
        })?;
        if written != header.pairs {
            return Err(damaged(format!(
                "the runs to merge hold {written} pairs, and claim {}",
                header.pairs
            )));
        }
        out.write_all(&directory)?;
        Ok(offset + header.directory_len())
    }

    /// Threads take the stripes in rotation, while the caller's writes them.
    fn encode_in_order(
        &self,
        pairs: &dyn Pairs,
        effort: Effort,
        take: &mut dyn FnMut(Encoded) -> Result<()>,
    ) -> Result<()> {
        let (geometry, (stripes, threads)) = (self.header.geometry, self.plan(effort));
        let share = |thread: usize| {
            let blocks = vec![Vec::new(); (geometry.blocks() / stripes) as usize];
            let mut stripe = Stripe { geometry, first_block: 0, blocks, encoder: Encoder::default() };
            (thread as u64..stripes)
                .step_by(threads)
                .map(move |number| stripe.encode(number, &self.header, pairs))
        };
        if threads == 1 {
            return share(0).try_for_each(|stripe| take(stripe?));
        }
        thread::scope(|scope| {
            let mut outputs = Vec::new();
            for thread in 0..threads {
                let (output, receiver) = mpsc::sync_channel(1);
                let work = move || _ = share(thread).try_for_each(|stripe| output.send(stripe));
                thread::Builder::new()
                    .spawn_scoped(scope, work)
                    .map_err(|cause| Error::external("starting a thread", cause))?;
                outputs.push(receiver);
            }
            outputs.iter().cycle().map_while(|output| output.recv().ok()).try_for_each(|stripe| take(stripe?))
        })
    }

    /// How many stripes, a power of two, and how many of them at once.
    fn plan(&self, effort: Effort) -> (u64, usize) {
        let pairs = self.header.pairs;
        let at_once = (effort.memory / BYTES_PER_PAIR) as u64;
        let cheap = pairs.div_ceil(CACHED_STRIPE).min(CHEAP_STRIPES);
        let stripes =
            cheap.max(pairs.div_ceil(at_once)).next_power_of_two().min(self.header.geometry.blocks());
        let fitting = at_once / pairs.div_ceil(stripes).max(1);
        (stripes, fitting.min(stripes).clamp(1, effort.threads as u64) as usize)
    }
}
