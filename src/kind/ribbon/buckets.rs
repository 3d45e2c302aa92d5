//! The bucket table, which turns a hash into the slot where its row starts.
//!
//! A record describes 32 buckets: a base slot, an average stride, and for each of their 33 edges one
//! byte that says how far it lies from that straight line.
#![allow(unsafe_code, reason = "kernel")]

use crate::key::mix::scale;

pub(super) const RECORD_BUCKETS: usize = 32;
const EDGES_AT: usize = 5;
pub(super) const RECORD_LEN: usize = EDGES_AT + RECORD_BUCKETS + 1;

pub(super) fn table_len(buckets: u64) -> u64 {
    buckets + buckets.div_ceil(RECORD_BUCKETS as u64) * (RECORD_LEN - RECORD_BUCKETS) as u64
}

/// Describes the buckets between `edges`, which never fall.
///
/// An edge out of a byte's reach, which takes chosen keys, moves towards the line. So the edges still
/// never fall, and stay between the first and the last.
pub(super) fn write_record(edges: &[u32], record: &mut [u8]) {
    let (first, buckets) = (i64::from(edges[0]), edges.len() - 1);
    let stride = ((i64::from(edges[buckets]) - first) / buckets as i64).min(255);
    let off_line = edges.iter().zip(0..).map(|(&edge, index)| i64::from(edge) - first - index * stride);
    let (low, high) = off_line.clone().fold((0, 0), |(low, high), off| (off.min(low), off.max(high)));
    let low = if high - low <= 255 { low } else { low.max(-128) };
    record[..4].copy_from_slice(&((first + low) as u32).to_le_bytes());
    record[4] = stride as u8;
    for (byte, off) in record[EDGES_AT..].iter_mut().zip(off_line) {
        *byte = (off - low).clamp(0, 255) as u8;
    }
}

/// The first slot of a bucket and how many it has. Any bytes give some answer.
///
/// # Safety
/// `table` must be at least `table_len(bucket + 1)` long.
#[inline(always)]
unsafe fn extent_unchecked(table: &[u8], bucket: usize) -> (u32, u32) {
    let index = bucket % RECORD_BUCKETS;
    // SAFETY: the table reaches to this bucket's second edge, the last byte read.
    let (base, stride, from, to) = unsafe {
        let record = table.as_ptr().add(bucket / RECORD_BUCKETS * RECORD_LEN);
        let edge = record.add(EDGES_AT + index);
        (
            u32::from_le_bytes(*record.cast()),
            u32::from(*record.add(4)),
            u32::from(*edge),
            u32::from(*edge.add(1)),
        )
    };
    (base.wrapping_add(index as u32 * stride + from), (stride + to).wrapping_sub(from))
}

pub(super) fn extent(table: &[u8], bucket: usize) -> (u32, u32) {
    assert!(table.len() as u64 >= table_len(bucket as u64 + 1));
    // SAFETY: just checked.
    unsafe { extent_unchecked(table, bucket) }
}

/// The slot that `fraction`, of 2^64, picks in a bucket.
#[inline(always)]
pub(super) fn slot_in((first, len): (u32, u32), fraction: u64) -> u32 {
    first.wrapping_add(scale(fraction, len.into()).0 as u32)
}

/// A whole table.
#[derive(Clone, Copy)]
pub(super) struct Table<'a> {
    bytes: &'a [u8],
    buckets: u64,
}

impl<'a> Table<'a> {
    pub fn new(bytes: &'a [u8], buckets: u64) -> Self {
        assert!(buckets > 0 && bytes.len() as u64 >= table_len(buckets));
        Self { bytes, buckets }
    }

    #[inline(always)]
    pub fn start_slot(&self, hash: u64) -> u32 {
        let (bucket, fraction) = scale(hash, self.buckets);
        // SAFETY: the bucket is below the count that `new` checked the length for.
        slot_in(unsafe { extent_unchecked(self.bytes, bucket as usize) }, fraction)
    }
}
