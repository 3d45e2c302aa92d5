//! Reading a database's folder, against what RocksDB itself says and does.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use rocksdb::statistics::Ticker;
use rocksdb::{
    DB, DBWithThreadMode, IngestExternalFileOptions, MultiThreaded, OptimisticTransactionDB, Options,
    SliceTransform, TransactionDB,
};
use segfilter::Policy;
use segfilter::rocksdb::{Database, Family, FilterStatus, Reason, Sst, report};
use tempfile::tempdir;

use crate::support::{
    PARTITIONED, Random, compact, flush_even, key, ours, stock, use_timestamps, write_even,
};

pub fn family(folder: &Path) -> Family {
    Database::read(folder).unwrap().families.remove(0)
}

fn keys(ids: impl Iterator<Item = u32>) -> Vec<String> {
    ids.map(key).collect()
}

/// Every form of filter, of index and of checksum.
fn settings() -> Vec<String> {
    let partitioned = format!("{PARTITIONED};metadata_block_size=256;block_size=256");
    let tables = [
        "format_version=7".into(),
        "format_version=4;checksum=kCRC32c".into(),
        "checksum=kxxHash64;optimize_filters_for_memory=false".into(),
        format!("{partitioned};index_block_restart_interval=4"),
        format!("{partitioned};format_version=2;checksum=kxxHash"),
        format!("{partitioned};decouple_partitioned_filters=false;format_version=5;checksum=kNoChecksum"),
    ];
    let policies =
        ["bloomfilter:8", "ribbonfilter:8:-1", "segfilter:ribbon:fpr:0.02", "segfilter:split-block:bits:9"];
    segfilter::rocksdb::register().unwrap();
    tables
        .iter()
        .flat_map(|table: &String| policies.map(|name| format!("{table};filter_policy={name}")))
        .collect()
}

#[test]
fn filters_answer_as_they_do_in_rocksdb_and_at_the_expected_rate() {
    for setting in settings() {
        let (folder, options) = (tempdir().unwrap(), stock(&setting));
        let db = DB::open(&options, &folder).unwrap();
        flush_even(&db, 0..20_000);
        compact(&db);
        flush_even(&db, 5000..15_000);
        let family = family(folder.path());
        assert_eq!(family.tables[0].level, 0);

        let present = family.find(&keys((0..20_000).step_by(2)));
        let counts = present.iter().map(|tables| tables.len());
        assert!(counts.eq((0..10_000).map(|id| 1 + usize::from((2500..7500).contains(&id)))), "{setting}");

        let absent = keys((1..20_000).step_by(2));
        let (mut passed, mut passed_in_rocksdb) = (0, 0);
        for (key, tables) in absent.iter().zip(family.find(&absent)) {
            let before = options.get_ticker_count(Ticker::BloomFilterFullPositive);
            assert!(db.get(key).unwrap().is_none());
            let in_rocksdb = options.get_ticker_count(Ticker::BloomFilterFullPositive) - before;
            // A key on the bound between two partitions is asked of both, and RocksDB asks one.
            assert!(tables.len() as u64 == in_rocksdb || setting.contains(PARTITIONED), "{setting}: {key}");
            assert!(tables.len() as u64 >= in_rocksdb, "{setting}: {key}");
            passed += tables.len();
            passed_in_rocksdb += in_rocksdb as usize;
        }
        assert!(passed <= passed_in_rocksdb * 11 / 10, "{setting}: {passed} and {passed_in_rocksdb}");
        let ratio = passed as f64 / absent.len() as f64 / family.totals().needless_reads;
        // Tiny partitions that are cut with the index hold uneven numbers of keys, which no property records.
        let slack = if setting.contains("decouple_partitioned_filters=false") { 2.5 } else { 1.4 };
        assert!((1.0 / slack..slack).contains(&ratio), "{setting}: {ratio}");
        for table in &family.tables {
            assert_eq!(table.info.as_ref(), Some(Sst::open(&table.path).unwrap().info()));
            table.verify_filter().unwrap();
        }
    }
}

#[test]
fn the_live_tables_are_rocksdbs_after_every_kind_of_edit() {
    let extras = "enable_blob_files=true;min_blob_size=8;atomic_flush=true;track_and_verify_wals_in_manifest=true;\
                  target_file_size_base=8192;compaction_pri=kRoundRobin";
    let (folder, mut random) = (tempdir().unwrap(), Random(1));
    let options = ours("", Policy::default()).get_options_from_string(extras).unwrap();
    let names = ["default", "odd: #name\\", "dropped"];
    let mut db = DB::open_cf_with_opts(&options, &folder, names.map(|name| (name, options.clone()))).unwrap();
    for round in 0..30 {
        let handles: Vec<_> = names.iter().filter_map(|name| db.cf_handle(name)).collect();
        for _ in 0..300 {
            // Long keys make records that span the manifest's blocks.
            let key = key(random.below(5000)).repeat(if round == 5 { 2000 } else { 1 });
            db.put_cf(&handles[random.below(handles.len() as u32) as usize], key, "a value for a blob")
                .unwrap();
        }
        db.flush_cfs_opt(&handles.iter().collect::<Vec<_>>(), &Default::default()).unwrap();
        match round % 10 {
            3 => compact(&db),
            7 => db.compact_range_cf(&handles[1], Some(key(0)), Some(key(2000))),
            _ if round == 20 => db.drop_cf("dropped").unwrap(),
            _ => {}
        }
        let found = Database::read(&folder).unwrap();
        let ours = found.families.iter().flat_map(|family| {
            assert_eq!(family.level_policy(), Some(Policy::default().into()));
            family.tables.iter().map(|table| {
                let name = format!("/{}", table.path.file_name().unwrap().display());
                (
                    family.name.clone(),
                    name,
                    i32::from(table.level),
                    table.first_key.clone(),
                    table.last_key.clone(),
                )
            })
        });
        let theirs = db.live_files().unwrap().into_iter().map(|file| {
            (file.column_family_name, file.name, file.level, file.start_key.unwrap(), file.end_key.unwrap())
        });
        assert!(BTreeSet::from_iter(ours) == BTreeSet::from_iter(theirs), "round {round}");
        assert_eq!(found.families.len(), if round < 20 { 3 } else { 2 });
    }
}

/// The number of each candidate among the tables, with its reasons.
fn answers(family: &Family, key: &str) -> Vec<(usize, Vec<Reason>)> {
    let place = |path| family.tables.iter().rev().position(|table| table.path == path).unwrap();
    let candidates = family.find(&[key]).remove(0);
    candidates.into_iter().map(|found| (place(found.table.path.clone()), found.reasons)).collect()
}

#[test]
fn deletions_of_keys_and_of_ranges_are_named_newest_first() {
    use Reason::{Filter, RangeDeletion};
    for (comparator, start, end) in
        [("leveldb.BytewiseComparator", 10, 20), ("rocksdb.ReverseBytewiseComparator", 19, 9)]
    {
        let folder = tempdir().unwrap();
        let options =
            stock("filter_policy=bloomfilter:30").get_options_from_string(format!("comparator={comparator}"));
        let db = DB::open_cf_with_opts(
            options.as_ref().unwrap(),
            &folder,
            [("default", options.clone().unwrap())],
        )
        .unwrap();
        flush_even(&db, 0..100);
        db.delete_range_cf(&db.cf_handle("default").unwrap(), key(start), key(end)).unwrap();
        db.flush().unwrap();
        db.delete(key(12)).unwrap();
        db.flush().unwrap();
        let found = family(folder.path());
        assert_eq!(
            answers(&found, &key(12)),
            [(2, vec![Filter]), (1, vec![RangeDeletion]), (0, vec![Filter])]
        );
        let deleted = (0..100).filter(|&id| answers(&found, &key(id)).contains(&(1, vec![RangeDeletion])));
        assert!(deleted.eq(10..20), "{comparator}");
        assert_eq!((&found.tables[1].filter, found.log_bytes), (&FilterStatus::NotNeeded, 0));
        db.put("unflushed", "").unwrap();
        assert!(family(folder.path()).log_bytes > 0);
    }
}

#[test]
fn keys_are_found_without_their_timestamps() {
    for table in ["", &format!("{PARTITIONED};metadata_block_size=64;block_size=64")] {
        let (folder, mut options) = (tempdir().unwrap(), ours(table, Policy::default()));
        use_timestamps(&mut options);
        let db = DB::open(&options, &folder).unwrap();
        for (id, time) in (0..2000).step_by(2).flat_map(|id| (1..6_u64).map(move |time| (id, time))) {
            db.put_with_ts(key(id), time.to_le_bytes(), "value").unwrap();
        }
        db.flush().unwrap();
        let found = family(folder.path());
        assert_eq!(found.tables[0].last_key, key(1998).as_bytes());
        assert!(found.find(&keys((0..2000).step_by(2))).iter().all(|tables| tables.len() == 1));
        assert!(found.find(&keys((1..2000).step_by(2))).concat().len() < 100);
    }
}

#[test]
fn a_filter_of_prefixes_is_asked_only_for_a_prefix_that_is_known() {
    let own = SliceTransform::create("own", |key| &key[..5], None);
    for (extractor, absent) in [(SliceTransform::create_fixed_prefix(5), None), (own, Some(Reason::NoFilter))]
    {
        let (folder, mut options) =
            (tempdir().unwrap(), stock("filter_policy=bloomfilter:30;whole_key_filtering=false"));
        options.set_prefix_extractor(extractor);
        let db = DB::open(&options, &folder).unwrap();
        [10, 30].into_iter().for_each(|id| db.put(key(id), "").unwrap());
        db.flush().unwrap();
        let found = family(folder.path());
        assert_eq!([10, 11, 30].map(|id| answers(&found, &key(id)).len()), [1; 3]);
        assert_eq!(answers(&found, &key(20)), Vec::from_iter(absent.map(|reason| (0, vec![reason]))));
    }
}

#[test]
fn under_another_comparator_a_filter_counts_only_if_rocksdb_uses_it() {
    let with = |mut options: Options| {
        options.set_comparator("by-length", Box::new(|a, b| a.len().cmp(&b.len()).then(a.cmp(b))));
        options
    };
    let folder = tempdir().unwrap();
    let db = DB::open(&with(stock(&format!("{PARTITIONED};filter_policy=bloomfilter:30"))), &folder).unwrap();
    ["b", "aaa", "zz"].into_iter().for_each(|key| db.put(key, "").unwrap());
    db.flush().unwrap();
    let found = family(folder.path());
    assert_eq!(["b", "aaa", "zz", "c"].map(|key| answers(&found, key).len()), [1, 1, 1, 0]);
    drop(db);
    drop(DB::open(&with(stock("")), &folder).unwrap());
    assert_eq!(answers(&family(folder.path()), "c"), [(0, vec![Reason::NoFilter])]);
}

#[test]
fn filters_that_the_policy_cannot_use_are_counted() {
    let folder = tempdir().unwrap();
    let choices = [stock(""), stock("filter_policy=bloomfilter:10"), ours("", Policy::default())];
    choices.iter().for_each(|options| flush_even(&DB::open(options, &folder).unwrap(), 0..1000));
    for (options, unusable) in choices.iter().zip([2, 1, 0]) {
        drop(DB::open(options, &folder).unwrap());
        let totals = family(folder.path()).totals();
        assert_eq!((totals.without_filter, totals.unusable), (1, unusable));
        assert_eq!(totals.needless_reads.round() as u64, 1 + unusable);
    }
}

#[test]
fn an_ingested_table_is_newer_than_those_that_it_overlaps() {
    let (folder, outside, options) = (tempdir().unwrap(), tempdir().unwrap(), ours("", Policy::default()));
    let (db, path) = (DB::open(&options, &folder).unwrap(), outside.path().join("new.sst"));
    flush_even(&db, 0..100);
    write_even(&options, &path, 50..60);
    db.ingest_external_file_opts(&IngestExternalFileOptions::default(), vec![path]).unwrap();
    let found = family(folder.path());
    let entries =
        found.find(&[key(52)]).concat().into_iter().map(|found| found.table.info.as_ref().unwrap().entries);
    assert!(entries.eq([5, 50]));
}

#[test]
fn damage_anywhere_never_hides_a_key() {
    for table in ["format_version=7", &format!("{PARTITIONED};metadata_block_size=64;block_size=64")] {
        let folder = tempdir().unwrap();
        let db = DB::open_cf_with_opts(&stock(""), &folder, [("default", ours(table, Policy::default()))])
            .unwrap();
        db.delete_range_cf(&db.cf_handle("default").unwrap(), key(1), key(2)).unwrap();
        flush_even(&db, 0..100);
        drop(db);
        let wanted = keys((0..100).step_by(2).chain([1]));
        let manifest = fs::read_to_string(folder.path().join("CURRENT")).unwrap();
        let (manifest, mut noticed) = (folder.path().join(manifest.trim()), 0);
        for path in [family(folder.path()).tables[0].path.clone(), manifest.clone()] {
            let whole = fs::read(&path).unwrap();
            for at in 0..whole.len() {
                let mut bytes = whole.clone();
                bytes[at] ^= 1 << (at % 8);
                fs::write(&path, bytes).unwrap();
                let Ok(found) = Database::read(&folder) else { continue };
                let candidates = found.families[0].find(&wanted);
                assert!(candidates.iter().all(|tables| tables.len() == 1), "{}: byte {at}", path.display());
                noticed += usize::from(matches!(candidates[0][0].reasons[..], [Reason::Unreadable(_)]));
            }
            fs::write(&path, whole).unwrap();
        }
        assert!(noticed > 500, "{noticed}");
    }
}

#[test]
fn a_database_that_compacts_meanwhile_is_read_whole() {
    let (folder, done) = (tempdir().unwrap(), AtomicBool::new(false));
    let options = ours("", Policy::default()).get_options_from_string("max_manifest_file_size=1").unwrap();
    let db = DB::open(&options, &folder).unwrap();
    flush_even(&db, 0..100);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            for _ in 0..50 {
                flush_even(&db, 100..200);
                compact(&db);
            }
            done.store(true, Ordering::Relaxed);
        });
        while !done.load(Ordering::Relaxed) {
            let found = family(folder.path());
            assert_eq!(found.totals().unreadable, 0);
            assert!(!found.find(&[key(50)])[0].is_empty());
        }
    });
}

#[test]
fn report_takes_every_type_of_database() {
    let (folder, options) = (tempdir().unwrap(), ours("", Policy::default()));
    let expected = {
        let db = Arc::new(DB::open(&options, &folder).unwrap());
        flush_even(&db, 0..1000);
        report(&db).unwrap()
    };
    assert!(expected[0].filter_bytes() > 0 && expected[0].level_policy().is_some());
    assert_eq!(
        report(&DBWithThreadMode::<MultiThreaded>::open(&options, &folder).unwrap()).unwrap(),
        expected
    );
    assert_eq!(report(&<OptimisticTransactionDB>::open(&options, &folder).unwrap()).unwrap(), expected);
    let mut db = <TransactionDB>::open(&options, &Default::default(), &folder).unwrap();
    db.create_cf("plain", &stock("")).unwrap();
    let reports = report(&db).unwrap();
    assert_eq!((&reports[0], &*reports[1].name, &reports[1].policy), (&expected[0], "plain", &None));
}
