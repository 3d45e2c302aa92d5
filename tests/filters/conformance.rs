//! What every kind must do.

use segfilter::{Builder, Filter, Kernel, KeyHash, Kind, Policy};

use crate::support::{build, each_kind, policies, random};

#[test]
fn every_tiny_set_round_trips_within_its_promised_size() {
    for policy in policies() {
        for count in 0..=300_u64 {
            let keys = || (0..count).map(|index| count * 1_000 + index);
            let block = build(policy, keys()).as_bytes().to_vec();
            assert!(block.len() as u64 <= policy.bytes_for(count), "{policy}, {count} keys");
            Filter::new(block).unwrap().verify_keys(keys()).unwrap();
        }
    }
}

#[test]
fn an_empty_filter_rejects_everything_and_no_key_is_special() {
    for policy in policies() {
        let empty = build(policy, [0_u64; 0]);
        assert!((0..1_000_u64).all(|key| !empty.may_contain(key)));
        assert_eq!((empty.key_count(), empty.sample_rate(1_000)), (0, 0.0));
        assert!(build(policy, [""]).may_contain(""));
        for hash in [0, 1, u64::MAX].map(KeyHash::from_xxh64) {
            let mut builder = Builder::new(policy);
            builder.add_hash(hash);
            assert!(builder.finish().unwrap().may_contain_hash(hash));
        }
    }
}

#[test]
fn kernels_threads_and_order_change_neither_bytes_nor_answers() {
    let keys = 0..150_000_u64;
    let queries: Vec<_> = (140_000..160_001_u64).map(KeyHash::of).collect();
    for policy in policies() {
        let reference = build(policy, keys.clone());
        assert!(reference.as_bytes().len() as u64 <= policy.bytes_for(keys.end), "{policy}");
        reference.verify_keys(keys.clone()).unwrap();
        let expected: Vec<_> = queries.iter().map(|&hash| reference.may_contain_hash(hash)).collect();
        for (kernel, threads) in Kernel::available().zip([3, 2, 1]) {
            let mut builder = Builder::new(policy);
            builder.kernel(kernel).threads(threads).extend(keys.clone().rev());
            let filter = builder.finish().unwrap();
            assert!(filter.as_bytes() == reference.as_bytes(), "{policy}, {kernel}");
            let mut answers: Vec<_> = expected.iter().map(|answer| !answer).collect();
            filter.may_contain_batch(&queries, &mut answers);
            assert!(answers == expected, "{policy}, {kernel}");
            assert!(
                queries.iter().zip(&expected).all(|(&hash, &answer)| filter.may_contain_hash(hash) == answer)
            );
        }
    }
}

#[test]
fn duplicates_cost_no_space() {
    for policy in each_kind() {
        let distinct = build(policy, 0..70_000_u64);
        for copies in [2, 256, 257, 100_000] {
            let keys = (0..70_000_u64).chain((1..copies).flat_map(|copy| [5, 6 + copy % 2 * 40_000]));
            let filter = build(policy, keys);
            filter.verify_keys(0..70_000_u64).unwrap();
            if matches!(policy.kind(), Kind::Ribbon | Kind::Fuse | Kind::Xor) {
                assert!(filter.as_bytes() == distinct.as_bytes(), "{policy}, {copies} copies");
                assert_eq!(filter.key_count(), 70_000);
            } else {
                assert!(
                    filter.as_bytes().len() * 100 <= distinct.as_bytes().len() * 102,
                    "{policy}, {copies} copies"
                );
            }
        }
    }
}

#[test]
fn the_real_rate_is_the_expected_one_and_no_more_than_was_asked() {
    const PROBES: u64 = 2_000_000;
    for &kind in Kind::ALL {
        for (rate, count, sets) in [(0.2, 5, 2_000), (0.01, 100, 500), (0.01, 3_000, 50), (0.002, 100_000, 2)]
        {
            let policy = Policy::with_rate(kind, rate).unwrap();
            let filters = (0..sets).map(|set| build(policy, set * count..(set + 1) * count));
            let (real, expected) = filters.fold((0.0, 0.0), |(real, expected), filter| {
                (
                    real + filter.sample_rate(PROBES / sets) / sets as f64,
                    expected + filter.expected_rate() / sets as f64,
                )
            });
            assert!(
                real <= 1.05 * rate && policy.rate_for(count) <= 1.001 * rate,
                "{policy}, {count} keys: {real}"
            );
            let noise = 4.0 * (expected / PROBES as f64).sqrt();
            assert!(
                count < 1_000 || (real - expected).abs() <= 0.03 * expected + noise,
                "{policy}: {real}, not {expected}"
            );
        }
    }
}

#[test]
fn sequential_keys_and_weak_hashes_get_the_rate_asked_for() {
    const KEYS: u64 = 50_000;
    const PROBES: u64 = 300_000;
    fn passing<S: segfilter::scheme::Scheme>(policy: Policy, hash: impl Fn(u64) -> KeyHash<S>) -> f64 {
        let mut builder = Builder::new(policy);
        builder.extend((0..KEYS).map(&hash));
        let filter = builder.finish().unwrap();
        (KEYS..KEYS + PROBES).filter(|&index| filter.may_contain_hash(hash(index))).count() as f64
    }
    for policy in policies() {
        let expected = policy.rate_for(KEYS) * PROBES as f64;
        for passed in [
            passing(policy, KeyHash::of),
            passing(policy, |index| KeyHash::of(index.to_le_bytes())),
            passing(policy, |index| KeyHash::of(index.to_be_bytes())),
            passing(policy, |index| KeyHash::prehashed(index << 32)),
            passing(policy, |index| KeyHash::prehashed(index.swap_bytes())),
        ] {
            assert!(
                passed <= 1.03 * expected + 4.0 * expected.sqrt() + 1.0,
                "{policy}: {passed} for {expected}"
            );
        }
    }
}

#[test]
fn a_budget_of_bits_is_kept_and_mostly_used() {
    for &kind in Kind::ALL {
        for bits in [10.0, 20.0] {
            let filter = build(Policy::with_bits_per_key(kind, bits).unwrap(), 0..400_000_u64);
            let used = 8.0 * filter.as_bytes().len() as f64 / 400_000.0;
            let least = if matches!(kind, Kind::Fuse | Kind::Xor) { 0.9 } else { 0.99 };
            assert!((least * bits..=1.002 * bits).contains(&used), "{kind}: {used} of {bits}");
        }
    }
}

#[test]
fn any_alignment_gives_the_same_answers() {
    for policy in policies() {
        let filter = build(policy, 0..500_u64);
        for offset in 0..64 {
            let buffer = [&vec![0xFF; offset], filter.as_bytes()].concat();
            let moved = Filter::new(&buffer[offset..]).unwrap();
            assert!((0..1_000_u64).all(|key| moved.may_contain(key) == filter.may_contain(key)), "{policy}");
        }
    }
}

#[cfg(feature = "zstd")]
#[test]
fn zstd_changes_no_answer_and_is_kept_only_where_it_pays() {
    for policy in policies() {
        let (plain, packed) = (build(policy, 0..5_000_u64), build(policy.with_zstd().unwrap(), 0..5_000_u64));
        let packed = Filter::new(packed.as_bytes()).unwrap();
        assert!((0..20_000_u64).all(|key| packed.may_contain(key) == plain.may_contain(key)), "{policy}");
        match policy.kind() {
            Kind::Ribbon => assert!(packed.as_bytes() == plain.as_bytes()),
            Kind::Fuse => assert!(packed.as_bytes().len() < plain.as_bytes().len()),
            _ => assert!(packed.as_bytes().len() <= plain.as_bytes().len()),
        }
    }
}

#[test]
fn fuse_filters_build_at_the_sizes_where_no_seed_suffices() {
    let policy = Policy::with_rate(Kind::Fuse, 0.01).unwrap();
    for count in (11_480..=11_521).chain(37_435..=37_453) {
        for set in 0..3 {
            let keys = (0..count).map(|index| random(set << 40 | count << 20 | index));
            let filter = build(policy, keys.clone());
            filter.verify_keys(keys).unwrap();
            assert_eq!(filter.as_bytes().len() as u64, policy.bytes_for(count));
        }
    }
}

#[test]
fn keys_that_crowd_one_place_are_all_kept() {
    for policy in each_kind() {
        let hashes = (0..100_000).map(|index| KeyHash::from_xxh64(random(index) >> 24));
        let mut builder = Builder::new(policy);
        builder.extend(hashes.clone());
        builder.finish().unwrap().verify_hashes(hashes).unwrap();
    }
}
