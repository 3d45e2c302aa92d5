//! One Parquet file on its own: a filter from a column, and the filters that it came with.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use parquet::bloom_filter::Sbbf;

use super::column_type::ColumnType;
use super::data_file::{DataFile, guarded};
use super::folder::Folder;
use super::scan::Scan;
use super::schema::no_such_column;
use super::source::Source;
use crate::builder::Builder;
use crate::error::{Error, Result};
use crate::key::KeyHash;
use crate::key::scheme::ColumnValues;

/// A local Parquet file whose footer has been read.
///
/// ```no_run
/// use segfilter::parquet::ParquetFile;
/// use segfilter::{Builder, Policy};
///
/// let mut builder = Builder::new(Policy::default());
/// let column_type = ParquetFile::open("orders.parquet")?.add_column("price", &mut builder)?;
/// let filter = builder.finish()?;
/// let maybe = column_type.key(&"19.90".into()).is_none_or(|key| filter.may_contain_hash(key));
/// # Ok::<(), segfilter::Error>(())
/// ```
pub struct ParquetFile {
    name: String,
    file: DataFile,
}

/// A Bloom filter that a Parquet writer stored beside a column chunk.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct EmbeddedFilter {
    /// The row group, counted from 0.
    pub row_group: usize,
    /// The column's dotted path.
    pub column: String,
    /// Where it starts in the file.
    pub offset: u64,
    /// Its size, with its header where the footer records that.
    pub bytes: u64,
    /// How many values the chunk has, repeats and nulls included.
    pub values: u64,
}

impl ParquetFile {
    /// Reads the footer.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let name = path.file_name().and_then(|name| name.to_str());
        let name =
            name.ok_or_else(|| Error::Invalid(format!("{path:?} does not end in a UTF-8 file name")))?;
        let folder = Folder::new(path.with_file_name("."))?;
        let version = folder.file(name)?;
        let file = DataFile::open(&(Arc::new(folder) as Arc<dyn Source>), &version)?;
        Ok(Self { name: name.into(), file: file.ok_or_else(|| Error::Invalid("not a Parquet file".into()))? })
    }

    /// How many rows it has.
    pub fn row_count(&self) -> u64 {
        self.file.metadata.file_metadata().num_rows().max(0) as u64
    }

    /// How many row groups it has.
    pub fn row_group_count(&self) -> usize {
        self.file.metadata.num_row_groups()
    }

    /// Adds the column's values, without its nulls, and records its type as the builder's notation.
    pub fn add_column(&self, name: &str, builder: &mut Builder<ColumnValues>) -> Result<ColumnType> {
        let column_type = self.read_column(name, |keys| builder.extend(keys.iter().copied()))?;
        builder.notation(column_type.to_notation());
        Ok(column_type)
    }

    /// Gives `visit` the keys of the column's values, without its nulls, in batches.
    pub fn read_column(
        &self,
        name: &str,
        mut visit: impl FnMut(&[KeyHash<ColumnValues>]),
    ) -> Result<ColumnType> {
        let field = self.file.schema.find(name, &self.name)?;
        let Some((leaf, column_type)) =
            field.as_ref().and_then(|field| Some((field.leaf?, field.column_type)))
        else {
            return Err(no_such_column(name, field.is_some(), self.file.schema.flat_names()));
        };
        for row_group in 0..self.row_group_count() {
            let mut scan = Scan::new(&self.file, row_group, leaf)?;
            while let Some(batch) = scan.next_batch()? {
                visit(&batch.into_iter().map(KeyHash::from_bits).collect::<Vec<_>>());
            }
        }
        Ok(column_type)
    }

    /// The Bloom filters that its writer stored in it.
    pub fn embedded_filters(&self) -> Result<Vec<EmbeddedFilter>> {
        const BLOCK_LEN: u64 = 32;
        let mut filters = Vec::new();
        for (row_group, group) in self.file.metadata.row_groups().iter().enumerate() {
            for chunk in group.columns() {
                let Some(offset) = chunk.bloom_filter_offset().and_then(|offset| offset.try_into().ok())
                else {
                    continue;
                };
                let bytes = match chunk.bloom_filter_length() {
                    Some(len) => len.max(0) as u64,
                    // Older writers give the length only in the filter's own header.
                    None => {
                        guarded(|| Sbbf::read_from_column_chunk(chunk, &self.file.window(offset..u64::MAX)))?
                            .map_or(0, |filter| filter.num_blocks() as u64 * BLOCK_LEN)
                    }
                };
                let (column, values) = (chunk.column_path().string(), chunk.num_values().max(0) as u64);
                filters.push(EmbeddedFilter { row_group, column, offset, bytes, values });
            }
        }
        Ok(filters)
    }
}

impl fmt::Debug for ParquetFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ParquetFile").field("name", &self.name).finish_non_exhaustive()
    }
}
