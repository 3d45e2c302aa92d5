//! The C API. The comments on its public items become those of `include/segfilter.h`.
//!
//! Every function trusts its caller as that header says: a pointer is null or valid for its length.
#![allow(clippy::missing_safety_doc, reason = "the contract is the same for all, and stands above")]

mod arguments;
mod building;
mod point;
mod range;
#[cfg(feature = "rocksdb")]
mod rocksdb;
mod status;
