//! What the targets share.

use segfilter::{Filter, KeyHash};

/// Makes a block's stored length and both checksums right, so that mutations reach the parser.
pub fn resealed(data: &[u8]) -> Vec<u8> {
    let mut block = data.to_vec();
    if let Some((header, payload)) = block.split_at_mut_checked(64) {
        header[30..36].copy_from_slice(&(payload.len() as u64).to_le_bytes()[..6]);
        header[12..16].copy_from_slice(&crc32fast::hash(payload).to_le_bytes());
        let checksum = crc32fast::hash(&header[..60]);
        header[60..].copy_from_slice(&checksum.to_le_bytes());
    }
    block
}

/// Asks in every way, and checks that single and batched probes agree.
pub fn probe(filter: &Filter<'_>) {
    let hashes: Vec<_> = (0..40_u64).map(KeyHash::of).collect();
    let mut answers = [false; 40];
    filter.may_contain_batch(&hashes, &mut answers);
    assert!(hashes.iter().map(|&hash| filter.may_contain_hash(hash)).eq(answers));
    for edge in [0, u64::MAX] {
        filter.may_contain_hash(KeyHash::from_xxh64(edge));
    }
    filter.may_contain("key");
    assert!(filter.sample_rate(40) <= 1.0 && filter.expected_rate() <= 1.0, "{}", filter.describe());
}
