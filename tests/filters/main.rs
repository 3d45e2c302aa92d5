//! The static filters, through the public API.

mod builder;
mod conformance;
mod damage;
mod files;
mod golden;
mod memory;
mod policy;
#[cfg(feature = "serde")]
mod serialization;
#[cfg(feature = "parquet")]
mod split_block;
mod support;
mod view;
mod xorfilter;
