//! The filter of no keys, which several kinds store as no payload.
#![allow(unsafe_code, reason = "kernel")]

use crate::kernel::Lanes;
use crate::reader::Probe;

#[derive(Clone)]
pub(super) struct Empty;

// SAFETY: it is plain data.
unsafe impl Probe for Empty {
    type Place = ();

    fn locate(&self, _hash: u64) {}

    fn prefetch(&self, (): ()) {}

    unsafe fn test<L: Lanes>(&self, _lanes: L, (): (), _hash: u64) -> bool {
        false
    }

    fn footprint(&self) -> usize {
        0
    }

    fn expected_rate(&self) -> f64 {
        0.0
    }

    fn describe(&self) -> String {
        "empty".into()
    }
}
