//! One Parquet file on its own: a filter from a column, and the filters that it came with.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use parquet::bloom_filter::Sbbf;

use super::data_file::{DataFile, guarded};
use super::scan::Scan;
use super::schema::{Field, no_such_column};
use crate::builder::Builder;
use crate::error::{Error, Result};
use crate::key::KeyHash;
use crate::key::scheme::ColumnValues;
use crate::parquet::source::Source;
use crate::parquet::source::folder::Folder;
use crate::parquet::value::batch::Values;
use crate::parquet::value::column_type::ColumnType;
use crate::parquet::value::intervals::Point;
use crate::parquet::value::literal::Literal;
use crate::parquet::value::stored_type::{Layout, StoredType};
use crate::parquet::value::{canonical, notation};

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

    /// The columns whose values can be read, as dotted paths.
    pub fn column_names(&self) -> Vec<String> {
        let is_readable = |field: &&Field| matches!(field.layout, Layout::Flat(_) | Layout::List(_));
        self.file.schema.fields().iter().filter(is_readable).map(|field| field.name.clone()).collect()
    }

    /// Adds the column's values, or a list's elements, without the nulls. It returns the type whose
    /// [`key`](ColumnType::key) finds them, and records that as the builder's notation.
    ///
    /// Several columns can go into one builder if one type holds the values of all, and it is an error if
    /// none does. If reading fails halfway, the builder refuses to finish until it is cleared.
    pub fn add_column(&self, name: &str, builder: &mut Builder<ColumnValues>) -> Result<ColumnType> {
        let own = self.column(name)?.1.column_type;
        let held = ColumnType::from_notation(builder.recorded_notation()).filter(|_| !builder.is_empty());
        let common = match held.unwrap_or(own) {
            // One printed value, such as 0.1, is another number in each precision.
            held @ ColumnType::Float { .. } if own != held && own != ColumnType::Null => None,
            held => held.widen(own),
        };
        let Some(common) = common else {
            return Err(Error::Mismatch(format!(
                "{name:?} is {own}, and the builder holds values of {}: give each type its own filter",
                held.unwrap_or(own)
            )));
        };
        let added = self.read_column(name, |keys| builder.extend(keys.iter().copied()));
        added.inspect_err(|cause| builder.spoil(format!("only a part of {name:?} was added: {cause}")))?;
        builder.notation(common.to_notation());
        Ok(common)
    }

    /// Gives `visit` the keys of the column's values, without its nulls, in batches.
    pub fn read_column(
        &self,
        name: &str,
        mut visit: impl FnMut(&[KeyHash<ColumnValues>]),
    ) -> Result<ColumnType> {
        self.scan(name, |stored, values| {
            let mut hashes = values.hashes(stored.column_type);
            // Some readers show a value of a fixed length without the zero bytes that pad it.
            let padded = values.strings().filter(|value| stored.fixed_len.is_some() && value.ends_with(&[0]));
            hashes.extend(padded.map(|value| canonical::bytes(notation::without_padding(value))));
            visit(&hashes.into_iter().map(KeyHash::from_bits).collect::<Vec<_>>());
            Ok(())
        })
    }

    /// Gives `visit` the column's values, without its nulls, in batches. Repeats may be left out.
    pub fn read_values(
        &self,
        name: &str,
        mut visit: impl FnMut(&[Literal]) -> Result<()>,
    ) -> Result<ColumnType> {
        self.scan(name, |stored, values| {
            let literals = (0..values.len()).map(|index| values.literal(index, stored.column_type));
            visit(&literals.collect::<Vec<_>>())
        })
    }

    /// The column's chunk and type, if every reader sees the values that it stores.
    fn column(&self, name: &str) -> Result<(usize, StoredType)> {
        let field = self.file.schema.find(name, &self.name)?;
        let unsupported = |why: &str| Err(Error::Unsupported(format!("{name:?} {why}")));
        match field.as_ref().map(|field| (field.leaf, field.layout)) {
            Some((leaf, Layout::Flat(stored) | Layout::List(stored))) => match stored.column_type {
                opaque @ ColumnType::Opaque => {
                    unsupported(&format!("has {opaque}, so no filter can answer for it"))
                }
                _ => Ok((leaf, stored)),
            },
            Some((_, Layout::Map(..))) => unsupported("is a map, which only `segfilter index` takes"),
            Some((_, Layout::Generated)) => {
                unsupported("is a pandas range index, which the file does not store")
            }
            _ => Err(no_such_column(name, field.is_some(), &self.column_names())),
        }
    }

    fn scan(
        &self,
        name: &str,
        mut visit: impl FnMut(StoredType, &Values) -> Result<()>,
    ) -> Result<ColumnType> {
        let (leaf, stored) = self.column(name)?;
        let julian_end = stored.end_of_julian_values().map(Point::Ordinal);
        for row_group in self.file.row_groups_with_rows() {
            let mut scan = Scan::new(&self.file, row_group, leaf)?;
            while let Some(values) = scan.next_values()? {
                if let Some(end) = &julian_end
                    && values.extremes(stored.column_type).is_some_and(|(least, _)| least < *end)
                {
                    return Err(Error::Unsupported(format!(
                        "{name:?} has early dates in the Julian calendar, which readers show differently"
                    )));
                }
                visit(stored, &values)?;
            }
        }
        Ok(stored.column_type)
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
