//! Reads one column of one row group, a batch at a time.

use std::sync::Arc;

use parquet::basic::Encoding;
use parquet::column::page::Page;
use parquet::errors::ParquetError;
use parquet::file::serialized_reader::SerializedPageReader;
use parquet::schema::types::{ColumnDescPtr, ColumnDescriptor};

use super::data_file::{DataFile, guarded};
use super::decode::{self, BATCH_ROWS, Decoder};
use super::window::Window;
use crate::error::Result;
use crate::kernel::for_each_hoisted;
use crate::parquet::value::batch::Values;

/// Pages that refer to the dictionary are decoded together, up to about this many bytes.
const CODED_BYTES: usize = 4 << 20;

/// Some rows' values, without the nulls.
pub enum Batch {
    Values(Values),
    /// Positions in the dictionary.
    Coded(Vec<u32>),
}

/// A chunk that is being read. Each element of a list counts as a row, and so does a list without any.
pub struct Scan<'a> {
    file: &'a DataFile,
    /// The column, as if it were not repeated.
    column: ColumnDescPtr,
    max_repetition: i16,
    window: Window,
    is_padded: bool,
    pages: SerializedPageReader<Window>,
    /// The next page, if it has been read.
    waiting: Option<Page>,
    decoder: Option<Decoder<Batch>>,
    /// The definition levels of the last batch.
    levels: Vec<i16>,
    /// The page, and whether a row has referred to each of its entries.
    dictionary: Option<(Page, Vec<bool>)>,
    /// Once the rows are read: the dictionary's decoder, and how many entries it has given.
    used_entries: Option<(Decoder<Values>, usize)>,
    /// Those that are not in any page read so far, and those that have not been decoded.
    rows_unread: i64,
    rows_undecoded: i64,
    has_null: bool,
}

impl<'a> Scan<'a> {
    pub fn new(file: &'a DataFile, row_group: usize, leaf: usize) -> Result<Self> {
        let chunk = file.chunk(row_group, leaf)?;
        let column = chunk.metadata.column_descr();
        let rows = match column.max_rep_level() {
            0 => file.metadata.row_group(row_group).num_rows(),
            _ => chunk.metadata.num_values(),
        };
        let window = Arc::new(chunk.window.clone());
        Ok(Self {
            file,
            column: flat(column, column.max_def_level()),
            max_repetition: column.max_rep_level(),
            pages: guarded(|| SerializedPageReader::new(window, &chunk.metadata, rows as usize, None))?,
            window: chunk.window,
            is_padded: chunk.is_padded,
            waiting: None,
            decoder: None,
            levels: Vec::new(),
            dictionary: None,
            used_entries: None,
            rows_unread: rows,
            rows_undecoded: rows,
            has_null: false,
        })
    }

    /// The next values, or `None` once each of the chunk's values has been given at least once.
    ///
    /// A dictionary's entries come last, once each, and only if a row refers to them: writers leave unused
    /// entries in dictionaries, and fall back to plain pages in mid-chunk.
    pub fn next_values(&mut self) -> Result<Option<Values>> {
        self.guarded(|scan| {
            while scan.used_entries.is_none() {
                match (scan.decode()?, &mut scan.dictionary) {
                    (Some(Batch::Values(values)), _) => return Ok(Some(values)),
                    (Some(Batch::Coded(positions)), Some((_, used))) => {
                        for_each_hoisted(&positions, |_, position| used[position as usize] = true);
                    }
                    (Some(Batch::Coded(_)), None) => {}
                    (None, Some((page, _))) => scan.used_entries = Some((entries(&scan.column, page), 0)),
                    (None, None) => return Ok(None),
                }
            }
            let Some(((decoder, given), (_, used))) =
                scan.used_entries.as_mut().zip(scan.dictionary.as_ref())
            else {
                return Ok(None);
            };
            let (count, mut values) = decoder(BATCH_ROWS, &mut scan.levels)?;
            let used = &used[*given..][..count];
            *given += count;
            if used.contains(&false) {
                values.retain(used);
            }
            Ok((count > 0).then_some(values))
        })
    }

    /// The next rows in their order, or `None` at the end.
    pub fn next_rows(&mut self) -> Result<Option<Batch>> {
        self.guarded(Self::decode)
    }

    /// For each row of the last batch, in a column that can have nulls, whether it has a value.
    pub fn defined(&self) -> impl Iterator<Item = bool> {
        self.levels.iter().map(|&level| level == self.column.max_def_level())
    }

    /// The entries of the dictionary, once a batch has referred to it.
    pub fn dictionary(&mut self) -> Result<Option<Values>> {
        self.guarded(|scan| {
            let Some((page, used)) = &scan.dictionary else { return Ok(None) };
            Ok(Some(entries(&scan.column, page)(used.len(), &mut Vec::new())?.1))
        })
    }

    /// Whether a row read so far had no value.
    pub fn has_null(&self) -> bool {
        self.has_null
    }

    /// The digest of the chunk as it is stored.
    pub fn digest(&self) -> Result<u128> {
        self.window.digest()
    }

    fn guarded<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T, ParquetError>) -> Result<T> {
        guarded(|| work(self)).map_err(|failure| self.file.explain(failure))
    }

    fn decode(&mut self) -> Result<Option<Batch>, ParquetError> {
        loop {
            let Some(decoder) = &mut self.decoder else {
                match self.start_pages()? {
                    true => continue,
                    false if self.rows_undecoded == 0 => return Ok(None),
                    false => return Err(ParquetError::General("a column has too few rows".into())),
                }
            };
            let (rows, batch) = decoder(BATCH_ROWS, &mut self.levels)?;
            if rows == 0 {
                self.decoder = None;
                continue;
            }
            self.rows_undecoded -= rows as i64;
            if self.rows_undecoded < 0 {
                return Err(ParquetError::General("a column has too many rows".into()));
            }
            self.has_null |= match &batch {
                Batch::Values(values) => values.len() < rows,
                Batch::Coded(positions) => positions.len() < rows,
            };
            return Ok(Some(batch));
        }
    }

    fn next_page(&mut self) -> Result<Option<Page>, ParquetError> {
        if self.waiting.is_some() || self.is_padded && self.rows_unread <= 0 {
            return Ok(self.waiting.take());
        }
        // A column reader would take an empty page for the end.
        let page = self.pages.find(|page| !matches!(page, Ok(page) if page.num_values() == 0));
        let Some(page) = page.transpose()? else { return Ok(None) };
        if page.is_data_page() {
            self.rows_unread = self.rows_unread.saturating_sub(page.num_values().into());
        }
        decode::without_repetition(page, self.max_repetition).map(Some)
    }

    /// Moves on to the next page, or run of pages. Returns whether there was one.
    fn start_pages(&mut self) -> Result<bool, ParquetError> {
        let Some(page) = self.next_page()? else { return Ok(false) };
        if page.is_dictionary_page() {
            // An entry takes a bit at least.
            if self.dictionary.is_some() || page.num_values() as usize / 8 > page.buffer().len() {
                return Err(ParquetError::General(
                    "a column has a second or an impossible dictionary".into(),
                ));
            }
            let used = vec![false; page.num_values() as usize];
            self.dictionary = Some((page, used));
        } else if refers_to_dictionary(&page) {
            let mut len = page.buffer().len();
            let mut pages = vec![self.dictionary_of_positions(), page];
            while len < CODED_BYTES {
                self.waiting = self.next_page()?;
                let Some(page) = self.waiting.take_if(|page| refers_to_dictionary(page)) else { break };
                len += page.buffer().len();
                pages.push(page);
            }
            self.decoder = Some(giving(Batch::Coded, decode::integers(&self.column, pages)));
        } else {
            self.decoder = Some(giving(Batch::Values, decode::values(self.column.clone(), page)));
        }
        Ok(true)
    }

    /// A dictionary whose entries are their own positions, so that a column reader gives those.
    fn dictionary_of_positions(&self) -> Page {
        let num_values = self.dictionary.as_ref().map_or(0, |(page, _)| page.num_values());
        let entries: Vec<_> = (0..num_values).map(u32::to_le_bytes).collect();
        let buf = entries.into_flattened().into();
        Page::DictionaryPage { buf, num_values, encoding: Encoding::PLAIN, is_sorted: false }
    }
}

fn flat(column: &ColumnDescriptor, max_definition: i16) -> ColumnDescPtr {
    ColumnDescriptor::new(column.self_type_ptr(), max_definition, 0, column.path().clone()).into()
}

fn giving<T: 'static>(batch: fn(T) -> Batch, mut decoder: Decoder<T>) -> Decoder<Batch> {
    Box::new(move |most, levels| decoder(most, levels).map(|(rows, values)| (rows, batch(values))))
}

/// A dictionary is laid out as a plain page without nulls.
fn entries(column: &ColumnDescriptor, dictionary: &Page) -> Decoder<Values> {
    let plain = Page::DataPage {
        buf: dictionary.buffer().clone(),
        num_values: dictionary.num_values(),
        encoding: Encoding::PLAIN,
        def_level_encoding: Encoding::RLE,
        rep_level_encoding: Encoding::RLE,
        statistics: None,
    };
    decode::values(flat(column, 0), plain)
}

fn refers_to_dictionary(page: &Page) -> bool {
    page.is_data_page() && matches!(page.encoding(), Encoding::PLAIN_DICTIONARY | Encoding::RLE_DICTIONARY)
}
