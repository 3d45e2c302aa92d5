//! Partitions, prefixes and tombstones in single tables.

use rocksdb::{DB, ReadOptions, SliceTransform};
use segfilter::Policy;
use segfilter::rocksdb::report;
use tempfile::tempdir;

use crate::support::{PARTITIONED, flush_even, key, ours, share_filtered};

#[test]
fn no_state_leaks_between_partitions() {
    let name = |prefix: u32, id: u32| format!("p{prefix}{}", key(id)).into_bytes();
    for (whole_keys, decoupled) in [(true, true), (true, false), (false, true), (false, false)] {
        let table = format!(
            "{PARTITIONED};metadata_block_size=1;block_size=256;whole_key_filtering={whole_keys};\
             decouple_partitioned_filters={decoupled}"
        );
        let (mut options, folder) = (ours(&table, Policy::default()), tempdir().unwrap());
        options.set_prefix_extractor(SliceTransform::create_fixed_prefix(2));
        let db = DB::open(&options, &folder).unwrap();
        let last = 3334;
        for prefix in [1, 3, 5] {
            (2..=last).step_by(2).for_each(|id| db.put(name(prefix, id), "value").unwrap());
        }
        db.flush().unwrap();
        let mut read = ReadOptions::default();
        read.set_prefix_same_as_start(true);
        let mut iterator = db.raw_iterator_opt(read);
        for prefix in 0..=6 {
            let stored = |id: u32| (prefix % 2 == 1 && (2..=last).contains(&id)).then(|| name(prefix, id));
            for id in (1..last).step_by(if prefix % 2 == 1 { 6 } else { 600 }).chain([last + 1]) {
                iterator.seek(name(prefix, id));
                assert_eq!(iterator.key(), stored(id + 1).as_deref());
                iterator.seek_for_prev(name(prefix, id));
                assert_eq!(iterator.key(), stored(id - 1).as_deref());
            }
        }
    }
}

#[test]
fn partitions_cost_little_more_than_one_filter() {
    let bytes = |table: &str| {
        let (options, folder) = (ours(table, Policy::default()), tempdir().unwrap());
        let db = DB::open(&options, &folder).unwrap();
        flush_even(&db, 0..40_000);
        assert!(share_filtered(&db, &options, 10_000..14_000) > 0.98);
        report(&db).unwrap()[0].filter_bytes() as f64
    };
    let whole = bytes("");
    for (partition, most) in [(4096, 1.03), (512, 1.20)] {
        let ratio = bytes(&format!("{PARTITIONED};metadata_block_size={partition}")) / whole;
        assert!(ratio > 1.0 && ratio < most, "partitions of {partition} bytes take {ratio} times as much");
    }
}

#[test]
fn a_repeated_prefix_counts_once() {
    let (mut options, folder) = (ours("", Policy::default()), tempdir().unwrap());
    options.set_prefix_extractor(SliceTransform::create_fixed_prefix(4));
    let db = DB::open(&options, &folder).unwrap();
    db.put("0003", "its own prefix").unwrap();
    flush_even(&db, 0..1000);
    assert_eq!(report(&db).unwrap()[0].tables[0].filter_keys, 500 + 10);
}

#[test]
fn deleted_values_stay_deleted() {
    let (options, folder) = (ours("", Policy::default()), tempdir().unwrap());
    let db = DB::open_cf_with_opts(&options, &folder, [("default", options.clone())]).unwrap();
    flush_even(&db, 0..200);
    db.delete(key(10)).unwrap();
    db.flush().unwrap();
    db.put(key(198), "gives the table a filter").unwrap();
    db.delete_range_cf(&db.cf_handle("default").unwrap(), key(100), key(150)).unwrap();
    db.flush().unwrap();
    let keys: Vec<_> = (0..200).step_by(2).map(key).collect();
    for ((id, key), batched) in (0..).step_by(2).zip(&keys).zip(db.multi_get(&keys)) {
        let live = id != 10 && !(100..150).contains(&id);
        assert_eq!((db.get(key).unwrap().is_some(), batched.unwrap().is_some()), (live, live), "key {id}");
    }
}
