//! Very many segments, and very long lists of keys.

use segfilter::KeyHash;
use segfilter::catalog::UpdateOptions;

use crate::specification;
use crate::store::Store;
use crate::support::*;

#[test]
fn a_lookup_among_many_segments_reads_little_whatever_their_ids() {
    for step in [1, 3, 1 << 40] {
        let store = Store::default();
        let update = exact().begin(store.clone()).unwrap();
        // Out of order, and with some removed and added again.
        let numbers = (0..100_000).map(|number| number * 7919 % 100_000);
        numbers.clone().for_each(|number| update.add(number * step, [number, u64::MAX]).unwrap());
        for number in numbers.step_by(9) {
            assert!(update.add(number * step, [0_u64]).is_err() && update.remove(number * step).unwrap());
            update.add(number * step, [number, u64::MAX]).unwrap();
        }
        update.commit().unwrap();
        let (requests, bytes) = store.cost(|| {
            let catalog = store.catalog();
            let keys = [KeyHash::of(77_777_u64)];
            assert_eq!(catalog.candidates_of_any(&keys).unwrap(), [77_777 * step]);
        });
        // One block holds the popular key, and this is not it.
        assert!(requests <= 4 && bytes < 20_000, "{requests} requests, {bytes} bytes");
        let catalog = store.catalog();
        assert!((0..100_000).step_by(499).all(|key| catalog.candidates(key).unwrap() == [key * step]));
        assert!(store.catalog().candidates(u64::MAX).unwrap().into_iter().eq((0..100_000).map(|n| n * step)));
        if step == 3 {
            assert_eq!(specification::read(&store.files()).runs[0].pairs.last().unwrap().1 % step, 0);
        }
    }
}

#[test]
fn a_million_repeats_of_popular_keys_cost_what_the_distinct_ones_do() {
    let store = Store::default();
    let update = UpdateOptions::default().false_candidates(1e-6).begin(store.clone()).unwrap();
    (0..5000)
        .for_each(|id| update.add(id, keys_of(id + 1, 20).chain(id % 2 * 10..id % 2 * 10 + 10)).unwrap());
    update.commit().unwrap();
    let catalog = store.catalog();
    let [few, many] = [10, 1_000_000].map(|count| {
        let hashes: Vec<_> = (0..count).map(|key: u64| KeyHash::of(key % 10)).collect();
        store.cost(|| {
            assert!(catalog.candidates_of_any(&hashes).unwrap().into_iter().eq((0..5000).step_by(2)))
        })
    });
    assert_eq!(few, many);
    let hashes: Vec<_> = (1..=2500).flat_map(|id| keys_of(id, 20)).map(KeyHash::of).collect();
    assert!(catalog.candidates_of_any(&hashes).unwrap().into_iter().eq(0..2500));
}
