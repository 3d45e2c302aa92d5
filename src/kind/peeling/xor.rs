//! Xor filters (Graf and Lemire): a key has one slot in each third of the array.

use super::Placement;
use crate::key::mix::scale;

#[derive(Clone, Copy)]
pub(crate) struct Xor {
    third: u32,
}

// SAFETY: each position is scaled into its own third.
#[allow(unsafe_code, reason = "kernel")]
unsafe impl Placement for Xor {
    const NAME: &str = "xor";
    const WIDTHS: &[u32] = &[8, 16];
    const SLOTS_PER_KEY: f64 = 1.23;
    const ORDERED: bool = false;

    fn for_keys(keys: u64, _attempt: u32) -> Self {
        Self { third: ((32 + keys * 123 / 100) / 3) as u32 }
    }

    fn from_fields(length: u32, count: u32) -> Option<Self> {
        (count == 3 && length.checked_mul(3)? > 0).then_some(Self { third: length })
    }

    fn fields(self) -> (u32, u32) {
        (self.third, 3)
    }

    #[inline(always)]
    fn slots(self) -> usize {
        3 * self.third as usize
    }

    #[inline(always)]
    fn positions(self, hash: u64) -> [usize; 3] {
        let within = |rotation| scale(hash.rotate_left(rotation), self.third.into()).0 as usize;
        [within(0), self.third as usize + within(21), 2 * self.third as usize + within(42)]
    }
}
