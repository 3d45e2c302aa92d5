//! A homogeneous ribbon (Dillinger and Walzer) with measured buckets.
//!
//! Each key is a row of 64 coefficients that starts at some slot. The filter is a few random solutions,
//! its columns, of "every row has even parity". No right-hand side means that building cannot fail.
//! Moving each bucket of keys to where there is room for them means that under 1% of the slots are spare.

mod build;
mod eliminate;
mod layout;
mod placement;
mod regions;
mod shifted;
mod size;
mod solution;
mod solve;
mod starts;
mod stretched;
#[cfg(test)]
mod tests;

pub(crate) use shifted::NarrowRibbon;
pub(super) use shifted::open as open_shifted;
pub(super) use stretched::open as open_stretched;

use super::{Algorithm, Estimate, Job, Sizing};
use crate::error::Result;
use crate::format::header::Geometry;
use crate::key::mix::GOLDEN;
use size::Width;

/// A key's coefficients. Bit 0 belongs to its start slot and is always set.
#[inline(always)]
fn row_of(hash: u64) -> u64 {
    hash.wrapping_mul(GOLDEN) | 1
}

pub(super) struct Ribbon;

impl Algorithm for Ribbon {
    fn check(&self, sizing: Sizing) -> Result<()> {
        Width::check(sizing)
    }

    fn estimate(&self, sizing: Sizing, keys: u64) -> Estimate {
        let layout = Width::of(sizing).layout(keys);
        Estimate { payload_len: layout.payload_len(layout.buckets.into()), rate: layout.rate() }
    }

    fn build(&self, sizing: Sizing, job: Job<'_, '_>) -> Result<Geometry> {
        Ok(build::build(Width::of(sizing), job)?.encode())
    }
}
