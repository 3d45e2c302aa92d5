//! Filters that let storage engines skip segments.
//!
//! A filter answers **absent** or **maybe**. A wrong "absent" would be lost data, so whatever is damaged,
//! stale or unsupported is an [`Error`] or a "maybe".
//!
//! ```
//! use segfilter::{Builder, Filter, Policy};
//!
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("000042.segf");
//! let mut builder = Builder::new(Policy::default()); // a ribbon with 1% false positives
//! builder.extend(["user:17", "user:18"]); // any order, duplicates welcome
//! builder.finish()?.save(&path)?; // atomic and durable
//!
//! let filter = Filter::load(&path)?;
//! assert!(filter.may_contain("user:17"));
//! assert!(!filter.may_contain("user:19"));
//! # Ok::<(), segfilter::Error>(())
//! ```
//!
//! A [`Policy`] says what to build, a [`Builder`] builds it, and a [`Filter`] reads any [`Kind`] in
//! place. [`mutable`] has Bloom filters that keep taking keys, and the [`catalog`] finds a key among
//! thousands of segments in one lookup. The other modules each plug into one outside system.
#![cfg_attr(docsrs, feature(doc_cfg))]

mod builder;
mod elias_fano;
mod error;
#[cfg(any(feature = "rocksdb", feature = "slatedb"))]
mod faults;
mod filter;
mod format;
mod kernel;
mod key;
mod kind;
mod memory;
mod policy;
mod reader;
#[cfg(feature = "serde")]
mod serialization;
mod work;

pub mod catalog;
#[cfg(feature = "datafusion")]
pub mod datafusion;
#[cfg(fuzzing)]
pub mod fuzzing;
pub mod interop;
pub mod mutable;
#[cfg(feature = "object-store")]
pub mod object_store;
#[cfg(feature = "parquet")]
pub mod parquet;
pub mod range;
#[cfg(feature = "rocksdb")]
pub mod rocksdb;
#[cfg(feature = "slatedb")]
pub mod slatedb;

pub use builder::Builder;
pub use error::{Error, Result};
#[cfg(any(feature = "rocksdb", feature = "slatedb"))]
pub use faults::Faults;
pub use filter::{Checksum, Filter, FilterView, Inspection, OpenOptions};
pub use kernel::Kernel;
pub use key::{Key, KeyHash, Query, Secret, scheme};
pub use kind::Kind;
pub use policy::{MAX_KEYS, Policy};

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
#[doc = include_str!("../docs/library.md")]
struct Manual;
