//! The builder's ways to finish, key schemes and segment ids.

use std::assert_matches;
use std::io::BufWriter;

use segfilter::scheme::SchemeId;
use segfilter::{Builder, Error, Filter, KeyHash, Kind, Policy};

use crate::support::{HEADER_LEN, build, each_kind, reseal};

#[test]
fn every_way_to_finish_gives_the_same_block_and_a_failure_keeps_the_keys() {
    let expected = build(Policy::default(), ["a", "b"]);
    let (mut builder, mut buffer) = (Builder::new(Policy::default()), b"data".to_vec());
    builder.verify(true).extend(["a", "a", "b"]);
    assert_eq!(builder.len(), 2);
    assert_matches!(builder.finish_to(&mut [0; 10][..]), Err(Error::Io { .. }));
    assert_matches!(builder.finish_to(BufWriter::new(&mut [0; 10][..])), Err(Error::Io { .. }));
    let len = builder.finish_to(&mut buffer).unwrap();
    assert!(builder.is_empty());
    builder.extend(["b", "a"]);
    assert_eq!(builder.finish_into(&mut buffer).unwrap(), len);
    assert_eq!(buffer, [b"data", expected.as_bytes(), expected.as_bytes()].concat());
}

#[test]
fn a_second_finish_never_gives_an_empty_filter() {
    type Finish = fn(&mut Builder) -> Result<usize, Error>;
    let ways: [Finish; 3] = [
        |builder| builder.finish().map(|filter| filter.as_bytes().len()),
        |builder| builder.finish_into(&mut Vec::new()),
        |builder| builder.finish_to(Vec::new()),
    ];
    for (first, second) in ways.iter().flat_map(|first| ways.iter().map(move |second| (first, second))) {
        let mut builder = Builder::new(Policy::default());
        builder.add("a");
        first(&mut builder).unwrap();
        // A retry that drains the same source again adds nothing.
        builder.segment(7).extend([""; 0]);
        for _ in 0..2 {
            assert_matches!(second(&mut builder), Err(Error::Invalid(why)) if why.contains("already"));
        }
        builder.clear();
        assert_eq!(second(&mut builder).unwrap(), HEADER_LEN);
        builder.add("b");
        assert!(second(&mut builder).unwrap() > HEADER_LEN);
    }
}

#[test]
fn a_probe_in_another_scheme_is_never_absent() {
    for policy in each_kind() {
        let filter = build(policy, 0..100_u64);
        assert!((0..1_000_u64).all(|key| filter.may_contain(key.to_le_bytes())));
        assert!((0..1_000).all(|key| filter.may_contain_hash(KeyHash::prehashed(key))));
        let mut answers = [false; 2];
        filter.may_contain_batch(&["a", "b"].map(KeyHash::of), &mut answers);
        assert_eq!(answers, [true; 2]);
        assert!(filter.may_contain_each(["a", "b"]).eq([true; 2]));
        assert_matches!(filter.verify_keys(["a"]), Err(Error::Mismatch(_)));
    }
}

#[test]
fn a_scheme_chosen_at_run_time_gives_the_same_block_or_none() {
    let mut builder = Builder::with_scheme(Policy::default(), SchemeId::Bytes);
    builder.verify(true).try_add("a").unwrap();
    builder.try_add_hash(KeyHash::of("b")).unwrap();
    assert_eq!(builder.finish().unwrap().as_bytes(), build(Policy::default(), ["a", "b"]).as_bytes());

    builder.try_add("a").unwrap();
    assert_matches!(builder.try_add(17_u64), Err(Error::Mismatch(_)));
    builder.try_add("b").unwrap();
    assert!(builder.finish().unwrap_err().to_string().contains("given one of integers"));
    builder.clear();
    builder.try_add("c").unwrap();
    assert_eq!(builder.finish().unwrap().key_count(), 1);
}

#[test]
fn integers_are_equal_by_value() {
    let filter = build(Policy::with_rate(Kind::Ribbon, 1e-7).unwrap(), [-30_i16, 150]);
    assert!(filter.may_contain(-30_i64) && filter.may_contain(150_u64) && filter.may_contain(150_usize));
    assert!(!filter.may_contain((-30_i16).cast_unsigned()));
}

#[test]
fn a_block_opens_only_for_its_own_segment() {
    let mut builder = Builder::new(Policy::default());
    builder.add("a");
    let unbound = builder.finish().unwrap();
    builder.segment(0).add("a");
    let bound = builder.finish().unwrap();
    let open =
        |filter: &Filter<'_>, id| Filter::options().segment(id).new_prechecked(filter.as_bytes()).map(drop);
    open(&bound, Some(0)).unwrap();
    for (filter, id) in [(&bound, None), (&bound, Some(1)), (&unbound, Some(0))] {
        assert_matches!(open(filter, id), Err(Error::WrongSegment { expected, .. }) if expected == id);
    }
}

#[test]
fn verification_reports_a_bit_flipped_before_the_seal() {
    let mut block = build(Policy::default(), 0..1_000_u64).as_bytes().to_vec();
    block[HEADER_LEN + 400] ^= 4;
    reseal(&mut block);
    assert_matches!(
        Filter::new(block).unwrap().verify_keys(0..1_000_u64),
        Err(Error::KeysLost { count: 1.. })
    );
}

#[test]
fn the_types_cross_threads() {
    fn crosses<T: Send + Sync + 'static>(value: T) -> T {
        std::thread::spawn(|| value).join().unwrap()
    }
    let mut builder = crosses(Builder::new(crosses(Policy::default())));
    builder.add_hash(crosses(KeyHash::of("a")));
    let filter = builder.finish().unwrap();
    let clone = filter.clone();
    drop(filter);
    assert!(crosses(clone).may_contain("a"));
    assert_matches!(crosses(Error::NotAFilter), Error::NotAFilter);
}
