//! Mutable Bloom filters beside their peers. Sections: `bloom`, `concurrent`, `scalable`, `redis` and `keys`.

#[path = "../common/mod.rs"]
mod common;
mod concurrent;
mod fixed;
mod scalable;
#[path = "../../tests/redis/server.rs"]
#[allow(dead_code, reason = "the tests use the rest")]
mod server;
mod shared;
mod varied;

const RATE: f64 = 0.01;
const SIZES: [usize; 4] = [10_000, 100_000, 1_000_000, 10_000_000];
/// Too many for the branch predictor to learn.
const PROBES: usize = 1_000_000;

type Key = [u8; 16];

/// Different seeds give different keys.
fn keys(seed: u64, count: usize) -> Vec<Key> {
    let halves = common::random(2 * seed).zip(common::random(2 * seed + 1));
    halves.map(|(low, high)| (u128::from(high) << 64 | u128::from(low)).to_le_bytes()).take(count).collect()
}

/// How many keys pass, asked one at a time.
#[inline(always)]
fn passing<K>(keys: &[K], mut passes: impl FnMut(&K) -> bool) -> usize {
    std::hint::black_box(keys.iter().filter(|key| passes(key)).count())
}

fn main() {
    let sections: [(&str, fn()); 5] = [
        ("bloom", fixed::run),
        ("concurrent", concurrent::run),
        ("scalable", scalable::run),
        ("redis", shared::run),
        ("keys", varied::run),
    ];
    for (name, run) in sections {
        if common::wanted(name) {
            println!("\n== {name}");
            run();
        }
    }
}
