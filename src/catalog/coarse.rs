//! Coarse keys: a second key space, for lookups whose candidates are intersected.
//!
//! Each segment keeps prefixes just long enough for its own count of keys, so a lookup is wrong for a
//! fixed share of the segments, however many there are and however they differ in size.

use super::run::Space;
use super::snapshot::Catalog;
use crate::error::Result;
use crate::key::KeyHash;
use crate::key::mix::mix;
use crate::key::scheme::Scheme;

/// Hashes that were chosen for being the least of their neighbours have biased top bits, and those are
/// the bits that a run keeps.
#[inline(always)]
pub(super) fn stored_hash<S: Scheme>(hash: KeyHash<S>) -> u64 {
    mix(hash.to_bits())
}

impl Catalog {
    /// The segments whose [coarse keys](super::Update::try_add_coarse) may include every one of the hashes,
    /// ascending, with those that are always candidates.
    ///
    /// It speaks only of [`coarse_segments`](Self::coarse_segments), and for no hashes gives them all.
    pub fn coarse_candidates_of_all<S: Scheme>(&self, hashes: &[KeyHash<S>]) -> Result<Vec<u64>> {
        self.check_scheme(S::ID)?;
        if hashes.is_empty() {
            return self.coarse_segments();
        }
        let hashes: Vec<_> = hashes.iter().copied().map(stored_hash).collect();
        self.candidates_by_run(Space::Coarse, |run| run.slots_with_all(&hashes))
    }

    /// The ids of the segments that were given coarse keys or are always candidates, ascending.
    pub fn coarse_segments(&self) -> Result<Vec<u64>> {
        self.segments_of(Space::Coarse)
    }

    /// How many (coarse key, segment) pairs it holds. Keys of a segment that share a prefix count once.
    pub fn coarse_pair_count(&self) -> u64 {
        self.members(Space::Coarse).map(|(entry, _)| entry.live_pairs()).sum()
    }

    /// The bytes of the coarse keys' runs, which are part of [`size`](Self::size).
    pub fn coarse_size(&self) -> u64 {
        self.members(Space::Coarse).map(|(entry, _)| entry.file_len).sum()
    }
}
