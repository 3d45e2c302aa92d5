//! What `build`, `query`, `inspect` and `verify` do with one Parquet file or a filter of its column.
//!
//! Always compiled: without the `parquet` feature each function says that it is needed.

pub use commands::{add_column, hash_value, inspect, verify};

#[cfg(feature = "parquet")]
mod commands {
    use std::path::Path;

    use anyhow::{Context, Result, anyhow, ensure};
    use segfilter::parquet::{ColumnType, ParquetFile};
    use segfilter::scheme::{ColumnValues, SchemeId};
    use segfilter::{Builder, Error, Filter, KeyHash};

    use crate::report::Report;

    /// Adds a column's values to `builder`, and records the column's type as its notation.
    pub fn add_column(file: &Path, column: &str, builder: &mut Builder<ColumnValues>) -> Result<()> {
        let added = ParquetFile::open(file).and_then(|opened| opened.add_column(column, builder));
        let column_type = added.map_err(about(file))?;
        ensure!(
            column_type != ColumnType::Opaque,
            "{column:?} has {column_type}, so no filter can answer for it"
        );
        Ok(())
    }

    /// Fails unless `filter` holds every value of the column.
    pub fn verify(filter: &Filter<'_>, file: &Path, column: &str) -> Result<()> {
        let scheme = filter.scheme();
        ensure!(scheme == SchemeId::ColumnValues, "the filter's keys are {scheme}, not a column's values");
        let mut count = 0;
        let probe =
            |keys: &[_]| count += keys.iter().filter(|&&key| !filter.may_contain_hash(key)).count() as u64;
        ParquetFile::open(file).and_then(|opened| opened.read_column(column, probe)).map_err(about(file))?;
        ensure!(count == 0, Error::KeysLost { count });
        Ok(())
    }

    /// Reads one line as a value of the type that `notation` names. A line with no one exact reading is an error.
    pub fn hash_value(notation: u16, line: &[u8]) -> Result<KeyHash<ColumnValues>> {
        let column_type =
            ColumnType::from_notation(notation).context("the filter's column has an unknown type")?;
        let key = str::from_utf8(line)
            .map_or_else(|_| column_type.key(&line.into()), |text| column_type.key_of_printed(text));
        key.with_context(|| format!("not an exact value of the column's type, {column_type}"))
    }

    /// Adds the file's embedded Bloom filters.
    pub fn inspect(file: &Path, report: &mut Report) -> Result<()> {
        let opened = ParquetFile::open(file)?;
        let filters = opened.embedded_filters()?;
        report.add("rows", opened.row_count());
        report.add("row_groups", opened.row_group_count());
        report.add("bloom_filter_bytes", filters.iter().map(|filter| filter.bytes).sum::<u64>());
        report.add("bloom_filters", serde_json::to_value(filters)?);
        Ok(())
    }

    fn about(file: &Path) -> impl Fn(Error) -> anyhow::Error {
        move |error| match error {
            Error::Io { .. } => error.into(),
            _ => anyhow!("{}: {error}", file.display()),
        }
    }
}

#[cfg(not(feature = "parquet"))]
mod commands {
    use std::path::Path;

    use anyhow::{Result, bail};
    use segfilter::scheme::ColumnValues;
    use segfilter::{Builder, Filter, KeyHash};

    use crate::report::Report;

    fn missing<T>() -> Result<T> {
        bail!("Parquet files need segfilter's `parquet` feature")
    }

    pub fn add_column(_: &Path, _: &str, _: &mut Builder<ColumnValues>) -> Result<()> {
        missing()
    }

    pub fn verify(_: &Filter<'_>, _: &Path, _: &str) -> Result<()> {
        missing()
    }

    pub fn hash_value(_: u16, _: &[u8]) -> Result<KeyHash<ColumnValues>> {
        missing()
    }

    pub fn inspect(_: &Path, _: &mut Report) -> Result<()> {
        missing()
    }
}
