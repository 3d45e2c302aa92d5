//! Answers, compared with a plain map.

use std::assert_matches;
use std::collections::BTreeSet;

use segfilter::catalog::{Catalog, Update, UpdateOptions};
use segfilter::scheme::{Bytes, Prehashed, SchemeId};
use segfilter::{Error, KeyHash};
use tempfile::tempdir;

use crate::support::*;

#[test]
fn random_updates_agree_with_a_model() {
    for seed in 0..6 {
        let (folder, mut random) = (tempdir().unwrap(), Random(seed << 40));
        let precise = seed % 2 == 0;
        let options = if precise { exact() } else { UpdateOptions::default().capacity(1 + seed * 200) };
        let options = options.memory_budget(1 << 20);
        let (mut model, mut always) = (Model::new(), BTreeSet::new());
        for _ in 0..25 {
            let mut update = begin(folder.path(), &options);
            for _ in 0..random.below(12) {
                let id = [random.below(40), u64::MAX - random.below(3)][usize::from(random.below(9) == 0)];
                let was_there = model.remove(&id).is_some() | always.remove(&id);
                match random.below(8) {
                    0 => {
                        update.mark_always(id).unwrap();
                        always.insert(id);
                    }
                    1 | 2 => assert_eq!(update.remove(id).unwrap(), was_there),
                    _ => {
                        assert_eq!(update.remove(id).unwrap(), was_there);
                        let count = random.below(8000) >> random.below(14);
                        let keys: Vec<_> = (0..count).map(|_| random.below(20_000)).collect();
                        update.add(id, &keys).unwrap();
                        model.insert(id, keys);
                    }
                }
            }
            if random.below(10) == 0 {
                update.compact();
            }
            let outgrown = update.is_outgrown();
            assert_eq!(update.commit().unwrap().is_outgrown(), outgrown);
            for catalog in both(folder.path()) {
                assert!(catalog.always_candidates().iter().eq(&always));
                assert!(check(&catalog, &model) == 0 || !precise);
                for id in 0..40 {
                    assert_eq!(
                        catalog.contains_segment(id).unwrap(),
                        model.contains_key(&id) || always.contains(&id)
                    );
                }
            }
            assert_no_garbage(folder.path());
        }
    }
}

#[test]
fn every_small_size_round_trips() {
    let folder = tempdir().unwrap();
    for keys in (0..=40).chain([255, 256, 511, 512, 513, 1024]) {
        let (path, model) = (folder.path().join(keys.to_string()), uniform([0], keys));
        build(&path, &UpdateOptions::default(), &model);
        both(&path).iter().for_each(|catalog| assert_eq!(check(catalog, &model), 0));
    }
}

#[test]
fn a_key_may_be_in_all_of_150_000_segments_and_they_take_three_files() {
    let folder = tempdir().unwrap();
    let model: Model = (0..150_000).map(|id| (3 * id, vec![7, id + 100])).collect();
    build(folder.path(), &exact().memory_budget(1 << 20), &model);
    assert_eq!(check(&map(folder.path()).unwrap(), &model), 0);
    assert_eq!(Catalog::open(folder.path()).unwrap().candidates(7_u64).unwrap().len(), 150_000);
    assert_eq!(file_names(folder.path()).len(), 3);
}

#[test]
fn a_segment_far_past_the_budget_counts_its_distinct_keys() {
    let folder = tempdir().unwrap();
    let mut model = uniform(1..50, 3);
    model.insert(0, keys_of(0, 200_000).chain(keys_of(0, 200_000)).chain(vec![5; 100_000]).collect());
    let catalog = build(folder.path(), &exact().memory_budget(1 << 20), &model);
    assert_eq!(check(&catalog, &model), 0);
    assert_no_garbage(folder.path());
}

#[test]
fn many_threads_add_to_one_update() {
    let (folder, model) = (tempdir().unwrap(), uniform(0..200, 1500));
    let update = begin(folder.path(), &exact().memory_budget(2 << 20).threads(3));
    std::thread::scope(|scope| {
        for thread in 0..8 {
            let (update, share) = (&update, model.iter().skip(thread).step_by(8));
            scope.spawn(move || share.for_each(|(&id, keys)| update.add(id, keys).unwrap()));
        }
    });
    assert_eq!(check(&update.commit().unwrap(), &model), 0);
}

#[test]
fn the_union_has_the_holders_and_those_that_are_always_candidates() {
    let folder = tempdir().unwrap();
    build(folder.path(), &exact(), &uniform(0..50, 100));
    let update = begin(folder.path(), &exact());
    update.mark_always(20).unwrap();
    update.commit().unwrap();
    let hashes = [40 << 32, 3 << 32, 3 << 32 | 1, 99_u64 << 32].map(KeyHash::of);
    for catalog in both(folder.path()) {
        assert_eq!(catalog.candidates_of_any(&hashes).unwrap(), [3, 20, 40]);
        assert!(catalog.candidates_batch(&hashes[..0]).unwrap().is_empty());
    }
}

#[test]
fn an_id_in_use_is_refused_and_keeps_its_keys() {
    let (folder, model) = (tempdir().unwrap(), uniform(1..3, 10));
    build(folder.path(), &exact(), &uniform([1], 10));
    let update = begin(folder.path(), &exact());
    update.add(2, &model[&2]).unwrap();
    update.mark_always(3).unwrap();
    for id in 1..=3 {
        assert_matches!(
            update.add(id, [0_u64]),
            Err(Error::Invalid(text)) if text.contains("remove it first")
        );
    }
    assert_eq!(check(&update.commit().unwrap(), &model), 0);
}

#[test]
fn another_key_scheme_is_an_error_and_never_absent() {
    let (folder, other) = (tempdir().unwrap(), tempdir().unwrap());
    let catalog = build(folder.path(), &exact(), &uniform([0], 10));
    assert_eq!(catalog.scheme(), SchemeId::Integers);
    assert_eq!(catalog.candidates(3_u16).unwrap(), [0]);
    assert_matches!(catalog.candidates(3_u64.to_le_bytes()), Err(Error::Mismatch(_)));
    assert_matches!(catalog.candidates_batch(&[KeyHash::prehashed(3)]), Err(Error::Mismatch(_)));
    assert_matches!(catalog.candidates_of_any(&[KeyHash::of("3")]), Err(Error::Mismatch(_)));
    assert_matches!(Update::<Bytes>::begin(&folder), Err(Error::Mismatch(_)));
    assert_matches!(Update::<Prehashed>::begin(&other).unwrap().merge(&catalog), Err(Error::Mismatch(_)));
}

#[test]
fn the_empty_key_and_the_extreme_hashes_are_keys() {
    let (text, raw) = (tempdir().unwrap(), tempdir().unwrap());
    let update = Update::begin(&text).unwrap();
    update.add(1, [""]).unwrap();
    assert_eq!(update.commit().unwrap().candidates("").unwrap(), [1]);

    let (update, ends) = (Update::begin(&raw).unwrap(), [0, u64::MAX].map(KeyHash::from_xxh64));
    update.add_hashes(1, ends).unwrap();
    update.add_hashes(2, [ends[1]]).unwrap();
    let found = update.commit().unwrap().candidates_batch(&ends).unwrap();
    assert_eq!((found.get(0), found.get(1)), (&[1][..], &[1, 2][..]));
}

#[test]
fn the_attachment_changes_with_the_segments_or_not_at_all() {
    let folder = tempdir().unwrap();
    let mut update = begin(folder.path(), &exact());
    update.set_attachment(b"first".into());
    assert_eq!(update.commit().unwrap().generation(), 1);

    let mut dropped = begin(folder.path(), &exact());
    dropped.set_attachment(b"second".into());
    dropped.add(1, [1_u64]).unwrap();
    drop(dropped);
    let unchanged = begin(folder.path(), &exact()).commit().unwrap();
    assert_eq!(
        (unchanged.attachment(), unchanged.generation(), unchanged.segment_count()),
        (&b"first"[..], 1, 0)
    );

    let later = build(folder.path(), &exact(), &uniform([1], 1));
    assert_eq!((later.attachment(), later.generation()), (&b"first"[..], 2));
}

#[test]
fn a_segment_whose_keys_fail_midway_is_not_added() {
    #[derive(Clone, Debug, PartialEq)]
    enum Failure {
        Reading,
        Catalog,
    }
    impl From<Error> for Failure {
        fn from(_: Error) -> Self {
            Self::Catalog
        }
    }
    let folder = tempdir().unwrap();
    let update = begin(folder.path(), &exact().memory_budget(1 << 20));
    for good in [0, 5, 1024, 50_000] {
        let keys = keys_of(9, good).map(Ok).chain([Err(Failure::Reading), Ok(0)]);
        assert_eq!(update.try_add(1, keys.clone()), Err(Failure::Reading));
        assert_eq!(update.try_add_coarse(1, keys.map(|key| key.map(KeyHash::of))), Err(Failure::Reading));
    }
    assert_eq!(update.try_add(1, keys_of(1, 10).map(Ok::<_, Failure>)), Ok(()));
    assert_eq!(update.try_add(1, [Ok(5_u64)]), Err(Failure::Catalog));
    let catalog = update.commit().unwrap();
    check(&catalog, &uniform([1], 10));
    assert_eq!(catalog.coarse_size(), 0);
}
