//! How an update divides its memory.
//!
//! Half is for the new pairs and the lists of segments, throughout. The other half is first for the
//! threads that add segments, and then for writing.

use crate::error::{Error, Result};

const LEAST_BUDGET: usize = 1 << 20;
/// A segment's record in the update or in its old run, its place in the new run's table, and its share of
/// a block that a popular key swells.
const BYTES_PER_SEGMENT: u64 = 80;
/// Finding the distinct hashes among some takes up to this many times their bytes.
const ADDING_OVERHEAD: usize = 4;
/// Callers' threads are only known as they come, so room is kept for this many from the start.
const LEAST_ADDERS: usize = 4;
/// Below this, a thread would spill the hashes of even a small segment.
const LEAST_FOR_ADDING: usize = 32 << 10;

#[derive(Clone, Copy, Debug)]
pub(super) struct Budget(pub usize);

impl Budget {
    pub fn check(self) -> Result<()> {
        match self.0 {
            LEAST_BUDGET.. => Ok(()),
            bytes => {
                Err(Error::Invalid(format!("a memory budget must be at least 1 MiB, not {bytes} bytes")))
            }
        }
    }

    /// For the new pairs of each of `spaces` key spaces.
    pub fn pending(self, segments: u64, spaces: usize) -> usize {
        let lists = usize::try_from(segments.saturating_mul(BYTES_PER_SEGMENT)).unwrap_or(usize::MAX);
        ((self.0 / 2).saturating_sub(lists) / spaces).max(self.least_pending())
    }

    /// What the new pairs of a key space keep however many segments there are.
    pub fn least_pending(self) -> usize {
        self.0 / 16
    }

    /// For the hashes of one segment, on each of `threads` threads.
    pub fn adding(self, threads: usize) -> usize {
        (self.0 / 2 / ADDING_OVERHEAD / threads.max(LEAST_ADDERS)).max(LEAST_FOR_ADDING)
    }

    /// Only half of its half, since the allocator may keep what the adding threads gave back.
    pub fn writing(self) -> usize {
        self.0 / 4
    }
}
