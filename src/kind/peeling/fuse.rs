//! Binary fuse filters (Graf and Lemire): a key has one slot in each of three consecutive segments.

use super::Placement;
use crate::key::mix::scale;

#[derive(Clone, Copy)]
pub(crate) struct Fuse {
    /// Of a segment: a power of two.
    length: u32,
    /// The slots of all segments but the last two, where a key can start.
    starts: u32,
}

// SAFETY: the first position is below `starts`, and the xors keep the others in the next two segments.
#[allow(unsafe_code, reason = "kernel")]
unsafe impl Placement for Fuse {
    const NAME: &str = "fuse";
    const WIDTHS: &[u32] = &[8, 16, 32];
    const SLOTS_PER_KEY: f64 = 1.125;
    const ORDERED: bool = true;

    fn for_keys(keys: u64, attempt: u32) -> Self {
        // The paper's formulas.
        let log_keys = libm::log(keys.max(2) as f64);
        let length = 1_u64 << (log_keys / libm::log(3.33) + 2.25) as u32;
        let slots_per_key = (0.875 + 0.25 * libm::log(1e6) / log_keys).max(Self::SLOTS_PER_KEY);
        // Past a million keys, shorter segments than the paper's peel as surely, and fit a cache.
        let length = length.min((length / 4).max(1 << 13));
        let slots = ((keys as f64 * slots_per_key).round() as u64).next_multiple_of(length).max(3 * length);
        // At some sizes the segments are too few for any seed, so every other attempt halves them.
        let length = length >> (attempt % 2);
        Self { length: length as u32, starts: (slots - 2 * length) as u32 }
    }

    fn from_fields(length: u32, count: u32) -> Option<Self> {
        count.checked_add(2)?.checked_mul(length)?;
        (length.is_power_of_two() && count > 0).then(|| Self { length, starts: count * length })
    }

    fn fields(self) -> (u32, u32) {
        (self.length, self.starts / self.length)
    }

    #[inline(always)]
    fn slots(self) -> usize {
        self.starts as usize + 2 * self.length as usize
    }

    #[inline(always)]
    fn positions(self, hash: u64) -> [usize; 3] {
        let (first, mask) = (scale(hash, self.starts.into()).0 as u32, self.length - 1);
        let second = (first + self.length) ^ ((hash >> 18) as u32 & mask);
        let third = (first + 2 * self.length) ^ (hash as u32 & mask);
        [first as usize, second as usize, third as usize]
    }
}
