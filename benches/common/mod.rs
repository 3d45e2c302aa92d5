//! What the benchmarks share: keys, timing side by side, and the line that each goal prints.
#![allow(dead_code, reason = "each benchmark uses a part")]

pub mod key_sets;

use std::fmt::Display;
use std::time::Instant;

/// An endless series of distinct pseudo-random numbers (SplitMix64).
pub fn random(seed: u64) -> impl Iterator<Item = u64> + Clone {
    let mix = |x: u64| {
        let x = (x ^ x >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let x = (x ^ x >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
        x ^ x >> 31
    };
    (1_u64..).map(move |index| mix(mix(seed).wrapping_add(index.wrapping_mul(0x9E37_79B9_7F4A_7C15))))
}

/// Runs the contestants in turn, `rounds` times over, and returns each one's best time in nanoseconds.
/// Taking turns spreads the machine's slow moments over all of them.
pub fn race(rounds: usize, contestants: &mut [&mut dyn FnMut()]) -> Vec<f64> {
    let mut best = vec![f64::INFINITY; contestants.len()];
    for _ in 0..rounds {
        for (contestant, best) in contestants.iter_mut().zip(&mut best) {
            let clock = Instant::now();
            contestant();
            *best = best.min(clock.elapsed().as_nanos() as f64);
        }
    }
    best
}

/// Whether the command line names this section, or names none.
pub fn wanted(section: &str) -> bool {
    let names: Vec<_> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    names.is_empty() || names.iter().any(|name| name == section)
}

pub fn at_least(goal: impl Display, measured: f64, wanted: f64) {
    println!("goal: {goal}: {measured:.3}, at least {wanted:.2}: {}", verdict(measured >= wanted));
}

pub fn at_most(goal: impl Display, measured: f64, wanted: f64) {
    println!("goal: {goal}: {measured:.3}, at most {wanted:.2}: {}", verdict(measured <= wanted));
}

fn verdict(met: bool) -> &'static str {
    if met { "met" } else { "missed" }
}
