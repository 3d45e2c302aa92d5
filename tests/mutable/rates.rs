//! The rate asked for is the rate given, at every size.

use segfilter::mutable::{Bloom, Shape};

use super::*;

/// The mean rate over many filters that are filled to their capacity with sequential integers.
fn mean_rate(shape: Shape, filters: u64, probes: u64, key: fn(u64) -> u64) -> f64 {
    let rates = (0..filters).map(|index| {
        let (mut filter, first) = (Bloom::with_shape(shape).unwrap(), index << 32);
        filter.extend((first..first + shape.capacity()).map(key));
        share_true(&filter.may_contain_batch((first + shape.capacity()..).take(probes as usize).map(key)))
    });
    rates.sum::<f64>() / filters as f64
}

#[test]
fn sequential_keys_get_the_rate_in_little_more_than_the_textbook_size() {
    for rate in [0.5, 0.1, 0.01, 0.001] {
        let shape = Shape::new(100_000, rate).unwrap();
        assert!(shape.bits() as f64 <= 1.01 * 100_000.0 * -rate.log2() / 2_f64.ln());
        for key in [|key| key, u64::swap_bytes] {
            let real = mean_rate(shape, 4, (2000.0 / rate) as u64, key);
            assert!((0.93..1.05).contains(&(real / rate)), "{real} for {rate}");
        }
    }
}

#[test]
fn fewer_hashes_keep_the_rate() {
    for (rate, hashes) in [(0.5, 1), (0.01, 5), (0.001, 7)] {
        let usual = Shape::sharded(50_000, rate, 2).unwrap();
        let shape = usual.with_fewer_hashes();
        assert!(shape.hashes() == hashes && shape.bits() <= usual.bits() * 106 / 100, "{shape}");
        let real = mean_rate(shape, 4, (2000.0 / rate) as u64, |key| key);
        assert!((0.93..1.05).contains(&(real / rate)), "{real} for {rate}");
    }
}

#[test]
fn small_and_sharded_filters_keep_the_rate() {
    let sizes = (1..=40).chain([100, 300]).map(|capacity| (capacity, 1));
    for (capacity, shards) in sizes.chain([(10, 10), (200, 16), (3000, 64)]) {
        let real = mean_rate(Shape::sharded(capacity, 0.01, shards).unwrap(), 400, 1000, |key| key);
        assert!(real <= 0.0105, "{real} with {capacity} keys in {shards} shards");
    }
}

#[test]
fn positions_do_not_collapse_in_tiny_strict_filters() {
    // Double hashing lets thousands of these through, and the rate allows 30.
    let rates =
        (1..=10).map(|capacity| mean_rate(Shape::new(capacity, 1e-6).unwrap(), 100, 30_000, |key| key));
    let passed = rates.sum::<f64>() * 3e6;
    assert!(passed <= 30.0, "{passed}");
}

#[test]
fn the_hash_zero_is_as_good_as_any() {
    assert_eq!(KeyHash::of(0_u64).to_bits(), 0);
    let mut filter = Bloom::with_size(1 << 16, 8).unwrap();
    filter.insert(0_u64);
    assert_eq!(filter.fill_ratio() * f64::from(1 << 16), 8.0);
}
