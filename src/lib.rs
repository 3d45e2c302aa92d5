//! Filters that let storage engines skip segments.

mod builder;
mod error;
mod filter;
mod format;
mod kernel;
mod key;
mod kind;
mod memory;
mod policy;
#[cfg(feature = "serde")]
mod serialization;
mod work;

pub mod catalog;
#[cfg(feature = "datafusion")]
pub mod datafusion;
pub mod interop;
pub mod mutable;
#[cfg(feature = "object-store")]
pub mod object_store;
#[cfg(feature = "parquet")]
pub mod parquet;
#[cfg(feature = "rocksdb")]
pub mod rocksdb;
#[cfg(feature = "slatedb")]
pub mod slatedb;

pub use builder::Builder;
pub use error::{Error, Result};
pub use filter::{Checksum, Filter, Inspection, OpenOptions};
pub use kernel::Kernel;
pub use key::{Key, KeyHash, Secret, scheme};
pub use kind::Kind;
pub use policy::{MAX_KEYS, Policy};
