//! Sizing: how many bits and hashes a capacity and a rate need, and what rate they give.

use std::f64::consts::LN_2;
use std::fmt;

use super::sequence::Stepping;
use crate::error::{Error, Result};
use crate::kind::Sizing;
use crate::kind::check_rate;

pub(super) const WORD_BITS: u64 = 64;
/// The chance that two keys share a 64-bit hash, which no number of bits makes up for.
const COLLISION: f64 = 1.0 / (1_u128 << 64) as f64;
/// Collisions stay well under this rate up to billions of keys.
const LOWEST_RATE_FOR_ANY_COUNT: f64 = 1e-9;
/// Further hashes only cost time, since collisions then set the rate.
const MOST_USEFUL_HASHES: f64 = 64.0;

/// A Bloom filter's parameters. It allocates nothing, so it also tells what a filter would cost.
///
/// ```
/// use segfilter::mutable::Shape;
///
/// let shape = Shape::new(1_000_000, 0.01)?;
/// assert_eq!((shape.hashes(), shape.bytes()), (7, 1_199_128));
/// assert!(shape.rate_with(2_000_000) > 0.15);
/// # Ok::<(), segfilter::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shape {
    pub(super) stepping: Stepping,
    pub(super) hashes: u32,
    pub(super) shards: u64,
    pub(super) shard_bits: u64,
    pub(super) capacity: u64,
    pub(super) rate: f64,
}

impl Shape {
    /// The most bits in one filter, which take 1 TiB.
    pub const MAX_BITS: u64 = 1 << 43;
    /// The most bits that one key can set.
    pub const MAX_HASHES: u32 = 255;
    /// The most keys that a filter can be sized for.
    pub const MAX_CAPACITY: u64 = 1 << 43;
    /// The most shards of one filter.
    pub const MAX_SHARDS: u32 = 65_535;

    /// The smallest filter that lets at most `rate` of absent keys through while it holds up to
    /// `capacity` keys.
    pub fn new(capacity: u64, rate: f64) -> Result<Self> {
        Self::sharded(capacity, rate, 1)
    }

    /// Like [`new`](Self::new), in equal parts. All the bits of one key lie in one part, so a store
    /// can keep the parts on different machines.
    pub fn sharded(capacity: u64, rate: f64, shards: u32) -> Result<Self> {
        check_rate(rate)?;
        check_range("a capacity", capacity, Self::MAX_CAPACITY)?;
        check_range("the number of shards", shards.into(), Self::MAX_SHARDS.into())?;
        let lowest = 2.0 * capacity as f64 * COLLISION;
        if rate < lowest {
            return Err(Error::Limit(format!(
                "64-bit hashes allow {capacity} keys a rate of {lowest:.1e} or more, not {rate:e}"
            )));
        }
        let shape = Self::for_rate(capacity, rate, shards.into());
        check_range("the number of bits", shape.bits(), Self::MAX_BITS)?;
        Ok(shape)
    }

    /// A filter of `bits`, rounded up to a multiple of 64, in which each key sets `hashes` of them.
    /// Its capacity is the number of keys that set half of the bits.
    pub fn with_size(bits: u64, hashes: u32) -> Result<Self> {
        check_range("the number of bits", bits, Self::MAX_BITS)?;
        check_range("the number of hashes", hashes.into(), Self::MAX_HASHES.into())?;
        let capacity = bits.next_multiple_of(WORD_BITS) as f64 * LN_2 / f64::from(hashes);
        Ok(Self::for_size(bits, hashes, capacity as u64))
    }

    /// For a built filter, whose sizing a policy has checked.
    pub(super) fn of(sizing: Sizing, keys: u64) -> Self {
        match sizing {
            Sizing::Rate(rate) => Self::for_rate(keys.max(1), rate, 1),
            Sizing::BitsPerKey(bits) => {
                let hashes =
                    best_hashes(bits * LN_2, |hashes| hashes * libm::log(-libm::expm1(-hashes / bits)));
                Self::for_size((keys as f64 * bits).ceil() as u64, hashes as u32, keys)
            }
        }
    }

    pub(super) fn for_rate(capacity: u64, rate: f64, shards: u64) -> Self {
        let hashes = best_hashes(-libm::log2(rate), |hashes| bits_per_key(rate, hashes));
        Self::for_rate_and_hashes(capacity, rate, shards, hashes)
    }

    /// Solves [`rate_with`](Self::rate_with) for the bits.
    fn for_rate_and_hashes(capacity: u64, rate: f64, shards: u64, hashes: f64) -> Self {
        let left_for_bits = (rate - capacity as f64 * COLLISION).max(rate / 2.0);
        let bits = 1.0 + shard_load(capacity, shards, hashes) * bits_per_key(left_for_bits, hashes);
        // Any size past the limit is refused, so it need only stay clear of overflow.
        let shard_bits = (bits.ceil() as u64).min(2 * Self::MAX_BITS).next_multiple_of(WORD_BITS);
        Self { stepping: Stepping::Congruential, hashes: hashes as u32, shards, shard_bits, capacity, rate }
    }

    pub(super) fn for_size(bits: u64, hashes: u32, capacity: u64) -> Self {
        let (shard_bits, capacity) = (bits.max(1).next_multiple_of(WORD_BITS), capacity.max(1));
        let shape =
            Self { stepping: Stepping::Congruential, hashes, shards: 1, shard_bits, capacity, rate: 0.0 };
        Self { rate: shape.rate_with(capacity).min(1.0_f64.next_down()), ..shape }
    }

    /// The same capacity and rate with as few hashes as 6% more bits allow, which is about a third fewer.
    /// It suits a store in which each bit that is touched costs time.
    #[must_use]
    pub fn with_fewer_hashes(self) -> Self {
        let most_bits = (self.bits() + self.bits() * 6 / 100).min(Self::MAX_BITS);
        let with =
            |hashes: u32| Self::for_rate_and_hashes(self.capacity, self.rate, self.shards, hashes.into());
        (1..self.hashes).rev().map(with).take_while(|shape| shape.bits() <= most_bits).last().unwrap_or(self)
    }

    /// The same bits, probed as another library does.
    #[cfg(feature = "serde")]
    pub(crate) fn with_stepping(self, stepping: Stepping) -> Self {
        Self { stepping, ..self }
    }

    /// How many keys it is meant for. It takes more, at a rising rate.
    pub fn capacity(&self) -> u64 {
        self.capacity
    }

    /// The false-positive rate that it keeps to up to its capacity.
    pub fn rate(&self) -> f64 {
        self.rate
    }

    /// Its size in bits, a multiple of 64.
    pub fn bits(&self) -> u64 {
        self.shards * self.shard_bits
    }

    /// Its size in bytes.
    pub fn bytes(&self) -> u64 {
        self.bits() / 8
    }

    /// How many bits each key sets.
    pub fn hashes(&self) -> u32 {
        self.hashes
    }

    /// How many equal parts it has.
    pub fn shards(&self) -> u32 {
        self.shards as u32
    }

    /// The mean false-positive rate once it holds `keys` keys.
    pub fn rate_with(&self, keys: u64) -> f64 {
        if keys == 0 {
            return 0.0;
        }
        // Goel and Gupta's bound. The textbook formula is too hopeful about small filters.
        let hashes = f64::from(self.hashes);
        let throws = hashes * shard_load(keys, self.shards, hashes);
        self.rate_at(-libm::expm1(-throws / (self.shard_bits - 1) as f64), keys)
    }

    /// The false-positive rate when `keys` keys have set the share `fill` of the bits.
    pub(crate) fn rate_at(&self, fill: f64, keys: u64) -> f64 {
        (libm::pow(fill, self.hashes.into()) + keys as f64 * COLLISION).min(1.0)
    }

    /// The number of keys most likely to have set `ones` bits.
    pub(crate) fn keys_behind(&self, ones: u64) -> u64 {
        let bits = self.bits() as f64;
        let fill = (ones as f64).min(bits - 0.5) / bits;
        let keys = libm::log1p(-fill) / libm::log1p(-1.0 / bits) / f64::from(self.hashes);
        (keys.round() as u64).max(ones.min(1))
    }

    /// Whether every key has the same bits in both.
    pub(crate) fn probes_like(&self, other: &Self) -> bool {
        *self == Self { capacity: self.capacity, rate: self.rate, ..*other }
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} bits, {} hashes, capacity {}", self.bits(), self.hashes, self.capacity)?;
        if self.shards > 1 {
            write!(f, ", {} shards", self.shards)?;
        }
        f.write_str(if self.stepping == Stepping::Congruential { "" } else { ", from bbloom" })
    }
}

fn bits_per_key(rate: f64, hashes: f64) -> f64 {
    let fill = libm::pow(rate, 1.0 / hashes).min(1.0_f64.next_down());
    -hashes / libm::log1p(-fill)
}

/// The keys to size one shard for. Keys fall unevenly, which costs no more than `hashes` extra keys do.
fn shard_load(keys: u64, shards: u64, hashes: f64) -> f64 {
    keys as f64 / shards as f64 + 0.5 + if shards > 1 { hashes } else { 0.0 }
}

/// The cheaper of the whole numbers on either side of `ideal`.
fn best_hashes(ideal: f64, cost: impl Fn(f64) -> f64) -> f64 {
    let fewer = ideal.floor().clamp(1.0, MOST_USEFUL_HASHES);
    if fewer < MOST_USEFUL_HASHES && cost(fewer + 1.0) < cost(fewer) { fewer + 1.0 } else { fewer }
}

pub(super) fn check_range(what: &str, value: u64, most: u64) -> Result<()> {
    match value {
        0 => Err(Error::Invalid(format!("{what} must be at least 1"))),
        _ if value > most => Err(Error::Limit(format!("{what} can be at most {most}, not {value}"))),
        _ => Ok(()),
    }
}

/// For a filter whose number of keys is not known yet.
pub(super) fn check_rate_for_any_count(rate: f64) -> Result<()> {
    check_rate(rate)?;
    if rate >= LOWEST_RATE_FOR_ANY_COUNT {
        return Ok(());
    }
    Err(Error::Invalid(format!(
        "a Bloom filter with no stated capacity needs a rate of {LOWEST_RATE_FOR_ANY_COUNT:e} or more, not {rate:e}"
    )))
}
