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

use crate::support::{compact, flush_even, ours, stock, write_even};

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

fn json(folder: &Path, command: &str, status: i32) -> Value {
    let text = run(folder, &format!("{command} --json"), status);
    serde_json::Deserializer::from_str(&text).into_iter().next().unwrap().unwrap()
}

#[test]
fn a_databases_sidecars_are_built_totalled_apart_and_reported_once_their_tables_go() {
    let folder = tempdir().unwrap();
    let (folder, options) = (folder.path(), stock("filter_policy=bloomfilter:10"));
    let db = DB::open(&options, folder).unwrap();
    flush_even(&db, 0..1000);
    let first = json(folder, "build .", 0)["written"][0].as_str().unwrap().to_owned();
    flush_even(&db, 0..2000);
    assert_eq!(run(folder, "build .", 0), "sidecars: 1 written, 1 kept, 0 failed\n");
    fs::write(folder.join(&first), "SEGF").unwrap();
    assert_eq!(json(folder, "verify .", 2)["failed"][0]["path"], first);
    assert_eq!(json(folder, "build .", 0)["written"][0], first);
    assert_eq!(json(folder, "verify .", 0)["sidecars_ok"][0], first);

    let (found, bytes) = (json(folder, "inspect .", 0), report(&db).unwrap()[0].filter_bytes());
    assert_eq!((&found["total"]["bytes"], &found["sidecars"]["files"]), (&bytes.into(), &2.into()));
    let files = json(folder, &format!("inspect {first} {}", first.replace("segf", "sst")), 0);
    assert_eq!((&files["total"]["keys"], &files["total"]["sidecars"]), (&500.into(), &1.into()));

    compact(&db);
    assert_eq!(json(folder, "inspect .", 0)["sidecars"]["without_table"], 2);
    for command in ["verify .", &format!("verify {first}"), &format!("verify {}", &first[2..])] {
        assert!(run(folder, command, 2).contains("its table is no longer in the database"), "{command}");
    }
    assert!(run(folder, "build . -o other.segf", 2).contains("--output"));
}

#[test]
fn query_and_advise_a_database() {
    let folder = tempdir().unwrap();
    let (folder, options) = (folder.path(), stock("filter_policy=bloomfilter:20"));
    let db = DB::open_cf_with_opts(&options, folder, [("default", options.clone()), ("empty", stock(""))])
        .unwrap();
    assert!(run(folder, "advise .", 2).contains("no keys"));
    flush_even(&db, 0..20_000);
    let table = db.live_files().unwrap()[0].name[1..].to_owned();
    assert_eq!(run(folder, "query . 000042 000043", 0), format!("000042\tdefault\tL0\t{table}\tfilter\n"));
    assert_eq!(run(folder, "query . 000042 000043 --absent", 0), "000043\n");
    assert_eq!(run(folder, "query . 000042 --family empty --count", 1), "0\n");
    assert_eq!(json(folder, "query . 0x303030303432 --keys hex", 0)["keys"][0]["tables"][0]["table"], table);
    fs::write(folder.join("keys.txt"), "\"000042\"\n").unwrap();
    assert!(run(folder, "query . --from keys.txt", 0).contains(&table));
    assert!(run(folder, "query . 1 --family other", 2).contains(r#"only ["default", "empty"]"#));
    assert!(run(folder, "inspect . --tables", 0).contains("000000     019998"));

    let advice = &json(folder, "advise . --memory 10K", 0)["families"][0];
    assert!((10_000..=10_240).contains(&advice["advised"]["bytes"].as_u64().unwrap()), "{advice}");
    let policy = advice["advised"]["policy"].as_str().unwrap();
    assert!(run(folder, "advise . --memory 10KiB", 0).contains(policy));
    assert!(run(folder, "advise . --memory lots", 2).contains("such as"));

    db.put("unflushed", "").unwrap();
    assert!(run(folder, "query . unflushed", 1).contains("not flushed"));
    fs::remove_file(folder.join(&table)).unwrap();
    assert!(run(folder, "query . 000043", 2).contains("\tunreadable\n"));
    for command in ["inspect .", "advise .", "verify .", "build ."] {
        run(folder, command, 2);
    }
}
