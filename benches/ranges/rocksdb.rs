//! Scans, flushes and compactions in RocksDB, beside stock RocksDB.

use std::ops::Range;
use std::path::Path;
use std::time::Instant;

use rocksdb::{
    BlockBasedOptions, Cache, DB, DBCompressionType, Options, ReadOptions, WriteBatch, WriteOptions,
};
use segfilter::rocksdb::{Scanner, set_range_filter};

use crate::common::{at_least, at_most, race, random};
use crate::readings::{MOSTLY_EMPTY, RUNS, Readings};
use crate::shapes::Key;

const VALUE_LEN: usize = 100;

/// RocksDB's defaults and a Bloom filter. Nothing flushes or compacts unasked.
fn options(cache_bytes: usize, has_range_filters: bool) -> Options {
    let (mut table, mut options) = (BlockBasedOptions::default(), Options::default());
    table.set_block_cache(&Cache::new_lru_cache(cache_bytes));
    table.set_bloom_filter(10.0, false);
    options.set_block_based_table_factory(&table);
    options.create_if_missing(true);
    options.set_disable_auto_compactions(true);
    options.set_write_buffer_size(1 << 30);
    if has_range_filters {
        set_range_filter(&mut options, 12.0).unwrap();
    }
    options
}

fn nanoseconds(work: impl FnOnce()) -> f64 {
    let clock = Instant::now();
    work();
    clock.elapsed().as_nanos() as f64
}

/// Writes a run as a table, and returns the time that the flush took. Half of a value is random.
fn write_run(db: &DB, run: &[Key], value_len: usize) -> f64 {
    let (mut noise, mut options) = (random(3).flat_map(u64::to_le_bytes), WriteOptions::default());
    options.disable_wal(true);
    let (mut batch, mut value) = (WriteBatch::default(), vec![0; value_len]);
    for key in run {
        value[..value_len / 2].fill_with(|| noise.next().unwrap());
        batch.put(key, &value);
    }
    db.write_opt(batch, &options).unwrap();
    nanoseconds(|| db.flush().unwrap())
}

fn stock_rows(db: &DB, scan: &Range<Key>) -> usize {
    let mut options = ReadOptions::default();
    options.set_iterate_range(scan.clone());
    let (mut entries, mut rows) = (db.raw_iterator_opt(options), 0);
    entries.seek(&scan.start);
    while entries.item().is_some() {
        rows += 1;
        entries.next();
    }
    entries.status().map(|()| rows).unwrap()
}

fn our_rows(scanner: &Scanner<'_>, scan: &Range<Key>) -> usize {
    let (mut entries, mut rows) = (scanner.range(&scan.start..&scan.end).unwrap(), 0);
    while entries.next_borrowed().transpose().unwrap().is_some() {
        rows += 1;
    }
    rows
}

/// Both read the same database, since stock RocksDB ignores the filters.
fn scans(path: &Path, readings: &Readings, name: &str, cache_bytes: usize, speedup: f64) {
    let db = DB::open(&options(cache_bytes, true), path).unwrap();
    let scanner = Scanner::new(&db).unwrap();
    for (mean_rows, count) in [(MOSTLY_EMPTY, 10_000), (10.0, 4_000), (100.0, 2_000)] {
        let (scans, rows) = readings.scans(mean_rows, count);
        let run = |rows_of: &dyn Fn(&Range<Key>) -> usize| {
            assert_eq!(scans.iter().map(rows_of).sum::<usize>(), rows)
        };
        let times = race(
            21,
            &mut [&mut || run(&|scan| stock_rows(&db, scan)), &mut || run(&|scan| our_rows(&scanner, scan))],
        );
        let [stock, ours] = [times[0], times[1]].map(|time| time / count as f64 / 1000.0);
        println!("{name}, {mean_rows} rows a scan: stock {stock:.2} µs, with range filters {ours:.2}");
        if mean_rows == MOSTLY_EMPTY {
            at_least(format!("RocksDB, {name}, scans 95% empty, speed over stock"), stock / ours, speedup);
        } else {
            at_most(
                format!("RocksDB, {name}, scans of {mean_rows} rows, time over stock"),
                ours / stock,
                1.05,
            );
        }
    }
}

/// The median time of a flush and of a compaction, over stock RocksDB's. The two databases take turns.
fn writes(name: &str, value_len: usize, compression: Option<DBCompressionType>) -> [f64; 2] {
    const RUN_KEYS: usize = 50_000;
    let (readings, mut times) = (Readings::new(RUN_KEYS), <[[Vec<f64>; 2]; 2]>::default());
    for round in 0..21 {
        let databases = [false, true].map(|has_range_filters| {
            let (folder, mut options) = (tempfile::tempdir().unwrap(), options(8 << 20, has_range_filters));
            compression.into_iter().for_each(|compression| options.set_compression_type(compression));
            (DB::open(&options, &folder).unwrap(), folder)
        });
        for (turn, run) in readings.runs().map(Vec::from_iter).enumerate() {
            for side in [turn % 2, 1 - turn % 2] {
                times[side][0].push(write_run(&databases[side].0, &run, value_len) / RUN_KEYS as f64);
            }
        }
        for side in [round % 2, 1 - round % 2] {
            let time = nanoseconds(|| databases[side].0.compact_range(None::<Key>, None::<Key>));
            times[side][1].push(time / (RUNS * RUN_KEYS) as f64);
        }
    }
    let median = |mut times: Vec<f64>| {
        times.sort_by(f64::total_cmp);
        times[times.len() / 2]
    };
    let [stock, ours] = times.map(|side| side.map(median));
    println!("{name}, ns a key to flush and to compact: stock {stock:.0?}, with range filters {ours:.0?}");
    [ours[0] / stock[0], ours[1] / stock[1]]
}

pub fn run() {
    let (folder, readings) = (tempfile::tempdir().unwrap(), Readings::new(200_000));
    let db = DB::open(&options(8 << 20, true), &folder).unwrap();
    readings.runs().for_each(|run| _ = write_run(&db, &Vec::from_iter(run), VALUE_LEN));
    drop(db);
    scans(folder.path(), &readings, "everything cached", 2 << 30, 3.0);
    scans(folder.path(), &readings, "8 MB cache", 8 << 20, 4.0);
    for (name, value_len, compression) in [
        ("100-byte values", VALUE_LEN, None),
        ("8-byte values, uncompressed", 8, Some(DBCompressionType::None)),
    ] {
        for (work, ratio) in ["flush", "compaction"].into_iter().zip(writes(name, value_len, compression)) {
            at_most(format!("RocksDB, {name}, {work} time over stock"), ratio, 1.1);
        }
    }
}
