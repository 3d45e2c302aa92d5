//! Finds the Parquet files and row groups that can match a condition, without opening them.
//!
//! An [`Indexer`] records the values of chosen columns in a [catalog](crate::catalog), one segment for
//! each row group. An [`Index`] then answers a [`Predicate`] with the row groups that it cannot rule out.
//!
//! ```no_run
//! use segfilter::parquet::{Index, Indexer, Predicate};
//!
//! Indexer::folder("data")?.columns(["trace_id"]).run()?;
//! let predicate = Predicate::parse("trace_id IN ('4bf92f35', '00f067aa')")?;
//! for file in Index::folder("data")?.prune(&predicate)?.candidates {
//!     println!("{} {:?}", file.path, file.row_groups);
//! }
//! # Ok::<(), segfilter::Error>(())
//! ```

mod condition;
mod file;
mod index;
mod prune;
mod source;
mod value;

/// What [`Source::read`] returns.
pub use bytes::Bytes;
pub use condition::predicate::Predicate;
pub use file::single::{EmbeddedFilter, ParquetFile};
pub use index::indexer::sharded::ShardedRun;
pub use index::indexer::{IndexReport, Indexer, Progress};
pub use index::summary::ColumnSummary;
pub use prune::outline::{Samples, StoredAs};
pub use prune::report::{Outcome, Step};
pub use prune::{Candidate, Doubt, Index, Pruning, Selection};
pub use source::exclusions::Exclusions;
pub use source::folder::Folder;
pub use source::location::Location;
pub use source::{Source, SourceFile};
pub use value::column_type::ColumnType;
pub use value::literal::Literal;
#[cfg(feature = "datafusion")]
pub(crate) use value::stored_type::Layout;

#[cfg(doctest)]
#[doc = include_str!("../../docs/parquet.md")]
struct Manual;
