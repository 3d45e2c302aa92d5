//! Blocks read for absent keys, under RocksDB's Bloom filter and under ribbons in the same memory.

use rocksdb::DB;
use rocksdb::statistics::Ticker;
use segfilter::rocksdb::{Database, Family};

use crate::common::{at_least, at_most, random};
use crate::{flush, key, options};

/// The keys of each sorted run, from the last level up, at RocksDB's usual ratio of ten.
const RUNS: [usize; 5] = [9_000_100, 900_000, 90_000, 9_000, 900];
const LOOKUPS: usize = 2_000_000;

pub fn run() {
    println!("{:>12} {:>22}  policy", "filter bytes", "blocks read per lookup");
    let (today, bloom) = measure("bloomfilter:10");
    let memory = today.totals().filter_bytes;
    let advice = today.advise(memory).unwrap();
    let (_, one_rate) = measure("segfilter:ribbon:bits:9.99");
    let (after, advised) = measure(&advice.policy.to_string());
    println!(
        "foretold: {:.5} for Bloom, and {:.5} as advised",
        today.totals().needless_reads,
        advice.needless_reads
    );
    println!("one rate gives {:.1} times fewer reads", bloom / one_rate);
    at_most(
        "the advised filters' bytes, over Bloom's",
        after.totals().filter_bytes as f64 / memory as f64,
        1.0,
    );
    at_least("Bloom's needless reads, over the advised policy's", bloom / advised, 25.0);
    let error = advised / advice.needless_reads;
    at_most("the factor between the reads measured and foretold", error.max(1.0 / error), 1.3);
}

fn measure(policy: &str) -> (Family, f64) {
    let mut options = options(&format!(
        "compression=kNoCompression;write_buffer_size=1073741824;level0_file_num_compaction_trigger=2;\
         max_bytes_for_level_multiplier=8;block_based_table_factory={{filter_policy={policy}}}"
    ));
    options.enable_statistics();
    let folder = tempfile::tempdir().unwrap();
    let db = DB::open(&options, &folder).unwrap();
    for (index, count) in RUNS.into_iter().enumerate() {
        // RocksDB compacts level 0 into the first level whose target is within this size, so each run is
        // written by a real compaction to the level above the last. A run is a tenth of the next, and
        // the targets are an eighth, so none moves on.
        let last_level: usize =
            db.live_files().unwrap().iter().filter(|file| file.level == 6).map(|file| file.size).sum();
        if index > 0 {
            let base = (last_level >> (3 * index)) * 2;
            db.set_options(&[("max_bytes_for_level_base", &base.to_string())]).unwrap();
        }
        let mut numbers: Vec<_> = random(index as u64).take(count).collect();
        numbers.sort_unstable();
        (0..2).for_each(|half| flush(&db, numbers.iter().copied().skip(half).step_by(2)));
        db.wait_for_compact(&Default::default()).unwrap();
    }
    let family = Database::read(&folder).unwrap().families.remove(0);
    let keys: Vec<usize> =
        family.levels().map(|tables| tables.iter().map(|table| table.keys() as usize).sum()).collect();
    assert!(keys.iter().rev().eq(&RUNS), "the levels have {keys:?} keys");

    let blocks = || {
        options.get_ticker_count(Ticker::BlockCacheDataHit)
            + options.get_ticker_count(Ticker::BlockCacheDataMiss)
    };
    let before = blocks();
    random(99).take(LOOKUPS).for_each(|number| assert!(db.get_pinned(key(number)).unwrap().is_none()));
    let reads = (blocks() - before) as f64 / LOOKUPS as f64;
    println!("{:>12} {reads:>22.5}  {policy}", family.totals().filter_bytes);
    (family, reads)
}
