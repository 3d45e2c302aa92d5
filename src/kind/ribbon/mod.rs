//! A homogeneous ribbon (Dillinger and Walzer) with measured buckets.
//!
//! Each key is a row of 64 coefficients that starts at some slot. The filter is a few random solutions,
//! its columns, of "every row has even parity". No right-hand side means that building cannot fail.
//! Giving each bucket as many slots as it really has keys means that under 1% of them are spare.

mod buckets;
mod build;
mod eliminate;
mod layout;
mod probe;
mod size;
mod solve;
#[cfg(test)]
mod tests;

use super::{Estimate, Family, Job, Sizing, Stored};
use crate::error::Result;
use crate::format::header::Geometry;
use crate::kernel::{AnyReader, Kernel};
use crate::key::mix::GOLDEN;
use size::Width;

/// A key's coefficients. Bit 0 belongs to its start slot and is always set.
#[inline(always)]
fn row_of(hash: u64) -> u64 {
    hash.wrapping_mul(GOLDEN) | 1
}

pub(super) struct Ribbon;

impl Family for Ribbon {
    fn check(&self, sizing: Sizing) -> Result<()> {
        Width::check(sizing)
    }

    fn estimate(&self, sizing: Sizing, keys: u64) -> Estimate {
        let width = Width::of(sizing);
        let layout = width.layout(keys, width.most_groups(keys));
        Estimate { payload_len: layout.payload_len(), rate: layout.rate() }
    }

    fn build(&self, sizing: Sizing, job: Job<'_, '_>) -> Result<Geometry> {
        Ok(build::build(Width::of(sizing), job)?.encode())
    }

    fn open<'a>(&self, stored: Stored<'a>, kernel: Kernel) -> Result<AnyReader<'a>> {
        probe::open(stored, kernel)
    }
}
