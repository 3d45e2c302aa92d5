//! Lets the `parquet` crate read a part of a file in a source, in few requests and bounded memory.

use std::io::{self, Read};
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use bytes::Bytes;
use parquet::errors::ParquetError;
use parquet::file::reader::{ChunkReader, Length};
use xxhash_rust::xxh3::Xxh3Default;

use crate::error::{Error, Result};
use crate::parquet::source::{Source, SourceFile};

/// A larger chunk is read in parts, to bound memory.
const WINDOW_LEN: u64 = 4 << 20;

/// A range of a file, of which the part last fetched is held in memory.
#[derive(Clone)]
pub struct Window {
    source: Arc<dyn Source>,
    file: Arc<SourceFile>,
    range: Range<u64>,
    held: Arc<Mutex<(u64, Bytes)>>,
    /// The digest of the range, and the offset that it has reached.
    digest: Arc<Mutex<(Xxh3Default, u64)>>,
}

impl Window {
    pub fn whole(source: &Arc<dyn Source>, file: &SourceFile) -> Self {
        Self {
            source: source.clone(),
            file: Arc::new(file.clone()),
            range: 0..file.size,
            held: Arc::default(),
            digest: Arc::default(),
        }
    }

    /// A window that fetches nothing outside `range`.
    pub fn part(&self, range: Range<u64>) -> Self {
        Self {
            held: Arc::new(Mutex::new(self.held())),
            digest: Arc::new(Mutex::new((Xxh3Default::new(), range.start))),
            range: range.start..range.end.min(self.file.size),
            ..self.clone()
        }
    }

    /// The XXH3-128 of its range. Only what pages have not been read from is fetched.
    pub fn digest(&self) -> Result<u128> {
        loop {
            let digest = self.digest.lock().unwrap_or_else(PoisonError::into_inner);
            let (digested, so_far) = (digest.1, digest.0.digest128());
            drop(digest);
            if digested >= self.range.end {
                return Ok(so_far);
            }
            self.read_on(digested..digested + 1)?;
        }
    }

    /// The bytes in `wanted` and some after them, for a reader that goes through the range in order.
    fn read_on(&self, wanted: Range<u64>) -> Result<Bytes> {
        let bytes = self.starting_with(wanted.clone(), WINDOW_LEN)?;
        let end = self.range.end.min(wanted.start + bytes.len() as u64);
        let (digest, digested) = &mut *self.digest.lock().unwrap_or_else(PoisonError::into_inner);
        if (wanted.start..end).contains(digested) {
            digest.update(&bytes[(*digested - wanted.start) as usize..(end - wanted.start) as usize]);
            *digested = end;
        }
        Ok(bytes)
    }

    fn held(&self) -> (u64, Bytes) {
        self.held.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub fn fetch(&self, range: Range<u64>) -> Result<Bytes> {
        let bytes = self.source.read(&self.file, range.clone())?;
        if bytes.len() as u64 != range.end - range.start {
            return Err(Error::Damaged(format!("{} bytes came for the range {range:?}", bytes.len())));
        }
        *self.held.lock().unwrap_or_else(PoisonError::into_inner) = (range.start, bytes.clone());
        Ok(bytes)
    }

    pub fn bytes(&self, wanted: Range<u64>) -> Result<Bytes> {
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
        let bytes = self.read_on(start..start.saturating_add(len as u64));
        Ok(bytes.map_err(|cause| ParquetError::External(cause.into()))?.slice(..len))
    }
}

/// Reads on from a position, to the end of a window.
pub struct Cursor {
    window: Window,
    position: u64,
    ready: Bytes,
}

impl Read for Cursor {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.ready.is_empty() && self.position < self.window.range.end {
            let next = self.position..self.position + 1;
            self.ready = self.window.read_on(next).map_err(io::Error::other)?;
        }
        let len = buffer.len().min(self.ready.len());
        bytes::Buf::copy_to_slice(&mut self.ready, &mut buffer[..len]);
        self.position += len as u64;
        Ok(len)
    }
}
