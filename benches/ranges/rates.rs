//! False positives on structured keys.

use segfilter::range::RangeFilter;

use crate::common::{at_most, random};
use crate::shapes::{DECIMALS, DENSE_IDS, Key, NAMES, SPARSE_IDS, Shape, UUIDS, is_empty, rate};
use crate::{NARROW, SIZES, bits_per_key, build_sorted, integers};

const QUESTIONS: usize = 100_000;
const WIDTHS: [f64; 3] = [NARROW, 0.1, 1.0];

fn report(name: &str, filter: &RangeFilter<'_>, bits: f64, rates: [f64; 3], beside: f64, most: f64) {
    let (keys, used) = (filter.key_count(), bits_per_key(filter));
    let [claimed, narrow, tenth, whole, beside] =
        [filter.measured_rate(), rates[0], rates[1], rates[2], beside].map(|rate| 100.0 * rate);
    println!("{name:18} {keys:9} {used:6.2} {claimed:8.2} {narrow:7.2} {tenth:7.2} {whole:7.2} {beside:7.1}");
    assert!(used <= bits);
    at_most(format!("{name}, {keys} keys, percent of false positives in {bits} bits a key"), narrow, most);
}

/// Empty ranges that start at the very next key of a present one's shape.
fn just_beside(shape: &Shape, keys: &[Key]) -> Vec<(Key, Key)> {
    let universe = (shape.universe)(keys.len() as u64);
    let present = random(1).take(keys.len().min(QUESTIONS)).map(|pick| pick % universe);
    let ranges = present.map(|number| ((shape.key)(number + 1), (shape.key)(number + 32)));
    ranges.filter(|(low, high)| low <= high && is_empty(keys, low, high)).collect()
}

pub fn run() {
    println!("percent of empty ranges that pass, by their greatest width in mean gaps");
    println!("{:18} {:>9}   bits  claimed   0.001     0.1       1  beside", "", "keys");
    for count in SIZES {
        let keys = integers::sorted_keys(count);
        let filter = build_sorted(12.0, &keys);
        let passes = |ranges: &[(u64, u64)]| rate(ranges, |(low, high)| filter.may_contain_range(low..=high));
        let rates = WIDTHS.map(|width| passes(&integers::empty_ranges(&keys, width, QUESTIONS)));
        let beside: Vec<_> = random(1).take(count.min(QUESTIONS)).map(|key| (key + 1, key + 32)).collect();
        report("integers", &filter, 12.0, rates, passes(&beside), 1.0);
    }
    let shapes =
        [(DECIMALS, None), (UUIDS, None), (DENSE_IDS, None), (SPARSE_IDS, Some(8)), (NAMES, Some(13))];
    for (shape, time_len) in shapes {
        let (bits, most) = if time_len.is_some() { (16.0, 2.0) } else { (12.0, 1.0) };
        for count in SIZES {
            let keys = shape.present(count);
            let filter = build_sorted(bits, &keys);
            let passes =
                |ranges: &[(Key, Key)]| rate(ranges, |(low, high)| filter.may_contain_range(low..=high));
            let rates = WIDTHS.map(|width| passes(&shape.empty_ranges(&keys, width, QUESTIONS)));
            report(shape.name, &filter, bits, rates, passes(&just_beside(&shape, &keys)), most);
            if let Some(time_len) = time_len {
                let prefixes = shape.absent_prefixes(&keys, time_len, QUESTIONS);
                let passed = 100.0 * rate(&prefixes, |prefix| filter.may_contain_prefix(prefix));
                at_most(
                    format!("{}, {} keys, percent of absent prefixes that pass", shape.name, keys.len()),
                    passed,
                    most,
                );
            }
        }
    }
}
