//! Which comparators a filter is safe under.
//!
//! A filter hashes a key's bytes. Under a comparator that takes other bytes as the same key, such as one
//! that ignores case, it answers "absent" for a key that is there.

use super::levels::LevelPolicy;
use crate::error::{Error, Result};

/// RocksDB's comparators under which only equal bytes are equal keys.
const BYTEWISE: [&str; 2] = ["leveldb.BytewiseComparator", REVERSE_BYTEWISE];
pub(super) const REVERSE_BYTEWISE: &str = "rocksdb.ReverseBytewiseComparator";
/// Follows one of those names when keys end in an 8-byte timestamp.
const WITH_TIMESTAMPS: &str = ".u64ts";

/// How many bytes of timestamp end each key under the comparator of this name, if it is one that we know.
pub(super) fn timestamp_len(comparator: &str) -> Option<usize> {
    let (base, len) =
        comparator.strip_suffix(WITH_TIMESTAMPS).map_or((comparator, 0), |base| (base, size_of::<u64>()));
    BYTEWISE.contains(&base).then_some(len)
}

/// Fails if the filter policy of this name is ours, and may lose keys under this comparator.
pub(super) fn check(policy: &str, comparator: &str) -> Result<()> {
    let is_safe = |policy: LevelPolicy| policy.trusts_comparator();
    if timestamp_len(comparator).is_some() || policy.parse().ok().is_none_or(is_safe) {
        return Ok(());
    }
    Err(Error::Unsupported(format!(
        "segfilter does not know the comparator {comparator:?}, and would lose keys if that takes different bytes \
         as equal: if it never does, call `LevelPolicy::trust_comparator`"
    )))
}
