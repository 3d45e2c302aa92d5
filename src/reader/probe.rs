//! Single and batched probing, written once for the families that find a place and then test it.

use super::Reader;
use crate::kernel::{Lanes, Lookup};

/// Up to this size a filter stays in the nearest caches while a long batch runs.
pub(crate) const CACHED_BYTES: usize = 256 << 10;
/// How many cache misses a batch overlaps.
const AHEAD: usize = 32;

/// How one family tests a hash. The methods that a probe calls must be `#[inline(always)]`.
///
/// # Safety
/// As for [`Reader`].
pub(crate) unsafe trait Probe: Clone + Send + Sync {
    /// Where a hash leads.
    type Place: Copy + Default;
    /// Whether locating is so long a chain that it pays to run ahead even when nothing misses the cache.
    const LOCATE_AHEAD: bool = false;

    fn locate(&self, hash: u64) -> Self::Place;
    fn prefetch(&self, place: Self::Place);
    /// # Safety
    /// `place` must come from this value's `locate`.
    unsafe fn test<L: Lanes>(&self, lanes: L, place: Self::Place, hash: u64) -> bool;

    /// The bytes that probes spread over.
    fn footprint(&self) -> usize;
    /// The share of absent keys that pass.
    fn expected_rate(&self) -> f64;
    /// The geometry in a few words, for people.
    fn describe(&self) -> String;
}

impl<P: Probe> Lookup for P {
    #[inline(always)]
    fn find<L: Lanes>(&self, lanes: L, hash: u64) -> bool {
        // SAFETY: the place comes from `locate`.
        unsafe { self.test(lanes, self.locate(hash), hash) }
    }
}

// SAFETY: `Probe` makes the same promise.
unsafe impl<P: Probe> Reader for P {
    #[inline(always)]
    fn find_each<L: Lanes>(&self, lanes: L, hashes: &[u64], answers: &mut [bool]) {
        let cached = self.footprint() <= CACHED_BYTES && hashes.len() > AHEAD;
        if cached && !P::LOCATE_AHEAD {
            for (answer, &hash) in answers.iter_mut().zip(hashes) {
                *answer = self.find(lanes, hash);
            }
            return;
        }
        let mut places = [P::Place::default(); AHEAD];
        for (hashes, answers) in hashes.chunks(AHEAD).zip(answers.chunks_mut(AHEAD)) {
            for (place, &hash) in places.iter_mut().zip(hashes) {
                *place = self.locate(hash);
                if !cached {
                    self.prefetch(*place);
                }
            }
            for ((answer, &place), &hash) in answers.iter_mut().zip(&places).zip(hashes) {
                // SAFETY: the loop above located a place for each of these hashes.
                *answer = unsafe { self.test(lanes, place, hash) };
            }
        }
    }

    fn expected_rate(&self) -> f64 {
        Probe::expected_rate(self)
    }

    fn describe(&self) -> String {
        Probe::describe(self)
    }
}
