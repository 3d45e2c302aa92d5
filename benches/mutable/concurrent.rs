//! `ConcurrentBloom` on two threads, beside fastbloom's atomic filter and beside a lock.

use std::hint::{black_box, spin_loop};
use std::sync::RwLock;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Instant;

use fastbloom::AtomicBloomFilter;
use segfilter::mutable::{Bloom, ConcurrentBloom};

use crate::common::at_least;
use crate::{Key, PROBES, RATE, SIZES, keys, passing};

/// In the mixed load, one operation in this many is an insert.
const MIX: usize = 10;

/// Nanoseconds that this thread has spent ready to run but without a core. Only Linux tells.
fn time_kept_waiting() -> f64 {
    let statistics = std::fs::read_to_string("/proc/thread-self/schedstat").unwrap_or_default();
    statistics.split(' ').nth(1).map_or(0.0, |field| field.parse().unwrap())
}

/// Nanoseconds from the moment when both threads run until both have done their half of the keys. There
/// is none if they lacked a core each, since threads that take turns never meet at a lock.
fn on_two_threads(keys: &[Key], work: impl Fn(&[Key]) + Sync) -> Option<f64> {
    let running = AtomicUsize::new(0);
    let timed = |half| {
        let waited = time_kept_waiting();
        running.fetch_add(1, SeqCst);
        while running.load(SeqCst) < 2 {
            spin_loop();
        }
        let start = Instant::now();
        work(half);
        (start, Instant::now(), time_kept_waiting() - waited)
    };
    let (first, second) = keys.split_at(keys.len() / 2);
    let (a, b) = std::thread::scope(|scope| {
        let other = scope.spawn(|| timed(first));
        (timed(second), other.join().unwrap())
    });
    let time = (a.1.max(b.1) - a.0.min(b.0)).as_nanos() as f64;
    (a.2.max(b.2) < time / 4.0).then_some(time)
}

/// The median of each side, in nanoseconds an operation, or NaN if the machine is too busy to tell.
fn medians(rounds: usize, operations: usize, round: impl FnMut() -> [Option<f64>; 2]) -> [f64; 2] {
    let attempts = std::iter::repeat_with(round).take(10 * rounds);
    let mut times: Vec<_> = attempts.filter_map(|[a, b]| Some([a?, b?])).take(rounds).collect();
    if times.len() < rounds {
        println!("only {} of {rounds} rounds had two cores: run this on an idle machine", times.len());
    }
    [0, 1].map(|side| {
        times.sort_by(|a, b| a[side].total_cmp(&b[side]));
        times.get(times.len() / 2).map_or(f64::NAN, |median| median[side] / operations as f64)
    })
}

fn mixed(keys: &[Key], insert: impl Fn(&Key) -> bool, probe: impl Fn(&Key) -> bool) {
    for group in keys.chunks(MIX) {
        black_box(insert(&group[0]));
        passing(&group[1..], &probe);
    }
}

pub fn run() {
    let absent = keys(1, PROBES);
    for size in SIZES {
        let present = keys(2, size);
        // The mixed load starts on a filter that it then fills to its capacity.
        let load = &absent[..PROBES.min(size / 2 * MIX)];
        let (early, late) = present.split_at(size - load.len() / MIX);
        let mut start = Bloom::new(size as u64, RATE).unwrap();
        start.extend(early);
        // Unlike a clone, a loaded filter gets the huge pages that a new one does.
        let block = start.to_filter().unwrap();
        let copy = || Bloom::from_filter(&block).unwrap();
        let [free, locked] = medians((3 * PROBES / load.len()).max(9), load.len(), || {
            let (free, locked) = (ConcurrentBloom::from(copy()), RwLock::new(copy()));
            [
                on_two_threads(load, |keys| {
                    mixed(keys, |key| free.insert_if_new(key), |key| free.may_contain(key))
                }),
                on_two_threads(load, |keys| {
                    mixed(
                        keys,
                        |key| locked.write().unwrap().insert(key),
                        |key| locked.read().unwrap().may_contain(key),
                    );
                }),
            ]
        });

        start.extend(late);
        let (full, atomic) =
            (ConcurrentBloom::from(start), AtomicBloomFilter::with_false_pos(RATE).expected_items(size));
        passing(&present, |key| atomic.insert(&u128::from_le_bytes(*key)));
        let [ours, theirs] = medians(9, PROBES, || {
            [
                on_two_threads(&absent, |keys| _ = passing(keys, |key| full.may_contain(key))),
                on_two_threads(&absent, |keys| {
                    _ = passing(keys, |key| atomic.contains(&u128::from_le_bytes(*key)))
                }),
            ]
        });

        println!(
            "{size} keys, ns: probe {ours:.1}, fastbloom {theirs:.1}; mixed {free:.1}, RwLock {locked:.1}"
        );
        at_least(
            format_args!("concurrent probe over fastbloom's atomic filter, {size} keys"),
            theirs / ours,
            1.0,
        );
        at_least(format_args!("mixed load over a RwLock, {size} keys"), locked / free, 3.0);
    }
}
