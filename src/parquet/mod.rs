//! Finds the Parquet files and row groups that can hold a value, without opening them.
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

mod canonical;
mod column_type;
mod data_file;
mod decode;
mod evaluate;
mod file;
mod find_column;
mod folder;
mod index;
mod indexer;
mod ingest;
mod literal;
mod names;
mod notation;
mod predicate;
mod scan;
mod schema;
mod source;
mod sql;
mod syntax;
mod table;

/// What [`Source::read`] returns.
pub use bytes::Bytes;
pub use column_type::ColumnType;
pub use evaluate::{Outcome, Step};
pub use file::{EmbeddedFilter, ParquetFile};
pub use folder::Folder;
pub use index::{Candidate, Doubt, Index, Pruning, Selection};
pub use indexer::{IndexReport, Indexer, Progress};
pub use literal::Literal;
pub use predicate::Predicate;
pub use source::{Source, SourceFile};

#[cfg(doctest)]
#[doc = include_str!("../../docs/parquet.md")]
struct Manual;
