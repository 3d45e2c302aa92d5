//! Sizing, outgrowing, merging, and what many updates cost.

use std::assert_matches;
use std::collections::HashMap;

use segfilter::catalog::{Catalog, Folder, UpdateOptions};
use segfilter::scheme::Integers;
use segfilter::{Error, KeyHash};
use tempfile::tempdir;

use crate::store::Store;
use crate::support::*;

fn assert_reports_its_real_figure(catalog: &Catalog) {
    let (measured, reported) = (measure(catalog, 400_000), catalog.expected_false_candidates());
    assert!((measured / reported - 1.0).abs() < 0.06, "measured {measured}, reported {reported}");
}

fn bits_over_bound(catalog: &Catalog, false_candidates: f64) -> f64 {
    8.0 * catalog.size() as f64 / catalog.pair_count() as f64
        - (catalog.segment_count() as f64 / false_candidates).log2()
}

#[test]
fn the_target_and_the_size_hold_at_capacity_and_with_headroom() {
    for (segments, keys, target) in [(1, 70_000, 0.05), (129, 900, 0.05), (1000, 105, 0.05), (70, 2000, 0.9)]
    {
        let (tight, roomy, model) = (tempdir().unwrap(), tempdir().unwrap(), uniform(0..segments, keys));
        let options = UpdateOptions::default().false_candidates(target);
        let full = build(tight.path(), &options.clone().capacity(segments * keys), &model);
        assert_reports_its_real_figure(&full);
        assert!(full.expected_false_candidates() <= target && !full.is_outgrown());
        assert!(bits_over_bound(&full, full.expected_false_candidates()) <= 3.0);

        let roomy = build(roomy.path(), &options, &model);
        assert!((2..4).contains(&(roomy.capacity() / roomy.pair_count())));
        assert!(bits_over_bound(&roomy, target) <= 5.0);
    }
}

#[test]
fn sequential_hashes_give_the_figure_that_is_reported() {
    let folder = tempdir().unwrap();
    let update = UpdateOptions::default().begin(Folder::new(&folder)).unwrap();
    for id in 0..100 {
        update.add_hashes(id, (1000 * id..1000 * (id + 1)).map(KeyHash::prehashed)).unwrap();
    }
    let catalog = update.commit().unwrap();
    let absent: Vec<_> = (100_000..500_000).map(KeyHash::prehashed).collect();
    let found: usize = catalog.candidates_batch(&absent).unwrap().iter().map(<[u64]>::len).sum();
    assert!((found as f64 / 400_000.0 / catalog.expected_false_candidates() - 1.0).abs() < 0.06);
}

#[test]
fn an_outgrown_catalog_stays_correct_says_so_and_can_be_rebuilt() {
    let (folder, model) = (tempdir().unwrap(), uniform(0..100, 1000));
    for (id, keys) in &model {
        build(folder.path(), &UpdateOptions::default().capacity(1500), &Model::from([(*id, keys.clone())]));
    }
    let outgrown = map(folder.path()).unwrap();
    check(&outgrown, &model);
    assert!(outgrown.is_outgrown() && outgrown.expected_false_candidates() < 0.2);
    assert_reports_its_real_figure(&outgrown);

    let mut update = begin(folder.path(), &UpdateOptions::default());
    assert!(update.is_outgrown());
    update.clear();
    model.iter().for_each(|(&id, keys)| update.add(id, keys).unwrap());
    assert!(Catalog::open(&folder).unwrap().is_outgrown());
    let rebuilt = update.commit().unwrap();
    check(&rebuilt, &model);
    assert!(!rebuilt.is_outgrown() && rebuilt.capacity() >= 200_000);
    assert_no_garbage(folder.path());
}

#[test]
fn an_empty_catalog_is_sized_by_its_first_keys() {
    let folder = tempdir().unwrap();
    assert_eq!(
        build(folder.path(), &UpdateOptions::default().false_candidates(0.5), &Model::new()).capacity(),
        0
    );
    let catalog = build(folder.path(), &UpdateOptions::default(), &uniform(0..10, 20_000));
    assert!(catalog.capacity() >= 400_000 && catalog.target_false_candidates() == 0.5);
}

#[test]
fn many_small_commits_keep_runs_few_and_rewriting_logarithmic() {
    let (store, mut written) = (Store::default(), HashMap::new());
    for id in 0..1000 {
        let update = exact().begin(store.clone()).unwrap();
        update.add(id, keys_of(id, 100)).unwrap();
        let runs = update.commit().unwrap().runs();
        assert!(runs.len() <= 6);
        written.extend(runs.into_iter().map(|run| (run.name, run.pairs)));
    }
    let times = written.values().sum::<u64>() / 100_000;
    assert!(times <= 14, "each pair was written {times} times");
    assert_eq!(check(&store.catalog(), &uniform(0..1000, 100)), 0);
}

#[test]
fn removed_segments_give_their_space_back() {
    let folder = tempdir().unwrap();
    let full = build(folder.path(), &exact(), &uniform(0..100, 500));
    let without = |ids: std::ops::Range<u64>, compact| {
        let mut update = begin(folder.path(), &exact());
        ids.for_each(|id| assert!(update.remove(id).unwrap()));
        if compact {
            update.compact();
        }
        update.commit().unwrap()
    };
    assert_eq!(without(0..10, false).runs(), full.runs());
    assert_eq!(without(10..40, false).runs()[0].segments, 60);
    assert_eq!(without(40..41, true).runs()[0].segments, 59);
    assert_eq!(without(41..100, false).runs(), []);
    assert_no_garbage(folder.path());
}

#[test]
fn catalogs_built_apart_merge_without_their_keys() {
    for capacity in [Some(100_000), None] {
        let whole = tempdir().unwrap();
        let options =
            capacity.map_or_else(UpdateOptions::default, |pairs| UpdateOptions::default().capacity(pairs));
        let (mut update, mut model) = (begin(whole.path(), &UpdateOptions::default()), Model::new());
        for (machine, keys) in [(0, 4000), (1, 300), (2, 300)] {
            let (part, mut share) = (tempdir().unwrap(), uniform((machine..60).step_by(3), keys));
            build(part.path(), &options, &share);
            let change = begin(part.path(), &options);
            change.mark_always(machine).unwrap();
            share.remove(&machine);
            update.merge(&change.commit().unwrap()).unwrap();
            model.extend(share);
        }
        update.commit().unwrap();
        let merged = map(whole.path()).unwrap();
        check(&merged, &model);
        assert_eq!(merged.always_candidates(), [0, 1, 2]);
        assert_eq!(merged.runs().len(), if capacity.is_some() { 1 } else { 2 });
        assert!(!merged.is_outgrown());
    }
}

#[test]
fn a_merge_with_a_clashing_id_is_refused_whole() {
    let (ours, theirs) = (tempdir().unwrap(), tempdir().unwrap());
    build(ours.path(), &exact(), &uniform([5, 9], 10));
    let other = build(theirs.path(), &exact(), &uniform([1, 9], 20));
    let mut update = begin(ours.path(), &exact());
    assert_matches!(update.merge(&other), Err(Error::Invalid(text)) if text.contains("segment 9"));
    check(&update.commit().unwrap(), &uniform([5, 9], 10));
}

#[test]
fn senseless_options_are_refused_before_anything_is_made() {
    let folder = tempdir().unwrap();
    let options = UpdateOptions::default;
    let targets =
        [0.0, -1.0, f64::NAN, f64::INFINITY, 1e-10].map(|target| options().false_candidates(target));
    let others = [options().capacity(0), options().capacity(u64::MAX), options().memory_budget(1)];
    for options in targets.iter().chain(&others) {
        let outcome = options.begin::<Integers>(Folder::new(folder.path().join("new")));
        assert_matches!(outcome, Err(Error::Invalid(_) | Error::Limit(_)), "{options:?}");
    }
    assert_eq!(file_names(folder.path()), [""; 0]);
    let lavish = options().memory_budget(usize::MAX).threads(usize::MAX).false_candidates(1000.0).capacity(1);
    check(&build(folder.path(), &lavish, &uniform(0..3, 2000)), &uniform(0..3, 2000));
}
