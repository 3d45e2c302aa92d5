//! Sizes and reads, in databases of one compacted run under three newer ones.

use std::thread;

use rocksdb::perf::{PerfContext, PerfMetric, PerfStatsLevel, set_perf_stats};
use rocksdb::{Cache, DB, ReadOptions};
use segfilter::rocksdb::report;
use tempfile::TempDir;

use crate::common::{at_least, at_most, race, random};
use crate::database::{Key, compact, key, open, put};
use crate::{BLOOM, OURS, RIBBON};

const SAME_MEMORY: &str = "segfilter:ribbon:bits:9.99";

/// Only even prefixes exist.
#[derive(Clone, Copy)]
struct Shape {
    prefixes: u64,
    keys_a_prefix: u64,
}

impl Shape {
    fn load(self, policy: &str) -> Loaded {
        let (folder, prefixes) = (tempfile::tempdir().unwrap(), self.keys_a_prefix > 1);
        let (db, _cache) = open(folder.path(), policy, prefixes);
        for run in 0..10 {
            let ids = (run..self.prefixes).step_by(10);
            put(&db, ids.flat_map(|id| (0..self.keys_a_prefix).map(move |suffix| key(2 * id, suffix))));
            db.flush().unwrap();
            if run == 6 {
                compact(&db);
            }
        }
        drop(db);
        // Without a policy RocksDB loads no filters, so the cache holds only the indexes.
        let indexes = {
            let (_db, cache) = open(folder.path(), "nullptr", prefixes);
            cache.get_usage()
        };
        let (db, cache) = open(folder.path(), policy, prefixes);
        let filter_bytes = report(&db).unwrap()[0].filter_bytes() as f64;
        Loaded {
            db,
            cache_charge: (cache.get_usage() - indexes) as f64,
            filter_bytes,
            _owners: (cache, folder),
        }
    }

    fn load_all<const N: usize>(self, policies: [&str; N]) -> [Loaded; N] {
        thread::scope(|scope| {
            policies.map(|policy| scope.spawn(move || self.load(policy))).map(|loader| loader.join().unwrap())
        })
    }

    fn sample(self, present: bool, count: usize) -> Vec<Key> {
        random(3).map(|id| key(2 * (id % self.prefixes) + u64::from(!present), 0)).take(count).collect()
    }

    /// Races Bloom against ours at `read`, which counts the keys that it finds.
    fn compare(self, what: &str, bloom: &DB, ours: &DB, read: fn(&DB, &[Key]) -> usize) {
        for (present, outcome) in [(true, "hits"), (false, "misses")] {
            // Many short races, so that a slow moment of the machine spoils few.
            let (keys, mut total) = (self.sample(present, 32_000), [0.0; 2]);
            for keys in keys.chunks(8_000) {
                let expected = if present { keys.len() } else { 0 };
                let [mut bloom, mut ours] =
                    [bloom, ours].map(|db| move || assert_eq!(read(db, keys), expected));
                let best = race(9, &mut [&mut bloom, &mut ours]);
                total = [total[0] + best[0], total[1] + best[1]];
            }
            let [bloom, ours] = total.map(|total| total / keys.len() as f64);
            println!("{what}, {outcome}: Bloom {bloom:.0} ns a key, ours {ours:.0}");
            at_most(format!("{what}, {outcome}, time over Bloom's"), ours / bloom, 1.0);
        }
    }
}

struct Loaded {
    db: DB,
    filter_bytes: f64,
    cache_charge: f64,
    _owners: (Cache, TempDir),
}

/// The data blocks read for keys that are absent. None must be in the cache yet.
fn needless_reads(db: &DB, absent: &[Key]) -> f64 {
    let (mut options, mut counters) = (ReadOptions::default(), PerfContext::default());
    options.fill_cache(false);
    set_perf_stats(PerfStatsLevel::EnableCount);
    counters.reset();
    assert!(absent.iter().all(|key| db.get_pinned_opt(key, &options).unwrap().is_none()));
    set_perf_stats(PerfStatsLevel::Disable);
    counters.metric(PerfMetric::BlockReadCount) as f64
}

pub fn point_reads() {
    let shape = Shape { prefixes: 10_000_000, keys_a_prefix: 1 };
    let (policies, absent) = ([BLOOM, RIBBON, OURS, SAME_MEMORY], shape.sample(false, 1_000_000));
    let loaded = shape.load_all(policies);
    let needless = loaded.each_ref().map(|loaded| needless_reads(&loaded.db, &absent));
    println!("{:28} filter bytes  cache charge  blocks read for 1M absent keys", "10M keys");
    for ((policy, loaded), needless) in policies.iter().zip(&loaded).zip(needless) {
        println!("{policy:28} {:12} {:13} {needless:12}", loaded.filter_bytes, loaded.cache_charge);
    }
    let [bloom, ribbon, ours, same_memory] = &loaded;
    at_most("filter bytes over Ribbon's", ours.filter_bytes / ribbon.filter_bytes, 1.0);
    at_most("filter bytes over Bloom's", ours.filter_bytes / bloom.filter_bytes, 0.70);
    at_most("block-cache charge over Bloom's", ours.cache_charge / bloom.cache_charge, 0.75);
    at_most("same memory, filter bytes over Bloom's", same_memory.filter_bytes / bloom.filter_bytes, 1.0);
    at_least("same memory, Bloom's needless block reads over ours", needless[0] / needless[3], 8.0);

    shape.compare("Get", &bloom.db, &ours.db, |db, keys| {
        keys.iter().filter(|key| db.get_pinned(key).unwrap().is_some()).count()
    });
    shape.compare("MultiGet", &bloom.db, &ours.db, |db, keys| {
        let family = db.cf_handle("default").unwrap();
        let values = keys.chunks(32).flat_map(|keys| db.batched_multi_get_cf(&family, keys, false));
        values.filter(|value| value.as_ref().unwrap().is_some()).count()
    });
}

pub fn prefix_seeks() {
    let shape = Shape { prefixes: 500_000, keys_a_prefix: 8 };
    let [bloom, ours] = shape.load_all([BLOOM, OURS]);
    shape.compare("prefix seek", &bloom.db, &ours.db, |db, keys| {
        let mut options = ReadOptions::default();
        options.set_prefix_same_as_start(true);
        let mut iterator = db.raw_iterator_opt(options);
        let found = keys.iter().filter(|key| {
            iterator.seek(key);
            iterator.valid()
        });
        found.count()
    });
}
