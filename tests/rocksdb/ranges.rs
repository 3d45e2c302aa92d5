//! Scans through range filters, beside RocksDB's own iterator.

use std::assert_matches;
use std::ops::Bound::{self, Excluded, Included, Unbounded};
use std::ops::RangeBounds;

use rocksdb::{Cache, DB, Env, IteratorMode, MergeOperands, Options, ReadOptions, SliceTransform};
use segfilter::Error;
use segfilter::rocksdb::{Scan, Scanner, set_range_filter};

use crate::support::{Random, compact, flush_even, key, stock, use_timestamps, write_even};

type Rows = Vec<(Box<[u8]>, Box<[u8]>)>;

fn with_ranges(table: &str) -> Options {
    let mut options = stock(table);
    set_range_filter(&mut options, 16.0).unwrap();
    options
}

fn rows(scan: impl Iterator<Item = segfilter::Result<(Box<[u8]>, Box<[u8]>)>>) -> Rows {
    scan.map(Result::unwrap).collect()
}

/// Sensors and times, with the first and last bytes among them, and a few keys that are prefixes of others.
fn random_key(random: &mut Random) -> Vec<u8> {
    let mut key = vec![[0, 1, 7, 0xFE, 0xFF][random.below(5) as usize], random.below(6) as u8 * 51];
    key.extend((random.below(400) as u16).to_be_bytes());
    key.truncate(if random.below(30) == 0 { random.below(4) as usize } else { 4 });
    key
}

fn nearby(random: &mut Random, key: &[u8]) -> Vec<u8> {
    let mut key = key.to_vec();
    key.last_mut().into_iter().for_each(|last| *last = last.saturating_add(random.below(12) as u8));
    key
}

/// Takes from either end at random.
fn from_both_ends(random: &mut Random, scan: &mut Scan<'_>) -> Rows {
    let (mut front, mut back, bias) = (Vec::new(), Vec::new(), random.below(3));
    loop {
        let (entry, rows) =
            if random.below(2) < bias { (scan.next(), &mut front) } else { (scan.next_back(), &mut back) };
        let Some(entry) = entry else { return front.into_iter().chain(back.into_iter().rev()).collect() };
        rows.push(entry.unwrap());
    }
}

/// Returns how many tables were skipped, and how many read.
fn compare(random: &mut Random, scanner: &Scanner<'_>, all: &Rows) -> (u64, u64) {
    let (mut skipped, mut read) = (0, 0);
    for turn in 0..150 {
        let low = random_key(random);
        let high = if turn % 50 == 0 { random_key(random) } else { nearby(random, &low) };
        let mut bound = |key: &[u8]| match random.below(101) {
            0 => Unbounded,
            1..=50 => Included(key.to_vec()),
            _ => Excluded(key.to_vec()),
        };
        let range: (Bound<Vec<u8>>, _) = (bound(&low), bound(&high));
        let by_prefix = turn % 5 == 0;
        let mut scan = if by_prefix { scanner.prefix(&low) } else { scanner.range(range.clone()) }.unwrap();
        let is_wanted =
            |key: &[u8]| if by_prefix { key.starts_with(&low) } else { range.contains(&key.to_vec()) };
        let expected: Rows = all.iter().filter(|(key, _)| is_wanted(key)).cloned().collect();
        assert!(from_both_ends(random, &mut scan) == expected, "turn {turn}: {low:?}, {range:?}");
        (skipped, read) = (skipped + scan.tables_skipped(), read + scan.tables_read());
    }
    (skipped, read)
}

#[test]
fn scans_equal_rocksdbs_own_over_puts_deletes_merges_and_range_deletes() {
    for seed in 0..4 {
        let (folder, mut random) = (tempfile::tempdir().unwrap(), Random(seed));
        let mut options = with_ranges("filter_policy=bloomfilter:10;block_size=256");
        options.set_merge_operator_associative(
            "append",
            |_: &[u8], old: Option<&[u8]>, more: &MergeOperands| {
                Some(old.into_iter().chain(more).flatten().copied().collect())
            },
        );
        // Levels of many small tables, under overlapping ones.
        options.set_target_file_size_base(2 << 10);
        if seed % 2 == 1 {
            options.set_prefix_extractor(SliceTransform::create_fixed_prefix(2));
        }
        let db = DB::open_cf_with_opts(&options, &folder, [("other", options.clone())]).unwrap();
        let family = db.cf_handle("other").unwrap();
        let everything = || {
            let mut options = ReadOptions::default();
            options.set_total_order_seek(true);
            db.iterator_cf_opt(&family, options, IteratorMode::Start).map(Result::unwrap).collect::<Rows>()
        };
        let scanner = Scanner::new(&db).unwrap().family(&family);
        let (mut earlier, mut skipped, mut read) = ((scanner.snapshot(), Rows::new()), 0, 0);
        for round in 0..9_u8 {
            let live = everything();
            for _ in 0..[600, 100, 10][usize::from(round % 3)] {
                let old = live.get(random.below(2 * live.len() as u32 + 1) as usize);
                let key = old.map_or_else(|| random_key(&mut random), |(key, _)| key.to_vec());
                match if round == 7 { 0 } else { random.below(40) } {
                    0 => db.delete_range_cf(&family, key.clone(), nearby(&mut random, &key)),
                    1..10 => db.delete_cf(&family, key),
                    10..20 => db.merge_cf(&family, key, [round]),
                    _ => db.put_cf(&family, key, [round; 8]),
                }
                .unwrap();
            }
            match round {
                3 => db.compact_range_cf(&family, None::<&[u8]>, None::<&[u8]>),
                8 => {}
                _ => db.flush_cf(&family).unwrap(),
            }
            compare(&mut random, &earlier.0, &earlier.1);
            earlier = (scanner.snapshot(), everything());
            let tables = compare(&mut random, &scanner, &earlier.1);
            (skipped, read) = (skipped + tables.0, read + tables.1);
        }
        assert!(skipped > read, "seed {seed}: {skipped} tables were skipped, and {read} read");
    }
}

#[test]
fn tables_without_a_filter_are_read_and_stock_rocksdb_reads_ours() {
    let (folder, elsewhere) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    flush_even(&DB::open(&stock(""), &folder).unwrap(), 0..100);
    let mut options = with_ranges("");
    // A second call replaces the first.
    set_range_filter(&mut options, 20.0).unwrap();
    let db = DB::open(&options, &folder).unwrap();
    flush_even(&db, 0..200);
    write_even(&options, &elsewhere.path().join("new.sst"), 0..300);
    db.ingest_external_file(vec![elsewhere.path().join("new.sst")]).unwrap();
    let counts = |db: &DB| {
        let mut scan = Scanner::new(db).unwrap().range(key(51)..=key(51)).unwrap();
        assert!(scan.next().is_none());
        (scan.tables_skipped(), scan.tables_read())
    };
    let odd = |db: &DB| {
        let mut scan = Scanner::new(db).unwrap().prefix(key(51)).unwrap();
        assert!(scan.next_back().is_none());
        (scan.tables_skipped(), scan.tables_read())
    };
    assert_eq!((counts(&db), odd(&db)), ((2, 1), (2, 1)));
    compact(&db);
    assert_eq!(counts(&db), (1, 0));
    drop(db);

    let (options, _) =
        Options::load_latest(&folder, Env::new().unwrap(), false, Cache::new_lru_cache(1 << 20)).unwrap();
    let db = DB::open(&options, &folder).unwrap();
    assert_eq!(db.iterator(IteratorMode::Start).map(Result::unwrap).count(), 150);
    assert_eq!(counts(&db), (1, 0));
}

#[test]
fn a_backward_scan_does_not_walk_a_whole_level() {
    let (folder, mut options) = (tempfile::tempdir().unwrap(), with_ranges("block_size=256"));
    options.set_target_file_size_base(1 << 10);
    let db = DB::open(&options, &folder).unwrap();
    flush_even(&db, 0..20_000);
    compact(&db);
    assert!(db.live_files().unwrap().len() > 20);
    let mut scan = Scanner::new(&db).unwrap().prefix(key(19_001)).unwrap();
    assert!(scan.next_back().is_none());
    assert!(scan.tables_skipped() + scan.tables_read() <= 2, "{scan:?}");
}

#[test]
fn a_scan_sees_the_database_as_it_was_when_it_was_made() {
    let folder = tempfile::tempdir().unwrap();
    let db = DB::open(&with_ranges(""), &folder).unwrap();
    flush_even(&db, 0..10);
    let scan = Scanner::new(&db).unwrap().range(..).unwrap();
    flush_even(&db, 10..20);
    compact(&db);
    assert_eq!(std::thread::scope(|scope| scope.spawn(|| rows(scan.rev())).join()).unwrap().len(), 5);
}

#[test]
fn other_comparators_are_refused_before_and_after() {
    let reverse = |options: &mut Options| options.set_comparator("reverse", Box::new(|a, b| b.cmp(a)));
    for change in [reverse, use_timestamps] {
        let mut options = stock("");
        change(&mut options);
        assert_matches!(set_range_filter(&mut options, 12.0), Err(Error::Unsupported(_)));

        let (folder, mut options) = (tempfile::tempdir().unwrap(), with_ranges(""));
        change(&mut options);
        let db = DB::open(&options, &folder).unwrap();
        assert_matches!(
            Scanner::new(&db).unwrap().prefix("a"),
            Err(Error::Unsupported(why)) if why.contains("bytewise")
        );
    }
    assert_matches!(set_range_filter(&mut stock(""), 2.0), Err(Error::Invalid(_)));
}

#[test]
fn rocksdbs_refusal_of_a_table_filter_is_an_error_and_not_an_empty_scan() {
    let folder = tempfile::tempdir().unwrap();
    let db = DB::open(&with_ranges(""), &folder).unwrap();
    flush_even(&db, 0..10);
    db.set_options(&[("min_tombstones_for_range_conversion", "4")]).unwrap();
    let mut scan = Scanner::new(&db).unwrap().range(..).unwrap();
    assert!(scan.next().unwrap().unwrap_err().to_string().contains("min_tombstones_for_range_conversion"));
    assert!(scan.next().is_none());
}

#[test]
fn a_damaged_filter_is_never_used() {
    let folder = tempfile::tempdir().unwrap();
    flush_even(&DB::open(&with_ranges(""), &folder).unwrap(), 0..1000);
    let table = segfilter::rocksdb::Sst::list(&folder).unwrap().remove(0);
    let mut bytes = std::fs::read(&table).unwrap();
    let block = bytes.windows(4).position(|magic| magic == b"SEGF").unwrap();
    bytes[block + 170..][..20].fill(0);
    std::fs::write(&table, bytes).unwrap();
    let refusal = DB::open(&with_ranges(""), &folder).unwrap_err();
    assert!(refusal.to_string().contains("checksum"), "{refusal}");
}
