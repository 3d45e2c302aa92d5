//! How many bits of each hash to keep. `n` pairs with `p` bits give `n / 2^p` false candidates.

use std::ops::RangeInclusive;

use crate::error::{Error, Result};

/// An update partitions by the top 8 bits, and keeps 48 more.
pub(super) const PREFIX_BITS: RangeInclusive<u32> = 8..=56;
pub(super) const DEFAULT_TARGET: f64 = 0.05;
const TARGETS: RangeInclusive<f64> = 1e-9..=1e3;
/// Rounding up to a whole bit makes this 2 to 4 times.
const HEADROOM: u64 = 2;
const LEAST_DEFAULT_CAPACITY: u64 = 1 << 16;

pub(super) const DEFAULT_COARSE_RATE: f64 = 1.0 / 64.0;
const COARSE_RATES: RangeInclusive<f64> = 1e-4..=0.5;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Sizing {
    /// The false candidates that a lookup may expect.
    pub target: f64,
    /// Undecided until a capacity is declared or the first keys come.
    pub prefix_bits: Option<u32>,
}

impl Sizing {
    pub fn new(target: f64, capacity: Option<u64>) -> Result<Self> {
        if !TARGETS.contains(&target) {
            let (least, most) = TARGETS.into_inner();
            return Err(Error::Invalid(format!(
                "false candidates per lookup must be from {least:e} to {most}, not {target}"
            )));
        }
        let undecided = Self { target, prefix_bits: None };
        let bits = |capacity| match undecided.bits_for(capacity) {
            _ if capacity == 0 => Err(Error::Invalid("a catalog's capacity must be at least 1".into())),
            bits if false_candidates(capacity, bits) <= target => Ok(bits),
            bits => Err(Error::Limit(format!(
                "at {target} false candidates a catalog holds {} pairs, not {capacity}",
                undecided.capacity_at(bits)
            ))),
        };
        Ok(Self { target, prefix_bits: capacity.map(bits).transpose()? })
    }

    pub fn capacity(self) -> u64 {
        self.prefix_bits.map_or(0, |bits| self.capacity_at(bits))
    }

    /// Decides, if that is still to do, for a catalog that starts with this many pairs.
    pub fn decided_for(self, pairs: u64) -> Self {
        let roomy = || self.bits_for(pairs.saturating_mul(HEADROOM).max(LEAST_DEFAULT_CAPACITY));
        Self { prefix_bits: self.prefix_bits.or_else(|| (pairs > 0).then(roomy)), ..self }
    }

    /// The prefix for new keys when the catalog will hold `pairs`. Past the capacity it takes two more
    /// bits for each quadrupling, so that false candidates grow with the logarithm of the excess.
    pub fn bits_for_new_keys(self, pairs: u64) -> u32 {
        let base = self.prefix_bits.unwrap_or(*PREFIX_BITS.start());
        (base + self.bits_for(pairs).saturating_sub(base).next_multiple_of(2)).min(*PREFIX_BITS.end())
    }

    fn bits_for(self, pairs: u64) -> u32 {
        PREFIX_BITS.into_iter().find(|&bits| self.capacity_at(bits) >= pairs).unwrap_or(*PREFIX_BITS.end())
    }

    fn capacity_at(self, bits: u32) -> u64 {
        (self.target * (1_u64 << bits) as f64) as u64
    }
}

pub(super) fn check_coarse_rate(rate: f64) -> Result<()> {
    if COARSE_RATES.contains(&rate) {
        return Ok(());
    }
    let (least, most) = COARSE_RATES.into_inner();
    Err(Error::Invalid(format!(
        "the coarse keys' false-positive rate must be from {least} to {most}, not {rate}"
    )))
}

/// The prefix for a segment with this many distinct coarse keys. Rounding to the nearest bit keeps its
/// false-positive rate within a factor of √2 of `rate`.
pub(super) fn coarse_prefix_bits(keys: u64, rate: f64) -> u32 {
    let prefixes = (keys as f64 / rate * std::f64::consts::SQRT_2) as u64;
    prefixes.max(1).ilog2().clamp(*PREFIX_BITS.start(), *PREFIX_BITS.end())
}

pub(super) fn false_candidates(pairs: u64, prefix_bits: u32) -> f64 {
    pairs as f64 / (1_u64 << prefix_bits) as f64
}
