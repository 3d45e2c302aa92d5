//! The probe sequence: which bits a hash leads to.

use super::Shape;
use crate::key::mix::{GOLDEN, scale};

/// One of Steele and Vigna's multipliers with good spectral scores.
const MULTIPLIER: u64 = 0xD134_2543_DE82_EF95;

/// How one position leads to the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stepping {
    /// A linear congruential generator. Unlike a fixed step, it keeps its rate in tiny filters.
    Congruential,
    /// bbloom's double hashing before it had a `Version`.
    BbloomAnyStep,
    /// bbloom's version 1.
    BbloomOddStep,
}

/// A key's endless series of fractions of 2^64, each of which picks a bit in the key's shard.
#[derive(Clone, Copy, Default)]
pub(super) struct Sequence {
    state: u64,
    multiplier: u64,
    increment: u64,
    first_bit: u64,
}

impl Sequence {
    /// In a filter of our own that has one shard, whatever its size.
    #[inline(always)]
    pub fn unsharded(hash: u64) -> Self {
        Self { state: hash, multiplier: MULTIPLIER, increment: GOLDEN, first_bit: 0 }
    }

    #[inline(always)]
    pub fn next(&mut self, shard_bits: u64) -> u64 {
        let position = self.first_bit + scale(self.state, shard_bits).0;
        self.state = self.state.wrapping_mul(self.multiplier).wrapping_add(self.increment);
        position
    }
}

/// Several steps of [`Sequence::unsharded`] at once, the same for every key.
#[derive(Clone, Copy)]
pub(super) struct Leap {
    multiplier: u64,
    increment: u64,
}

impl Leap {
    pub const NONE: Self = Self { multiplier: 1, increment: 0 };

    #[inline(always)]
    pub fn further(self) -> Self {
        let increment = self.increment.wrapping_mul(MULTIPLIER).wrapping_add(GOLDEN);
        Self { multiplier: self.multiplier.wrapping_mul(MULTIPLIER), increment }
    }

    #[inline(always)]
    pub fn position(self, hash: u64, bits: u64) -> u64 {
        scale(hash.wrapping_mul(self.multiplier).wrapping_add(self.increment), bits).0
    }
}

impl Shape {
    /// Whether [`Sequence::unsharded`] is its sequence. Hot loops are compiled apart for this usual case.
    #[inline(always)]
    pub(super) fn is_plain(&self) -> bool {
        self.shards == 1 && self.stepping == Stepping::Congruential
    }

    #[inline(always)]
    pub(super) fn sequence(&self, hash: u64) -> Sequence {
        if self.stepping == Stepping::Congruential {
            let (shard, rest) = scale(hash, self.shards);
            return Sequence { first_bit: shard * self.shard_bits, ..Sequence::unsharded(rest) };
        }
        // With 2^e bits a position is the state's top e bits, so the step is added up there.
        let step = hash | u64::from(self.stepping == Stepping::BbloomOddStep);
        Sequence {
            state: hash,
            multiplier: 1,
            increment: step << (self.shard_bits.leading_zeros() + 1),
            first_bit: 0,
        }
    }

    /// The bits of the key with this hash. They may repeat.
    #[inline(always)]
    pub(crate) fn positions(&self, hash: u64) -> impl Iterator<Item = u64> + use<> {
        let (mut sequence, shard_bits) = (self.sequence(hash), self.shard_bits);
        (0..self.hashes).map(move |_| sequence.next(shard_bits))
    }
}
