//! Building and probing through RocksDB's C++ interfaces, with 16-byte keys and hashing included.
#![allow(unsafe_code, reason = "FFI")]

use std::ffi::{CString, c_char, c_void};
use std::hint::black_box;

use crate::common::{at_least, race, random};
use crate::{BLOOM, OURS, RIBBON};

/// Our quickest kind, which shows what the shim and the hash cost. It counts towards no goal.
const SPLIT_BLOCK: &str = "segfilter:split-block:fpr:0.0096";

type Key = [u64; 2];
type Call = unsafe extern "C" fn(*mut c_void, *const Key, usize) -> usize;

// build.rs compiles interfaces.cc.
#[link(name = "segfilter_bench", kind = "static")]
unsafe extern "C" {
    fn bench_new(policy: *const c_char) -> *mut c_void;
    fn bench_drop(contestant: *mut c_void);
    fn bench_build(contestant: *mut c_void, keys: *const Key, count: usize) -> usize;
    fn bench_probe(contestant: *mut c_void, keys: *const Key, count: usize) -> usize;
    fn bench_probe_batched(contestant: *mut c_void, keys: *const Key, count: usize) -> usize;
}

/// A policy and the filter that it built last.
struct Contestant(*mut c_void);

impl Contestant {
    fn new(policy: &str, keys: &[Key]) -> Self {
        let name = CString::new(policy).unwrap();
        // SAFETY: the name is a C string.
        let contestant = unsafe { bench_new(name.as_ptr()) };
        assert!(!contestant.is_null(), "RocksDB does not know {policy}");
        let contestant = Self(contestant);
        contestant.call(bench_build, keys);
        contestant
    }

    fn call(&self, function: Call, keys: &[Key]) -> usize {
        // SAFETY: the contestant is live, and `new` builds its filter before any probe.
        unsafe { function(self.0, keys.as_ptr(), keys.len()) }
    }
}

impl Drop for Contestant {
    fn drop(&mut self) {
        // SAFETY: it came from `bench_new`.
        unsafe { bench_drop(self.0) };
    }
}

fn keys(seed: u64, count: usize) -> Vec<Key> {
    random(seed).zip(random(!seed)).map(Key::from).take(count).collect()
}

/// Each contestant's nanoseconds a key.
fn time(contestants: &[Contestant; 4], rounds: usize, function: Call, keys: &[Key]) -> [f64; 4] {
    let [mut a, mut b, mut c, mut d] =
        contestants.each_ref().map(|one| move || _ = black_box(one.call(function, keys)));
    let best = race(rounds, &mut [&mut a, &mut b, &mut c, &mut d]);
    std::array::from_fn(|index| best[index] / keys.len() as f64)
}

pub fn run() {
    let (names, absent) = ([BLOOM, RIBBON, OURS, SPLIT_BLOCK], keys(1, 1_000_000));
    for (count, rounds) in [(10_000, 200), (100_000, 40), (1_000_000, 8), (10_000_000, 3)] {
        let present = keys(2, count);
        let contestants = names.map(|name| Contestant::new(name, &present));
        let build = time(&contestants, rounds, bench_build, &present);
        let probe = time(&contestants, 9, bench_probe, &absent);
        let batched = time(&contestants, 5, bench_probe_batched, &absent);
        println!("{:32} bits/key  false positives  build ns  probe ns  batched ns", format!("{count} keys"));
        for (index, contestant) in contestants.iter().enumerate() {
            let bits = 8.0 * contestant.call(bench_build, &present) as f64 / count as f64;
            assert_eq!(contestant.call(bench_probe_batched, &present), count);
            let rate = 100.0 * contestant.call(bench_probe, &absent) as f64 / absent.len() as f64;
            println!(
                "{:32} {bits:8.2} {rate:15.2}% {:9.1} {:9.1} {:11.1}",
                names[index], build[index], probe[index], batched[index]
            );
        }
        let ([bloom_build, _, our_build, _], [bloom_probe, ribbon_probe, our_probe, _]) = (build, probe);
        if count <= 1_000_000 {
            at_least(format!("{count} keys, build speed over Bloom's"), bloom_build / our_build, 1.0);
            at_least(format!("{count} keys, probe speed over Ribbon's"), ribbon_probe / our_probe, 4.0);
            at_least(format!("{count} keys, probe speed over Bloom's"), bloom_probe / our_probe, 2.0);
        }
    }
}
