//! The index follows the folder, and never outlives a file.

use std::assert_matches;
use std::fs::{self, File};
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use segfilter::parquet::{Doubt, Folder, Index, Indexer, Predicate, Source, SourceFile};
use segfilter::{Error, Result, catalog};

use crate::support::{Cell, Lake, ints, summary};

#[test]
fn a_second_run_reads_only_what_changed() {
    let lake = Lake::new();
    for (name, id) in [("a", 1), ("k=1/b", 2), ("k=2/c", 3)] {
        lake.write_ids(name, &[&[id, 100], &[], &[id + 10]]);
    }
    assert_eq!(lake.index(&["id"]).indexed, 3);
    assert_eq!(fs::read_dir(lake.data()).unwrap().count(), 3);
    let before = Index::folder(lake.data()).unwrap();

    fs::remove_file(lake.path("a")).unwrap();
    lake.write_ids("k=2/c", &[&[4]]);
    lake.write_ids("d", &[&[5], &[6]]);
    let stale = lake.prune("id = 12").unwrap();
    assert_eq!(summary(&stale), "d:0,1 k=1/b:2 k=2/c:0");
    let doubts: Vec<_> = stale.candidates.iter().map(|file| file.doubt).collect();
    assert_eq!(doubts, [Some(Doubt::New), None, Some(Doubt::Changed)]);

    let report = Indexer::folder(lake.data()).unwrap().run().unwrap();
    assert_eq!((report.indexed, report.unchanged, report.removed, report.rebuilt), (2, 1, 1, false));
    assert_eq!(lake.kept("id IN (1, 3, 13)"), "");
    assert_eq!(lake.kept("id IN (4, 6, 100)"), "d:1 k=1/b:0 k=2/c:0");
    assert_eq!(before.prune(&Predicate::equals("id", 12)).unwrap(), stale);

    let generation = || catalog::Catalog::open(lake.index_path()).unwrap().generation();
    let last = generation();
    assert_eq!(lake.index(&["ID"]).unchanged, 3);
    assert_eq!(generation(), last);
}

#[cfg(unix)]
#[test]
fn a_rewrite_with_the_same_size_and_time_is_noticed() {
    let lake = Lake::new();
    for id in 1..10 {
        lake.write_ids("a", &[&[id]]);
        let old = fs::metadata(lake.path("a")).unwrap();
        lake.index(&["id"]);
        lake.write_ids("a", &[&[id + 20]]);
        File::options()
            .write(true)
            .open(lake.path("a"))
            .unwrap()
            .set_modified(old.modified().unwrap())
            .unwrap();
        assert_eq!(fs::metadata(lake.path("a")).unwrap().len(), old.len());
        assert_eq!(
            lake.prune(&format!("id = {}", id + 20)).unwrap().candidates[0].doubt,
            Some(Doubt::Changed)
        );
    }
}

#[test]
fn an_outgrown_index_is_rebuilt() {
    let lake = Lake::new();
    lake.write_ids("a", &[&[-1]]);
    Indexer::folder(lake.data()).unwrap().columns(["id"]).false_candidates(0.001).run().unwrap();
    let rebuilt = (0..20).any(|file| {
        lake.write_ids(&format!("b{file}"), &[&Vec::from_iter(file * 30_000..(file + 1) * 30_000)]);
        let report = Indexer::folder(lake.data()).unwrap().run().unwrap();
        assert!(report.false_candidates <= 0.001, "{report:?}");
        assert_eq!(report.indexed, if report.rebuilt { file as usize + 2 } else { 1 });
        report.rebuilt
    });
    assert!(rebuilt);
    assert_eq!(lake.kept("id IN (-1, 29999)"), "a:0 b0:0");
}

#[test]
fn columns_are_added_remembered_and_replaced() {
    let lake = Lake::new();
    lake.write("a", "required int32 x; required int32 y;", &[vec![ints([1]), ints([2])]]);
    assert!(lake.indexer(&[]).run().is_err() && lake.indexer(&["z"]).run().is_err());
    assert!(!lake.index_path().exists());
    lake.index(&["x"]);
    assert_eq!(lake.index(&["Y"]).columns, ["x", "y"]);
    assert_eq!(lake.kept("x = 2 OR y = 1"), "");
    assert_eq!(lake.indexer(&[]).rebuild(true).run().unwrap().columns, ["x", "y"]);
    assert_eq!(lake.indexer(&["y"]).rebuild(true).run().unwrap().columns, ["y"]);
    assert_eq!(lake.kept("y = 2"), "a:0");
}

#[test]
fn many_columns_are_indexed_and_too_many_are_refused_unread() {
    let lake = Lake::new();
    let names: Vec<_> = (0..10_001).map(|column| format!("c{column}")).collect();
    let fields: String = names[..2000].iter().map(|name| format!("required int64 {name};")).collect();
    lake.write("wide", &fields, &[(0..2000).map(|value| ints([value])).collect()]);
    assert_matches!(lake.indexer(&[]).columns(&names).run(), Err(Error::Limit(_)));
    lake.indexer(&[]).columns(&names[..2000]).run().unwrap();
    assert_eq!((lake.kept("c1999 = 1999"), lake.kept("c1999 = 1998")), ("wide:0".into(), "".into()));
}

#[test]
fn parquet_files_are_known_by_their_bytes() {
    let lake = Lake::new();
    for name in ["000000_0", "A.PARQUET", "b.parquet.gz", ".c.parquet", "_tmp/d", "_k=1/e", "_metadata"] {
        lake.write_ids(name, &[&[1]]);
    }
    for (name, content) in
        [("_SUCCESS", ""), (".A.PARQUET.crc", "crc"), ("notes.txt", "some notes"), ("empty", "")]
    {
        fs::write(lake.path(name), content).unwrap();
    }
    let report = lake.index(&["id"]);
    assert_eq!((report.indexed, report.unreadable), (6, vec![]));
    assert_eq!(report.hidden, [".c.parquet", "_tmp/d"]);
    fs::write(lake.path("more notes"), "not indexed yet").unwrap();
    assert_eq!(lake.kept("id = 1"), ".c.parquet:0 000000_0:0 A.PARQUET:0 _k=1/e:0 _tmp/d:0 b.parquet.gz:0");
    assert_eq!(lake.kept("id = 2"), "");
    lake.write_ids("empty", &[&[2]]);
    assert_eq!(lake.kept("id = 2"), "empty:0");
}

#[cfg(unix)]
#[test]
fn links_are_followed() {
    use std::os::unix::fs::symlink;
    let (lake, other) = (Lake::new(), Lake::new());
    other.write_ids("a", &[&[1]]);
    symlink(other.data(), lake.path("linked")).unwrap();
    symlink(lake.data(), lake.path("loop")).unwrap();
    symlink("nowhere", lake.path("broken.parquet")).unwrap();
    assert_eq!(lake.index(&["id"]).unreadable.len(), 1);
    assert_eq!(lake.kept("id = 1"), "broken.parquet:all linked/a:0");
}

#[test]
fn the_index_moves_with_its_folder() {
    let (lake, other) = (Lake::new(), Lake::new());
    lake.write_ids("a", &[&[1], &[2]]);
    lake.index(&["id"]);
    fs::remove_dir(other.data()).unwrap();
    fs::rename(lake.data(), other.data()).unwrap();
    fs::rename(lake.index_path(), other.index_path()).unwrap();
    assert_eq!(other.kept("id = 2"), "a:1");
    for spelling in ["data/", "data/.", "data/sub/.."] {
        other.path("sub/file");
        let folder = Folder::new(other.data().with_file_name(spelling)).unwrap();
        assert!(folder.index_path().unwrap().join("manifest").exists(), "{spelling}");
    }
}

/// Counts the bytes read, and can fail the reads of columns.
struct Watched {
    folder: Folder,
    bytes: AtomicU64,
    failing: AtomicBool,
}

impl Source for Watched {
    fn location(&self) -> String {
        self.folder.location()
    }

    fn list(&self) -> Result<Vec<SourceFile>> {
        self.folder.list()
    }

    fn read(&self, file: &SourceFile, range: Range<u64>) -> Result<Bytes> {
        if range.start < 100 && self.failing.load(Ordering::Relaxed) {
            return Err(Error::external("store", "slow down"));
        }
        self.bytes.fetch_add(range.end - range.start, Ordering::Relaxed);
        self.folder.read(file, range)
    }
}

#[test]
fn only_footers_and_indexed_columns_are_fetched_and_failures_are_retried() {
    let lake = Lake::new();
    let group = |id| vec![ints([id]), vec![Cell::Bytes(vec![7; 2 << 20])]];
    lake.write("a", "required int64 id; required binary payload;", &[group(1), group(2)]);
    let folder = Folder::new(lake.data()).unwrap();
    let source = Arc::new(Watched { folder, bytes: 0.into(), failing: true.into() });
    let last = Arc::new(Mutex::new(None));
    let seen = last.clone();
    let indexer = Indexer::new(source.clone(), Arc::new(catalog::Folder::new(lake.index_path())));
    let indexer =
        indexer.columns(["id"]).threads(1).on_progress(move |now| *seen.lock().unwrap() = Some(now));

    assert!(indexer.run().unwrap().unreadable[0].1.contains("slow down"));
    assert_eq!(lake.kept("id = 3"), "a:0,1");
    source.failing.store(false, Ordering::Relaxed);
    assert_eq!(indexer.run().unwrap().indexed, 1);
    assert_eq!(lake.kept("id = 2"), "a:1");
    assert!(source.bytes.load(Ordering::Relaxed) < 200_000);
    let progress = last.lock().unwrap().unwrap();
    assert!(progress.done == progress.total && progress.total > 4 << 20);
}

#[test]
fn indexers_that_race_lose_no_column() {
    let lake = Lake::new();
    let columns = ["a", "b", "c", "d"];
    let fields = columns.map(|name| format!("required int32 {name};")).concat();
    lake.write("f", &fields, &[vec![ints([1]); 4]]);
    std::thread::scope(|scope| {
        for name in &columns {
            scope.spawn(|| lake.index(&[name]));
        }
    });
    assert_eq!(lake.kept("a = 2 OR b = 2 OR c = 2 OR d = 2"), "");
    assert_eq!(lake.kept("a = 1 AND b = 1 AND c = 1 AND d = 1"), "f:0");
}

#[test]
fn a_copy_is_recognised_without_rewriting_the_catalog() {
    let lake = Lake::new();
    let write = |name, id, other| {
        lake.write(name, "required int64 id; required int64 other;", &[vec![ints([id]), ints([other])]])
    };
    for (name, id) in [("a", 1), ("b", 2), ("c", 3), ("d", 4)] {
        write(name, id, 0);
    }
    lake.index(&["id"]);
    let runs = || {
        Vec::from_iter(
            catalog::Catalog::open(lake.index_path()).unwrap().runs().into_iter().map(|run| run.name),
        )
    };
    let before = runs();
    fs::copy(lake.path("a"), lake.path("copy")).unwrap();
    fs::rename(lake.path("copy"), lake.path("a")).unwrap();
    write("b", 2, 99);
    assert_eq!(lake.kept("id = 3"), "a:0 b:0 c:0");
    let report = lake.index(&[]);
    assert_eq!((report.indexed, report.unchanged, runs()), (0, 4, before));
    assert_eq!((lake.kept("id = 3"), lake.kept("id < 3")), ("c:0".into(), "a:0 b:0".into()));

    // The same bytes in the column, which the footer now says mean something else.
    lake.write(
        "d",
        "required int64 id (DECIMAL(18,1)); required int64 other;",
        &[vec![ints([4]), ints([0])]],
    );
    write("a", 9, 0);
    assert_eq!(lake.index(&[]).indexed, 2);
    assert_eq!((lake.kept("id = 0.4"), lake.kept("id > 8")), ("d:0".into(), "a:0".into()));
}

#[test]
fn each_columns_share_of_the_index_is_told() {
    let lake = Lake::new();
    let columns = vec![ints(0..20_000), ints((0..20_000).map(|n| n % 5000)), ints(0..20_000)];
    lake.write("a", "required int64 many; required int64 few; required int64 time;", &[columns]);
    let size = lake.indexer(&["many", "few"]).bounds(["time"]).run().unwrap().size;
    let columns = Index::folder(lake.data()).unwrap().describe().unwrap();
    let [Some(many), Some(few), None] = [0, 1, 2].map(|at| columns[at].value_bytes) else {
        panic!("{columns:?}")
    };
    assert!(
        (3 * few..6 * few).contains(&many) && (size * 9 / 10..size).contains(&(many + few)),
        "{columns:?}"
    );
    assert!(columns[2].bounds_bytes > Some(0) && columns[2].types == ["integer"]);
}
