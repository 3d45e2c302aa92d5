//! Probing a stored Bloom filter. Its reads are scattered, so it has no use for lanes.
#![allow(unsafe_code, reason = "kernel: a reader promises that it is plain data")]

use super::{Layout, any_stage_contains};
use crate::kernel::{Lanes, Lookup};
use crate::reader::Reader;

impl Lookup for Layout<'_> {
    #[inline(always)]
    fn find<L: Lanes>(&self, _lanes: L, hash: u64) -> bool {
        match self {
            Self::Fixed(stage) => stage.shape.contains(stage.words, hash),
            Self::Scalable(_, stages) => {
                any_stage_contains(stages.iter().map(|stage| (&stage.shape, stage.words)), hash)
            }
        }
    }
}

// SAFETY: it is plain data.
unsafe impl Reader for Layout<'_> {
    #[inline(always)]
    fn find_each<L: Lanes>(&self, _lanes: L, hashes: &[u64], answers: &mut [bool]) {
        answers.fill(false);
        for stage in self.stages() {
            stage.shape.mark_present(stage.words, hashes, answers);
        }
    }

    fn expected_rate(&self) -> f64 {
        let rates = self.stages().iter().map(|stage| stage.shape.rate_with(stage.keys));
        rates.fold(0.0, |so_far, rate| so_far + (1.0 - so_far) * rate)
    }

    fn describe(&self) -> String {
        match self {
            Self::Fixed(stage) => stage.shape.to_string(),
            Self::Scalable(plan, stages) => {
                let bits: u64 = stages.iter().map(|stage| stage.shape.bits()).sum();
                format!("scalable, {bits} bits in {} stages, growing by {}", stages.len(), plan.growth as u8)
            }
        }
    }
}
