//! Turns the indexed columns of one row group into a segment's keys, and their bounds.

use super::bounds::Bounds;
use super::table::Settings;
use crate::catalog::Update;
use crate::error::{Error, Result};

use crate::key::scheme::IndexedColumns;
use crate::parquet::file::data_file::DataFile;
use crate::parquet::file::entries::Entries;
use crate::parquet::file::scan::Scan;
use crate::parquet::file::schema::Field;
use crate::parquet::value::canonical;
use crate::parquet::value::column_type::ColumnType;
use crate::parquet::value::stored_type::Layout;
use crate::parquet::value::winnow::Winnower;

/// One hash in this many is kept to estimate how many are distinct.
const SAMPLE_STEP: u64 = 64;
/// How many fingerprints are remembered, to drop the repeats that most of a log's text gives.
const RECENT_FINGERPRINTS: usize = 1 << 13;

pub enum Failure {
    /// The file cannot be read, and stays a candidate.
    OfTheFile(Error),
    /// The index cannot be made.
    OfTheRun(Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::OfTheRun(error)
    }
}

/// The catalog's two key spaces.
#[derive(Clone, Copy, PartialEq)]
enum Space {
    Values = 0,
    Substrings = 1,
}

pub struct RowGroup<'a> {
    data: &'a DataFile,
    number: usize,
    settings: &'a Settings,
    fields: &'a [Option<Field>],
    /// For each column: its bounds, and the digests of its chunks.
    columns: Vec<(Bounds<'static>, Vec<u128>)>,
}

/// A column that is being read.
struct Reader<'a> {
    position: usize,
    chunks: Chunks<'a>,
    hasher: Hasher,
    bounds: Bounds<'static>,
    hash_count: u64,
    sample: Vec<u64>,
}

enum Chunks<'a> {
    One(Box<Scan<'a>>, ColumnType),
    Map(Box<Entries<'a>>),
}

enum Hasher {
    None,
    Values,
    Substrings { winnower: Winnower, fingerprints: Vec<u32>, recent: Vec<u32> },
}

impl<'a> RowGroup<'a> {
    pub fn new(
        data: &'a DataFile,
        number: usize,
        settings: &'a Settings,
        fields: &'a [Option<Field>],
    ) -> Self {
        let has_rows = data.metadata.row_group(number).num_rows() != 0;
        let unread = |field: &Option<Field>| match field {
            _ if !has_rows => Bounds::default(),
            None => Bounds { has_null: true, ..Bounds::default() },
            Some(_) => Bounds::UNKNOWN,
        };
        let columns = fields.iter().map(|field| (unread(field), Vec::new())).collect();
        Self { data, number, settings, fields: if has_rows { fields } else { &[] }, columns }
    }

    pub fn add_to(&mut self, update: &Update<IndexedColumns>, segment: u64) -> Result<(), Failure> {
        self.add_keys(Space::Values, update, segment)?;
        if self.settings.columns.iter().any(|column| column.substrings) {
            self.add_keys(Space::Substrings, update, segment)?;
        }
        Ok(())
    }

    /// The records of its bounds, and the digests of its chunks.
    pub fn finish(self) -> (Vec<u8>, Vec<u128>) {
        let mut records = Vec::new();
        self.columns.iter().for_each(|(bounds, _)| bounds.write(&mut records));
        (records, self.columns.into_iter().flat_map(|(_, digests)| digests).collect())
    }

    fn add_keys(
        &mut self,
        space: Space,
        update: &Update<IndexedColumns>,
        segment: u64,
    ) -> Result<(), Failure> {
        let (mut positions, mut current) = (0..self.fields.len(), None::<Reader>);
        let mut next_batch = || loop {
            if let Some(reader) = &mut current
                && let Some(hashes) = reader.next_hashes()?
            {
                return Ok(Some(
                    hashes.into_iter().map(canonical::keys_of_column(reader.position)).collect(),
                ));
            }
            if let Some(reader) = current.take() {
                let column = &mut self.columns[reader.position];
                *column = reader.finish(space, column.0.hash_counts)?;
            }
            let Some(position) = positions.next() else { return Ok(None) };
            current = self.reader(position, space)?;
        };
        update
            .try_add_batches(segment, space == Space::Substrings, || next_batch().map_err(Failure::OfTheFile))
    }

    /// Every column is read for one space at least, which gives its bounds.
    fn reader(&self, position: usize, space: Space) -> Result<Option<Reader<'a>>> {
        let (column, Some(field)) = (&self.settings.columns[position], &self.fields[position]) else {
            return Ok(None);
        };
        let hasher = match space {
            Space::Values if column.values => Hasher::Values,
            Space::Values if !column.substrings => Hasher::None,
            Space::Substrings if column.substrings => Hasher::Substrings {
                winnower: Winnower::new(self.settings.substring_length),
                fingerprints: Vec::new(),
                // Each place starts with a fingerprint that belongs elsewhere, and so matches none.
                recent: (0..RECENT_FINGERPRINTS as u32).map(|place| !place << 8).collect(),
            },
            _ => return Ok(None),
        };
        let chunks = match field.layout {
            Layout::Flat(stored) | Layout::List(stored) => {
                Chunks::One(Scan::new(self.data, self.number, field.leaf)?.into(), stored.column_type)
            }
            Layout::Map(key, value) => {
                let types = [key.column_type, value.column_type];
                Chunks::Map(Entries::new(self.data, self.number, field.leaf, types)?.into())
            }
            Layout::Generated | Layout::Other => return Ok(None),
        };
        Ok(Some(Reader {
            position,
            chunks,
            hasher,
            bounds: Bounds::default(),
            hash_count: 0,
            sample: Vec::new(),
        }))
    }
}

impl Reader<'_> {
    fn next_hashes(&mut self) -> Result<Option<Vec<u64>>> {
        let hashes = match &mut self.chunks {
            Chunks::Map(entries) => {
                let Some(hashes) = entries.next_hashes()? else { return Ok(None) };
                if matches!(self.hasher, Hasher::Values) { hashes } else { Vec::new() }
            }
            &mut Chunks::One(ref mut scan, column_type) => {
                let Some(values) = scan.next_values()? else { return Ok(None) };
                self.bounds.add(&values, column_type);
                match &mut self.hasher {
                    _ if column_type == ColumnType::Opaque => Vec::new(),
                    Hasher::None => Vec::new(),
                    Hasher::Values => values.index_hashes(column_type),
                    Hasher::Substrings { winnower, fingerprints, recent } => {
                        fingerprints.clear();
                        winnower.add(values.strings(), fingerprints);
                        unseen(fingerprints, recent)
                    }
                }
            }
        };
        self.hash_count += hashes.len() as u64;
        self.sample.extend(hashes.iter().filter(|&&hash| hash % SAMPLE_STEP == 0));
        if self.sample.len() > self.sample.capacity() / 4 * 3 && self.sample.len() > 1 << 12 {
            self.drop_repeats();
        }
        Ok(Some(hashes))
    }

    fn drop_repeats(&mut self) {
        self.sample.sort_unstable();
        self.sample.dedup();
        self.sample.reserve(self.sample.len());
    }

    fn finish(mut self, space: Space, mut hash_counts: [u64; 2]) -> Result<(Bounds<'static>, Vec<u128>)> {
        self.drop_repeats();
        hash_counts[space as usize] = self.hash_count.min((self.sample.len() as u64 + 1) * SAMPLE_STEP);
        Ok(match self.chunks {
            Chunks::One(scan, _) => {
                (Bounds { has_null: scan.has_null(), hash_counts, ..self.bounds }, vec![scan.digest()?])
            }
            Chunks::Map(entries) => (Bounds { hash_counts, ..Bounds::UNKNOWN }, entries.digests()?.into()),
        })
    }
}

/// The hashes of the fingerprints that are not in `recent`, which then has them.
fn unseen(fingerprints: &mut [u32], recent: &mut [u32]) -> Vec<u64> {
    let (recent, mut count) = (&mut recent[..RECENT_FINGERPRINTS], 0);
    for index in 0..fingerprints.len() {
        let fingerprint = fingerprints[index];
        let slot = &mut recent[(fingerprint >> 8) as usize % RECENT_FINGERPRINTS];
        fingerprints[count] = fingerprint;
        count += usize::from(std::mem::replace(slot, fingerprint) != fingerprint);
    }
    fingerprints[..count].iter().map(|&fingerprint| canonical::substring(fingerprint)).collect()
}
