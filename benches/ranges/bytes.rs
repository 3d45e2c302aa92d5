//! The time to build and ask a filter of byte keys, beside a binary search of the keys themselves.

use std::hint::black_box;

use crate::common::{at_least, race};
use crate::shapes::{DECIMALS, DENSE_IDS, Key, NAMES, SPARSE_IDS, UUIDS, rate};
use crate::{NARROW, build_sorted};

const KEYS: usize = 1_000_000;
const QUESTIONS: usize = 100_000;

/// Slices of one buffer, in order, which is as close together as keys can lie.
fn packed<'a>(buffer: &'a mut Vec<u8>, keys: &[Key]) -> Vec<&'a [u8]> {
    *buffer = keys.concat();
    let mut rest = &buffer[..];
    keys.iter().map(|key| rest.split_off(..key.len()).unwrap()).collect()
}

/// The standard library's search has no branches. With them the CPU guesses ahead, which can win on large lists.
fn branching_search(mut keys: &[&[u8]], low: &[u8], high: &[u8]) -> bool {
    while let Some(&key) = keys.get(keys.len() / 2) {
        if key < low {
            keys = &keys[keys.len() / 2 + 1..];
        } else if key > high {
            keys = &keys[..keys.len() / 2];
        } else {
            return true;
        }
    }
    false
}

pub fn run() {
    for (shape, bits) in
        [(DECIMALS, 12.0), (UUIDS, 12.0), (DENSE_IDS, 12.0), (SPARSE_IDS, 16.0), (NAMES, 16.0)]
    {
        let (present, mut buffer, mut question_buffer) = (shape.present(KEYS), Vec::new(), Vec::new());
        let keys = packed(&mut buffer, &present);
        let ends: Vec<_> =
            shape.empty_ranges(&present, NARROW, QUESTIONS).into_iter().flat_map(<[_; 2]>::from).collect();
        let ends = packed(&mut question_buffer, &ends);
        let ranges = ends.as_chunks::<2>().0;
        let filter = build_sorted(bits, &keys);
        let search = |[low, high]: &&[&[u8]; 2]| {
            keys.get(keys.partition_point(|key| key < low)).is_some_and(|key| key <= high)
        };
        let times = race(
            7,
            &mut [
                &mut || _ = black_box(rate(ranges, |[low, high]| filter.may_contain_range(low..=high))),
                &mut || _ = black_box(rate(ranges, search)),
                &mut || _ = black_box(rate(ranges, |[low, high]| branching_search(&keys, low, high))),
                &mut || drop(black_box(build_sorted(bits, &keys))),
            ],
        );
        let (ours, theirs, build) =
            (times[0] / QUESTIONS as f64, times[1].min(times[2]) / QUESTIONS as f64, times[3] / KEYS as f64);
        println!(
            "{:18} query {ours:5.1} ns, binary search {theirs:5.1}, sorted build {build:4.1} ns a key",
            shape.name
        );
        at_least(format!("{}, speed of a query over a binary search", shape.name), theirs / ours, 3.0);
    }
}
