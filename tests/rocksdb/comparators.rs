//! Comparators that segfilter does not know.

use rocksdb::{DB, Options};
use segfilter::Policy;
use segfilter::rocksdb::{LevelPolicy, faults, register, report, set_policy};
use tempfile::tempdir;

use crate::support::{flush_even, ours, share_filtered, stock};

const REFUSAL: &str = "does not know the comparator \"any case\"";

fn ignoring_case(mut options: Options) -> Options {
    options.set_comparator("any case", Box::new(|a, b| a.to_ascii_lowercase().cmp(&b.to_ascii_lowercase())));
    options
}

fn fill(db: &DB, family: &str) {
    let family = db.cf_handle(family).unwrap();
    (0..200).for_each(|id| db.put_cf(&family, format!("key {id}"), "value").unwrap());
    db.flush_cf(&family).unwrap();
}

fn assert_finds_capitals(db: &DB, family: &str) {
    let family = db.cf_handle(family).unwrap();
    assert!((0..200).all(|id| db.get_cf(&family, format!("KEY {id}")).unwrap().is_some()));
}

#[test]
fn an_unknown_comparator_is_refused_whether_it_was_set_before_or_after_the_policy() {
    let error = set_policy(&mut ignoring_case(stock("")), Policy::default()).unwrap_err();
    assert!(error.to_string().contains(REFUSAL), "{error}");

    register().unwrap();
    for options in [ours("", Policy::default()), stock("filter_policy=segfilter")].map(ignoring_case) {
        let as_default = DB::open(&options, tempdir().unwrap());
        let as_family = DB::open_cf_with_opts(&stock(""), tempdir().unwrap(), [("folded", options)]);
        for error in [as_default, as_family].map(Result::unwrap_err) {
            assert!(error.to_string().contains(REFUSAL), "{error}");
        }
    }
}

#[test]
fn where_rocksdb_validates_nothing_the_filters_go_unused() {
    let (options, folder) = (ignoring_case(ours("", Policy::default())), tempdir().unwrap());
    let (mut db, before) = (DB::open(&stock(""), &folder).unwrap(), faults().unreadable);
    db.create_cf("folded", &options).unwrap();
    fill(&db, "folded");
    assert!(report(&db).unwrap()[1].filter_bytes() > 0 && faults().unreadable > before);
    assert_finds_capitals(&db, "folded");

    let other_policy = [("block_based_table_factory", "{filter_policy=segfilter:ribbon:fpr:0.001}")];
    db.set_options_cf(&db.cf_handle("folded").unwrap(), &other_policy).unwrap();
    fill(&db, "folded");
    assert_finds_capitals(&db, "folded");
    drop(db);

    let db = DB::open_cf_with_opts_for_read_only(&stock(""), &folder, [("folded", options)], false).unwrap();
    assert_finds_capitals(&db, "folded");
}

#[test]
fn a_comparator_that_the_caller_trusts_gets_filters() {
    let trusting = LevelPolicy::new(Policy::default()).trust_comparator();
    assert_eq!(trusting, "segfilter:ribbon:fpr:0.01/comparator:trusted".parse().unwrap());
    let (mut options, folder) = (stock(""), tempdir().unwrap());
    options.set_comparator("backwards", Box::new(|a, b| b.cmp(a)));
    set_policy(&mut options, trusting.clone()).unwrap();
    let db = DB::open(&options, &folder).unwrap();
    flush_even(&db, 0..4000);
    assert!(share_filtered(&db, &options, 0..4000) > 0.97);
    assert_eq!(report(&db).unwrap()[0].level_policy(), Some(trusting));
}
