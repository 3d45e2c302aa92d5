//! `segfilter index` when it is killed, watched, or short of disk.
#![cfg(all(unix, feature = "cli"))]

use std::fs;
use std::process::{Command, Stdio};
use std::time::Instant;

use segfilter::catalog::Catalog;

use crate::scarcity::{fill_disk_but, limited};
use crate::support::{Lake, summary};

const ROWS: i64 = 60_000;

/// An index of the file `0`, and three files that it has not seen.
fn stale_lake() -> Lake {
    let lake = Lake::new();
    let write =
        |file: i64| lake.write_ids(&file.to_string(), &[&Vec::from_iter(file * ROWS..(file + 1) * ROWS)]);
    write(0);
    lake.index(&["id"]);
    (1..4).for_each(write);
    lake
}

fn tool() -> Command {
    Command::new(env!("CARGO_BIN_EXE_segfilter"))
}

fn rebuilding(mut tool: Command, lake: &Lake) -> Command {
    tool.arg("index").arg(lake.data()).arg("--rebuild").stdout(Stdio::null());
    tool
}

/// Fails unless the index is the old one or the new one, whole.
fn is_new(lake: &Lake) -> bool {
    Catalog::open(lake.index_path()).unwrap().verify().unwrap();
    let kept = summary(&lake.prune(&format!("id IN (7, {})", 2 * ROWS)).unwrap());
    assert!(kept == "0:0 2:0" || kept == "0:0 1:0 2:0 3:0", "{kept}");
    kept == "0:0 2:0"
}

/// Besides the manifest, the files that it names and the lock.
fn spare_files(lake: &Lake) -> usize {
    fs::read_dir(lake.index_path()).unwrap().count() - files_of_a_commit(lake) - 2
}

fn files_of_a_commit(lake: &Lake) -> usize {
    let catalog = Catalog::open(lake.index_path()).unwrap();
    catalog.runs().len() + catalog.attached_files().count()
}

#[test]
fn a_killed_indexer_leaves_the_old_index_or_the_new_and_no_pile_of_files() {
    let (twin, lake) = (stale_lake(), stale_lake());
    let clock = Instant::now();
    assert!(rebuilding(tool(), &twin).status().unwrap().success());
    let (whole_run, mut was_new) = (clock.elapsed(), false);
    for moment in 0..40 {
        let mut indexer = rebuilding(tool(), &lake).spawn().unwrap();
        std::thread::sleep(whole_run * moment / 32);
        indexer.kill().unwrap();
        indexer.wait().unwrap();
        let now_new = is_new(&lake);
        // At most an unfinished or replaced commit's files, and an unfinished manifest.
        assert!(now_new >= was_new && spare_files(&lake) <= files_of_a_commit(&lake) + 1);
        was_new = now_new;
    }
    assert!(rebuilding(tool(), &lake).status().unwrap().success());
    assert!(is_new(&lake) && spare_files(&lake) == 0);
}

#[test]
fn a_run_with_nothing_to_do_removes_what_a_killed_one_left() {
    let lake = stale_lake();
    lake.index(&[]);
    fs::write(lake.index_path().join("000003-0123456789abcdef.run"), "half").unwrap();
    assert_eq!(lake.index(&[]).indexed, 0);
    assert!(is_new(&lake) && spare_files(&lake) == 0);
}

#[test]
fn a_reader_beside_two_indexers_finds_one_whole_index() {
    let lake = stale_lake();
    let rebuild = || (0..4).for_each(|_| assert!(rebuilding(tool(), &lake).status().unwrap().success()));
    std::thread::scope(|scope| {
        let (writers, mut was_new) = ([scope.spawn(rebuild), scope.spawn(rebuild)], false);
        while !writers.iter().all(|writer| writer.is_finished()) {
            let now_new = is_new(&lake);
            assert!(now_new >= was_new);
            was_new = now_new;
        }
    });
    assert!(is_new(&lake) && spare_files(&lake) == 0);
}

#[test]
fn an_indexer_past_the_file_size_limit_leaves_the_old_index() {
    let lake = stale_lake();
    let output = rebuilding(limited("-f 100"), &lake).output().unwrap();
    assert!(String::from_utf8_lossy(&output.stderr).contains("File too large"), "{output:?}");
    assert!(output.status.code() == Some(2) && !is_new(&lake) && spare_files(&lake) == 0);
}

#[test]
#[ignore = "tests/full_disk.sh runs it on a small disk"]
fn on_a_full_disk_an_indexer_leaves_the_old_index() {
    let lake = stale_lake();
    // A page more each time, so that the run fails at every length, and then the manifest.
    for free in (0..).step_by(4096) {
        let _ballast = fill_disk_but(free);
        let output = rebuilding(tool(), &lake).output().unwrap();
        assert_eq!(is_new(&lake), output.status.success(), "{output:?}");
        if output.status.success() {
            return assert!(free > 0 && spare_files(&lake) == 0);
        }
        assert!(String::from_utf8_lossy(&output.stderr).contains("No space left"), "{output:?}");
        // Only the files of a commit whose manifest failed may wait for the next indexer.
        assert!(spare_files(&lake) <= files_of_a_commit(&lake));
    }
}
