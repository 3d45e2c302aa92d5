//! Opens a Parquet file in a source, and finds its chunks.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use bytes::Bytes;
use parquet::errors::ParquetError;
use parquet::file::metadata::{
    ColumnChunkMetaData, FooterTail, ParquetMetaData, ParquetMetaDataOptions, ParquetMetaDataReader,
    ParquetStatisticsPolicy,
};

use super::schema::Schema;
use super::window::Window;
use super::{footer, repair};
use crate::error::{Error, Result};
use crate::parquet::source::{Source, SourceFile, names};

/// Most footers fit one read of this size.
const TAIL_LEN: u64 = 16 << 10;
const MAGIC_LEN: u64 = 4;
const TRAILER_LEN: usize = 8;
/// Before 1.2.9, parquet-mr left the header of the dictionary page out of a chunk's size.
const FIRST_PARQUET_MR_WITH_FULL_SIZES: [u32; 3] = [1, 2, 9];
const MAX_DICTIONARY_HEADER_LEN: i64 = 100;

pub struct DataFile {
    pub metadata: ParquetMetaData,
    pub schema: Schema,
    footer: Bytes,
    whole: Window,
}

/// One column of one row group.
pub struct Chunk {
    pub metadata: ColumnChunkMetaData,
    pub window: Window,
    /// Whether the window may reach past the last page.
    pub is_padded: bool,
}

impl DataFile {
    /// Reads the footer. `None` means that neither the name nor the bytes are those of a Parquet file.
    pub fn open(source: &Arc<dyn Source>, file: &SourceFile) -> Result<Option<Self>> {
        let whole = Window::whole(source, file);
        let Some(footer) = read_footer(&whole, file)? else { return Ok(None) };
        let (metadata, null_leaves) = match decode(&footer) {
            Ok(metadata) => (metadata, Vec::new()),
            Err(refusal) => {
                let Some(repaired) = repair::repair(&footer) else {
                    return Err(Error::Damaged("its footer cannot be parsed".into()));
                };
                let metadata = decode(&repaired.footer).map_err(|_| explain(&footer, refusal))?;
                (metadata, repaired.null_leaves)
            }
        };
        let mut schema = Schema::new(metadata.file_metadata().schema_descr(), &null_leaves);
        footer::review(metadata.file_metadata(), &mut schema);
        Ok(Some(Self { metadata, schema, footer, whole }))
    }

    /// A reader that fetches nothing outside `range`.
    pub fn window(&self, range: Range<u64>) -> Window {
        self.whole.part(range)
    }

    /// An empty row group's chunks may have no pages, and offsets that point nowhere.
    pub fn row_groups_with_rows(&self) -> impl Iterator<Item = usize> {
        (0..self.metadata.num_row_groups()).filter(|&number| self.metadata.row_group(number).num_rows() != 0)
    }

    pub fn chunk(&self, row_group: usize, leaf: usize) -> Result<Chunk> {
        let stated = guarded(|| Ok(self.metadata.row_group(row_group).column(leaf)))?;
        if stated.file_path().is_some_and(|path| !path.is_empty()) {
            return Err(Error::Unsupported("its columns are stored in other files".into()));
        }
        // Some writers say 0 where they mean that there is no dictionary.
        let dictionary = stated.dictionary_page_offset().filter(|&offset| offset != 0);
        let start = dictionary.unwrap_or(stated.data_page_offset());
        if start < 0 || stated.compressed_size() < 0 {
            return Err(Error::Damaged("its footer has a negative offset or size".into()));
        }
        let is_padded = self.has_short_chunk_sizes();
        let len = stated.compressed_size().saturating_add(MAX_DICTIONARY_HEADER_LEN * i64::from(is_padded));
        let mended = stated.clone().into_builder().set_dictionary_page_offset(dictionary);
        Ok(Chunk {
            metadata: guarded(|| mended.set_total_compressed_size(len).build())?,
            window: self.window(start as u64..start as u64 + len as u64),
            is_padded,
        })
    }

    /// Gives the real cause of a failure to read a column, if the footer shows one.
    pub fn explain(&self, failure: Error) -> Error {
        explain(&self.footer, failure)
    }

    fn has_short_chunk_sizes(&self) -> bool {
        let writer = self.metadata.file_metadata().created_by();
        writer.and_then(|writer| writer.strip_prefix("parquet-mr")).is_some_and(|rest| {
            footer::version(rest.trim_start_matches(" version ")) < FIRST_PARQUET_MR_WITH_FULL_SIZES
        })
    }
}

fn read_footer(whole: &Window, file: &SourceFile) -> Result<Option<Bytes>> {
    let is_named = names::claims_parquet(&file.path);
    // An unknown identity may be a broken link, and the read will say so.
    if !is_named && file.size < MAGIC_LEN && !file.identity.is_empty() {
        return Ok(None);
    }
    let tail_start = file.size.saturating_sub(TAIL_LEN);
    let tail = whole.fetch(tail_start..file.size)?;
    let trailer = tail.last_chunk::<TRAILER_LEN>().and_then(|bytes| FooterTail::try_new(bytes).ok());
    let Some(trailer) = trailer else {
        if is_named || file.size >= MAGIC_LEN && *whole.bytes(0..MAGIC_LEN)? == *b"PAR1" {
            return Err(Error::Damaged("it does not end as a Parquet file does".into()));
        }
        return Ok(None);
    };
    if trailer.is_encrypted_footer() {
        return Err(encrypted());
    }
    let end = file.size - TRAILER_LEN as u64;
    let start = end.checked_sub(trailer.metadata_length() as u64);
    let start = start.ok_or_else(|| Error::Damaged("its footer is longer than the file".into()))?;
    if start >= tail_start { whole.bytes(start..end) } else { whole.fetch(start..end) }.map(Some)
}

fn decode(footer: &[u8]) -> Result<ParquetMetaData> {
    let options = ParquetMetaDataOptions::new()
        .with_column_stats_policy(ParquetStatisticsPolicy::SkipAll)
        .with_encoding_stats_policy(ParquetStatisticsPolicy::SkipAll)
        .with_size_stats_policy(ParquetStatisticsPolicy::SkipAll);
    guarded(|| ParquetMetaDataReader::decode_metadata_with_options(footer, Some(&options)))
}

/// A file can have a plain footer and encrypted columns, whose pages look like damage.
fn explain(footer: &[u8], failure: Error) -> Error {
    let is_encrypted = repair::repair(footer).is_some_and(|footer| footer.is_encrypted);
    if is_encrypted { encrypted() } else { failure }
}

fn encrypted() -> Error {
    Error::Unsupported("it is encrypted".into())
}

/// Runs code of the `parquet` crate, which panics on some damaged files.
///
/// The crate also refuses files that other readers take, so its word alone does not make a file damaged.
pub fn guarded<T>(work: impl FnOnce() -> Result<T, ParquetError>) -> Result<T> {
    let refused = |why: &str| Error::Unsupported(format!("the Parquet decoder refuses it: {why}"));
    match catch_unwind(AssertUnwindSafe(work)) {
        Ok(result) => result.map_err(|cause| match cause {
            ParquetError::General(why) | ParquetError::EOF(why) | ParquetError::NYI(why) => refused(&why),
            ParquetError::External(cause) => {
                cause.downcast().map_or_else(|cause| Error::external("Parquet", cause), |own| *own)
            }
            other => refused(&other.to_string()),
        }),
        Err(_) => Err(refused("it gave up")),
    }
}
