//! `Bloom` and `Shape`.

use segfilter::mutable::{Bloom, Shape, picture_of};
use segfilter::scheme::Bytes;
use segfilter::{Builder, Policy};

use super::*;

fn holding(range: std::ops::Range<u32>) -> Bloom {
    let mut filter = Bloom::new(10_000, 0.001).unwrap();
    filter.extend(keys(range));
    filter
}

#[test]
fn insert_probe_count_and_clear() {
    let mut filter = Bloom::new(100, 1e-6).unwrap();
    assert!(filter.is_empty() && !filter.may_contain(""));
    assert_eq!((filter.count(), filter.fill_ratio(), filter.expected_rate()), (0, 0.0, 0.0));
    assert_eq!(filter.insert_batch(["", "a", "", "b", "a"]), [true, true, false, true, false]);
    assert!(filter.insert_hash(KeyHash::of("c")).unwrap() && !filter.insert(b"c"));
    assert!(filter.may_contain("") && filter.may_contain_hash(KeyHash::of("a")) && !filter.may_contain("d"));
    assert_eq!((filter.count(), filter.is_empty()), (4, false));
    filter.clear();
    assert_eq!((filter.count(), filter.is_empty()), (0, true));
    assert_eq!(filter, Bloom::new(100, 1e-6).unwrap());
}

#[test]
fn parameters_read_back_and_bad_ones_are_refused() {
    let shape = Shape::new(1000, 0.01).unwrap();
    assert_eq!((shape.capacity(), shape.rate(), shape.bits(), shape.hashes()), (1000, 0.01, 9600, 7));
    let shape = Bloom::<Bytes>::with_size(1000, 3).unwrap().shape();
    assert_eq!((shape.bits(), shape.hashes(), shape.capacity()), (1024, 3, 236));

    for rate in [0.0, 1.0, 2.0, -0.5, f64::NAN, f64::INFINITY] {
        assert_fails(Shape::new(10, rate), "false-positive rate");
    }
    assert_fails(Shape::new(0, 0.01), "capacity");
    assert_fails(Shape::new(u64::MAX, 0.01), "capacity");
    assert_fails(Shape::new(Shape::MAX_CAPACITY, 0.01), "bits");
    assert_fails(Shape::new(1_000_000, 1e-15), "64-bit hashes");
    for (bits, hashes, cause) in
        [(0, 1, "bits"), (u64::MAX, 1, "bits"), (64, 0, "hashes"), (64, 256, "hashes")]
    {
        assert_fails(Shape::with_size(bits, hashes), cause);
    }
    let extremes = [
        Shape::new(3, 0.99),
        Shape::new(1, 1e-18),
        Shape::new(9, 1.0_f64.next_down()),
        Shape::with_size(1, 255),
    ];
    for shape in extremes {
        let mut filter = Bloom::with_shape(shape.unwrap()).unwrap();
        filter.extend(keys(0..3));
        filter.to_filter().unwrap().verify_keys(keys(0..3)).unwrap();
    }
}

#[test]
fn batches_equal_single_operations() {
    let shapes = (1..=9).map(|hashes| Shape::with_size(9000, hashes));
    for shape in shapes.chain([
        Shape::with_size(1 << 23, 255),
        Shape::sharded(1000, 0.05, 3),
        Shape::new(1_000_000, 0.01),
    ]) {
        for len in [0, 1, 32, 255, 256, 512, 513, 1500] {
            let mut single = Bloom::with_shape(*shape.as_ref().unwrap()).unwrap();
            let mut batched = single.clone();
            let added: Vec<_> = (0..len).map(|index: u64| index * index % 1009).collect();
            assert_eq!(
                batched.insert_batch(&added),
                added.iter().map(|key| single.insert(key)).collect::<Vec<_>>()
            );
            assert_eq!(
                (&batched, batched.count(), batched.fill_ratio()),
                (&single, single.count(), single.fill_ratio())
            );
            let answers: Vec<_> = (0..2 * len).map(|key| single.may_contain(key)).collect();
            assert_eq!(batched.may_contain_batch(0..2 * len), answers);
        }
    }
}

#[test]
fn overfilling_shows() {
    let mut filter = Bloom::new(10_000, 0.01).unwrap();
    filter.extend(0..10_000_u64);
    assert!((0.009..0.011).contains(&filter.expected_rate()) && (0.5..0.53).contains(&filter.fill_ratio()));
    filter.extend(10_000..40_000_u64);
    let real = share_true(&filter.may_contain_batch(1_000_000..1_100_000_u64));
    for expected in [filter.expected_rate(), filter.to_filter().unwrap().expected_rate()] {
        assert!(real > 0.6 && (expected - real).abs() < 0.02, "{expected} and {real}");
    }
    assert!(filter.count().abs_diff(40_000) < 1000);
    filter.extend(40_000..1_000_000_u64);
    assert_eq!((filter.fill_ratio(), filter.expected_rate()), (1.0, 1.0));
    assert!(filter.count() > 100_000);
}

#[cfg(target_pointer_width = "64")]
#[test]
fn a_filter_of_more_than_32_bits_is_used_from_end_to_end() {
    let mut filter = Bloom::with_size(1 << 33, 4).unwrap();
    filter.extend(0..20_000_u64);
    assert_eq!(share_true(&filter.may_contain_batch(0..40_000_u64)), 0.5);
    let picture = filter.picture();
    assert!(picture.lines().count() == 33 && !picture.contains('.'), "{picture}");
}

#[test]
fn union_and_intersection() {
    let (a, b) = (holding(0..3000), holding(2000..5000));
    let both = (&a | &b).unwrap();
    assert_eq!(both, holding(0..5000));
    assert!(both.count().abs_diff(5000) < 50 && (&a | &a).unwrap().count().abs_diff(3000) < 30);
    let common = (&a & &b).unwrap();
    assert_eq!(share_true(&common.may_contain_batch(keys(2000..3000))), 1.0);
    assert_eq!(share_true(&common.may_contain_batch(keys(0..2000))), 0.0);
    assert!((1000..1500).contains(&common.count()));
    assert!((&a & &holding(0..0)).unwrap().is_empty());
    assert_ne!(a, b);
}

#[test]
fn unlike_filters_are_unequal_and_do_not_combine() {
    let shape = Shape::sharded(1000, 0.01, 2).unwrap();
    let unlike: [Bloom; 6] = [
        Bloom::with_shape(shape),
        Bloom::with_size(shape.bits(), shape.hashes()),
        Bloom::with_size(shape.bits(), shape.hashes() + 1),
        Bloom::with_size(shape.bits() + 64, shape.hashes()),
        Bloom::keyed(shape, SECRET),
        Bloom::keyed(shape, Secret::random().unwrap()),
    ]
    .map(Result::unwrap);
    for (i, a) in unlike.iter().enumerate() {
        for (j, b) in unlike.iter().enumerate() {
            assert_eq!([a == b, (a | b).is_ok(), (a & b).is_ok()], [i == j; 3]);
        }
    }
}

#[test]
fn a_secret_decides_the_bits_and_never_shows() {
    let false_positives = |secret| {
        let mut filter = Bloom::keyed(Shape::new(1000, 0.01).unwrap(), secret).unwrap();
        filter.extend(0..1000_u64);
        assert!(
            filter.insert_hash(KeyHash::of(5_u64)).is_err() && filter.may_contain_hash(KeyHash::of(5_u64))
        );
        let block = filter.to_filter().unwrap();
        let shown = format!("{filter:?} {block:?} {} {}", block.describe(), filter.picture());
        assert!(!shown.contains("sixteen") && !shown.contains("115, 105"));
        (1000..21_000_u64).filter(|key| filter.may_contain(key)).collect::<Vec<_>>()
    };
    let (ours, theirs) = (false_positives(SECRET), false_positives(Secret::new([7; 16])));
    assert!(ours.len() > 100 && ours.iter().filter(|key| theirs.contains(key)).count() < 15);
}

#[test]
fn pictures_show_each_bit_or_are_scaled_down() {
    let mut small = Bloom::with_size(128, 1).unwrap();
    small.insert("apple");
    let at = (KeyHash::of("apple").to_bits() >> 57) as usize;
    let bits: String = (0..128).map(|bit| if bit == at { '#' } else { '.' }).collect();
    assert_eq!(
        small.picture(),
        format!("1 of 128 bits set, 1 to a character\n{}\n{}\n", &bits[..64], &bits[64..])
    );

    for capacity in [300, 5000, 300_000] {
        let mut large = Bloom::new(capacity, 0.01).unwrap();
        large.extend(0..capacity);
        let picture = picture_of(&large.to_filter().unwrap()).unwrap();
        assert_eq!(picture, large.picture());
        assert!(
            (16..=33).contains(&picture.lines().count()) && picture.matches('5').count() > 300,
            "{picture}"
        );
    }
    assert_fails(picture_of(&Builder::<Bytes>::new(Policy::default()).finish().unwrap()), "ribbon");
}

#[test]
fn statistics_are_the_same_whenever_they_are_first_asked_for() {
    for hashes in [1, 4, 7] {
        let mut asked = Bloom::with_size(4_096, hashes).unwrap();
        let mut unasked = asked.clone();
        for key in 0..2_000_u64 {
            let was_absent = !asked.may_contain(key);
            assert!(asked.fill_ratio() <= 1.0);
            assert_eq!([asked.insert(key), unasked.insert(key)], [was_absent; 2]);
        }
        asked.extend(2_000..2_100_u64);
        unasked.extend(2_000..2_100_u64);
        assert!(asked == unasked);
        assert_eq!((asked.fill_ratio(), asked.count()), (unasked.fill_ratio(), unasked.count()));
    }
}

#[test]
fn filters_of_columns_of_different_types_are_not_combined() {
    let of_type = |notation| {
        let mut builder = Builder::<segfilter::scheme::ColumnValues>::new("bloom".parse().unwrap());
        builder.notation(notation).add_hash(segfilter::KeyHash::from_bits(notation.into()));
        Bloom::<segfilter::scheme::ColumnValues>::from_filter(&builder.finish().unwrap()).unwrap()
    };
    let (integers, floats) = (of_type(0x34C0), of_type(0x4600));
    integers.union(&integers).unwrap();
    assert_fails(integers.union(&floats), "different types");
}
