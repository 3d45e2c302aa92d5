//! The list of values that `prune` takes in place of a long `IN`.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::Result;
use segfilter::parquet::{ColumnType, Index, Literal, Predicate};
use xxhash_rust::xxh3::xxh3_128;

use crate::files::{self, FileType};
use crate::keys::{KeyType, Notation};
use crate::list::{Column, List, Readings};
use crate::parquet_file::{self, ValueType};
use crate::report;

#[derive(clap::Args)]
pub struct Values {
    /// Values that --column must be one of: one a line (`-` for standard input), or a CSV, TSV or Parquet file
    #[arg(long, value_name = "FILE", requires = "column")]
    values_from: Option<PathBuf>,
    /// The indexed column for --values-from
    #[arg(long, value_name = "NAME", requires = "values_from")]
    column: Option<String>,
    /// The column of FILE that has the values [default: the one that --column names, or the only one]
    #[arg(long, value_name = "NAME", requires = "values_from")]
    from_column: Option<String>,
}

impl Values {
    /// The condition that the list stands for, if there is a list.
    pub fn predicate(&self, index: &Index) -> Result<Option<Predicate>> {
        let (Some(path), Some(name)) = (&self.values_from, &self.column) else { return Ok(None) };
        let types: Vec<_> = index.member_types(name).filter(|&own| own != ColumnType::Null).collect();
        // If any file has text, spaces may matter. So they may if nothing is known of the column.
        let key_type = match types.iter().map(|&own| ValueType(own)).max_by_key(|own| own.is_text()) {
            Some(own) => KeyType::Column(own),
            None => KeyType::Plain(Notation::Text),
        };
        let column = Column::of(self.from_column.as_deref(), Some(Column::Likely(name)));
        let list = List { path, column, key_type, show_progress: true };
        let mut values =
            DistinctValues { is_binary: types.contains(&ColumnType::Binary), ..Default::default() };
        if files::type_of(path) == FileType::Parquet {
            parquet_file::read_values(&list, |some| {
                some.iter().for_each(|value| values.add_literal(value));
                Ok(())
            })?;
        } else {
            let mut readings = Readings::new("");
            list.read(|batch| {
                batch.iter().for_each(|line| values.add_written(line));
                if key_type.is_text() {
                    readings.of(batch).iter().for_each(|(_, other)| values.add_written(other.as_bytes()));
                    batch.had_blank.then(|| values.add_written(b""));
                }
                Ok(())
            })?;
        }
        if values.values.is_empty() {
            report::note(format_args!("{} has no values, so no row matches", list.name()));
        }
        Ok(Some(index.any_of(name, values.values)))
    }
}

#[derive(Default)]
struct DistinctValues {
    is_binary: bool,
    values: Vec<Literal>,
    /// Digests, so that the values are not held twice.
    seen_strings: HashSet<u128>,
    /// Kept apart, since a string may read as another value prints.
    seen_others: HashSet<u128>,
}

impl DistinctValues {
    fn add_written(&mut self, written: &[u8]) {
        if !self.seen_strings.insert(xxh3_128(written)) {
            return;
        }
        match str::from_utf8(written) {
            Ok(text) => self.values.push(text.into()),
            Err(_) if self.is_binary => self.values.push(written.into()),
            // No text is these bytes. What they may stand for comes as other readings.
            Err(_) => {}
        }
        if self.is_binary {
            self.values.extend(parquet_file::as_hexadecimal(written).map(Literal::Bytes));
        }
    }

    fn add_literal(&mut self, value: &Literal) {
        match value {
            Literal::Text(text) => self.add_written(text.as_bytes()),
            // Older writers store text without saying so.
            Literal::Bytes(bytes) if !self.is_binary && str::from_utf8(bytes).is_ok() => {
                self.add_written(bytes)
            }
            _ => {
                if self.seen_others.insert(xxh3_128(format!("{value:?}").as_bytes())) {
                    self.values.push(value.clone());
                }
            }
        }
    }
}
