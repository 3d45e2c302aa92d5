//! Indexing and pruning real Parquet files. `tests/differential` compares the answers with engines'.
#![cfg(feature = "parquet")]

mod damage;
mod faults;
mod format;
mod outline;
mod predicates;
#[cfg(feature = "cli")]
#[path = "../cli/scarcity.rs"]
mod scarcity;
mod shards;
mod single_file;
mod support;
mod types;
mod updates;
