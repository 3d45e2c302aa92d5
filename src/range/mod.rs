//! Range filters: whether a segment may hold any key between two bounds, or any key with a prefix.
//!
//! ```
//! use segfilter::range::{RangeBuilder, RangeFilter};
//!
//! let mut builder = RangeBuilder::new(12.0)?; // bits a key
//! builder.extend(["sensor-17/0930", "sensor-17/1400", "sensor-52/0800"]);
//! let mut block = Vec::new();
//! builder.finish_into(&mut block)?;
//!
//! let filter = RangeFilter::new(&block)?;
//! assert!(filter.may_contain_range("sensor-17/0900".."sensor-17/1000"));
//! assert!(!filter.may_contain_range("sensor-17/1100".."sensor-17/1200"));
//! assert!(!filter.may_contain_prefix("sensor-3"));
//! # Ok::<(), segfilter::Error>(())
//! ```
//!
//! The sorted keys are cut into partitions of a few hundred. Each partition maps its keys, in order, onto
//! a row of cells, and stores the cells that are taken. A range is absent if it covers none of those.
//! `docs/ranges.md` is the manual, and `formats/range-filter.md` the specification.

mod alphabet;
mod build;
mod bytes;
mod filter;
mod key;
mod layout;
mod open;
mod read;
mod scale;

pub use build::RangeBuilder;
pub use filter::RangeFilter;
pub use key::{KeyRange, RangeKey};
pub(crate) use layout::FAMILY;
pub use open::RangeOptions;

#[cfg(doctest)]
#[doc = include_str!("../../docs/ranges.md")]
struct Manual;
