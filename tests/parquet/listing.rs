//! Which files a folder has: while it changes, through links, and beside what is not data.
#![cfg(unix)]

use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use segfilter::parquet::{Folder, Index, Indexer, Predicate, Source};

use crate::support::{Lake, summary};

#[test]
fn a_listing_has_the_old_file_or_the_new_one_of_a_compaction() {
    let lake = Lake::new();
    for number in 0..5000 {
        File::create(lake.path(&format!("{}/{number}", number % 10 / 9))).unwrap();
    }
    let name = |turn: usize| lake.path(&format!("{}/rows-{turn}", turn % 3 % 2));
    File::create(name(0)).unwrap();
    let (folder, is_done) = (Folder::new(lake.data()).unwrap(), AtomicBool::new(false));
    let listings: Vec<_> = std::thread::scope(|scope| {
        scope.spawn(|| {
            for turn in (1..).take_while(|_| !is_done.load(Ordering::Relaxed)) {
                File::create(name(turn)).unwrap();
                fs::remove_file(name(turn - 1)).unwrap();
                std::thread::sleep(Duration::from_millis([2, 2, 2, 150][turn % 4]));
            }
        });
        let has_rows =
            |files: Vec<segfilter::parquet::SourceFile>| files.iter().any(|file| file.path.contains("rows"));
        let listings = (0..60).map(|_| folder.list().map(has_rows)).collect();
        is_done.store(true, Ordering::Relaxed);
        listings
    });
    assert!(listings.iter().all(|listing| matches!(listing, Ok(true))), "{listings:?}");
}

#[test]
fn links_are_followed_once_each_and_never_in_a_circle() {
    let lake = Lake::new();
    lake.write_ids("../old", &[&[505]]);
    lake.write_ids("m0/a", &[&[1]]);
    symlink("..", lake.path("archive")).unwrap();
    for (one, other) in (0..12).flat_map(|one| (0..12).map(move |other| (one, other))) {
        symlink(format!("../m{other}"), lake.path(&format!("m{one}/l{other}"))).unwrap();
    }
    lake.index(&["id"]);
    assert_eq!(lake.kept("id = 505"), "archive/old:0");
    let kept = lake.prune("id = 1").unwrap().candidates;
    assert!(kept.len() == 12 && kept[0].path == "m0/a", "{kept:?}");
}

#[test]
fn stray_entries_are_passed_over_unless_they_are_parquet() {
    let lake = Lake::new();
    lake.write_ids("a", &[&[1]]);
    symlink("loop", lake.path("loop")).unwrap();
    symlink("nowhere", lake.path("dangling")).unwrap();
    let latin_1 = lake.data().join(OsStr::from_bytes(b"caf\xE9"));
    fs::write(&latin_1, "notes").unwrap();
    assert_eq!((lake.index(&["id"]).unreadable, lake.kept("id = 1")), (vec![], "a:0".into()));
    fs::copy(lake.path("a"), latin_1).unwrap();
    assert!(lake.prune("id = 1").unwrap_err().to_string().contains("not UTF-8"));
    let index = Index::folder(lake.data()).unwrap().exclude(["caf*"]);
    assert_eq!(summary(&index.prune(&Predicate::equals("id", 1)).unwrap()), "a:0");
}

#[test]
fn what_is_excluded_is_remembered() {
    let lake = Lake::new();
    for path in [
        "a",
        "lost+found/a",
        "k/lost+found/a",
        "raw/2023-1/a",
        "raw/2024-1/a",
        "k/raw/2023-1/a",
        "_temporary/a",
    ] {
        lake.write_ids(path, &[&[1]]);
    }
    lake.indexer(&["id"]).exclude(["lost+found/", "raw/2023-*"]).run().unwrap();
    assert_eq!(lake.index(&[]).unchanged, 4);
    let pruning = lake.prune("id = 1").unwrap();
    assert_eq!(summary(&pruning), "_temporary/a:0 a:0 k/raw/2023-1/a:0 raw/2024-1/a:0");
    assert!(pruning.candidates.iter().map(|file| file.is_hidden()).eq([true, false, false, false]));
    assert_eq!(lake.indexer(&["id"]).rebuild(true).run().unwrap().indexed, 7);
    assert!(lake.indexer(&[]).exclude(["a[b"]).run().unwrap_err().to_string().contains("not a pattern"));
}

#[test]
#[allow(unsafe_code, reason = "mapping")]
fn a_write_through_an_open_mapping_is_noticed() {
    let lake = Lake::new();
    lake.write_ids("a", &[&[0x0102_0304_0506]]);
    lake.write_ids("b", &[&[2]]);
    let file = File::options().read(true).write(true).open(lake.path("a")).unwrap();
    // SAFETY: only this test has the file.
    let mut mapped = unsafe { memmap2::MmapMut::map_mut(&file) }.unwrap();
    drop(file);
    let at = mapped.windows(3).position(|bytes| bytes == [6, 5, 4]).unwrap();
    mapped[at] = 7;
    lake.index(&["id"]);
    mapped[at] = 8;
    assert_eq!(lake.kept(&format!("id = {}", 0x0102_0304_0508_i64)), "a:0");
    drop(mapped);
    lake.index(&[]);
    assert_eq!(lake.kept("id = 1"), "");
}

#[test]
fn the_folder_of_a_table_format_is_refused() {
    for (marker, format) in
        [("_delta_log/0.json", "Delta Lake"), ("metadata/v1.metadata.json", "Iceberg"), (".hoodie/x", "Hudi")]
    {
        let lake = Lake::new();
        lake.write_ids("t/data/k=1/a", &[&[1]]);
        lake.index(&["id"]);
        fs::write(lake.path(&format!("t/{marker}")), "{}").unwrap();
        let below = Indexer::folder(lake.path("t/data/k=1")).unwrap().columns(["id"]).run();
        for error in
            [lake.indexer(&[]).run().unwrap_err(), lake.prune("id = 1").unwrap_err(), below.unwrap_err()]
        {
            let error = error.to_string();
            assert!(
                error.contains("data/t\" is a") && error.contains(format) && error.contains("--files"),
                "{error}"
            );
        }
        assert_eq!(lake.indexer(&[]).files(["t/data/k=1/a"]).run().unwrap().unchanged, 1);
    }
}

/// A folder that has only just changed is read twice, and its entries are matched by name and inode.
#[test]
fn short_names_on_neighbouring_inodes_are_not_taken_for_each_other() {
    let lake = Lake::new();
    let folder = Folder::new(lake.data()).unwrap();
    let mut made = Vec::new();
    for number in 100..400 {
        made.push(number.to_string());
        File::create(lake.path(&number.to_string())).unwrap();
        if number % 10 == 9 {
            let mut listed: Vec<_> = folder.list().unwrap().into_iter().map(|file| file.path).collect();
            listed.sort();
            assert_eq!(listed, made);
        }
    }
}
