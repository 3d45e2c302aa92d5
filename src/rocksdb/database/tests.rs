//! The parsers on bytes that pass every checksum, as only a fault in their writer could give.

use std::fs;

use rocksdb::DB;

use super::properties::Properties;
use super::{entries, manifest, shim};
use crate::key::mix::noise;

#[test]
fn a_cut_or_mutated_manifest_never_panics() {
    let folder = tempfile::tempdir().unwrap();
    let db = DB::open_default(&folder).unwrap();
    db.put("key", "value").unwrap();
    db.flush().unwrap();
    let mut log = fs::read(super::ManifestVersion::of(folder.path()).unwrap().path).unwrap();
    let real = |bytes: &[u8]| shim::checksum(shim::CRC32C, bytes);
    let tables_in = |found: manifest::Manifest| found.get(&0).map(|family| family.tables.len());
    let counts: Vec<_> =
        (0..=log.len()).map(|len| tables_in(manifest::replay(&log[..len], real).ok()?)).collect();
    assert!(counts.is_sorted() && counts[0].is_none() && counts[log.len()] == Some(1), "{counts:?}");

    let mut at = 0;
    while at < log.len() {
        log[at..at + 4].fill(0);
        at += 7 + usize::from(u16::from_le_bytes([log[at + 4], log[at + 5]]));
    }
    let accepted = (0..20_000).map(noise).filter(|&random| {
        let mut bytes = log.clone();
        bytes[(random >> 32) as usize % log.len()] = random as u8;
        manifest::replay(&bytes, |_| 0).is_ok()
    });
    assert!((1000..19_000).contains(&accepted.count()));
}

#[test]
fn a_random_block_never_panics() {
    let accepted = (0..50_000).filter(|&seed| {
        let mut block: Vec<_> = (0..seed % 24).map(|index| noise(seed << 8 | index) as u8 & 0x83).collect();
        block.extend([0, 0, 0, 0, 1, 0, 0, 0]);
        let outcomes = [false, true].map(|has_deltas| entries::index(&block, has_deltas).is_ok());
        Properties::parse(&block).is_ok() || outcomes.contains(&true)
    });
    assert!((1000..49_000).contains(&accepted.count()));
}
