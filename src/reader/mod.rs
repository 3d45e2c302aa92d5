//! Open filters: what each family's reader must do, and one type that holds any of them.
#![allow(unsafe_code, reason = "kernels")]

mod any;
mod probe;

pub(crate) use any::AnyReader;
pub(crate) use probe::{CACHED_BYTES, Probe};

use crate::kernel::{Lanes, Lookup};

/// An open filter of one family. Its [`Lookup`] says whether one hash may be present.
///
/// # Safety
/// The value must not change through a shared reference, since [`AnyReader`] holds it as plain bytes.
pub(crate) unsafe trait Reader: Lookup + Clone + Send + Sync {
    /// Answers for each hash, with the cache misses overlapped. It must be `#[inline(always)]`.
    fn find_each<L: Lanes>(&self, lanes: L, hashes: &[u64], answers: &mut [bool]);
    /// The share of absent keys that pass.
    fn expected_rate(&self) -> f64;
    /// The geometry in a few words, for people.
    fn describe(&self) -> String;
}
