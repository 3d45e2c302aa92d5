//! A database in memory, where the filter's share of the time is at its largest.

use std::hint::black_box;
use std::sync::Arc;

use segfilter::slatedb::SegfilterPolicy;
use segfilter::{Kind, Policy};
use slatedb::bytes::Bytes;
use slatedb::config::{FlushOptions, FlushType};
use slatedb::filter_policy::{BloomFilterPolicy, Filter, FilterPolicy, FilterQuery};
use slatedb::object_store::memory::InMemory;
use slatedb::{Db, RowEntry, Settings, ValueDeletable, WriteBatch};
use tokio::runtime::Runtime;

use crate::common::{at_least, at_most, race, random};

const TABLES: usize = 6;
const TABLE_KEYS: usize = 25_000;
const PAIRS: usize = 6;
const TURNS: usize = 60;
const READS: usize = 500;

fn keys(seed: u64, count: usize) -> Vec<Bytes> {
    random(seed).take(count).map(|number| format!("{number:016x}").into()).collect()
}

pub fn entry(key: Bytes) -> RowEntry {
    RowEntry { key, value: ValueDeletable::Tombstone, seq: 0, create_ts: None, expire_ts: None }
}

pub fn build(policy: &dyn FilterPolicy, entries: &[RowEntry]) -> Arc<dyn Filter> {
    let mut builder = policy.builder();
    entries.iter().for_each(|entry| builder.add_entry(entry));
    builder.build()
}

pub fn rate(filter: &dyn Filter, absent: &[FilterQuery]) -> f64 {
    absent.iter().filter(|query| filter.might_match(query)).count() as f64 / absent.len() as f64
}

async fn write(policy: &Arc<dyn FilterPolicy>, keys: &[Bytes]) -> Db {
    let settings = Settings { compactor_options: None, ..Settings::default() };
    let builder = Db::builder("db", Arc::new(InMemory::new())).with_settings(settings);
    let db = builder.with_filter_policies(vec![policy.clone()]).build().await.unwrap();
    for table in keys.chunks(TABLE_KEYS) {
        for keys in table.chunks(1000) {
            let mut batch = WriteBatch::new();
            keys.iter().for_each(|key| batch.put(key, key));
            db.write(batch).await.unwrap();
        }
        db.flush_with_options(FlushOptions { flush_type: FlushType::MemTable }).await.unwrap();
    }
    db
}

async fn read(db: &Db, keys: impl Iterator<Item = &Bytes>, exist: bool) {
    for key in keys {
        assert_eq!(db.get(key).await.unwrap().is_some(), exist);
    }
}

/// Times the Bloom filter, then ours, and returns our time over its time.
pub fn compare<T>(name: &str, rounds: usize, count: usize, pair: &[T; 2], work: impl Fn(&T)) -> f64 {
    let times = race(rounds, &mut [&mut || work(&pair[0]), &mut || work(&pair[1])]);
    println!(
        "{name}: Bloom {:.1} ns a key, segfilter {:.1}",
        times[0] / count as f64,
        times[1] / count as f64
    );
    times[1] / times[0]
}

pub fn run(runtime: &Runtime) {
    let (present, absent) = (keys(1, TABLES * TABLE_KEYS), keys(2, 2_000_000));
    let queries: Vec<_> = absent.iter().cloned().map(FilterQuery::point).collect();
    let entries: Vec<_> = present[..TABLE_KEYS].iter().cloned().map(entry).collect();

    let bloom: Arc<dyn FilterPolicy> = Arc::new(BloomFilterPolicy::new(10));
    let same_rate = Policy::with_rate(Kind::Ribbon, rate(&*build(&*bloom, &entries), &queries)).unwrap();
    let policies = [bloom, Arc::new(SegfilterPolicy::new(same_rate))];
    let filters = policies.each_ref().map(|policy| build(&**policy, &entries));
    let [theirs, ours] = filters.each_ref().map(|filter| 100.0 * rate(&**filter, &queries));
    println!("false positives: Bloom {theirs:.3}%, segfilter {ours:.3}%");
    compare("building a filter", 20, TABLE_KEYS, &policies, |policy| {
        drop(black_box(build(&**policy, &entries)))
    });
    compare("probing a filter", 5, queries.len(), &filters, |filter| {
        _ = black_box(rate(&**filter, &queries))
    });

    let writes = compare("writing and flushing", 30, present.len(), &policies, |policy| {
        runtime.block_on(async { write(policy, &present).await.close().await }).unwrap();
    });
    at_most("SlateDB writes, time over Bloom", writes, 1.0);

    // Where a database lies in memory, and which keys happen to be false positives, each move its time by
    // as much as the filter takes. So there are several of each, and each is asked for other keys.
    let pairs: [[Db; 2]; PAIRS] = std::array::from_fn(|pair| {
        let mut databases =
            [pair, pair + 1].map(|turn| runtime.block_on(write(&policies[turn % 2], &present)));
        databases.rotate_left(pair % 2);
        databases
    });
    let [theirs, ours] = pairs[0].each_ref().map(|db| {
        let bytes: u64 = db.manifest().l0().iter().map(|table| table.sst.info.filter_len).sum();
        (8 * bytes) as f64 / present.len() as f64
    });
    println!("stored filters: Bloom {theirs:.2} bits a key, segfilter {ours:.2}");
    at_least("SlateDB filter bytes, percent fewer", 100.0 * (1.0 - ours / theirs), 25.0);

    for (name, keys, exist) in [("present", &present, true), ("absent", &absent, false)] {
        let (mut theirs, mut ours) = (0.0, 0.0);
        for (turn, pair) in pairs.iter().cycle().take(TURNS).enumerate() {
            let keys = keys[turn..].iter().step_by(keys.len() / READS);
            let read = |db| runtime.block_on(read(db, keys.clone(), exist));
            let times = race(12, &mut [&mut || read(&pair[0]), &mut || read(&pair[1])]);
            (theirs, ours) = (theirs + times[0], ours + times[1]);
        }
        let count = (TURNS * READS) as f64;
        println!("reading {name} keys: Bloom {:.1} ns a key, segfilter {:.1}", theirs / count, ours / count);
        at_most(format!("SlateDB reads of {name} keys, time over Bloom"), ours / theirs, 1.0);
    }
    pairs.iter().flatten().for_each(|db| runtime.block_on(db.close()).unwrap());
}
