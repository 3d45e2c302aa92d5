//! Parquet's split-block Bloom filter: a key sets one bit in each of the eight words of one block.
#![allow(unsafe_code, reason = "kernel")]

use super::{Algorithm, Estimate, Job, Sizing, Stored};
use crate::error::{Error, Result};
use crate::format::header::Geometry;
use crate::kernel::{Kernel, LANES, Lanes, Task, VECTOR_BYTES, for_each_hoisted, prefetch};
use crate::reader::{AnyReader, Probe};

/// From the Parquet format's specification.
const SALTS: [u32; LANES] =
    [0x47B6_137B, 0x4497_4D91, 0x8824_AD5B, 0xA2B7_289D, 0x7054_95C7, 0x2DF1_424B, 0x9EFC_4947, 0x5C6B_FB31];
const BLOCK_BITS: f64 = 8.0 * VECTOR_BYTES as f64;
const LOWEST_RATE: f64 = 1e-7;

type Block = [u8; VECTOR_BYTES];

#[inline(always)]
fn block_of(hash: u64, blocks: usize) -> usize {
    (((hash >> 32) * blocks as u64) >> 32) as usize
}

#[inline(always)]
fn bits_of<L: Lanes>(lanes: L, hash: u64) -> L::Vector {
    let salted = lanes.multiply(lanes.splat(hash as u32), lanes.set(SALTS));
    lanes.shift_left(lanes.splat(1), lanes.shift_right(salted, lanes.splat(27)))
}

/// The mean of (1 - (31/32)^k)^8 over the Poisson number k of keys in a block, expanded by the
/// binomial theorem into a closed form.
fn rate_at(keys_per_block: f64) -> f64 {
    let (mut sum, mut coefficient, mut missed) = (0.0, 1.0, 1.0);
    for words in 0..=8 {
        sum += coefficient * libm::exp(keys_per_block * (missed - 1.0));
        coefficient *= f64::from(words - 8) / f64::from(words + 1);
        missed *= 31.0 / 32.0;
    }
    f64::max(sum, 0.0)
}

pub(super) struct SplitBlock;

fn bits_per_key(sizing: Sizing) -> f64 {
    match sizing {
        Sizing::BitsPerKey(bits) => bits,
        Sizing::Rate(rate) => {
            let (mut too_few, mut enough) = (1.0_f64, BLOCK_BITS);
            while enough - too_few > 1e-4 {
                let middle = too_few.midpoint(enough);
                *if rate_at(BLOCK_BITS / middle) <= rate { &mut enough } else { &mut too_few } = middle;
            }
            enough
        }
    }
}

fn blocks_for(sizing: Sizing, keys: u64) -> u64 {
    ((keys as f64 * bits_per_key(sizing) / BLOCK_BITS).ceil() as u64).max(1)
}

impl Algorithm for SplitBlock {
    fn check(&self, sizing: Sizing) -> Result<()> {
        match sizing {
            Sizing::Rate(rate) if rate < LOWEST_RATE => Err(Error::Invalid(format!(
                "the lowest false-positive rate of split-block filters is {LOWEST_RATE:e}, not {rate:e}"
            ))),
            Sizing::BitsPerKey(bits) if !(1.0..=BLOCK_BITS).contains(&bits) => Err(Error::Invalid(format!(
                "split-block filters take 1 to {BLOCK_BITS} bits per key, not {bits}"
            ))),
            _ => Ok(()),
        }
    }

    fn resolve(&self, sizing: Sizing) -> Sizing {
        Sizing::BitsPerKey(bits_per_key(sizing))
    }

    fn estimate(&self, sizing: Sizing, keys: u64) -> Estimate {
        let blocks = blocks_for(sizing, keys);
        Estimate { payload_len: blocks * VECTOR_BYTES as u64, rate: rate_at(keys as f64 / blocks as f64) }
    }

    fn build(&self, sizing: Sizing, mut job: Job<'_, '_>) -> Result<Geometry> {
        let kernel = job.kernel;
        job.insert_with_few_duplicates(
            |keys| ((), blocks_for(sizing, keys) * VECTOR_BYTES as u64),
            |(), keys| self.estimate(sizing, keys).rate,
            |(), payload, hashes| kernel.run(Insert { blocks: payload.as_chunks_mut().0, hashes }),
        )?;
        Ok(Geometry::default())
    }
}

pub(super) fn open(stored: Stored<'_>, kernel: Kernel) -> Result<AnyReader<'_>> {
    match stored.payload.as_chunks() {
        (blocks, [])
            if (1..1 << 31).contains(&(blocks.len() as u64)) && *stored.geometry == Geometry::default() =>
        {
            Ok(AnyReader::new(Blocks { blocks, keys: stored.keys }, kernel))
        }
        _ => Err(Error::Damaged(format!(
            "a split-block filter has no geometry and whole blocks, not {} bytes",
            stored.payload.len()
        ))),
    }
}

struct Insert<'a> {
    blocks: &'a mut [Block],
    hashes: &'a [u64],
}

impl Task for Insert<'_> {
    /// How many keys seemed to be there already.
    type Output = usize;

    #[inline(always)]
    fn run<L: Lanes>(self, lanes: L) -> usize {
        const AHEAD: usize = 24;
        const CACHED_BLOCKS: usize = 1 << 13;
        let Self { blocks, hashes } = self;
        let later = if blocks.len() > CACHED_BLOCKS { hashes.get(AHEAD..).unwrap_or_default() } else { &[] };
        let (early, last) = hashes.split_at(later.len());
        let mut repeats = 0;
        for_each_hoisted(
            early,
            #[inline(always)]
            |index, hash| {
                prefetch(blocks, block_of(later[index], blocks.len()));
                repeats += usize::from(insert(lanes, blocks, hash));
            },
        );
        for_each_hoisted(
            last,
            #[inline(always)]
            |_, hash| repeats += usize::from(insert(lanes, blocks, hash)),
        );
        repeats
    }
}

#[inline(always)]
fn insert<L: Lanes>(lanes: L, blocks: &mut [Block], hash: u64) -> bool {
    let block = &mut blocks[block_of(hash, blocks.len())];
    let (old, bits) = (lanes.load(block), bits_of(lanes, hash));
    *block = lanes.to_bytes(lanes.or(old, bits));
    lanes.covers(old, bits)
}

/// At least one block, and fewer than 2^31.
#[derive(Clone)]
struct Blocks<'a> {
    blocks: &'a [Block],
    keys: u64,
}

// SAFETY: it is plain data.
unsafe impl Probe for Blocks<'_> {
    type Place = usize;

    #[inline(always)]
    fn locate(&self, hash: u64) -> usize {
        block_of(hash, self.blocks.len())
    }

    #[inline(always)]
    fn prefetch(&self, block: usize) {
        prefetch(self.blocks, block);
    }

    #[inline(always)]
    unsafe fn test<L: Lanes>(&self, lanes: L, block: usize, hash: u64) -> bool {
        // SAFETY: `locate` scales into the blocks, of which there is at least one.
        lanes.covers(lanes.load(unsafe { self.blocks.get_unchecked(block) }), bits_of(lanes, hash))
    }

    fn footprint(&self) -> usize {
        size_of_val(self.blocks)
    }

    fn expected_rate(&self) -> f64 {
        rate_at(self.keys as f64 / self.blocks.len() as f64)
    }

    fn describe(&self) -> String {
        format!("{} blocks of {BLOCK_BITS} bits", self.blocks.len())
    }
}
