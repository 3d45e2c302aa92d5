//! Reads files into an update of the catalog, on all threads.

use std::iter;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use rayon::prelude::*;

use super::canonical;
use super::data_file::DataFile;
use super::scan::Scan;
use super::schema::Field;
use super::source::{Source, SourceFile};
use super::table::{self, Shape};
use crate::catalog::Update;
use crate::error::{Error, Result};
use crate::key::scheme::IndexedColumns;

/// What became of one file.
pub(super) enum Ingested {
    Indexed { first: u64, row_groups: u32, shape: Shape },
    Unreadable(Error),
    NotParquet,
}

pub(super) struct Ingest<'a> {
    pub source: &'a Arc<dyn Source>,
    pub update: &'a Update<IndexedColumns>,
    pub columns: &'a [String],
    pub next_segment: AtomicU64,
    /// Told of each share of a file's bytes that has been dealt with.
    pub advance: &'a (dyn Fn(u64) + Sync),
}

impl Ingest<'_> {
    /// An error ends the run. What is wrong with just this file is an [`Ingested::Unreadable`].
    pub fn file(&self, file: &SourceFile) -> Result<Ingested> {
        let data = match DataFile::open(self.source, file) {
            Ok(Some(data)) => data,
            other => {
                (self.advance)(file.size);
                return Ok(other.map_or_else(Ingested::Unreadable, |_| Ingested::NotParquet));
            }
        };
        let fields = table::fields(&data.schema, self.columns, &file.path)?;
        // A footer of at most 4 GiB cannot list more.
        let row_groups = data.metadata.num_row_groups() as u32;
        let first = self.next_segment.fetch_add(row_groups.into(), Ordering::Relaxed);
        let share = file.size / u64::from(row_groups.max(1));
        let failure = Mutex::new(None);
        (0..row_groups).into_par_iter().try_for_each(|row_group| {
            if let Some(cause) =
                self.row_group(&data, &fields, row_group as usize, first + u64::from(row_group))?
            {
                *failure.lock().unwrap_or_else(PoisonError::into_inner) = Some(cause);
            }
            (self.advance)(share);
            Ok::<_, Error>(())
        })?;
        (self.advance)(file.size - share * u64::from(row_groups));
        let Some(cause) = failure.into_inner().unwrap_or_else(PoisonError::into_inner) else {
            return Ok(Ingested::Indexed { first, row_groups, shape: table::shape(&fields) });
        };
        for segment in first..first + u64::from(row_groups) {
            self.update.remove(segment)?;
        }
        Ok(Ingested::Unreadable(cause))
    }

    /// Adds the segment, and returns why it is incomplete, if it is.
    fn row_group(
        &self,
        data: &DataFile,
        fields: &[Option<Field>],
        row_group: usize,
        segment: u64,
    ) -> Result<Option<Error>> {
        let has_rows = data.metadata.row_group(row_group).num_rows() != 0;
        let mut columns = fields.iter().enumerate().filter(|_| has_rows);
        let mut current: Option<(usize, Scan)> = None;
        let mut next_batch = || loop {
            if let Some((position, scan)) = &mut current {
                let position = *position;
                if let Some(batch) = scan.next_batch()? {
                    return Ok(Some((position, batch)));
                }
                if current.take().is_some_and(|(_, scan)| scan.has_null()) {
                    return Ok(Some((position, vec![canonical::NULL])));
                }
            }
            match columns.next() {
                None => return Ok(None),
                Some((position, None)) => return Ok(Some((position, vec![canonical::NULL]))),
                Some((position, Some(Field { leaf: Some(leaf), .. }))) => {
                    current = Some((position, Scan::new(data, row_group, *leaf)?));
                }
                Some(_) => {}
            }
        };
        let mut failure = None;
        let batches = iter::from_fn(|| next_batch().map_err(|cause| failure = Some(cause)).ok()?).fuse();
        let keys =
            batches.flat_map(|(position, batch)| batch.into_iter().map(canonical::keys_of_column(position)));
        self.update.add_hashes(segment, keys)?;
        Ok(failure)
    }
}
