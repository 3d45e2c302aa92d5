//! Indexing and pruning real Parquet files. `tests/differential` compares the answers with engines'.
#![cfg(feature = "parquet")]

mod damage;
mod faults;
mod footers;
mod format;
mod given_files;
mod golden;
mod listing;
mod nested;
mod outline;
mod partitions;
mod predicates;
mod ranges;
#[cfg(feature = "cli")]
#[path = "../cli/scarcity.rs"]
mod scarcity;
mod shards;
mod single_file;
mod sql;
mod substrings;
mod support;
mod types;
mod updates;
