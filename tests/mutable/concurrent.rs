//! `ConcurrentBloom`.

use std::sync::atomic::{AtomicU64, Ordering};

use segfilter::mutable::{Bloom, ConcurrentBloom, Shape};

use super::*;

#[test]
fn of_sixteen_threads_exactly_one_hears_new() {
    const KEYS: u64 = 20_000;
    let shape = Shape::new(KEYS, 1e-12).unwrap();
    let (filter, next) = (ConcurrentBloom::with_shape(shape).unwrap(), AtomicU64::new(0));
    // All threads work on the newest key, so those that run at the same time keep colliding.
    let add = || {
        let mut heard_new = Vec::new();
        while let key @ ..KEYS = next.load(Ordering::Relaxed) {
            heard_new.extend(filter.insert_if_new(key).then_some(key));
            assert!(filter.may_contain(key));
            next.fetch_max(key + 1, Ordering::Relaxed);
        }
        heard_new
    };
    for _ in 0..20 {
        filter.clear();
        next.store(0, Ordering::Relaxed);
        let heard = std::thread::scope(|scope| {
            [(); 16].map(|()| scope.spawn(add)).map(|thread| thread.join().unwrap())
        });
        let mut heard = heard.concat();
        heard.sort_unstable();
        assert!(heard.into_iter().eq(0..KEYS));
    }
}

#[test]
fn no_insert_is_lost_and_a_snapshot_holds_all_that_came_before() {
    let shape = Shape::new(200_000, 0.01).unwrap();
    let filter = ConcurrentBloom::keyed(shape, SECRET).unwrap();
    std::thread::scope(|scope| {
        for first in [0, 50_000, 100_000, 150_000_u64] {
            let filter = &filter;
            scope.spawn(move || {
                (first..first + 50_000).for_each(|key| filter.insert(key));
                assert_eq!(share_true(&filter.snapshot().may_contain_batch(first..first + 50_000)), 1.0);
            });
        }
    });
    let mut model = Bloom::keyed(shape, SECRET).unwrap();
    model.extend(0..200_000_u64);
    assert_eq!(filter.snapshot(), model);
    assert_eq!(filter.may_contain_batch(190_000..210_000_u64), model.may_contain_batch(190_000..210_000_u64));
    assert!(filter.count().abs_diff(200_000) < 1000 && filter.fill_ratio() == model.fill_ratio());
    assert!((filter.expected_rate() - model.expected_rate()).abs() < 1e-9);
    assert!(!filter.is_empty());
    filter.clear();
    assert!(filter.is_empty() && filter.count() == 0 && !filter.may_contain(1_u64));
}
