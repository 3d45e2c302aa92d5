//! What building and updating cost, and what many updates do to lookups.

use std::collections::HashMap;
use std::time::Instant;

use segfilter::Result;
use segfilter::catalog::UpdateOptions;

use crate::common::race;
use crate::data::{self, KEYS};
use crate::lookup::one_by_one;

const SEGMENTS: u64 = 10_000;
const COMMITS: u64 = 1_000;

pub fn run() -> Result<()> {
    let folder = tempfile::tempdir_in(data::scratch())?;
    let (path, options) = (folder.path(), UpdateOptions::default().threads(1));
    let clock = Instant::now();
    let built = data::add(path, &options, (0..SEGMENTS).map(|segment| (segment, KEYS)))?;
    let each = clock.elapsed().as_nanos() as f64 / built.pair_count() as f64;
    println!("building {SEGMENTS} segments of {KEYS} keys on one thread: {each:.1} ns a pair");
    let before = data::map(path)?;

    let (clock, mut written) = (Instant::now(), HashMap::new());
    for segment in SEGMENTS..SEGMENTS + COMMITS {
        let catalog = data::add(path, &options, [(segment, KEYS)].into_iter())?;
        written.extend(catalog.runs().into_iter().map(|run| (run.name, run.size)));
    }
    let each = clock.elapsed().as_secs_f64() * 1e3 / COMMITS as f64;
    written.remove(&built.runs()[0].name);
    let kib = written.values().sum::<u64>() / COMMITS / 1024;
    println!("{COMMITS} more commits of one segment: {each:.2} ms and {kib} KiB of runs each");

    let after = data::map(path)?;
    let keys: Vec<_> = data::absent_keys().take(1_000_000).collect();
    let times = race(3, &mut [&mut || one_by_one(&before, &keys), &mut || one_by_one(&after, &keys)]);
    let [first, last] = [times[0], times[1]].map(|time| time / keys.len() as f64);
    println!("a lookup: {first:.0} ns before, and {last:.0} ns after, in {} runs", after.runs().len());
    Ok(())
}
