//! What `inspect` and `verify` say of catalogs.
#![cfg(feature = "cli")]

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::tempdir;

use crate::golden;

/// The exit status, and both outputs.
fn run(folder: &Path, arguments: &[&str]) -> (i32, String) {
    let output =
        Command::new(env!("CARGO_BIN_EXE_segfilter")).current_dir(folder).args(arguments).output().unwrap();
    (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[test]
fn a_catalog_is_known_by_its_folder_its_manifest_or_a_folder_above() {
    let inside = golden::folder();
    for (folder, path) in [(&*inside, "."), (&*inside, "manifest"), (inside.parent().unwrap(), "catalog-2")] {
        let (status, text) = run(folder, &["inspect", path, "--json"]);
        let report = &serde_json::from_str::<Value>(&text).unwrap()["files"][0];
        assert_eq!((status, &report["kind"], &report["segments"]), (0, &json!("catalog"), &json!(300)));
        assert_eq!((&report["checksums"], report["runs"].as_array().unwrap().len()), (&json!("good"), 3));
        assert_eq!(report["attached_files"][0]["name"], "notes");
        assert_eq!(run(folder, &["verify", path]), (0, format!("{path}: ok\n")));
    }
    assert!(run(inside.parent().unwrap(), &["verify", "."]).1.contains("catalog: ok"));
}

#[test]
fn every_file_of_a_catalog_verifies() {
    let folder = tempdir().unwrap();
    let update = segfilter::catalog::Update::begin(&folder).unwrap();
    update.add(1, ["apple"]).unwrap();
    let catalog = update.commit().unwrap();
    assert_eq!(run(folder.path(), &["verify", "lock", "manifest", &catalog.runs()[0].name]).0, 0);
}

#[test]
fn each_damaged_or_missing_file_is_reported() {
    let files = golden::files_in(&golden::folder());
    for (victim, whole) in &files {
        let folder = tempdir().unwrap();
        files.iter().for_each(|(name, bytes)| fs::write(folder.path().join(name), bytes).unwrap());
        assert_eq!(run(folder.path(), &["inspect", victim]).0, 0);
        for at in [0, whole.len() / 2] {
            let mut bytes = whole.clone();
            bytes[at] ^= 1;
            fs::write(folder.path().join(victim), bytes).unwrap();
            for arguments in [["verify", "."], ["verify", victim], ["inspect", "."], ["inspect", victim]] {
                let (status, text) = run(folder.path(), &arguments);
                assert!(
                    status == 2 && text.contains("damaged") && text.contains(victim),
                    "{arguments:?}: {text}"
                );
            }
        }
        fs::remove_file(folder.path().join(victim)).unwrap();
        let (status, text) = run(folder.path(), &["verify", "."]);
        assert!(status == 2 && text.contains(victim), "{text}");
    }
}

#[test]
fn other_programs_files_of_the_same_names_are_not_catalogs() {
    let folder = tempdir().unwrap();
    for name in ["manifest", "installer.run"] {
        fs::write(folder.path().join(name), "something else").unwrap();
    }
    assert!(run(folder.path(), &["verify", "."]).1.contains("no filters in this folder"));
}
