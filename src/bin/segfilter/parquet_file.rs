//! What the commands do with one Parquet file, or with a filter of its column.
//!
//! Always compiled: without the `parquet` feature each function says that it is needed.

pub use commands::*;

#[cfg(feature = "parquet")]
mod commands {
    use std::borrow::Cow;
    use std::path::Path;

    use anyhow::{Context, Result, anyhow, bail, ensure};
    use segfilter::parquet::{ColumnType, Literal, ParquetFile};
    use segfilter::scheme::ColumnValues;
    use segfilter::{Builder, Error, Filter};

    use crate::keys::{self, KeyType, Notation};
    use crate::list::{Batch, Column, List};
    use crate::report::Report;

    /// The type of a column's values.
    #[derive(Clone, Copy, PartialEq)]
    pub struct ValueType(pub ColumnType);

    impl ValueType {
        /// From what a filter records.
        pub fn from_notation(notation: u16) -> Result<Self> {
            ColumnType::from_notation(notation).map(Self).context("the filter's column has an unknown type")
        }

        pub fn is_text(self) -> bool {
            matches!(self.0, ColumnType::Text | ColumnType::Binary)
        }

        pub fn is_binary(self) -> bool {
            self.0 == ColumnType::Binary
        }

        pub fn accepts(self, line: &[u8]) -> bool {
            self.is_text() || str::from_utf8(line).is_ok_and(|text| self.0.key_of_printed(text).is_some())
        }
    }

    /// Adds a column's values to `builder`, and records the column's type as its notation.
    pub fn add_column(file: &Path, column: Column, builder: &mut Builder<ColumnValues>) -> Result<()> {
        let (opened, name) = open(file, column)?;
        opened.add_column(&name, builder).map(drop).map_err(about(file))
    }

    /// Fails unless `filter`, which is of a column's values, holds every value of this column.
    pub fn verify(filter: &Filter<'_>, file: &Path, column: Column) -> Result<()> {
        let ((opened, name), mut count) = (open(file, column)?, 0);
        let probe =
            |keys: &[_]| count += keys.iter().filter(|&&key| !filter.may_contain_hash(key)).count() as u64;
        opened.read_column(&name, probe).map_err(about(file))?;
        ensure!(count == 0, Error::KeysLost { count });
        Ok(())
    }

    /// Asks a filter of a column about a line. One that is no exact value of the column's type is an error.
    pub fn may_contain(filter: &Filter<'_>, ValueType(own): ValueType, line: &[u8]) -> Result<bool> {
        let printed =
            str::from_utf8(line).map_or_else(|_| own.key(&line.into()), |text| own.key_of_printed(text));
        let mut keys = [printed, None, None];
        if own == ColumnType::Binary {
            keys[1] = as_hexadecimal(line).and_then(|bytes| own.key(&bytes.into()));
            keys[2] = keys[0].or(keys[1]).and_then(|_| own.key(&line.into()));
        }
        ensure!(keys.iter().any(Option::is_some), "not an exact value of the column's type, {own}");
        Ok(keys.into_iter().flatten().any(|key| filter.may_contain_hash(key)))
    }

    /// The bytes that a digest stands for, or a UUID with its dashes.
    pub fn as_hexadecimal(line: &[u8]) -> Option<Vec<u8>> {
        let digits: Vec<_> = line.iter().copied().filter(|&byte| byte != b'-').collect();
        let mut bytes = Vec::new();
        keys::from_hex(&digits, &mut bytes).is_ok_and(|_| !digits.is_empty()).then_some(bytes)
    }

    /// Calls `each` with the values of a list that is a Parquet file, without its nulls.
    pub fn read_values(list: &List, mut each: impl FnMut(&[Literal]) -> Result<()>) -> Result<()> {
        let ((opened, name), mut outcome) = (open(list.path, list.column)?, Ok(()));
        // The caller's error is kept as it is, so that a closed pipe is still known for one.
        let read = opened.read_values(&name, |values| {
            outcome = each(values);
            if outcome.is_ok() { Ok(()) } else { Err(Error::Invalid("stopped".into())) }
        });
        outcome.and(read.map(drop).map_err(about(list.path)))
    }

    /// `read_values`, with each value as a line of the list would have it.
    pub fn read_keys(list: &List, each: &mut dyn FnMut(&Batch) -> Result<()>) -> Result<()> {
        read_values(list, |values| {
            let lines: Result<Vec<_>> = values.iter().map(|value| as_line(value, list.key_type)).collect();
            each(&Batch::of_values(Some(list.name()), lines.with_context(|| list.name())?))
        })
    }

    fn as_line(value: &Literal, key_type: KeyType) -> Result<Cow<'_, [u8]>> {
        let takes_hex = matches!(
            key_type,
            KeyType::Plain(Notation::Hex) | KeyType::Column(ValueType(ColumnType::Binary | ColumnType::Uuid))
        );
        let text = match value {
            Literal::Text(text) => return Ok(text.as_bytes().into()),
            // Bare digits would also be looked up as text.
            Literal::Bytes(bytes) if key_type == KeyType::Column(ValueType(ColumnType::Binary)) => {
                format!("0x{}", hex::encode(bytes))
            }
            Literal::Bytes(bytes) if takes_hex => hex::encode(bytes),
            Literal::Uuid(bytes) if takes_hex => hex::encode(bytes),
            Literal::Bytes(bytes) => return Ok(bytes.into()),
            Literal::Integer(number) if !takes_hex => number.to_string(),
            Literal::Decimal { unscaled, scale: 0 } if !takes_hex => unscaled.to_string(),
            _ if key_type.is_text() || matches!(key_type, KeyType::Plain(_)) => {
                bail!("{value} can be written in several ways, so it is no certain key of this filter")
            }
            Literal::Float(number) => number.to_string(),
            // Dates and times are shown as in SQL, within quotes.
            _ => {
                let shown = value.to_string();
                shown.split('\'').nth(1).unwrap_or(&shown).into()
            }
        };
        Ok(text.into_bytes().into())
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

    /// The file, and the name of the column to read.
    fn open(file: &Path, column: Column) -> Result<(ParquetFile, String)> {
        ensure!(file.as_os_str() != "-", "Parquet is read from its end, so it cannot be piped");
        let opened = ParquetFile::open(file).map_err(about(file))?;
        let names = opened.column_names();
        let place = column.find(&names).with_context(|| file.display().to_string())?;
        let is_only = names.len() == 1 && matches!(column, Column::Only | Column::Likely(_));
        let name = match (place.or(column.numbered(names.len())).or(is_only.then_some(0)), column) {
            (Some(place), _) => names[place].clone(),
            // The library says why it cannot be read: that it is missing, or a map.
            (None, Column::Required(name) | Column::Preferred(name)) => name.into(),
            (None, _) => return Err(column.missing(&names).context(file.display().to_string())),
        };
        Ok((opened, name))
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
    use segfilter::{Builder, Filter};

    use crate::list::{Batch, Column, List};
    use crate::report::Report;

    fn missing<T>() -> Result<T> {
        bail!("Parquet files need segfilter's `parquet` feature")
    }

    /// There is no such value in this build.
    #[derive(Clone, Copy, PartialEq)]
    pub enum ValueType {}

    impl ValueType {
        pub fn from_notation(_: u16) -> Result<Self> {
            missing()
        }

        pub fn is_text(self) -> bool {
            match self {}
        }

        pub fn is_binary(self) -> bool {
            match self {}
        }

        pub fn accepts(self, _: &[u8]) -> bool {
            match self {}
        }
    }

    pub fn add_column(_: &Path, _: Column, _: &mut Builder<ColumnValues>) -> Result<()> {
        missing()
    }

    pub fn verify(_: &Filter<'_>, _: &Path, _: Column) -> Result<()> {
        missing()
    }

    pub fn may_contain(_: &Filter<'_>, _: ValueType, _: &[u8]) -> Result<bool> {
        missing()
    }

    pub fn read_keys(_: &List, _: &mut dyn FnMut(&Batch) -> Result<()>) -> Result<()> {
        missing()
    }

    pub fn inspect(_: &Path, _: &mut Report) -> Result<()> {
        missing()
    }
}
