//! Single and batched probing, written once for every kind and kernel.

use super::Lanes;
use super::portable::Portable;

/// How one kind tests a hash. The methods must be `#[inline(always)]`.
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

/// An open filter of any kind.
///
/// The probing methods are `unsafe` only because Rust demands it of trait methods that enable CPU
/// features. They ask nothing of the caller, since a reader holds its kernel's proof.
///
/// # Safety
/// The value must not change through a shared reference, since `AnyReader` holds it as plain bytes.
pub(crate) unsafe trait Reader: Send + Sync {
    unsafe fn one(&self, hash: u64) -> bool;
    unsafe fn many(&self, hashes: &[u64], answers: &mut [bool]);
    fn expected_rate(&self) -> f64;
    fn describe(&self) -> String;
}

#[derive(Clone)]
pub(super) struct Bound<L, P> {
    pub lanes: L,
    pub probe: P,
}

/// Up to this size a filter stays in the nearest caches while a long batch runs.
const CACHED_BYTES: usize = 256 << 10;
/// How many cache misses a batch overlaps.
const AHEAD: usize = 32;

impl<L: Lanes, P: Probe> Bound<L, P> {
    #[inline(always)]
    pub fn probe_one(&self, hash: u64) -> bool {
        // SAFETY: the place comes from `locate`.
        unsafe { self.probe.test(self.lanes, self.probe.locate(hash), hash) }
    }

    #[inline(always)]
    pub fn probe_many(&self, hashes: &[u64], answers: &mut [bool]) {
        let cached = self.probe.footprint() <= CACHED_BYTES && hashes.len() > AHEAD;
        if cached && !P::LOCATE_AHEAD {
            for (answer, &hash) in answers.iter_mut().zip(hashes) {
                *answer = self.probe_one(hash);
            }
            return;
        }
        let mut places = [P::Place::default(); AHEAD];
        for (hashes, answers) in hashes.chunks(AHEAD).zip(answers.chunks_mut(AHEAD)) {
            for (place, &hash) in places.iter_mut().zip(hashes) {
                *place = self.probe.locate(hash);
                if !cached {
                    self.probe.prefetch(*place);
                }
            }
            for ((answer, &place), &hash) in answers.iter_mut().zip(&places).zip(hashes) {
                // SAFETY: the loop above located a place for each of these hashes.
                *answer = unsafe { self.probe.test(self.lanes, place, hash) };
            }
        }
    }
}

/// Makes `Bound<$lanes, _>` a reader whose probes are compiled with the given attribute.
macro_rules! reader {
    ($lanes:ty $(, #[$features:meta])?) => {
        // SAFETY: `Probe` asks the same, and lanes are empty.
        unsafe impl<P: $crate::kernel::Probe> $crate::kernel::Reader for $crate::kernel::probe::Bound<$lanes, P> {
            $(#[$features])?
            unsafe fn one(&self, hash: u64) -> bool {
                self.probe_one(hash)
            }
            $(#[$features])?
            unsafe fn many(&self, hashes: &[u64], answers: &mut [bool]) {
                self.probe_many(hashes, answers)
            }
            fn expected_rate(&self) -> f64 {
                self.probe.expected_rate()
            }
            fn describe(&self) -> String {
                self.probe.describe()
            }
        }
    };
}
#[cfg(target_arch = "x86_64")]
pub(super) use reader;

reader!(Portable);

/// Asks for the cache line of `items[index]`. An index out of range is harmless.
#[inline(always)]
pub(crate) fn prefetch<T>(items: &[T], index: usize) {
    let address = items.as_ptr().wrapping_add(index);
    #[cfg(target_arch = "x86_64")]
    // SAFETY: SSE is part of x86-64, and a prefetch neither reads nor faults.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a prefetch neither reads nor faults.
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
    let _ = address;
}
