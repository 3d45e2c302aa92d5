//! What the engines hold: (sensor, time) keys in ten runs, each of which spans all sensors and times.

use std::ops::Range;

use crate::common::random;
use crate::shapes::{DENSE_IDS, Key};

pub const RUNS: usize = 10;

pub struct Readings {
    /// In the order of their writing, a run at a time.
    numbers: Vec<u64>,
    sorted: Vec<u64>,
    universe: u64,
}

impl Readings {
    /// A sensor has about a hundred readings in each run.
    pub fn new(run_keys: usize) -> Self {
        let universe = (DENSE_IDS.universe)(run_keys as u64);
        let numbers: Vec<_> = random(1).take(RUNS * run_keys).map(|pick| pick % universe).collect();
        let mut sorted = numbers.clone();
        sorted.sort_unstable();
        sorted.dedup();
        Self { numbers, sorted, universe }
    }

    pub fn runs(&self) -> impl Iterator<Item = impl Iterator<Item = Key>> {
        self.numbers.chunks(self.numbers.len() / RUNS).map(|run| run.iter().copied().map(DENSE_IDS.key))
    }

    /// Scans of one width, which find so many rows on average, and how many they find in all.
    pub fn scans(&self, mean_rows: f64, count: usize) -> (Vec<Range<Key>>, usize) {
        let width = (mean_rows * self.universe as f64 / self.sorted.len() as f64) as u64;
        let starts = || random(2).take(count).map(|pick| pick % (self.universe - width));
        let rank = |number| self.sorted.partition_point(|&other| other < number);
        let scans = starts().map(|start| (DENSE_IDS.key)(start)..(DENSE_IDS.key)(start + width));
        (scans.collect(), starts().map(|start| rank(start + width) - rank(start)).sum())
    }
}

/// Scans that find this many rows on average find none 95% of the time.
pub const MOSTLY_EMPTY: f64 = 0.0513;
