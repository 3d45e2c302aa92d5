//! What the tests share.

use segfilter::{Builder, Filter, Key, KeyHash, Kind, Policy};

pub const HEADER_LEN: usize = 64;

pub fn build<K: Key>(policy: Policy, keys: impl IntoIterator<Item = K>) -> Filter<'static> {
    let mut builder = Builder::new(policy);
    builder.extend(keys);
    builder.finish().unwrap()
}

/// Every kind at every one of these rates that it can give, which covers each fingerprint width.
pub fn policies() -> impl Iterator<Item = Policy> {
    Kind::ALL.iter().flat_map(|&kind| {
        [0.01, 1e-4, 1e-7].into_iter().filter_map(move |rate| Policy::with_rate(kind, rate).ok())
    })
}

pub fn each_kind() -> impl Iterator<Item = Policy> {
    Kind::ALL.iter().map(|&kind| Policy::with_rate(kind, 0.01).unwrap())
}

pub fn random(index: u64) -> u64 {
    KeyHash::of(index.to_le_bytes()).to_bits()
}

/// Makes both checksums right again, so that a change reaches the parser.
pub fn reseal(block: &mut [u8]) {
    let payload = crc32fast::hash(&block[HEADER_LEN..]);
    block[12..16].copy_from_slice(&payload.to_le_bytes());
    let header = crc32fast::hash(&block[..60]);
    block[60..HEADER_LEN].copy_from_slice(&header.to_le_bytes());
}

/// `block` with `bytes` written at `at`, resealed.
pub fn edited(block: &[u8], at: usize, bytes: &[u8]) -> Vec<u8> {
    let mut block = block.to_vec();
    block[at..at + bytes.len()].copy_from_slice(bytes);
    reseal(&mut block);
    block
}
