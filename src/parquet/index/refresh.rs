//! Changes an index from holding the files that it has to holding those that are there now.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use rayon::prelude::*;

use super::bounds;
use super::indexer::{IndexReport, Progress};
use super::ingest::{Ingest, Ingested};
use super::shape::Shapes;
use super::shard::Merged;
use super::table::{self, Content, Head, Settings, Table};
use crate::catalog::wire::{Cursor, damaged, put_string};
use crate::catalog::{Catalog, Update};
use crate::error::{Error, Result};
use crate::key::scheme::IndexedColumns;
use crate::parquet::source::{Source, SourceFile, names};

/// The name of the catalog's attached file that has a digest for each entry of the table.
const DIGESTS: &str = "digests";

pub struct Refresh<'a> {
    pub source: &'a Arc<dyn Source>,
    pub settings: &'a Settings,
    /// In order of path.
    pub files: &'a [SourceFile],
    /// Whether the files were given as immutable data files, and not listed.
    pub is_given: bool,
    pub on_progress: &'a (dyn Fn(Progress) + Send + Sync),
    pub stop: &'a AtomicBool,
    /// Files that have been read elsewhere.
    pub merged: &'a Merged,
}

/// The index as it was, where it is still of use.
#[derive(Clone, Copy)]
pub struct Old<'a> {
    pub catalog: &'a Catalog,
    pub table: &'a Table,
}

/// Whether a file's entry can be kept without looking at the file.
pub fn is_current(entry: &table::Entry, file: &SourceFile, is_given: bool) -> bool {
    match entry.content {
        Content::Indexed { .. } => is_given || entry.describes(file),
        Content::NotParquet => !is_given && entry.describes(file),
        // The cause may have passed.
        Content::Unreadable => false,
    }
}

impl Refresh<'_> {
    /// Adds and removes segments, attaches the bounds and the digests, and returns the new table.
    pub fn run(&self, update: &mut Update<IndexedColumns>, old: Option<Old>) -> Result<(Table, IndexReport)> {
        let nothing = Table::default();
        let old_table = old.map_or(&nothing, |old| old.table);
        let old_digests = old.map_or(Ok(Vec::new()), digests)?;
        let entries: Vec<_> = old_table.find_all(self.files).collect();
        let (outcomes, new_shapes) = self.read(update, old_table, &entries, &old_digests)?;

        let columns = self.settings.columns.len();
        let old_bounds = match old {
            Some(old) => bounds::fetch(old.catalog, &old.table.head.bounds_ends, 0..columns)?,
            None => Vec::new(),
        };
        let mut old_bounds: Vec<_> = old_bounds.iter().map(|records| Cursor(records)).collect();
        let (mut bounds, mut digests) = (vec![Vec::new(); columns], Vec::with_capacity(self.files.len()));
        let (mut table, mut report) = (Table::with_room_for(self.files), IndexReport::default());
        let (mut shapes, mut passed) = (Shapes::default(), 0);
        // The number in the new table of each old shape and of each new one, once a file has used it.
        let mut numbers = [vec![None; old_table.head.shapes.len()], vec![None; new_shapes.len()]];
        let forget_up_to = |end: usize, passed: &mut usize, old_bounds: &mut [Cursor]| {
            for entry in &old_table.entries()[std::mem::replace(passed, end)..end] {
                for segment in entry.content.segments() {
                    update.remove(segment)?;
                    old_bounds.iter_mut().try_for_each(|records| records.string().map(drop))?;
                }
            }
            Ok::<_, Error>(())
        };

        for ((file, entry), outcome) in self.files.iter().zip(entries).zip(outcomes) {
            let mut version = table::version_of(file);
            let (mut content, digest, is_new) = match (outcome, entry) {
                (outcome @ (None | Some(Ingested::Same)), Some(entry)) => {
                    forget_up_to(entry, &mut passed, &mut old_bounds)?;
                    passed += 1;
                    let own = old_table.entries()[entry];
                    for _ in own.positions() {
                        for (records, out) in old_bounds.iter_mut().zip(&mut bounds) {
                            put_string(out, records.string()?);
                        }
                    }
                    version = if outcome.is_none() { own.version } else { version };
                    report.unchanged += usize::from(own.content != Content::NotParquet);
                    (own.content, old_digests[entry], false)
                }
                (Some(Ingested::Indexed { content, digest, bounds: records }), _) => {
                    let mut records = Cursor(&records);
                    for column in content.segments().flat_map(|_| 0..columns) {
                        put_string(&mut bounds[column], records.string()?);
                    }
                    report.indexed += 1;
                    report.hidden.extend(names::is_hidden(&file.path).then(|| file.path.clone()));
                    (content, digest, true)
                }
                (Some(Ingested::NotParquet), _) if !self.is_given => (Content::NotParquet, 0, true),
                (outcome, _) => {
                    let cause = match outcome {
                        Some(Ingested::Unreadable(cause)) => cause.to_string(),
                        _ => "it is not a Parquet file".into(),
                    };
                    report.unreadable.push((file.path.clone(), cause));
                    (Content::Unreadable, 0, true)
                }
            };
            if let Content::Indexed { shape, .. } = &mut content {
                let own = if is_new { &new_shapes[*shape] } else { &old_table.head.shapes[*shape] };
                *shape =
                    *numbers[usize::from(is_new)][*shape].get_or_insert_with(|| shapes.number(own.clone()));
            }
            table.push(&file.path, version, content);
            digests.push(digest.to_le_bytes());
        }
        forget_up_to(old_table.entries().len(), &mut passed, &mut old_bounds)?;

        let ends = bounds.iter().scan(0, |end, records| (*end += records.len() as u64, Some(*end)).1);
        table.head =
            Head { settings: self.settings.clone(), shapes: shapes.into_vec(), bounds_ends: ends.collect() };
        update.attach_file(bounds::FILE_NAME, bounds.concat());
        update.attach_file(DIGESTS, digests.into_flattened());
        Ok((table, report))
    }

    /// Reads each file whose entry is not current, on all threads. It also returns the shapes of those.
    pub fn read(
        &self,
        update: &Update<IndexedColumns>,
        old: &Table,
        entries: &[Option<usize>],
        old_digests: &[u128],
    ) -> Result<(Vec<Option<Ingested>>, Vec<super::shape::Shape>)> {
        let is_stale = |file: &SourceFile, entry: &Option<usize>| {
            !entry.is_some_and(|entry| is_current(&old.entries()[entry], file, self.is_given))
        };
        let stale = self.files.iter().zip(entries).filter(|(file, entry)| is_stale(file, entry));
        let (done, total) = (AtomicU64::new(0), stale.map(|(file, _)| file.size).sum());
        let ingest = Ingest {
            source: self.source,
            update,
            settings: self.settings,
            shapes: Mutex::default(),
            next_segment: old.next_segment().max(self.merged.next_segment).into(),
            stop: self.stop,
            advance: &|bytes| {
                (self.on_progress)(Progress { done: done.fetch_add(bytes, Ordering::Relaxed) + bytes, total })
            },
        };
        let mut outcomes = Vec::from_iter(self.files.iter().map(|_| None));
        outcomes.par_iter_mut().zip(self.files).zip(entries).try_for_each(|((outcome, file), entry)| {
            if is_stale(file, entry) {
                let indexed = entry.filter(|&entry| old.entries()[entry].content.shape().is_some());
                *outcome = match self.merged.outcome(file, &ingest.shapes) {
                    None => Some(ingest.file(file, indexed.map(|entry| old_digests[entry]))?),
                    merged => merged,
                };
            }
            Ok::<_, Error>(())
        })?;
        Ok((outcomes, ingest.shapes.into_inner().unwrap_or_else(PoisonError::into_inner).into_vec()))
    }
}

fn digests(old: Old) -> Result<Vec<u128>> {
    let len = (old.table.entries().len() * size_of::<u128>()) as u64;
    let file = old.catalog.attached_file(DIGESTS).filter(|file| file.len() == len);
    let bytes = file
        .ok_or_else(|| damaged("the index's digests are missing"))?
        .read(std::slice::from_ref(&(0..len)))?;
    Ok(bytes.concat().as_chunks().0.iter().map(|&digest| u128::from_le_bytes(digest)).collect())
}
