//! Policies and their strings.

use std::assert_matches;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use segfilter::{Error, Kind, MAX_KEYS, Policy};

use crate::support::{build, policies};

#[test]
fn nonsense_is_refused_with_its_cause() {
    for (text, cause) in [
        ("cuckoo", "unknown filter kind"),
        ("", "unknown filter kind"),
        ("ribbon:fpr=0", "above 0 and below 1"),
        ("ribbon:fpr=1", "above 0 and below 1"),
        ("fuse:fpr=2", "above 0 and below 1"),
        ("ribbon:fpr=NaN", "above 0 and below 1"),
        ("ribbon:fpr=1%", "must be a number"),
        ("ribbon:fpr=1e-9", "lowest"),
        ("xor:fpr=1e-6", "lowest"),
        ("fuse:bits=8", "need 9 bits"),
        ("ribbon:bits=inf", "at most 1000"),
        ("ribbon:fpr=0.1,bits=8", "one size"),
        ("ribbon:lz4", "must be fpr="),
    ] {
        assert_matches!(text.parse::<Policy>(), Err(Error::Invalid(why)) if why.contains(cause), "{text}");
    }
    assert_eq!(Policy::default().to_string(), "ribbon:fpr=0.01");
    assert_eq!(" Ribbon : fpr = 1e-2 ".parse::<Policy>().unwrap(), Policy::default());
    assert_eq!("fuse:zstd".parse::<Policy>().is_ok(), cfg!(feature = "zstd"));
}

#[test]
fn a_rate_near_one_works() {
    for &kind in Kind::ALL {
        build(Policy::with_rate(kind, 0.99).unwrap(), 0..3_u64).verify_keys(0..3_u64).unwrap();
    }
}

#[test]
fn bytes_and_keys_are_each_others_inverse() {
    for policy in policies() {
        assert_eq!((policy.keys_for(0), policy.keys_for(u64::MAX)), (0, MAX_KEYS));
        for bytes in [400, 4_096, 33_000, 1 << 20, 1 << 30] {
            let keys = policy.keys_for(bytes);
            assert!(
                policy.bytes_for(keys) <= bytes && policy.bytes_for(keys + 1) > bytes,
                "{policy}, {bytes} bytes"
            );
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2_000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_string_is_refused_or_prints_back_and_builds(
        text in "(ribbon|fuse|xor|split-block|bloom|.{0,3}):((fpr|bits)=-?[0-9]{0,3}(\\.[0-9]{1,3})?(e-?[0-9]{1,3})?|.{0,4})(,zstd)?",
        count in 0..3_000_u64,
    ) {
        match text.parse::<Policy>() {
            Err(error) => prop_assert!(matches!(error, Error::Invalid(_) | Error::Unsupported(_))),
            Ok(policy) => {
                prop_assert_eq!(policy.to_string().parse::<Policy>()?, policy);
                let filter = build(policy, 0..count);
                filter.verify_keys(0..count)?;
                prop_assert!(filter.as_bytes().len() as u64 <= policy.bytes_for(count));
            }
        }
    }
}
