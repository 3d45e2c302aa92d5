//! A RocksDB filter policy.
