//! What a table says about itself.

use std::path::PathBuf;

/// An SST file's properties, as far as they concern filters.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TableInfo {
    /// The file.
    pub path: PathBuf,
    /// The column family that it was written for. An `SstFileWriter` may not know one.
    pub column_family: Option<String>,
    /// The filter policy in force when it was written, which may have given its level no filter.
    pub policy: Option<String>,
    /// The name of its comparator.
    pub comparator: String,
    /// The id that binds a sidecar to it: 64 bits of RocksDB's unique id, which survives copying,
    /// renaming and ingestion. Tables from old versions of RocksDB have none.
    pub segment: Option<u64>,
    /// Its puts, merges, deletes and range deletions.
    pub entries: u64,
    /// Its range deletions.
    pub range_deletions: u64,
    /// The keys and prefixes in its filter.
    pub filter_keys: u64,
    /// The size of its filter, with all partitions and their index.
    pub filter_bytes: u64,
    pub(super) keeps_timestamps: bool,
}

impl TableInfo {
    /// The filter's bits for each key or prefix in it, if there is a filter that records their count.
    pub fn bits_per_key(&self) -> Option<f64> {
        bits_per_key(self.filter_bytes, self.filter_keys)
    }
}

pub(super) fn bits_per_key(bytes: u64, keys: u64) -> Option<f64> {
    (keys > 0).then(|| 8.0 * bytes as f64 / keys as f64)
}
