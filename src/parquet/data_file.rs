//! Opens a Parquet file in a source, in few reads.

use std::io::{self, Read};
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, PoisonError};

use bytes::Bytes;
use parquet::errors::ParquetError;
use parquet::file::metadata::{
    FooterTail, ParquetMetaData, ParquetMetaDataOptions, ParquetMetaDataReader, ParquetStatisticsPolicy,
};
use parquet::file::reader::{ChunkReader, Length};

use super::names;
use super::schema::Schema;
use super::source::{Source, SourceFile};
use crate::error::{Error, Result};

/// Most footers fit one read of this size.
const TAIL_LEN: u64 = 64 << 10;
/// A larger chunk is read in parts, to bound memory.
const WINDOW_LEN: u64 = 4 << 20;
const MAGIC_LEN: u64 = 4;
const TRAILER_LEN: usize = 8;

pub(super) struct DataFile {
    pub metadata: ParquetMetaData,
    pub schema: Schema,
    whole: Window,
}

impl DataFile {
    /// Reads the footer. `None` means that neither the name nor the bytes are those of a Parquet file.
    pub fn open(source: &Arc<dyn Source>, file: &SourceFile) -> Result<Option<Self>> {
        let whole = Window {
            source: source.clone(),
            file: Arc::new(file.clone()),
            range: 0..file.size,
            held: Arc::default(),
        };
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
            return Err(Error::Unsupported("it is encrypted".into()));
        }
        let end = file.size - TRAILER_LEN as u64;
        let start = end.checked_sub(trailer.metadata_length() as u64);
        let start = start.ok_or_else(|| Error::Damaged("its footer is longer than the file".into()))?;
        let footer = if start >= tail_start { whole.bytes(start..end)? } else { whole.fetch(start..end)? };
        let options = ParquetMetaDataOptions::new()
            .with_column_stats_policy(ParquetStatisticsPolicy::SkipAll)
            .with_encoding_stats_policy(ParquetStatisticsPolicy::SkipAll)
            .with_size_stats_policy(ParquetStatisticsPolicy::SkipAll);
        guarded(|| {
            let metadata = ParquetMetaDataReader::decode_metadata_with_options(&footer, Some(&options))?;
            let schema = Schema::new(metadata.file_metadata().schema_descr());
            Ok(Some(Self { metadata, schema, whole }))
        })
    }

    /// A reader that fetches nothing outside `range`.
    pub fn window(&self, range: Range<u64>) -> Window {
        let held = Arc::new(Mutex::new(self.whole.held()));
        Window { range: range.start..range.end.min(self.whole.file.size), held, ..self.whole.clone() }
    }
}

/// Runs code of the `parquet` crate, which panics on some damaged files.
pub(super) fn guarded<T>(work: impl FnOnce() -> Result<T, ParquetError>) -> Result<T> {
    match catch_unwind(AssertUnwindSafe(work)) {
        Ok(result) => result.map_err(|cause| match cause {
            ParquetError::General(text) | ParquetError::EOF(text) => Error::Damaged(text),
            ParquetError::NYI(text) => Error::Unsupported(text),
            ParquetError::External(cause) => Error::external("Parquet", cause),
            other => Error::external("Parquet", other),
        }),
        Err(_) => Err(Error::Damaged("the Parquet decoder gave up on it".into())),
    }
}

/// A range of a file, of which the part last fetched is held in memory.
#[derive(Clone)]
pub(super) struct Window {
    source: Arc<dyn Source>,
    file: Arc<SourceFile>,
    range: Range<u64>,
    held: Arc<Mutex<(u64, Bytes)>>,
}

impl Window {
    fn held(&self) -> (u64, Bytes) {
        self.held.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    fn fetch(&self, range: Range<u64>) -> Result<Bytes> {
        let bytes = self.source.read(&self.file, range.clone())?;
        if bytes.len() as u64 != range.end - range.start {
            return Err(Error::Damaged(format!("{} bytes came for the range {range:?}", bytes.len())));
        }
        *self.held.lock().unwrap_or_else(PoisonError::into_inner) = (range.start, bytes.clone());
        Ok(bytes)
    }

    fn bytes(&self, wanted: Range<u64>) -> Result<Bytes> {
        let len = (wanted.end - wanted.start) as usize;
        Ok(self.starting_with(wanted, 0)?.slice(..len))
    }

    /// The bytes in `wanted` and whatever is held after them. A fetch takes `ahead` bytes if it can.
    fn starting_with(&self, wanted: Range<u64>, ahead: u64) -> Result<Bytes> {
        if wanted.start < self.range.start || wanted.end > self.range.end {
            return Err(Error::Damaged(format!("bytes {wanted:?} lie outside {:?}", self.range)));
        }
        let (start, held) = self.held();
        if start <= wanted.start && wanted.end <= start + held.len() as u64 {
            return Ok(held.slice((wanted.start - start) as usize..));
        }
        self.fetch(wanted.start..wanted.end.max(wanted.start + ahead).min(self.range.end))
    }
}

impl Length for Window {
    fn len(&self) -> u64 {
        self.file.size
    }
}

impl ChunkReader for Window {
    type T = Cursor;

    fn get_read(&self, start: u64) -> Result<Cursor, ParquetError> {
        Ok(Cursor { window: self.clone(), position: start, ready: Bytes::new() })
    }

    fn get_bytes(&self, start: u64, len: usize) -> Result<Bytes, ParquetError> {
        let bytes = self.starting_with(start..start.saturating_add(len as u64), WINDOW_LEN);
        Ok(bytes.map_err(|cause| ParquetError::External(cause.into()))?.slice(..len))
    }
}

/// Reads on from a position, to the end of a window.
pub(super) struct Cursor {
    window: Window,
    position: u64,
    ready: Bytes,
}

impl Read for Cursor {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.ready.is_empty() && self.position < self.window.range.end {
            let next = self.position..self.position + 1;
            self.ready = self.window.starting_with(next, WINDOW_LEN).map_err(io::Error::other)?;
        }
        let len = buffer.len().min(self.ready.len());
        bytes::Buf::copy_to_slice(&mut self.ready, &mut buffer[..len]);
        self.position += len as u64;
        Ok(len)
    }
}
