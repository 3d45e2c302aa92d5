//! A run's geometry: how it cuts hashes up, and what that makes of a block.

use crate::catalog::sizing::PREFIX_BITS;
use crate::elias_fano::{Layout, WINDOW, mask};
use crate::key::mix::scale;

pub(in crate::catalog) const MAX_SLOTS: u32 = 1 << 28;
/// Blocks average from this many pairs to twice as many, which share 9 bytes of offset and checksum.
const LEAST_MEAN_PAIRS: u64 = 512;
/// Coarse keys are for size more than for speed, so more of them share those bytes.
const LEAST_MEAN_COARSE_PAIRS: u64 = 2048;
const MAX_BUCKETS: u64 = 1 << 32;

/// A catalog's two key spaces. A run belongs to one, and that decides how its blocks are coded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::catalog) enum Space {
    /// In Elias-Fano code.
    Main = 0,
    /// In Rice code.
    Coarse = 1,
}

impl Space {
    pub const ALL: [Self; 2] = [Self::Main, Self::Coarse];
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::catalog) struct Geometry {
    pub space: Space,
    /// The top bits of a hash that are kept.
    pub prefix_bits: u32,
    /// The last bits of the prefix, which are stored in the block that the others choose.
    pub inner_bits: u32,
    pub slots: u32,
    /// This and the next field mean nothing in a run of coarse keys.
    pub layout: Layout,
    /// Twice a count of bits, scaled by this, is that count over the bits of a pair.
    pair_reciprocal: u64,
}

impl Geometry {
    pub fn for_pairs(space: Space, prefix_bits: u32, slots: u32, pairs: u64) -> Option<Self> {
        let least_mean = if space == Space::Main { LEAST_MEAN_PAIRS } else { LEAST_MEAN_COARSE_PAIRS };
        let wanted = (pairs / least_mean).max(1).ilog2();
        let inner_bits = prefix_bits.saturating_sub(wanted).min(62 - slots.checked_ilog2()?);
        // A bucket costs 1.25 bits with its share of a mark, so 0.8 to 1.6 of them for a pair is best.
        let width = (u128::from(slots) << prefix_bits) * 5 / 4 / u128::from(pairs.max(1));
        let low_bits = if space == Space::Main { width.max(1).ilog2().min(WINDOW) } else { 0 };
        Self::checked(space, prefix_bits, inner_bits, low_bits, slots)
    }

    pub fn checked(
        space: Space,
        prefix_bits: u32,
        inner_bits: u32,
        low_bits: u32,
        slots: u32,
    ) -> Option<Self> {
        let valid = PREFIX_BITS.contains(&prefix_bits)
            && (1..=MAX_SLOTS).contains(&slots)
            && inner_bits <= prefix_bits.min(62 - slots.ilog2())
            && low_bits <= if space == Space::Main { WINDOW } else { 0 };
        let buckets = valid.then(|| match space {
            Space::Main => (u64::from(slots) << inner_bits).div_ceil(1 << low_bits),
            Space::Coarse => 1,
        })?;
        (buckets <= MAX_BUCKETS).then(|| Self {
            space,
            prefix_bits,
            inner_bits,
            slots,
            layout: Layout::new(low_bits, buckets),
            pair_reciprocal: (1_u64 << 63).div_ceil(u64::from(low_bits) + 1),
        })
    }

    pub fn blocks(&self) -> u64 {
        1 << (self.prefix_bits - self.inner_bits)
    }

    /// A block's values are below this.
    pub(super) fn values(&self) -> u64 {
        u64::from(self.slots) << self.inner_bits
    }

    /// A hash's block, and the value that it has there with slot 0.
    #[inline(always)]
    pub fn place(&self, hash: u64) -> (u64, u64) {
        let prefix = hash >> (64 - self.prefix_bits);
        (prefix >> self.inner_bits, (prefix & mask(self.inner_bits)) * u64::from(self.slots))
    }

    /// The reverse of `place`: a stored value's hash, as far as it is kept, and its slot.
    #[inline(always)]
    pub(super) fn pair(&self, block: u64, value: u64) -> (u64, u32) {
        let slots = u64::from(self.slots);
        (((block << self.inner_bits) | (value / slots)) << (64 - self.prefix_bits), (value % slots) as u32)
    }

    /// How many pairs a block of `len` bytes has room for. Its low bits start after that many ones.
    #[inline(always)]
    pub(super) fn room(&self, len: u64) -> Option<u64> {
        let bits = len.wrapping_mul(8).wrapping_sub(self.layout.empty_bits);
        (bits.cast_signed() >= 0).then(|| scale(2 * bits, self.pair_reciprocal).0)
    }
}
