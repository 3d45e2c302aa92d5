//! Indexes of folders and tables. The package's Python modules give them their public form.

mod index;
mod indexer;
mod lake;
mod predicates;
mod table_files;

pub use index::Index;
pub use indexer::{Indexer, ShardedRun};
pub use lake::{Lake, RemoteFile};
pub use predicates::exact_predicate;
