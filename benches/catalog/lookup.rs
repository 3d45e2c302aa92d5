//! Lookup times. Every contestant starts from the key, and gives the list of candidates.

use std::hint::black_box;
use std::path::PathBuf;

use segfilter::catalog::{Catalog, UpdateOptions};
use segfilter::{KeyHash, Result};
use xorf::{BinaryFuse16, Filter};

use crate::common::{at_least, at_most, race, random};
use crate::data::{self, KEYS, absent_keys, id_of, keys_of};

const SEGMENTS: u64 = 10_000;
/// Enough that a round finds little of what the last one left in the caches.
const LOOKUPS: usize = 1_000_000;
const ROUNDS: usize = 5;
/// Each of these probes every filter.
const FILTER_LOOKUPS: usize = 1_000;

/// A catalog with the default options, built in one commit.
fn kept(segments: u64) -> Result<PathBuf> {
    let path = data::scratch().join(format!("catalog-{segments}"));
    if !Catalog::open(&path).is_ok_and(|catalog| catalog.pair_count() == segments * KEYS) {
        let _ = std::fs::remove_dir_all(&path);
        data::add(&path, &UpdateOptions::default(), (0..segments).map(|segment| (segment, KEYS)))?;
    }
    Ok(path)
}

pub fn prepare() -> Result<()> {
    kept(SEGMENTS).and(kept(10 * SEGMENTS)).map(drop)
}

/// As many keys from each segment, shuffled.
fn present_keys(segments: u64) -> Vec<u64> {
    let keys = (0..segments).flat_map(|segment| keys_of(segment, LOOKUPS as u64 / segments));
    let mut keys: Vec<_> = random(7 << 40).zip(keys).collect();
    keys.sort_unstable();
    keys.into_iter().map(|(_, key)| key).collect()
}

pub fn one_by_one(catalog: &Catalog, keys: &[u64]) {
    let mut ids = Vec::new();
    for key in keys {
        catalog.candidates_into(KeyHash::of(key), &mut ids).expect("the catalog is whole");
        black_box(&ids);
    }
}

fn batched(catalog: &Catalog, keys: &[u64]) {
    for keys in keys.chunks(1024) {
        let hashes: Vec<_> = keys.iter().map(KeyHash::of).collect();
        black_box(catalog.candidates_batch(&hashes).expect("the catalog is whole"));
    }
}

/// Returns the count of candidates.
fn loop_over(filters: &[BinaryFuse16], keys: &[u64]) -> usize {
    let mut ids = Vec::new();
    let mut count = |key| {
        ids.clear();
        ids.extend(
            filters.iter().zip(0..).filter(|(filter, _)| filter.contains(key)).map(|(_, at)| id_of(at)),
        );
        black_box(&ids).len()
    };
    keys.iter().map(&mut count).sum()
}

pub fn beside_filters() -> Result<()> {
    let path = kept(SEGMENTS)?;
    let (mapped, unmapped) = (data::map(&path)?, Catalog::open(&path)?);
    let filter = |segment| BinaryFuse16::try_from(&keys_of(segment, KEYS).collect::<Vec<_>>());
    let filters: Vec<_> = (0..SEGMENTS).map(|segment| filter(segment).expect("distinct keys")).collect();
    let absent: Vec<_> = absent_keys().take(LOOKUPS).collect();

    println!("{SEGMENTS} segments of {KEYS} keys, ns a lookup");
    for (name, keys) in [("absent", &absent), ("present", &present_keys(SEGMENTS))] {
        let counts = [LOOKUPS, LOOKUPS, LOOKUPS / 20, FILTER_LOOKUPS];
        let times = race(
            ROUNDS,
            &mut [
                &mut || one_by_one(&mapped, keys),
                &mut || batched(&mapped, keys),
                &mut || one_by_one(&unmapped, &keys[..counts[2]]),
                &mut || _ = loop_over(&filters, &keys[..counts[3]]),
            ],
        );
        let [single, batch, read, peer] = std::array::from_fn(|at| times[at] / counts[at] as f64);
        println!(
            "  {name}: mapped {single:.0}, batched {batch:.0}, not mapped {read:.0}, BinaryFuse16 loop {peer:.0}"
        );
        at_least(format!("lookup of {name} keys, times faster than the loop"), peer / single, 1000.0);
    }

    let ours = data::measure_false_candidates(&mapped, LOOKUPS)?;
    let theirs = loop_over(&filters, &absent[..5 * FILTER_LOOKUPS]) as f64 / (5 * FILTER_LOOKUPS) as f64;
    let bits = |bytes: u64| 8.0 * bytes as f64 / (SEGMENTS * KEYS) as f64;
    let their_bits = bits(filters.iter().map(|filter| 2 * filter.len() as u64).sum());
    println!("  catalog: {ours:.4} false candidates, {:.2} bits a pair", bits(mapped.size()));
    println!("  BinaryFuse16: {theirs:.4} false candidates, {their_bits:.2} bits a pair");
    at_most("false candidates, as a share of the loop's", ours / theirs, 1.0);
    Ok(())
}

/// Nanoseconds for one random read of a catalog's run, each waiting for the last: what the machine alone
/// adds when a catalog grows.
#[allow(unsafe_code, reason = "mapping")]
fn one_miss(segments: u64) -> Result<f64> {
    let path = kept(segments)?;
    let file = std::fs::File::open(path.join(&Catalog::open(&path)?.runs()[0].name))?;
    // SAFETY: a run never changes.
    let bytes = unsafe { memmap2::MmapOptions::new().populate().map(&file) }?;
    let place = |number: u64| ((u128::from(number) * bytes.len() as u128) >> 64) as usize;
    let read = |last: u8, number: u64| bytes[place(number ^ u64::from(last))];
    Ok(race(3, &mut [&mut || _ = black_box(absent_keys().take(LOOKUPS).fold(0, read))])[0] / LOOKUPS as f64)
}

pub fn at_scale() -> Result<()> {
    let [small, large] = [SEGMENTS, 10 * SEGMENTS];
    let catalogs = [data::map(&kept(small)?)?, data::map(&kept(large)?)?];
    let absent: Vec<_> = absent_keys().take(LOOKUPS).collect();
    let present = [small, large].map(present_keys);
    println!("{small} and {large} segments, ns a lookup");
    println!("  one cache miss: {:.0} and {:.0}", one_miss(small)?, one_miss(large)?);
    for (name, keys) in [("absent", [&absent, &absent]), ("present", [&present[0], &present[1]])] {
        let times = race(
            ROUNDS,
            &mut [
                &mut || one_by_one(&catalogs[0], keys[0]),
                &mut || one_by_one(&catalogs[1], keys[1]),
                &mut || batched(&catalogs[0], keys[0]),
                &mut || batched(&catalogs[1], keys[1]),
            ],
        );
        let [few, many, few_batched, many_batched] = std::array::from_fn(|at| times[at] / LOOKUPS as f64);
        println!("  {name}: {few:.0} and {many:.0}; batched {few_batched:.0} and {many_batched:.0}");
        at_most(format!("lookup of {name} keys, time among ten times the segments"), many / few, 1.25);
    }
    Ok(())
}
