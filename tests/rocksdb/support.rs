//! What the tests share.

use std::ops::Range;
use std::path::Path;

use rocksdb::statistics::Ticker;
use rocksdb::{BottommostLevelCompaction, CompactOptions, DB, Options, SstFileWriter};
use segfilter::rocksdb::{LevelPolicy, set_policy};

pub const PARTITIONED: &str = "partition_filters=true;index_type=kTwoLevelIndexSearch";

/// Options with these table settings and with statistics, under which nothing compacts unasked.
pub fn stock(table: &str) -> Options {
    let settings = format!("disable_auto_compactions=true;block_based_table_factory={{{table}}}");
    let mut options = Options::default().get_options_from_string(settings).unwrap();
    options.create_if_missing(true);
    options.create_missing_column_families(true);
    options.enable_statistics();
    options
}

pub fn ours(table: &str, policy: impl Into<LevelPolicy>) -> Options {
    let mut options = stock(table);
    set_policy(&mut options, policy).unwrap();
    options
}

/// Keys end in a timestamp, and the newest comes first. It orders as RocksDB's own of this name.
pub fn use_timestamps(options: &mut Options) {
    fn split(key: &[u8], has_timestamp: bool) -> (&[u8], &[u8]) {
        key.split_at(key.len() - if has_timestamp { 8 } else { 0 })
    }
    let time = |bytes: &[u8]| u64::from_le_bytes(bytes.try_into().unwrap());
    options.set_comparator_with_ts(
        "leveldb.BytewiseComparator.u64ts",
        8,
        Box::new(move |a, b| {
            let (a, b) = (split(a, true), split(b, true));
            a.0.cmp(b.0).then(time(b.1).cmp(&time(a.1)))
        }),
        Box::new(move |a, b| time(a).cmp(&time(b))),
        Box::new(|a, a_has, b, b_has| split(a, a_has).0.cmp(split(b, b_has).0)),
    );
}

/// Tests store the even ids, so that the odd ones are absent but within each table's range.
pub fn key(id: u32) -> String {
    format!("{id:06}")
}

pub fn flush_even(db: &DB, ids: Range<u32>) {
    ids.step_by(2).for_each(|id| db.put(key(id), "value").unwrap());
    db.flush().unwrap();
}

pub fn write_even(options: &Options, path: &Path, ids: Range<u32>) {
    let mut writer = SstFileWriter::create(options);
    writer.open(path).unwrap();
    ids.step_by(2).for_each(|id| writer.put(key(id), "value").unwrap());
    writer.finish().unwrap();
}

/// Rewrites every table.
pub fn compact(db: &DB) {
    let mut options = CompactOptions::default();
    options.set_bottommost_level_compaction(BottommostLevelCompaction::Force);
    db.compact_range_opt(None::<&[u8]>, None::<&[u8]>, &options);
}

/// Checks that exactly the even ids are there, and gives the share of the odd that a filter stopped.
pub fn share_filtered(db: &DB, options: &Options, ids: Range<u32>) -> f64 {
    let before = options.get_ticker_count(Ticker::BloomFilterUseful);
    for id in ids.clone() {
        assert_eq!(db.get(key(id)).unwrap().is_some(), id % 2 == 0, "key {id}");
    }
    (options.get_ticker_count(Ticker::BloomFilterUseful) - before) as f64 / (ids.len() / 2) as f64
}

/// A seeded source of numbers (SplitMix64).
pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, bound: u32) -> u32 {
        self.0 = self.0.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let x = (self.0 ^ self.0 >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let x = (x ^ x >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
        ((x ^ x >> 31) % u64::from(bound)) as u32
    }
}
