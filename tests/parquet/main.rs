//! Indexing and pruning real Parquet files. `tests/duckdb` compares the answers with DuckDB's.
#![cfg(feature = "parquet")]

mod damage;
mod format;
mod predicates;
mod single_file;
mod support;
mod types;
mod updates;
