//! How often empty ranges pass, and whether the filter knows it.

use crate::build;
use crate::common::random;
use crate::shapes::{DECIMALS, DENSE_IDS, NAMES, SPARSE_IDS, UUIDS, name, rate};

const KEYS: usize = 30_000;

fn assert_honest(what: &str, claimed: f64, found: f64) {
    assert!((claimed - found).abs() < 0.002 + 0.2 * found, "{what}: claims {claimed}, and passes {found}");
}

#[test]
fn structured_keys_filter_well_within_their_bits() {
    for (shape, bits, most) in [
        (DECIMALS, 12, 0.01),
        (UUIDS, 12, 0.01),
        (DENSE_IDS, 12, 0.01),
        (SPARSE_IDS, 16, 0.02),
        (NAMES, 16, 0.02),
    ] {
        let keys = shape.present(KEYS);
        let filter = build(bits as f64, &keys);
        assert!(8 * filter.as_bytes().len() <= bits * keys.len(), "{}: {filter:?}", shape.name);
        let found =
            rate(&shape.empty_ranges(&keys, 0.001, KEYS), |(low, high)| filter.may_contain_range(low..=high));
        assert!(found <= most, "{}: {found}", shape.name);
        assert_honest(shape.name, filter.measured_rate(), found);
    }
}

#[test]
fn absent_ids_are_refused_as_prefixes_and_as_ranges() {
    for (shape, time_len) in [(SPARSE_IDS, 8), (NAMES, 13)] {
        let keys = shape.present(KEYS);
        let (filter, prefixes) = (build(16.0, &keys), shape.absent_prefixes(&keys, time_len, KEYS));
        assert!(rate(&prefixes, |prefix| filter.may_contain_prefix(prefix)) <= 0.02, "{}", shape.name);
        let as_range = |prefix: &&Vec<u8>| {
            let mut end = prefix.to_vec();
            *end.last_mut().unwrap() = end.last().unwrap().saturating_add(1);
            filter.may_contain_range(*prefix..&end)
        };
        assert!(rate(&prefixes, as_range) <= 0.02, "{}", shape.name);
    }
}

#[test]
fn integers_filter_well_whether_even_dense_or_in_fields() {
    type Form = fn(u64) -> u64;
    let forms: [(_, Form); 3] = [
        ("even", |pick| pick),
        ("dense", |pick| pick % 200_000),
        ("in fields", |pick| (pick % 3000) << 40 | pick >> 44),
    ];
    for (form, key) in forms {
        let keys: std::collections::BTreeSet<_> = random(1).take(KEYS).map(key).collect();
        let filter = build(12.0, &keys);
        let absent: Vec<_> = random(2).take(KEYS).map(key).filter(|key| !keys.contains(key)).collect();
        let found = rate(&absent, |key| filter.may_contain(key));
        assert!(found <= 0.01, "{form}: {found}");
        assert_honest(form, filter.measured_rate(), found);
    }
}

#[test]
fn the_measured_rate_is_honest_for_text_at_any_size() {
    let path = |pick: u64| {
        format!("{}/{}/{}/{}", name(pick % 7, 3), name(pick % 301, 3), name(pick % 9001, 3), pick >> 58)
    };
    let keys: std::collections::BTreeSet<_> = random(1).take(KEYS).map(path).collect();
    let absent: Vec<_> = random(2).take(KEYS).map(path).filter(|key| !keys.contains(key)).collect();
    let rates = [8.0, 16.0, 32.0, 64.0, 200.0].map(|bits| {
        let filter = build(bits, &keys);
        let found = rate(&absent, |key| filter.may_contain(key));
        assert_honest(&format!("{bits} bits"), filter.measured_rate(), found);
        found
    });
    assert!(rates[0] > 0.5 && rates[3] < 0.01, "{rates:?}");
}

#[test]
fn keys_that_cannot_be_told_apart_leave_only_their_bounds() {
    // Pairs of keys that first differ after 300 bytes.
    let key = |pick: u64, last: u8| [&pick.to_be_bytes()[..], &[b'x'; 300], &[last]].concat();
    let keys: Vec<_> =
        random(1).take(5000).flat_map(|pick| [key(pick | 1 << 63, 0), key(pick | 1 << 63, 1)]).collect();
    let filter = build(12.0, &keys);
    assert!(filter.is_bounds_only() && filter.measured_rate() == 1.0, "{}", filter.describe());
    assert_eq!(filter.as_bytes().len(), 80 + 2 * 309);
    filter.verify_keys(&keys).unwrap();
    assert!(!filter.may_contain_range(..[0x7F]));
}

#[test]
fn more_bits_filter_better_where_keys_could_be_split_at_several_fields() {
    let key = |pick: u64| {
        let [device, month, day, hour, minute, second] =
            [(0, 500), (12, 12), (20, 28), (30, 24), (40, 60), (50, 60)]
                .map(|(shift, count)| (pick >> shift) % count);
        format!("dev-{device}|2026-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}Z")
    };
    let keys: Vec<_> = random(1).take(KEYS).map(key).collect();
    let rates = [10.0, 12.0, 14.0, 16.0].map(|bits| build(bits, &keys).measured_rate());
    assert!(rates.is_sorted_by(|fewer, more| fewer / 2.0 > *more), "{rates:?}");
}
