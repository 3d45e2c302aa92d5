//! A catalog in a storage with ranged reads and no lock.

use std::assert_matches;
use std::time::Duration;

use segfilter::catalog::{Catalog, Commit, Update};
use segfilter::scheme::Integers;
use segfilter::{KeyHash, Result};

use crate::store::Store;
use crate::support::*;

const DAY: Duration = Duration::from_secs(86_400);

fn adding(store: &Store, model: &Model) -> Result<Update<Integers>> {
    let update = exact().begin(store.clone())?;
    model.iter().try_for_each(|(&id, keys)| update.add(id, keys))?;
    Ok(update)
}

fn commit(store: &Store, model: &Model) -> Catalog {
    adding(store, model).unwrap().commit().unwrap()
}

#[test]
fn a_lookup_fetches_a_few_kilobytes_in_two_requests() {
    let store = Store::keeping(DAY);
    assert!(Catalog::open_in(&store).unwrap().is_none());
    assert!(commit(&store, &uniform((0..2000).step_by(2), 500)).size() > 2 << 20);
    let (requests, bytes) = store.cost(|| drop(store.catalog()));
    assert!(requests == 1 && bytes < 200, "{requests} requests, {bytes} bytes");

    let catalog = store.catalog();
    // The first hit also fetches the ids.
    for (key, ids, expected) in [(1_u64 << 32, vec![], 2), (8 << 32, vec![8], 3), (10 << 32, vec![10], 2)] {
        let (requests, bytes) = store.cost(|| assert_eq!(catalog.candidates(key).unwrap(), ids));
        assert!(requests == expected && bytes < 12_000, "{requests} requests, {bytes} bytes");
    }
    let many: Vec<_> = keys_of(1, 20_000).map(KeyHash::of).collect();
    let (requests, _) = store.cost(|| assert!(catalog.candidates_of_any(&many).unwrap().is_empty()));
    assert!(requests <= 4, "{requests} requests");
}

#[test]
fn an_update_costs_what_it_changes() {
    let store = Store::keeping(DAY);
    commit(&store, &uniform(0..20_000, 20));
    store.state().bytes_written = 0;
    let (_, read) = store.cost(|| drop(commit(&store, &uniform([20_000], 20))));
    let written = store.state().bytes_written;
    assert!(read < 200 && written < 600, "{read} bytes read, {written} written");
}

#[test]
fn of_two_racing_writers_one_loses_and_can_begin_again() {
    for (base, retention) in [(0..0, DAY), (0..1, DAY), (0..1, Duration::ZERO)] {
        let store = Store::keeping(retention);
        if !base.is_empty() {
            commit(&store, &uniform(base.clone(), 100));
        }
        let slow = adding(&store, &uniform([2], 100)).unwrap();
        commit(&store, &uniform([1], 100));
        assert_matches!(slow.try_commit().unwrap(), Commit::Lost);
        check(&store.catalog(), &uniform(base.clone().chain([1]), 100));
        check(&commit(&store, &uniform([2], 100)), &uniform(base.chain([1, 2]), 100));
    }
}

#[test]
fn a_winner_leaves_the_upload_of_a_writer_that_is_still_at_work() {
    let store = Store::keeping(DAY);
    let other = store.clone();
    store.state().before_put = Some(Box::new(move || {
        let uploaded = other.files();
        assert_eq!(uploaded.len(), 1);
        commit(&other, &uniform([1], 10));
        assert!(uploaded.keys().all(|name| other.files().contains_key(name)));
    }));
    let error = adding(&store, &uniform([2], 10)).unwrap().commit().unwrap_err();
    assert!(error.to_string().contains("another writer"), "{error}");

    store.state().files.values_mut().for_each(|file| file.1 -= 2 * DAY);
    check(&commit(&store, &Model::new()), &uniform([1], 10));
    assert_eq!(store.files().len(), 2);
}

#[test]
fn racing_writers_who_begin_again_lose_nothing_even_with_no_retention() {
    let store = Store::keeping(Duration::ZERO);
    std::thread::scope(|scope| {
        for thread in 0..4 {
            let store = &store;
            scope.spawn(move || {
                for id in (thread..120).step_by(4) {
                    let attempt = || adding(store, &uniform([id], 50))?.try_commit();
                    // Without retention, a run can also vanish while its ids are being read.
                    assert!((0..10_000).any(|_| matches!(attempt(), Ok(Commit::Done(_)))));
                }
            });
        }
    });
    assert_eq!(check(&store.catalog(), &uniform(0..120, 50)), 0);
}

#[test]
fn a_put_that_landed_is_done_even_if_it_was_reported_as_refused() {
    let store = Store::keeping(Duration::ZERO);
    store.state().denies_success = true;
    commit(&store, &uniform([1], 10));
    check(&store.catalog(), &uniform([1], 10));
}

#[test]
fn replaced_runs_outlive_the_commit_by_the_retention_however_old_they_are() {
    let (store, first) = (Store::keeping(DAY), uniform([1], 100));
    commit(&store, &first);
    let reader = store.catalog();
    for id in 2..5 {
        store.state().files.values_mut().for_each(|file| file.1 -= 2 * DAY);
        commit(&store, &uniform([id], 100));
    }
    check(&reader, &first);
    store.state().retention = Duration::ZERO;
    assert_eq!(commit(&store, &Model::new()).runs().len() + 1, store.files().len());
}

#[test]
fn a_reader_whose_run_is_replaced_while_it_opens_gets_the_newer_catalog() {
    let store = Store::keeping(Duration::ZERO);
    store.state().mapped = true;
    commit(&store, &uniform([1], 100));
    let writer = store.clone();
    store.state().before_open = Some(Box::new(move || drop(commit(&writer, &uniform([2], 100)))));
    check(&store.catalog(), &uniform([1, 2], 100));
}

#[test]
fn a_failure_of_any_request_leaves_the_old_catalog_or_the_new() {
    let (old, new) = (uniform([1, 3], 8000), uniform(1..4, 8000));
    let original = Store::default();
    commit(&original, &old);
    let mut outcomes = Vec::new();
    for failing in 1..12 {
        let store = Store::holding(&original.files(), false);
        store.state().failing = Some(failing);
        let done = adding(&store, &uniform([2], 8000)).and_then(Update::commit).is_ok();
        store.state().failing = None;
        let landed = store.catalog().contains_segment(2).unwrap();
        check(&store.catalog(), if landed { &new } else { &old });
        assert_eq!(commit(&store, &uniform([9], 1)).runs().len() + 1, store.files().len());
        outcomes.push((done, landed));
    }
    outcomes.dedup();
    assert_eq!(outcomes, [(false, false), (false, true), (true, true)]);
}
