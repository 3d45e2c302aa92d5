//! Segments by formula, and catalogs of them.

use std::path::{Path, PathBuf};

use segfilter::catalog::{Catalog, Folder, UpdateOptions};
use segfilter::scheme::Integers;
use segfilter::{KeyHash, Result};

use crate::common::random;

pub const KEYS: u64 = 5_000;

/// Ids have gaps, as after compactions, so that a hit pays for its look in the table of ids.
pub fn id_of(segment: u64) -> u64 {
    3 * segment + segment % 2
}

pub fn keys_of(segment: u64, count: u64) -> impl Iterator<Item = u64> {
    random(segment).take(count as usize)
}

pub fn absent_keys() -> impl Iterator<Item = u64> {
    random(u64::MAX)
}

pub fn scratch() -> PathBuf {
    env!("CARGO_TARGET_TMPDIR").into()
}

/// Commits segments, each given as its number and its count of keys.
pub fn add(
    path: &Path,
    options: &UpdateOptions,
    segments: impl Iterator<Item = (u64, u64)>,
) -> Result<Catalog> {
    let update = options.begin::<Integers>(Folder::new(path))?;
    for (segment, count) in segments {
        update.add(id_of(segment), keys_of(segment, count))?;
    }
    update.commit()
}

#[allow(unsafe_code, reason = "mapping")]
pub fn map(path: &Path) -> Result<Catalog> {
    // SAFETY: only updates touch the benchmark's catalogs, and they never change a run.
    unsafe { Catalog::map(path) }
}

pub fn measure_false_candidates(catalog: &Catalog, lookups: usize) -> Result<f64> {
    let absent: Vec<_> = absent_keys().take(lookups).map(KeyHash::of).collect();
    Ok(catalog.candidates_batch(&absent)?.iter().map(<[u64]>::len).sum::<usize>() as f64 / lookups as f64)
}
