//! The command-line tool on SST files and database folders.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use rocksdb::DB;
use segfilter::Policy;
use segfilter::rocksdb::{Sst, report};
use serde_json::Value;
use tempfile::tempdir;

use crate::support::{flush_even, ours, stock, write_even};

/// Checks the exit status, and gives standard output and then standard error.
fn run(folder: &Path, command: &str, status: i32) -> String {
    let mut tool = Command::new(env!("CARGO_BIN_EXE_segfilter"));
    let output = tool.current_dir(folder).args(command.split(' ')).output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert_eq!(output.status.code(), Some(status), "{command}: {text}");
    text
}

#[test]
fn build_and_verify_a_sidecar() {
    let folder = tempdir().unwrap();
    let folder = folder.path();
    write_even(&stock(""), &folder.join("7.sst"), 0..2000);
    write_even(&stock(""), &folder.join("8.sst"), 0..2000);
    assert!(run(folder, "build 7.sst", 0).starts_with("7.segf: ribbon, 1000 keys"));
    let segment = Sst::open(folder.join("7.sst")).unwrap().load_sidecar().unwrap().segment().unwrap();
    assert_eq!(run(folder, &format!("query 7.segf --segment {segment} 000042"), 0), "000042\n");
    for command in ["verify 7.segf", "verify 7.sst", "verify ."] {
        assert!(run(folder, command, 0).ends_with(": ok\n"));
    }
    fs::copy(folder.join("7.segf"), folder.join("8.segf")).unwrap();
    assert!(run(folder, "verify 8.segf", 2).contains(&format!("bound to segment {segment}")));

    fs::write(folder.join("9.sst"), "not a table").unwrap();
    assert!(run(folder, "build 9.sst", 2).contains("9.sst"));
    assert!(!folder.join("9.segf").exists());
}

#[test]
fn inspect_shows_each_table_of_a_running_database_and_changes_nothing() {
    let folder = tempdir().unwrap();
    let folder = folder.path();
    flush_even(&DB::open(&stock(""), folder).unwrap(), 0..100);
    flush_even(&DB::open(&stock("filter_policy=bloomfilter:10"), folder).unwrap(), 0..4000);
    let db = DB::open(&ours("", Policy::default()), folder).unwrap();
    flush_even(&db, 0..4000);
    let contents = || -> BTreeMap<PathBuf, Vec<u8>> {
        let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
        // The database writes to its log when it likes.
        paths
            .filter(|path| !path.ends_with("LOG"))
            .map(|path| (path.clone(), fs::read(path).unwrap()))
            .collect()
    };

    let before = contents();
    let found: Value = serde_json::from_str(&run(folder, "inspect . --json", 0)).unwrap();
    assert!(contents() == before);
    let files = found["files"].as_array().unwrap();
    let policies: Vec<_> = files.iter().map(|file| file["filter_policy"].as_str().unwrap()).collect();
    assert_eq!(policies, ["none", "bloomfilter", "segfilter:ribbon:fpr:0.01"]);
    let bits: Vec<_> = files.iter().map(|file| file["bits_per_key"].as_f64().map(f64::round)).collect();
    assert_eq!(bits, [None, Some(10.0), Some(7.0)]);
    assert_eq!(found["total"]["bytes"], report(&db).unwrap()[0].filter_bytes());
    assert!(run(folder, "inspect .", 0).contains("segfilter:ribbon:fpr:0.01"));
}
