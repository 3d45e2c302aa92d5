//! The second key space.

use std::assert_matches;

use segfilter::catalog::{Catalog, Folder, UpdateOptions};
use segfilter::scheme::Integers;
use segfilter::{Error, KeyHash};
use tempfile::tempdir;

use crate::store::Store;
use crate::support::*;

fn build_coarse(options: &UpdateOptions, model: &Model) -> Catalog {
    let update = options.begin(Store::default()).unwrap();
    model.iter().for_each(|(&id, keys)| add_coarse(&update, id, keys));
    update.commit().unwrap()
}

/// The share of these segments that an absent key names.
fn false_share(catalog: &Catalog, ids: std::ops::Range<u64>) -> f64 {
    let found = |key| catalog.coarse_candidates_of_all(&[KeyHash::of(key)]).unwrap();
    let hits = keys_of(u32::MAX.into(), 1000).flat_map(found).filter(|id| ids.contains(id)).count();
    hits as f64 / 1000.0 / ids.count() as f64
}

#[test]
fn random_updates_of_both_spaces_agree_with_a_model() {
    let (folder, mut random) = (tempdir().unwrap(), Random(0));
    let (mut main, mut coarse) = (Model::new(), Model::new());
    for round in 0..40 {
        let mut update = begin(folder.path(), &exact().memory_budget(1 << 20));
        if round == 25 {
            update.clear();
            (main, coarse) = Default::default();
        }
        for _ in 0..random.below(12) {
            let id = random.below(40) * 1000;
            update.remove(id).unwrap();
            main.remove(&id);
            coarse.remove(&id);
            let count = random.below(30_000) >> random.below(15);
            let keys: Vec<_> = (0..count).map(|_| random.below(2 * count)).collect();
            let choice = random.below(8);
            if choice < 4 {
                update.add(id, keys.iter().take(99)).unwrap();
                main.insert(id, keys.iter().take(99).copied().collect());
            }
            if choice > 0 {
                add_coarse(&update, id, &keys);
                coarse.insert(id, keys);
            }
            if choice == 3 {
                update.mark_always(id).unwrap();
                main.remove(&id);
                coarse.remove(&id);
            }
        }
        if round % 9 == 0 {
            update.compact();
        }
        update.commit().unwrap();
        let catalog = &both(folder.path())[round % 2];
        check(catalog, &main);
        check_coarse(catalog, &coarse);
        assert_no_garbage(folder.path());
    }
}

#[test]
fn segments_of_every_size_get_the_rate_in_few_bits() {
    for rate in [1.0 / 64.0, 1.0 / 500.0] {
        let sizes = [(0..2000, 100), (2000..2200, 2800), (2200..2230, 23_500)];
        let model = sizes.iter().flat_map(|(ids, keys)| uniform(ids.clone(), *keys)).collect();
        let catalog = build_coarse(&UpdateOptions::default().coarse_rate(rate), &model);
        for (ids, keys) in sizes {
            let share = false_share(&catalog, ids.clone());
            assert!((0.55..1.7).contains(&(share / rate)), "{keys} keys: {share}");
            let run = catalog.runs().into_iter().find(|run| run.segments == ids.end - ids.start).unwrap();
            let bits = 8.0 * run.size as f64 / (run.segments * keys) as f64;
            assert!(run.coarse && bits < 2.2 - rate.log2(), "{keys} keys: {bits} bits");
        }
        assert!(catalog.segment_count() == 0 && !catalog.is_outgrown());
        assert!(catalog.size() - catalog.coarse_size() < 400);
    }
}

#[test]
fn candidates_are_intersected_and_common_keys_cost_less_than_rare_ones() {
    let model: Model = (0..1000).map(|id| (id, keys_of(id + 1, 256).chain(0..256).collect())).collect();
    let catalog = build_coarse(&UpdateOptions::default(), &model);
    let of = |keys: &[u64]| {
        catalog.coarse_candidates_of_all(&Vec::from_iter(keys.iter().map(KeyHash::of))).unwrap()
    };
    assert_eq!(of(&[0, 1, 1, 255]).len(), 1000);
    assert_eq!(of(&Vec::from_iter(keys_of(8, 5).chain([3]))), [7]);
    assert_eq!(of(&Vec::from_iter(keys_of(8, 5).chain(keys_of(9, 5)))), [0_u64; 0]);
    let distinct = build_coarse(&UpdateOptions::default(), &uniform(0..1000, 512));
    assert!(catalog.coarse_size() * 4 < distinct.coarse_size() * 3);
}

#[test]
fn repeats_and_spilling_change_nothing() {
    for distinct in [1, 3000, 100_000] {
        let once = build_coarse(&UpdateOptions::default(), &uniform([0], distinct));
        let model = [(0, (0..400_000).map(|key| key % distinct).collect())].into();
        for budget in [1 << 20, 1 << 28] {
            let catalog = build_coarse(&UpdateOptions::default().memory_budget(budget), &model);
            check_coarse(&catalog, &uniform([0], distinct));
            assert_eq!(catalog.coarse_size(), once.coarse_size());
        }
    }
}

#[test]
fn merging_brings_the_coarse_keys_and_refuses_a_shared_id() {
    let other = build_coarse(&exact(), &uniform(1..4, 500));
    let mut update = exact().begin(Store::default()).unwrap();
    add_coarse(&update, 0, keys_of(0, 500));
    update.merge(&other).unwrap();
    assert_matches!(update.merge(&other), Err(Error::Invalid(_)));
    assert_matches!(update.try_add_coarse(2, []), Err(Error::Invalid(_)));
    check_coarse(&update.commit().unwrap(), &uniform(0..4, 500));
}

#[test]
fn a_senseless_rate_and_another_scheme_are_refused() {
    let folder = tempdir().unwrap();
    for rate in [0.0, 1.0, f64::NAN] {
        let update = exact().coarse_rate(rate).begin::<Integers>(Folder::new(&folder));
        assert_matches!(update, Err(Error::Invalid(_)));
    }
    let found = build_coarse(&exact(), &uniform([1], 5)).coarse_candidates_of_all(&[KeyHash::of("text")]);
    assert_matches!(found, Err(Error::Mismatch(_)));
}
