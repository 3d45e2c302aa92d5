//! Bloom filters that keep taking keys.

#[cfg(feature = "serde")]
mod bbloom;
mod concurrent;
mod fixed;
mod golden;
mod rates;
mod saving;
mod scalable;
mod store;

use segfilter::{KeyHash, Secret};

const SECRET: Secret = Secret::new(*b"sixteen  secrets");

fn keys(range: std::ops::Range<u32>) -> Vec<String> {
    range.map(|index| format!("key-{index}")).collect()
}

/// A seeded series of pseudo-random numbers.
fn noise(seed: u64) -> impl FnMut() -> u64 {
    let mut index = seed << 32;
    move || {
        index += 1;
        KeyHash::of(index).to_bits()
    }
}

fn share_true(answers: &[bool]) -> f64 {
    answers.iter().filter(|&&answer| answer).count() as f64 / answers.len() as f64
}

/// Makes the lengths and checksums of an uncompressed block fit its bytes again.
fn reseal(block: &mut [u8]) {
    let (header, payload) = block.split_at_mut(64);
    header[12..16].copy_from_slice(&crc32fast::hash(payload).to_le_bytes());
    for at in [30, 36] {
        header[at..at + 6].copy_from_slice(&(payload.len() as u64).to_le_bytes()[..6]);
    }
    let checksum = crc32fast::hash(&header[..60]);
    header[60..].copy_from_slice(&checksum.to_le_bytes());
}

#[track_caller]
fn assert_fails<T>(result: segfilter::Result<T>, cause: &str) {
    let message = result.err().expect("it must fail").to_string();
    assert!(message.contains(cause), "{message:?} does not say {cause:?}");
}
