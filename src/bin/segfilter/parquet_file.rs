//! What `build`, `query`, `inspect` and `verify` do with one Parquet file or a filter of its column.
//!
//! Always compiled: without the `parquet` feature each function says that it is needed.

use std::path::Path;

use anyhow::{Result, bail};
use segfilter::scheme::ColumnValues;
use segfilter::{Builder, Filter, KeyHash};

use crate::report::Report;

/// Adds a column's values to `builder`, and records the column's type as its notation.
pub fn add_column(_file: &Path, _column: &str, _builder: &mut Builder<ColumnValues>) -> Result<()> {
    bail!("Parquet files need segfilter's `parquet` feature")
}

/// Fails unless `filter` holds every value of the column.
pub fn verify(_filter: &Filter<'_>, _file: &Path, _column: &str) -> Result<()> {
    bail!("Parquet files need segfilter's `parquet` feature")
}

/// Reads one line as a value of the type that `notation` names. A line with no one exact reading is an error.
pub fn hash_value(_notation: u16, _line: &[u8]) -> Result<KeyHash<ColumnValues>> {
    bail!("Parquet files need segfilter's `parquet` feature")
}

/// Adds the file's embedded Bloom filters.
pub fn inspect(_file: &Path, _report: &mut Report) -> Result<()> {
    bail!("Parquet files need segfilter's `parquet` feature")
}
