//! The stored format is a promise: the catalogs in `formats/golden` must open for ever.

use std::fs;
use std::path::{Path, PathBuf};

use segfilter::KeyHash;
use segfilter::catalog::{Catalog, UpdateOptions};
use segfilter::scheme::SchemeId;
use tempfile::tempdir;

use crate::specification::{self, Files, mix, reseal_like};
use crate::store::Store;
use crate::support::*;

/// Of the current version.
pub fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("formats/golden/catalog-2")
}

pub fn folder_of_version_1() -> PathBuf {
    folder().with_file_name("catalog")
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

pub fn coarse_model() -> Model {
    (10..50).map(|n| (n * n, (100 * n..100 * n + 4).chain([u64::MAX]).collect())).collect()
}

fn attached_bytes() -> Vec<u8> {
    (0..4200).map(|n| (n % 251) as u8).collect()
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
    coarse_model().iter().for_each(|(&id, keys)| add_coarse(&update, id, keys));
    update.attach_file("notes", attached_bytes());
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
fn the_golden_catalogs_open_and_answer() {
    for (folder, runs) in [(folder_of_version_1(), 2), (folder(), 3)] {
        for catalog in both(&folder) {
            check(&catalog, &model());
            assert_eq!((catalog.attachment(), catalog.always_candidates()), (&b"golden"[..], &[16][..]));
            assert_eq!((catalog.generation(), catalog.capacity(), catalog.runs().len()), (2, 3276, runs));
        }
    }
    for catalog in both(&folder()) {
        check_coarse(&catalog, &coarse_model());
        assert_eq!(read_whole(&catalog, "notes"), attached_bytes());
    }
}

#[test]
fn the_specification_is_enough_to_read_them() {
    for (folder, coarse_model) in [(folder_of_version_1(), Model::new()), (folder(), coarse_model())] {
        let stored = specification::read(&files_in(&folder));
        for (coarse, model) in [(false, model()), (true, coarse_model)] {
            let runs: Vec<_> = stored.runs.iter().filter(|run| run.coarse == coarse).collect();
            let mut found: Vec<_> = runs.iter().flat_map(|run| run.pairs.clone()).collect();
            let prefix = |key| if coarse { mix(mix(key)) } else { mix(key) } >> (64 - runs[0].prefix_bits);
            let mut expected = Vec::new();
            for (id, keys) in model {
                expected.extend(keys.iter().map(|&key| (prefix(key), id)));
            }
            found.sort_unstable();
            expected.sort_unstable();
            if coarse {
                expected.dedup();
            }
            assert_eq!(found, expected);
        }
        assert!(stored.runs[0].marks.contains(&-128), "the popular key should defeat some marks");
    }
    assert_eq!(specification::read(&files_in(&folder())).files, [("notes".into(), attached_bytes())].into());
}

#[test]
fn a_catalog_of_version_1_is_updated_and_merged() {
    for compact in [false, true] {
        let store = Store::holding(&files_in(&folder_of_version_1()), false);
        let mut update = UpdateOptions::default().begin(store.clone()).unwrap();
        let mut model = model();
        assert!(update.remove(25).unwrap() && model.remove(&25).is_some());
        update.add(7, [77_u64]).unwrap();
        model.insert(7, vec![77]);
        if compact {
            update.compact();
        }
        update.commit().unwrap();
        check(&store.catalog(), &model);
        let versions: Vec<_> = store.files().values().map(|file| file[4]).collect();
        assert_eq!(versions, if compact { vec![2, 2] } else { vec![1, 1, 2, 2] });
        specification::read(&store.files());
    }
}

#[test]
fn a_parquet_index_of_version_1_is_not_probed_as_column_values() {
    for (attachment, scheme) in [(b"SEGFPQ", SchemeId::IndexedColumns), (b"golden", SchemeId::ColumnValues)] {
        let mut files = files_in(&folder_of_version_1());
        let manifest = files.get_mut("manifest").unwrap();
        let whole = manifest.clone();
        manifest[6] = SchemeId::ColumnValues as u8;
        manifest[whole.len() - 10..][..6].copy_from_slice(attachment);
        reseal_like(manifest, &whole);
        let catalog = Catalog::open_in(&Store::holding(&files, false)).unwrap().unwrap();
        assert_eq!(catalog.scheme(), scheme);
        let probe = catalog.candidates_of_any(&[KeyHash::<segfilter::scheme::ColumnValues>::default()]);
        assert_eq!(probe.is_ok(), scheme == SchemeId::ColumnValues);
    }
}

#[test]
fn the_same_updates_write_the_same_catalog_today() {
    let today = tempdir().unwrap();
    write(today.path());
    assert_eq!(specification::read(&files_in(today.path())), specification::read(&files_in(&folder())));
}
