//! A filter as RocksDB stores it: see `formats/rocksdb-block.md`.
//!
//! RocksDB gives each block a length and a checksum, so the usual header shrinks to a short footer.

use crate::error::{Error, Result};
use crate::format::header::{Geometry, HEADER_LEN, Header};
use crate::kernel::{Kernel, VECTOR_BYTES};
use crate::key::KeyHash;
use crate::key::scheme::Bytes;
use crate::kind::{Family, Kind, Stored};
use crate::policy::Policy;
use crate::reader::AnyReader;

/// Stock RocksDB takes the zero for a Bloom filter of no probes, which matches everything.
const MARK: [u8; 3] = *b"\0SG";
const VERSION: u8 = 1;
/// RocksDB's own filters end in five bytes too.
const TRAILER_LEN: usize = 5;
/// The geometry, the count of keys and the trailer.
const FIELDS_LEN: usize = size_of::<Geometry>() + size_of::<u32>() + TRAILER_LEN;
const FOOTER_LEN: usize = size_of::<u32>() + FIELDS_LEN;
const SAVED_BYTES: u64 = (HEADER_LEN - FOOTER_LEN) as u64;

/// A block that matches everything, under any policy.
pub(super) const MATCH_ALL: &[u8] = &[0; TRAILER_LEN + 1];

/// How many keys RocksDB's `MultiGet` probes at once.
pub(super) const BATCH: usize = 32;

pub(super) fn bytes_for(policy: &Policy, keys: u64) -> u64 {
    policy.bytes_for(keys) - SAVED_BYTES
}

pub(super) fn keys_for(policy: &Policy, bytes: u64) -> u64 {
    policy.keys_for(bytes.saturating_add(SAVED_BYTES))
}

/// What to build for so many keys. A ribbon has at least 96 slots, and for a few dozen keys a split-block
/// filter that is no larger passes far fewer absent ones. So does RocksDB's own smallest Bloom filter.
pub(super) fn policy_for(policy: Policy, keys: u64) -> Policy {
    const MOST_KEYS: u64 = 64;
    const BLOCK_BITS: u64 = 8 * VECTOR_BYTES as u64;
    if policy.kind() != Kind::Ribbon || !(1..=MOST_KEYS).contains(&keys) {
        return policy;
    }
    let blocks = (policy.bytes_for(keys) - HEADER_LEN as u64) / VECTOR_BYTES as u64;
    let bits_per_key = (blocks * BLOCK_BITS / keys).min(BLOCK_BITS);
    let split_block = Policy::with_bits_per_key(Kind::SplitBlock, bits_per_key as f64).ok();
    split_block.filter(|other| other.rate_for(keys) < policy.rate_for(keys)).unwrap_or(policy)
}

/// Turns the uncompressed filter block in `buffer` into RocksDB's form, in place.
pub(super) fn repack(buffer: &mut Vec<u8>) -> Result<&[u8]> {
    let header = Header::parse(buffer)?;
    let len = header.stored_len + FOOTER_LEN as u64;
    // Stock RocksDB would look for the trailer of a longer block in the wrong place.
    let (Ok(_), Ok(keys)) = (u32::try_from(len), u32::try_from(header.keys)) else {
        return Err(Error::Limit(format!("a filter of {len} bytes, and RocksDB takes 4 GiB")));
    };
    buffer.reserve_exact(FOOTER_LEN);
    buffer.extend([0; size_of::<u32>()]);
    buffer.extend(header.geometry);
    buffer.extend(keys.to_le_bytes());
    buffer.extend(MARK);
    buffer.extend([VERSION, header.family]);
    let block = &mut buffer[HEADER_LEN..];
    seal(block);
    Ok(block)
}

/// Writes the checksum that starts the footer.
pub(super) fn seal(block: &mut [u8]) {
    let (checksum, at) = (checksum(block), block.len() - FOOTER_LEN);
    block[at..][..checksum.len()].copy_from_slice(&checksum);
}

/// Covers the length too, from which some kinds take their geometry.
fn checksum(block: &[u8]) -> [u8; 4] {
    let mut covered = [0; FOOTER_LEN];
    let (len, fields) = covered.split_at_mut(size_of::<u32>());
    len.copy_from_slice(&(block.len() as u32).to_le_bytes());
    fields.copy_from_slice(&block[block.len() - FIELDS_LEN..]);
    crc32fast::hash(&covered).to_le_bytes()
}

/// An open block.
pub(super) struct Block<'a>(AnyReader<'a>);

impl<'a> Block<'a> {
    /// Opens a block in O(1), or gives `None` for one that is RocksDB's own.
    pub fn open(bytes: &'a [u8]) -> Result<Option<Self>> {
        let short = || Error::Damaged(format!("a filter block of {} bytes is cut short", bytes.len()));
        // RocksDB's own reader would answer "absent" for a bare trailer.
        let (rest, &[mark @ .., version, family]) =
            bytes.split_last_chunk::<TRAILER_LEN>().filter(|(rest, _)| !rest.is_empty()).ok_or_else(short)?;
        if mark != MARK {
            return Ok(None);
        }
        if version != VERSION {
            return Err(Error::NewerVersion(format!("RocksDB block version {version}")));
        }
        let (rest, &keys) = rest.split_last_chunk().ok_or_else(short)?;
        let (rest, geometry) = rest.split_last_chunk().ok_or_else(short)?;
        let (payload, &stored_checksum) = rest.split_last_chunk().ok_or_else(short)?;
        if checksum(bytes) != stored_checksum {
            return Err(Error::Damaged("the checksum of a filter block's footer does not match".into()));
        }
        let stored = Stored { keys: u32::from_le_bytes(keys).into(), geometry, payload };
        Ok(Some(Self(Family::from_code(family)?.open(stored, Kernel::default())?)))
    }

    /// It follows from the footer and the block's length alone.
    pub fn expected_rate(&self) -> f64 {
        self.0.expected_rate()
    }

    #[inline(always)]
    pub fn may_contain(&self, key: &[u8]) -> bool {
        self.0.may_contain(KeyHash::of(key).to_bits())
    }

    #[inline(always)]
    pub fn may_contain_batch(&self, hashes: &[KeyHash<Bytes>], answers: &mut [bool]) {
        self.0.may_contain_batch(KeyHash::as_bits(hashes), answers);
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::Builder;

    const GOLDEN: &str = "formats/golden/rocksdb";

    #[test]
    fn a_tiny_table_gets_a_lower_rate_in_no_more_bytes() {
        for rate in [0.5, 0.01, 1e-4, 1e-7] {
            let asked = Policy::with_rate(Kind::Ribbon, rate).unwrap();
            for keys in 1..100 {
                let built = policy_for(asked, keys);
                assert!(built.bytes_for(keys) <= asked.bytes_for(keys) && built.rate_for(keys) <= rate);
            }
        }
        assert!(policy_for(Policy::default(), 10).rate_for(10) < 1e-4);
        assert_eq!(policy_for(Policy::default(), 100), Policy::default());
    }

    #[test]
    fn golden_blocks_are_what_we_write_and_answer_as_recorded() {
        let key = |index: &u32| format!("key-{index}");
        let (mut builder, mut buffer) = (Builder::new(Policy::default()), Vec::new());
        builder.extend((0..1_000).map(|index| key(&index)));
        builder.finish_into(&mut buffer).unwrap();
        assert!(repack(&mut buffer).unwrap() == fs::read(format!("{GOLDEN}/shifted.1000.block")).unwrap());

        for name in ["shifted", "stretched"] {
            let bytes = fs::read(format!("{GOLDEN}/{name}.1000.block")).unwrap();
            let block = Block::open(&bytes).unwrap().unwrap();
            let listed = fs::read_to_string(format!("{GOLDEN}/{name}.1000.txt")).unwrap();
            let expected = (0..1_000).chain(listed.lines().map(|line| line.parse().unwrap()));
            assert!(
                (0..3_000).filter(|index| block.may_contain(key(index).as_bytes())).eq(expected),
                "{name}"
            );
        }
    }
}
