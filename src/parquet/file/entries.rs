//! Reads a map's keys and values side by side.

use std::vec;

use super::data_file::DataFile;
use super::scan::{Batch, Scan};
use crate::error::{Error, Result};
use crate::parquet::value::canonical;
use crate::parquet::value::column_type::ColumnType;

/// The hashes of the keys, and of the entries, of one row group's maps.
pub struct Entries<'a> {
    keys: Rows<'a>,
    values: Rows<'a>,
}

impl<'a> Entries<'a> {
    pub fn new(file: &'a DataFile, row_group: usize, leaf: usize, types: [ColumnType; 2]) -> Result<Self> {
        let rows = |nth: usize| {
            let scan = Scan::new(file, row_group, leaf + nth)?;
            Ok::<_, Error>(Rows {
                scan,
                column_type: types[nth],
                dictionary: None,
                ready: Default::default(),
            })
        };
        Ok(Self { keys: rows(0)?, values: rows(1)? })
    }

    /// The next hashes, or `None` at the end. An entry whose value is null gives only its key's.
    pub fn next_hashes(&mut self) -> Result<Option<Vec<u64>>> {
        match (self.keys.fill()?, self.values.fill()?) {
            (false, false) => return Ok(None),
            (true, true) => {}
            _ => return Err(Error::Damaged("a map has more keys than values, or fewer".into())),
        }
        let count = self.keys.ready.len().min(self.values.ready.len());
        let mut hashes = Vec::with_capacity(2 * count);
        for (key, value) in self.keys.ready.by_ref().take(count).zip(self.values.ready.by_ref().take(count)) {
            hashes.extend(key);
            hashes.extend(key.zip(value).map(|(key, value)| canonical::entry(key, value)));
        }
        Ok(Some(hashes))
    }

    /// The digests of the two chunks as they are stored.
    pub fn digests(&self) -> Result<[u128; 2]> {
        Ok([self.keys.scan.digest()?, self.values.scan.digest()?])
    }
}

/// One of the two chunks. Both have a row for each entry, and one for each map without entries.
struct Rows<'a> {
    scan: Scan<'a>,
    column_type: ColumnType,
    dictionary: Option<Vec<u64>>,
    ready: vec::IntoIter<Option<u64>>,
}

impl Rows<'_> {
    /// Returns whether any rows are ready.
    fn fill(&mut self) -> Result<bool> {
        if self.ready.len() > 0 {
            return Ok(true);
        }
        let hashes = match self.scan.next_rows()? {
            None => return Ok(false),
            Some(Batch::Values(values)) => values.index_hashes(self.column_type),
            Some(Batch::Coded(positions)) => {
                if self.dictionary.is_none() {
                    self.dictionary = self.scan.dictionary()?.map(|all| all.index_hashes(self.column_type));
                }
                let dictionary = self.dictionary.as_deref().unwrap_or_default();
                let hashes = positions.into_iter().map(|position| dictionary.get(position as usize).copied());
                hashes
                    .collect::<Option<_>>()
                    .ok_or_else(|| Error::Damaged("a dictionary is cut short".into()))?
            }
        };
        let mut hashes = hashes.into_iter();
        let rows = self.scan.defined().map(|is_defined| if is_defined { hashes.next() } else { None });
        self.ready = rows.collect::<Vec<_>>().into_iter();
        Ok(true)
    }
}
