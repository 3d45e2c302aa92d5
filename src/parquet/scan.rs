//! Reads one column of one row group, a batch of hashes at a time.

use std::mem::take;
use std::sync::Arc;

use parquet::basic::Encoding;
use parquet::column::page::Page;
use parquet::errors::ParquetError;
use parquet::file::serialized_reader::SerializedPageReader;
use parquet::schema::types::{ColumnDescPtr, ColumnDescriptor};

use super::data_file::{DataFile, Window, guarded};
use super::decode::{self, Decoder};
use crate::error::Result;
use crate::kernel::for_each_hoisted;

/// Pages that refer to the dictionary are decoded together, up to about this many bytes.
const CODED_BYTES: usize = 4 << 20;

/// The hashes of a chunk's values, each at least once.
///
/// A dictionary's entries are hashed once, and given once if a row refers to them: writers leave unused
/// entries in dictionaries, and fall back to plain pages in mid-chunk.
pub(super) struct Scan {
    column: ColumnDescPtr,
    pages: SerializedPageReader<Window>,
    /// The next page, if it has been read.
    waiting: Option<Page>,
    current: Option<(Decoder, Gives)>,
    dictionary: Vec<u64>,
    used: Vec<bool>,
    rows_left: i64,
    has_null: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Gives {
    Hashes,
    DictionaryPositions,
}

impl Scan {
    pub fn new(file: &DataFile, row_group: usize, leaf: usize) -> Result<Self> {
        guarded(|| {
            let group = file.metadata.row_group(row_group);
            let chunk = group.column(leaf);
            if chunk.file_path().is_some_and(|path| !path.is_empty()) {
                return Err(ParquetError::NYI("its columns are stored in other files".into()));
            }
            let start = chunk.dictionary_page_offset().unwrap_or(chunk.data_page_offset());
            if start < 0 || chunk.compressed_size() < 0 || group.num_rows() < 0 {
                return Err(ParquetError::General("its footer has a negative offset or size".into()));
            }
            let (start, len) = chunk.byte_range();
            let window = Arc::new(file.window(start..start + len));
            Ok(Self {
                column: chunk.column_descr_ptr(),
                pages: SerializedPageReader::new(window, chunk, group.num_rows() as usize, None)?,
                waiting: None,
                current: None,
                dictionary: Vec::new(),
                used: Vec::new(),
                rows_left: group.num_rows(),
                has_null: false,
            })
        })
    }

    /// The next batch, or `None` once every row of the row group has been read.
    pub fn next_batch(&mut self) -> Result<Option<Vec<u64>>> {
        guarded(|| {
            let mut batch = Vec::new();
            loop {
                let Some((decoder, gives)) = &mut self.current else {
                    match self.start_pages()? {
                        true => continue,
                        false if !self.dictionary.is_empty() => return Ok(Some(self.take_used_entries())),
                        false if self.rows_left == 0 => return Ok(None),
                        false => return Err(ParquetError::General("a column has too few rows".into())),
                    }
                };
                let (rows, gives) = (decoder(&mut batch)?, *gives);
                if rows == 0 {
                    self.current = None;
                    continue;
                }
                self.rows_left -= rows as i64;
                if self.rows_left < 0 {
                    return Err(ParquetError::General("a column has too many rows".into()));
                }
                self.has_null |= batch.len() < rows;
                if gives == Gives::Hashes {
                    return Ok(Some(batch));
                }
                let used = &mut self.used[..];
                for_each_hoisted(&batch, |_, position| used[position as usize] = true);
                batch.clear();
            }
        })
    }

    /// Whether a row read so far was null.
    pub fn has_null(&self) -> bool {
        self.has_null
    }

    /// Empties the dictionary, and returns the entries that rows have referred to.
    fn take_used_entries(&mut self) -> Vec<u64> {
        let (mut entries, used) = (take(&mut self.dictionary), take(&mut self.used));
        if used.contains(&false) {
            let mut used = used.into_iter();
            entries.retain(|_| used.next() == Some(true));
        }
        entries
    }

    fn next_page(&mut self) -> Result<Option<Page>, ParquetError> {
        match self.waiting.take() {
            Some(page) => Ok(Some(page)),
            // A column reader would take an empty page for the end.
            None => self.pages.find(|page| !matches!(page, Ok(page) if page.num_values() == 0)).transpose(),
        }
    }

    /// Moves on to the next page, or run of pages. Returns whether there was one.
    fn start_pages(&mut self) -> Result<bool, ParquetError> {
        let Some(page) = self.next_page()? else { return Ok(false) };
        if page.is_dictionary_page() {
            self.read_dictionary(&page)?;
        } else if refers_to_dictionary(&page) {
            let mut len = page.buffer().len();
            let mut pages = vec![self.dictionary_of_positions(), page];
            while len < CODED_BYTES {
                self.waiting = self.next_page()?;
                let Some(page) = self.waiting.take_if(|page| refers_to_dictionary(page)) else { break };
                len += page.buffer().len();
                pages.push(page);
            }
            self.current = Some((decode::integers(&self.column, pages), Gives::DictionaryPositions));
        } else {
            self.current = Some((decode::hashes(self.column.clone(), page), Gives::Hashes));
        }
        Ok(true)
    }

    /// A dictionary is laid out as a plain page without nulls.
    fn read_dictionary(&mut self, page: &Page) -> Result<(), ParquetError> {
        if !self.dictionary.is_empty() {
            return Err(ParquetError::General("a column has two dictionaries".into()));
        }
        let required = ColumnDescriptor::new(self.column.self_type_ptr(), 0, 0, self.column.path().clone());
        let plain = Page::DataPage {
            buf: page.buffer().clone(),
            num_values: page.num_values(),
            encoding: Encoding::PLAIN,
            def_level_encoding: Encoding::RLE,
            rep_level_encoding: Encoding::RLE,
            statistics: None,
        };
        let mut entries = decode::hashes(required.into(), plain);
        self.dictionary.reserve(page.buffer().len().min(page.num_values() as usize));
        while entries(&mut self.dictionary)? > 0 {}
        self.used = vec![false; self.dictionary.len()];
        Ok(())
    }

    /// A dictionary whose entries are their own positions, so that a column reader gives those.
    fn dictionary_of_positions(&self) -> Page {
        let num_values = self.dictionary.len() as u32;
        let entries: Vec<_> = (0..num_values).map(u32::to_le_bytes).collect();
        let buf = entries.into_flattened().into();
        Page::DictionaryPage { buf, num_values, encoding: Encoding::PLAIN, is_sorted: false }
    }
}

fn refers_to_dictionary(page: &Page) -> bool {
    page.is_data_page() && matches!(page.encoding(), Encoding::PLAIN_DICTIONARY | Encoding::RLE_DICTIONARY)
}
