//! How a column family's keys are ordered, as far as its comparator's name tells.

use std::cmp::Ordering;

use super::manifest::KEY_TRAILER_LEN;
use crate::error::{Error, Result};
use crate::rocksdb::comparator;

#[derive(Clone, Copy, Debug)]
pub(super) struct KeyOrder {
    is_reversed: bool,
    timestamp_len: usize,
}

impl KeyOrder {
    /// `None` for a comparator of the application's own.
    pub fn of(comparator: &str) -> Option<Self> {
        let timestamp_len = comparator::timestamp_len(comparator)?;
        Some(Self { is_reversed: comparator.starts_with(comparator::REVERSE_BYTEWISE), timestamp_len })
    }

    /// Of keys without timestamps.
    pub fn compare(self, one: &[u8], other: &[u8]) -> Ordering {
        if self.is_reversed { other.cmp(one) } else { one.cmp(other) }
    }

    /// A stored key as a `Get` would name it.
    pub fn bare(self, stored: &[u8], is_internal: bool, has_timestamp: bool) -> Result<&[u8]> {
        let extra =
            usize::from(is_internal) * KEY_TRAILER_LEN + usize::from(has_timestamp) * self.timestamp_len;
        let len =
            stored.len().checked_sub(extra).ok_or_else(|| Error::Damaged("a key is cut short".into()))?;
        Ok(&stored[..len])
    }

    /// Where in `sorted` the keys from `first` to `last` are, both included.
    pub fn span(self, sorted: &[&[u8]], first: &[u8], last: &[u8]) -> std::ops::Range<usize> {
        let start = sorted.partition_point(|key| self.compare(key, first).is_lt());
        start..sorted.partition_point(|key| self.compare(key, last).is_le()).max(start)
    }
}
