//! What an index stores, and how it is made. `formats/parquet-index.md` specifies it.

pub(super) mod bounds;
pub(super) mod column;
mod find_column;
pub(super) mod indexer;
mod ingest;
mod options;
pub(super) mod refresh;
mod row_group;
pub(super) mod shape;
mod shard;
pub(super) mod summary;
pub(super) mod table;
pub(super) mod table_v1;
