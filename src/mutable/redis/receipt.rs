//! Receipts, by which a shard knows an insert that it has had before.
//!
//! A connection may send a command again when its reply is lost, as cluster clients do. The second time,
//! the bits are all set, and the caller would hear "not new" for its own keys. So an insert that sets bits
//! leaves its id and its number of new keys in the shard. A thread waits for each reply, so only its latest
//! receipt is kept, however busy the other threads are. `insert.lua` does the work.

use std::hash::{BuildHasher, RandomState};
use std::ops::Range;

use crate::error::Result;
use crate::format::fields::record;

/// Each bucket has 16 receipts of 16 bytes, the latest first.
const BUCKET_LEN: u64 = 256;
const BUCKETS: u64 = 16;
pub(super) const RECEIPTS_LEN: usize = (BUCKETS * BUCKET_LEN) as usize;

thread_local! {
    /// This thread's random id, of 48 bits.
    static SENDER: u64 = RandomState::new().hash_one(()) >> 16;
}

/// Names one insert of this thread.
pub(super) struct Request {
    pub id: [u8; 12],
    /// Where its receipt goes, within a shard's receipts.
    pub bucket: Range<u64>,
}

impl Request {
    pub fn new() -> Result<Self> {
        let sender = SENDER.with(|sender| *sender);
        // Random and not counted, because a forked process has the same sender as its parent.
        let id = record(&[(sender, 6), (super::random()? >> 16, 6)]);
        let start = sender % BUCKETS * BUCKET_LEN;
        Ok(Self { id, bucket: start..start + BUCKET_LEN })
    }
}
