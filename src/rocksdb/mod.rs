//! A filter policy inside RocksDB, and sidecar filters for its SST files. `docs/rocksdb.md` is the manual.
//!
//! ```
//! use rocksdb::{DB, Options};
//! use segfilter::Policy;
//!
//! # let path = tempfile::tempdir()?;
//! let mut options = Options::default();
//! options.create_if_missing(true);
//! segfilter::rocksdb::set_policy(&mut options, Policy::default())?;
//!
//! let db = DB::open(&options, &path)?;
//! db.put("user:17", "Ada")?;
//! db.flush()?;
//! assert!(segfilter::rocksdb::report(&db)?[0].filter_bytes() > 0);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod block;
mod callbacks;
mod collector;
mod comparator;
mod database;
mod faults;
mod ffi;
mod levels;
mod options;
mod ranges;
mod report;
mod sst;
mod table;
#[cfg(test)]
mod tests;

pub use database::{Advice, Candidate, Database, Family, FilterStatus, LiveTable, Reason, Totals};
pub use faults::{Faults, faults};
pub use levels::LevelPolicy;
pub use options::{register, set_policy};
pub use ranges::{Scan, Scanner, set_range_filter};
pub use report::{FamilyReport, policy_of, report};
pub use sst::Sst;
pub use table::TableInfo;

#[cfg(doctest)]
#[doc = include_str!("../../docs/rocksdb.md")]
#[doc = include_str!("../../docs/rocksdb-offline.md")]
struct Manual;
