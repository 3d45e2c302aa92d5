//! Flush and compaction.

use std::time::Instant;

use crate::common::at_most;
use crate::database::{compact, key, open, put};
use crate::{BLOOM, OURS, RIBBON};

const RUNS: u64 = 4;
const RUN_KEYS: u64 = 250_000;

fn nanoseconds_a_key(keys: u64, work: impl FnOnce()) -> f64 {
    let clock = Instant::now();
    work();
    clock.elapsed().as_nanos() as f64 / keys as f64
}

pub fn run() {
    let policies = [BLOOM, RIBBON, OURS];
    let (mut flush, mut compaction) = ([f64::INFINITY; 3], [f64::INFINITY; 3]);
    for _ in 0..7 {
        for (index, policy) in policies.into_iter().enumerate() {
            let folder = tempfile::tempdir().unwrap();
            let (db, _cache) = open(folder.path(), policy, false);
            for run in 0..RUNS {
                put(&db, (0..RUN_KEYS).map(|id| key(id, run)));
                flush[index] = flush[index].min(nanoseconds_a_key(RUN_KEYS, || db.flush().unwrap()));
            }
            compaction[index] = compaction[index].min(nanoseconds_a_key(RUNS * RUN_KEYS, || compact(&db)));
        }
    }
    println!("{:28} flush ns/key  compaction ns/key", "");
    for (index, policy) in policies.into_iter().enumerate() {
        println!("{policy:28} {:12.1} {:18.1}", flush[index], compaction[index]);
    }
    at_most("flush time over Bloom's", flush[2] / flush[0], 1.0);
    at_most("compaction time over Bloom's", compaction[2] / compaction[0], 1.0);
}
