//! Setting the policy, naming it, and finding out what is in force.

use std::assert_matches;

use rocksdb::{
    BlockBasedOptions, Cache, CuckooTableOptions, DB, Env, MultiThreaded, OptimisticTransactionDB, Options,
};
use segfilter::rocksdb::{LevelPolicy, faults, policy_of, register, report, set_policy};
use segfilter::{Error, Kind, Policy};
use tempfile::tempdir;

use crate::support::{Random, compact, flush_even, ours, share_filtered, stock};

fn levels() -> LevelPolicy {
    let (strict, small) =
        (Policy::with_rate(Kind::Ribbon, 1e-4), Policy::with_bits_per_key(Kind::Ribbon, 5.5));
    LevelPolicy::new(small.unwrap()).level(0, strict.unwrap()).level(3, None)
}

#[test]
fn other_options_and_clones_are_left_alone() {
    let (cache, mut table, mut options) =
        (Cache::new_lru_cache(8 << 20), BlockBasedOptions::default(), stock(""));
    table.set_block_cache(&cache);
    table.set_cache_index_and_filter_blocks(true);
    table.set_bloom_filter(10.0, false);
    options.set_block_based_table_factory(&table);
    options.set_comparator("backwards", Box::new(|a, b| b.cmp(a)));
    let clone = options.clone();
    let policy = LevelPolicy::new(Policy::default()).trust_comparator();
    set_policy(&mut options, policy.clone()).unwrap();

    let folder = tempdir().unwrap();
    let db =
        DB::open_cf_with_opts(&options, &folder, [("default", options.clone()), ("old", clone)]).unwrap();
    let empty = cache.get_usage() as u64;
    flush_even(&db, 0..4000);
    let [default, old] = &report(&db).unwrap()[..] else { panic!() };
    assert!(cache.get_usage() as u64 >= empty + default.filter_bytes());
    assert_eq!(default.tables[0].comparator, "backwards");
    assert_eq!(default.level_policy(), Some(policy));
    assert!(old.policy.as_ref().unwrap().starts_with("bloomfilter") && old.level_policy().is_none());
    assert!(share_filtered(&db, &options, 0..4000) > 0.97);
}

#[test]
fn what_cannot_take_effect_is_an_error() {
    let mut options = Options::default();
    options.set_cuckoo_table_factory(&CuckooTableOptions::default());
    let error = set_policy(&mut options, Policy::default()).unwrap_err();
    assert!(error.to_string().contains("block-based"), "{error}");
    if let Ok(compressed) = Policy::default().with_zstd() {
        let error = set_policy(&mut Options::default(), levels().level(1, compressed)).unwrap_err();
        assert_matches!(error, Error::Unsupported(_));
    }
}

#[test]
fn the_report_shows_a_policy_that_was_undone() {
    let (mut replaced, folder) = (ours("", Policy::default()), tempdir().unwrap());
    replaced.set_block_based_table_factory(&BlockBasedOptions::default());
    let db = DB::open(&replaced, &folder).unwrap();
    flush_even(&db, 0..100);
    assert_eq!(report(&db).unwrap()[0].to_string(), "default: no filter policy, 0 filter bytes in 1 table");
    drop(db);

    let mut db = DB::open_cf(&ours("", Policy::default()), &folder, ["plain", "dropped"]).unwrap();
    db.drop_cf("dropped").unwrap();
    let families: Vec<_> =
        report(&db).unwrap().into_iter().map(|family| (family.name, family.policy)).collect();
    assert_eq!(families, [("default".into(), None), ("plain".into(), None)]);
}

#[test]
fn other_types_of_database_tell_their_policy() {
    let (options, folder) = (ours("", levels()), tempdir().unwrap());
    let db = OptimisticTransactionDB::<MultiThreaded>::open(&options, &folder).unwrap();
    db.create_cf("ours", &options).unwrap();
    db.create_cf("plain", &Options::default()).unwrap();
    assert_eq!(policy_of(&db.cf_handle("ours").unwrap()).unwrap(), Some(levels().to_string()));
    assert_eq!(policy_of(&db.cf_handle("plain").unwrap()).unwrap(), None);
}

#[test]
fn the_policy_comes_back_from_the_options_file() {
    let folder = tempdir().unwrap();
    drop(DB::open(&ours("", levels()), &folder).unwrap());
    let (options, families) =
        Options::load_latest(&folder, Env::new().unwrap(), false, Cache::new_lru_cache(1 << 20)).unwrap();
    let db = DB::open_cf_descriptors(&options, &folder, families).unwrap();
    assert_eq!(report(&db).unwrap()[0].level_policy(), Some(levels()));
}

#[test]
fn names_work_in_option_strings_and_on_a_running_database() {
    register().unwrap();
    let (options, folder) = (stock("filter_policy=segfilter"), tempdir().unwrap());
    let db = DB::open(&options, &folder).unwrap();
    assert_eq!(report(&db).unwrap()[0].level_policy(), Some(Policy::default().into()));

    let set =
        |name: &str| db.set_options(&[("block_based_table_factory", &format!("{{filter_policy={name}}}"))]);
    set(&levels().to_string()).unwrap();
    for (name, cause) in
        [("segfilter:ribbon:fpr:2", "below 1"), ("segfilter:cuckoo", "kind"), ("segfilter:", "kind")]
    {
        let setting = format!("block_based_table_factory={{filter_policy={name}}}");
        let error = Options::default().get_options_from_string(setting).err().unwrap();
        assert!(error.to_string().contains(cause), "{error}");
        // Here RocksDB swallows the error, and keeps the policy that it has.
        let before = faults().unbuilt;
        set(name).unwrap();
        assert!(faults().unbuilt > before);
    }
    flush_even(&db, 0..2000);
    assert_eq!(report(&db).unwrap()[0].tables[0].policy, Some(levels().to_string()));
    assert!(share_filtered(&db, &options, 0..2000) > 0.99);
}

#[test]
fn each_level_gets_its_own_policy() {
    for (policy, last_bits) in
        [(levels(), Some(5.5)), (levels().bottommost(None), None), (levels().level(6, None), None)]
    {
        let (options, folder) = (ours("", policy), tempdir().unwrap());
        let db = DB::open(&options, &folder).unwrap();
        let bits = || report(&db).unwrap()[0].bits_per_key();
        flush_even(&db, 0..8000);
        assert!((13.3..14.0).contains(&bits().unwrap()), "{:?}", bits());
        compact(&db);
        assert_eq!(bits().map(|bits| (2.0 * bits).round() / 2.0), last_bits);
        assert_eq!(share_filtered(&db, &options, 0..400) > 0.0, last_bits.is_some());
    }
}

#[test]
fn mutated_names_are_refused_or_round_trip() {
    let (name, mut random, mut accepted) = (levels().bottommost(None).to_string(), Random(1), 0);
    for _ in 0..20_000 {
        let mut mutated: Vec<char> = name.chars().collect();
        for _ in 0..=random.below(3) {
            let at = random.below(mutated.len() as u32) as usize;
            let new = "0139:/L.=,-é".chars().nth(random.below(14) as usize);
            mutated.splice(at..at + random.below(2) as usize, new);
        }
        if let Ok(policy) = String::from_iter(mutated).parse::<LevelPolicy>() {
            assert_eq!(policy.to_string().parse::<LevelPolicy>().unwrap(), policy);
            set_policy(&mut Options::default(), policy).unwrap();
            accepted += 1;
        }
    }
    assert!((100..10_000).contains(&accepted), "{accepted}");
}
