//! The filter policy and the sidecars, against RocksDB itself.
#![cfg(feature = "rocksdb")]

mod adoption;
mod advice;
#[cfg(feature = "cli")]
mod cli;
mod comparators;
mod differential;
mod golden;
mod offline;
mod options;
mod ranges;
mod sidecars;
mod support;
mod tables;
