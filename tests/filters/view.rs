//! Borrowed views, and batches of keys or hashes.

use std::assert_matches;

use segfilter::mutable::{Bloom, ConcurrentBloom, ScalableBloom, Shape};
use segfilter::{Builder, Error, Filter, FilterView, KeyHash, Policy, Secret};

use crate::support::{build, policies};

#[test]
fn a_view_answers_as_a_filter_does() {
    for policy in policies() {
        for count in [0, 3, 3_000_u64] {
            let filter = build(policy, 0..count);
            let unaligned = [&[0], filter.as_bytes()].concat();
            let view = FilterView::new_prechecked(&unaligned[1..]).unwrap();
            let expected = || (0..5_000_u64).map(|key| filter.may_contain(key));
            assert!((0..5_000_u64).map(|key| view.may_contain(key)).eq(expected()), "{policy}");
            assert!(view.may_contain_each(0..5_000_u64).eq(expected()), "{policy}");
            assert!(view.may_contain("a") && view.may_contain_each(["a", "b"]).eq([true; 2]), "{policy}");
        }
    }
}

#[test]
fn a_view_opens_only_a_whole_block_of_its_own_segment() {
    for policy in policies() {
        let mut builder = Builder::new(policy);
        builder.segment(0).add("a");
        let (bound, unbound) = (builder.finish().unwrap(), build(policy, ["a"]));
        let (bound, unbound) = (bound.as_bytes(), unbound.as_bytes());
        let open = |block: &[u8], id| Filter::options().segment(id).view_prechecked(block).map(drop);
        open(bound, Some(0)).unwrap();
        for (block, id) in [(bound, None), (bound, Some(1)), (unbound, Some(0))] {
            assert_matches!(open(block, id), Err(Error::WrongSegment { .. }), "{policy}");
        }
        assert!((0..unbound.len()).all(|len| matches!(open(&unbound[..len], None), Err(Error::Damaged(_)))));
    }
}

#[test]
fn a_view_refuses_what_would_need_memory_or_a_secret() {
    let keyed = <Bloom>::keyed(Shape::new(10, 0.01).unwrap(), Secret::new([7; 16])).unwrap().to_filter();
    let scalable = <ScalableBloom>::new(0.01).unwrap().to_filter();
    let compressed = "fuse:zstd".parse().map(|policy| build(policy, 0..1_000_u64));
    for filter in [keyed.unwrap(), scalable.unwrap()].into_iter().chain(compressed) {
        assert_matches!(FilterView::new_prechecked(filter.as_bytes()), Err(Error::Unsupported(_)));
    }
}

#[test]
fn every_filter_takes_a_batch_of_keys_or_of_hashes() {
    macro_rules! check {
        ($filter:expr, $keyed:expr) => {
            for len in [0, 1, 31, 32, 33, 64, 511, 512, 513, 1_500_u64] {
                let (filter, keys) = (&$filter, 900..900 + len);
                let expected: Vec<_> = keys.clone().map(|key| filter.may_contain(key)).collect();
                assert_eq!(expected.contains(&false), len > 100);
                assert_eq!(filter.may_contain_each(keys.clone()).collect::<Vec<_>>(), expected);
                let hashes: Vec<_> = keys.map(KeyHash::of).collect();
                // A hash made without the secret tells nothing.
                assert!(filter.may_contain_each(&hashes).eq(expected.iter().map(|&maybe| maybe || $keyed)));
            }
        };
    }
    let (filter, shape) = (build(Policy::default(), 0..1_000_u64), Shape::new(1_000, 0.01).unwrap());
    let (mut plain, mut keyed) =
        (Bloom::with_shape(shape).unwrap(), Bloom::keyed(shape, Secret::new([7; 16])).unwrap());
    let mut scalable = ScalableBloom::with_growth(0.01, 100, Default::default()).unwrap();
    plain.extend(0..1_000_u64);
    keyed.extend(0..1_000_u64);
    scalable.extend(0..1_000_u64);
    let (saved, concurrent) = (keyed.to_filter().unwrap(), ConcurrentBloom::from(plain.clone()));
    check!(filter, false);
    check!(plain, false);
    check!(scalable, false);
    check!(concurrent, false);
    check!(keyed, true);
    check!(saved, true);
}
