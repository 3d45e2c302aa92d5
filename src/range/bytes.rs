//! Byte strings as the filter sees them: each goes on for ever, with a filling byte after its end.

use std::cmp::Ordering;

use crate::key::mix::mix;

/// How many bytes two strings share at their start.
#[inline(always)]
pub(super) fn shared_len(a: &[u8], b: &[u8]) -> usize {
    let len = a.len().min(b.len());
    if len < 8 {
        return a.iter().zip(b).take_while(|(a, b)| a == b).count();
    }
    let (a, b, mut at) = (&a[..len], &b[..len], 0);
    let word =
        |bytes: &[u8], at: usize| u64::from_le_bytes(*bytes[at..].first_chunk().expect("it is in range"));
    loop {
        // The last word overlaps the one before it, so that no bytes are left over.
        at = at.min(len - 8);
        let difference = word(a, at) ^ word(b, at);
        if difference != 0 || at == len - 8 {
            return at + difference.trailing_zeros() as usize / 8;
        }
        at += 8;
    }
}

/// The eight bytes from `at` as a big-endian number, with zeros past the string's end.
#[inline(always)]
pub(super) fn word_at(key: &[u8], at: usize) -> u64 {
    let rest = after(key, at);
    match (rest.first_chunk(), key.last_chunk()) {
        (Some(&word), _) => u64::from_be_bytes(word),
        (None, Some(&last)) => u64::from_be_bytes(last).unbounded_shl(8 * (8 - rest.len() as u32)),
        (None, None) => rest.iter().rev().fold(0, |word, &byte| word >> 8 | u64::from(byte) << 56),
    }
}

/// What is left of a string after `len` bytes.
#[inline(always)]
pub(super) fn after(key: &[u8], len: usize) -> &[u8] {
    &key[len.min(key.len())..]
}

#[inline(always)]
pub(super) fn byte_at(key: &[u8], at: usize, fill: u8) -> u8 {
    key.get(at).copied().unwrap_or(fill)
}

/// How many bytes of `prefix` a filled string matches, and how it compares with it. `Equal` means that
/// it starts with all of `prefix`.
#[inline(always)]
pub(super) fn compare_start(key: &[u8], fill: u8, prefix: &[u8]) -> (usize, Ordering) {
    let mut shared = shared_len(key, prefix);
    while let Some(wanted) = prefix.get(shared) {
        match byte_at(key, shared, fill).cmp(wanted) {
            Ordering::Equal => shared += 1,
            order => return (shared, order),
        }
    }
    (shared, Ordering::Equal)
}

/// The upper half of a check byte stands for only this many bytes, so that it also serves a prefix that is
/// shorter than the head that it is compared with.
pub(super) const NEAR: usize = 2;

/// A byte that stands for `key[from..to]`, filled with zeros.
#[inline(always)]
pub(super) fn check_byte(key: &[u8], from: usize, to: usize) -> u8 {
    let key = &key[..to.min(key.len())];
    let near = mix(word_at(key, from) >> (64 - 8 * NEAR));
    let all = (from..to).step_by(8).fold(0, |hash, at| mix(hash ^ word_at(key, at)));
    (near >> 60 << 4 | all >> 60) as u8
}
