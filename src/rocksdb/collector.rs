//! Collects the keys of one table, and gives a block for it or for each of its partitions.

use super::block::{self, BATCH, Block};
use crate::builder::Builder;
use crate::error::{Error, Result};
use crate::key::KeyHash;
use crate::policy::Policy;

pub(super) struct Collector {
    policy: Policy,
    builder: Builder,
    /// The last key and prefix that came as a pair. Both are in `builder`.
    last_pair: [Option<KeyHash>; 2],
    /// A second copy of the hashes, so that verification also notices damage to the builder's.
    copies: Option<HashCopies>,
    /// Whether a key may be missing from `builder`.
    incomplete: bool,
    buffer: Vec<u8>,
}

#[derive(Default)]
struct HashCopies {
    collecting: Vec<KeyHash>,
    finished: Vec<KeyHash>,
}

impl Collector {
    pub fn new(policy: Policy, verify: bool) -> Self {
        Self {
            policy,
            builder: Builder::new(policy),
            last_pair: [None; 2],
            copies: verify.then(HashCopies::default),
            incomplete: false,
            buffer: Vec::new(),
        }
    }

    /// How many keys and prefixes the next block will hold. RocksDB drops the filter if this is zero.
    #[inline]
    pub fn len(&self) -> usize {
        self.builder.len() + usize::from(self.incomplete)
    }

    #[inline]
    pub fn add(&mut self, key: &[u8]) {
        self.add_hash(KeyHash::of(key));
    }

    /// Keys and their prefixes alternate, which hides repeats from the builder. It would find them, but
    /// only by building twice, and partitions are cut by [`len`](Self::len).
    #[inline]
    pub fn add_pair(&mut self, key: &[u8], prefix: &[u8]) {
        let pair = [KeyHash::of(prefix), KeyHash::of(key)];
        for hash in pair {
            if !self.last_pair.contains(&Some(hash)) {
                self.add_hash(hash);
            }
        }
        self.last_pair = pair.map(Some);
    }

    #[inline]
    fn add_hash(&mut self, hash: KeyHash) {
        self.builder.add_hash(hash);
        if let Some(copies) = &mut self.copies {
            copies.collecting.push(hash);
        }
    }

    /// Makes the next block fail.
    pub fn mark_incomplete(&mut self) {
        self.incomplete = true;
    }

    /// The block of the keys added since the last [`reset`](Self::reset).
    pub fn build(&mut self) -> Result<&[u8]> {
        if self.incomplete {
            return Err(Error::Mismatch("a key could not be added to a filter".into()));
        }
        self.buffer.clear();
        // As with RocksDB's own policies, a partition without keys has no filter.
        if self.builder.is_empty() {
            return Ok(&[]);
        }
        self.builder.set_policy(block::policy_for(self.policy, self.builder.len() as u64));
        self.builder.append(&mut self.buffer)?;
        block::repack(&mut self.buffer)
    }

    /// Starts the next partition. It leaves the last block's bytes alone.
    pub fn reset(&mut self) {
        self.builder.clear();
        (self.last_pair, self.incomplete) = ([None; 2], false);
        if let Some(HashCopies { collecting, finished }) = &mut self.copies {
            std::mem::swap(collecting, finished);
            collecting.clear();
        }
    }

    /// If verification is on, fails unless `bytes` match every key from before the last reset.
    pub fn verify(&self, bytes: &[u8]) -> Result<()> {
        let hashes = self.copies.as_ref().map_or(&[][..], |copies| &copies.finished);
        if hashes.is_empty() || bytes == block::MATCH_ALL {
            return Ok(());
        }
        let block = Block::open(bytes)?.ok_or_else(|| Error::Damaged("a new filter's trailer".into()))?;
        let lost = hashes.chunks(BATCH).map(|hashes| {
            let mut answers = [true; BATCH];
            block.may_contain_batch(hashes, &mut answers[..hashes.len()]);
            answers.iter().filter(|&&maybe| !maybe).count() as u64
        });
        match lost.sum() {
            0 => Ok(()),
            count => Err(Error::KeysLost { count }),
        }
    }
}
