//! The stored format is a promise: `formats/golden/catalog` must open for ever.

use std::fs;
use std::path::{Path, PathBuf};

use segfilter::catalog::UpdateOptions;
use tempfile::tempdir;

use crate::specification::{self, Files, mix};
use crate::support::*;

pub fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("formats/golden/catalog")
}

pub fn files_in(path: &Path) -> Files {
    let names = file_names(path).into_iter().filter(|name| name != "lock");
    names.map(|name| (name.clone(), fs::read(path.join(name)).unwrap())).collect()
}

fn first_commit() -> Model {
    (0..300).map(|n| (n * n, (1000 * n..1000 * n + n % 7).chain([u64::MAX]).collect())).collect()
}

pub fn model() -> Model {
    let mut model = first_commit();
    model.retain(|id, _| ![4, 9, 16].contains(id));
    model.extend([(4, (0..50).collect()), (5, vec![])]);
    model
}

/// The formula in `formats/catalog.md`.
fn write(path: &Path) {
    let options = UpdateOptions::default().capacity(2000);
    build(path, &options, &first_commit());
    let mut update = begin(path, &options);
    assert!(update.remove(4).unwrap() && update.remove(9).unwrap());
    update.mark_always(16).unwrap();
    update.add(4, 0..50_u64).unwrap();
    update.add(5, 0..0_u64).unwrap();
    update.set_attachment(b"golden".into());
    update.commit().unwrap();
}

#[test]
#[ignore = "makes the golden files of a new format version"]
fn write_golden_files() {
    assert!(!folder().exists(), "golden files are never replaced");
    write(&folder());
    fs::remove_file(folder().join("lock")).unwrap();
}

#[test]
fn the_golden_catalog_opens_and_answers() {
    for catalog in both(&folder()) {
        check(&catalog, &model());
        assert_eq!((catalog.attachment(), catalog.always_candidates()), (&b"golden"[..], &[16][..]));
        assert_eq!((catalog.generation(), catalog.capacity(), catalog.runs().len()), (2, 3276, 2));
    }
}

#[test]
fn the_specification_is_enough_to_read_it() {
    let stored = specification::read(&files_in(&folder()));
    let mut found: Vec<_> = stored.runs.iter().flat_map(|run| run.pairs.clone()).collect();
    let mut expected = Vec::new();
    for (id, keys) in model() {
        expected.extend(keys.iter().map(|&key| (mix(key) >> (64 - stored.runs[0].prefix_bits), id)));
    }
    found.sort_unstable();
    expected.sort_unstable();
    assert_eq!(found, expected);
    assert!(stored.runs[0].marks.contains(&-128), "the popular key should defeat some marks");
}

#[test]
fn the_same_updates_write_the_same_catalog_today() {
    let today = tempdir().unwrap();
    write(today.path());
    assert_eq!(specification::read(&files_in(today.path())), specification::read(&files_in(&folder())));
}
