//! 400,000 small segments: the memory that an update takes, and the first lookup after opening.

use std::fs;

use segfilter::catalog::{Catalog, Folder, UpdateOptions};
use segfilter::{Error, KeyHash, Result};

use crate::common::{at_most, race};
use crate::data;

const SEGMENTS: u64 = 400_000;
const KEYS: u64 = 25;

/// From Linux's account of this process.
fn mebibytes(field: &str) -> Result<f64> {
    let status = fs::read_to_string("/proc/self/status")?;
    let line = status.lines().find_map(|line| line.strip_prefix(field)).unwrap();
    Ok(line.trim_end_matches("kB").trim().parse::<f64>().unwrap() / 1024.0)
}

pub fn run() -> Result<()> {
    // Memory that the allocator kept from one round would hide the next one's, so all count from here.
    let before = mebibytes("VmRSS:")?;
    // This resets the peak.
    fs::write("/proc/self/clear_refs", "5")?;
    for (budget, coarse) in [(32, false), (64, true)] {
        let folder = tempfile::tempdir_in(data::scratch())?;
        let update = UpdateOptions::default().memory_budget(budget << 20).begin(Folder::new(&folder))?;
        for segment in 0..SEGMENTS {
            let keys = || data::keys_of(segment, KEYS).chain([0]);
            update.add(data::id_of(segment), keys())?;
            if coarse {
                update.try_add_coarse(data::id_of(segment), keys().map(KeyHash::of).map(Ok::<_, Error>))?;
            }
        }
        update.commit()?;
        let peak = mebibytes("VmHWM:")? - before;
        at_most(format!("MiB for {SEGMENTS} segments, with coarse keys: {coarse}"), peak, budget as f64);

        let key = data::keys_of(SEGMENTS / 2, 1).next().unwrap();
        let time = race(20, &mut [&mut || drop(Catalog::open(&folder).unwrap().candidates(key).unwrap())])[0];
        println!("opening them, and a first lookup: {:.0} µs", time / 1e3);
    }
    Ok(())
}
