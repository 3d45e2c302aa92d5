//! The one probe of fuse and xor filters, built or imported.
#![allow(unsafe_code, reason = "kernel")]

use super::{Layout, Placement, fingerprint, rate_of};
use crate::kernel::{Lanes, prefetch};
use crate::reader::Probe;

#[derive(Clone)]
pub(super) struct Fingerprints<'a, S, const BYTES: usize> {
    layout: Layout<S>,
    slots: &'a [[u8; BYTES]],
}

impl<'a, S: Placement, const BYTES: usize> Fingerprints<'a, S, BYTES> {
    pub fn new(layout: Layout<S>, payload: &'a [u8]) -> Self {
        let slots = payload.as_chunks().0;
        assert_eq!(slots.len(), layout.placement.slots());
        Self { layout, slots }
    }
}

// SAFETY: it is plain data.
unsafe impl<S: Placement, const BYTES: usize> Probe for Fingerprints<'_, S, BYTES> {
    /// Three slots and a fingerprint.
    type Place = [u32; 4];

    #[inline(always)]
    fn locate(&self, hash: u64) -> [u32; 4] {
        let hash = self.layout.rehash.apply(hash);
        let [a, b, c] = self.layout.placement.positions(hash);
        [a as u32, b as u32, c as u32, fingerprint(hash) as u32]
    }

    #[inline(always)]
    fn prefetch(&self, [a, b, c, _]: [u32; 4]) {
        for slot in [a, b, c] {
            prefetch(self.slots, slot as usize);
        }
    }

    #[inline(always)]
    unsafe fn test<L: Lanes>(&self, _lanes: L, [a, b, c, mut sum]: [u32; 4], _hash: u64) -> bool {
        for slot in [a, b, c] {
            let mut word = [0; 4];
            // SAFETY: a placement's positions are below its slots, and `new` checked that all are here.
            word[..BYTES].copy_from_slice(unsafe { self.slots.get_unchecked(slot as usize) });
            sum ^= u32::from_le_bytes(word);
        }
        sum << (32 - 8 * BYTES) == 0
    }

    fn footprint(&self) -> usize {
        size_of_val(self.slots)
    }

    fn expected_rate(&self) -> f64 {
        rate_of(self.layout.bits)
    }

    fn describe(&self) -> String {
        format!("{} slots of {} bits", self.slots.len(), self.layout.bits)
    }
}
