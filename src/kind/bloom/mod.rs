//! Classic Bloom filters: a key sets a few bits anywhere in one array.
//!
//! Sizing and the probe sequence live here for every form, in memory or not. `formats/bloom.md`
//! specifies what is stored.

mod layout;
mod reader;
mod sequence;
mod shape;
mod stages;
mod words;

pub(crate) use layout::{Layout, Stage};
pub(crate) use sequence::Stepping;
pub use shape::Shape;
pub use stages::Growth;
pub(crate) use stages::Plan;
pub(crate) use words::{BATCH, Word, Words, any_stage_contains, count_ones};

use super::{Algorithm, Estimate, Job, Sizing, Stored};
use crate::error::Result;
use crate::format::header::Geometry;
use crate::kernel::Kernel;
use crate::reader::AnyReader;

pub(super) struct Bloom;

impl Algorithm for Bloom {
    fn check(&self, sizing: Sizing) -> Result<()> {
        match sizing {
            Sizing::Rate(rate) => shape::check_rate_for_any_count(rate),
            Sizing::BitsPerKey(_) => Ok(()),
        }
    }

    fn estimate(&self, sizing: Sizing, keys: u64) -> Estimate {
        let shape = Shape::of(sizing, keys);
        Estimate { payload_len: shape.bytes(), rate: shape.rate_with(keys) }
    }

    fn build(&self, sizing: Sizing, mut job: Job<'_, '_>) -> Result<Geometry> {
        let plan = |keys| {
            let shape = Shape::of(sizing, keys);
            (shape, shape.bytes())
        };
        let insert = |shape: &Shape, payload: &mut [u8], hashes: &[u64]| {
            let (words, mut repeats) = (payload.as_chunks_mut().0, 0);
            shape.insert_each(words, hashes, |were_clear| repeats += usize::from(were_clear == 0));
            repeats
        };
        Ok(job.insert_with_few_duplicates(plan, Shape::rate_with, insert)?.encode())
    }
}

pub(super) fn open(stored: Stored<'_>, kernel: Kernel) -> Result<AnyReader<'_>> {
    Ok(AnyReader::new(Layout::decode(stored)?, kernel))
}
