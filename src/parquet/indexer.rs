//! Makes an index, and brings it up to date.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use rayon::prelude::*;

use super::find_column::find_columns;
use super::folder::Folder;
use super::ingest::{Ingest, Ingested};
use super::names::{self, fold};
use super::source::{Source, SourceFile, list_data};
use super::table::{Content, Entry, Table};
use crate::catalog::{self, Catalog, Commit, Storage, Update, UpdateOptions};
use crate::error::{Error, Result};
use crate::key::scheme::IndexedColumns;
use crate::work::parallel;

/// How often to start again after another indexer has committed first.
const ATTEMPTS: usize = 16;
const MAX_COLUMNS: usize = 10_000;
/// A thread is started for each share of the budget this large.
const MEMORY_A_THREAD: usize = 32 << 20;
/// What a thread holds while decoding: two parts of a chunk, a dictionary, a page, and what malloc keeps.
const DECODING_MEMORY: usize = 18 << 20;

/// Indexes a folder. Run again, it reads only new and changed files, and forgets deleted ones.
///
/// Each run is one atomic update: readers see the index as it was before or as it is after.
#[derive(Clone)]
pub struct Indexer {
    source: Arc<dyn Source>,
    storage: Arc<dyn Storage>,
    columns: Vec<String>,
    threads: usize,
    memory: usize,
    false_candidates: Option<f64>,
    afresh: bool,
    on_progress: Arc<dyn Fn(Progress) + Send + Sync>,
}

/// How far a run has come, in bytes of the files that it has to read. A rebuild starts the count again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// Dealt with so far.
    pub done: u64,
    /// In all.
    pub total: u64,
}

/// What a run did, and what the index holds now.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct IndexReport {
    /// Files read in this run.
    pub indexed: usize,
    /// Files that the index already had.
    pub unchanged: usize,
    /// Files that are gone.
    pub removed: usize,
    /// Whether an existing index was made again from all files: it was outgrown, or its settings changed.
    pub rebuilt: bool,
    /// Files that could not be read, each with the cause. They are candidates for every predicate.
    pub unreadable: Vec<(String, String)>,
    /// Files read in this run that some engines pass over, as a part of the path starts with `.` or `_`.
    pub hidden: Vec<String>,
    /// The indexed columns.
    pub columns: Vec<String>,
    /// The row groups in the index.
    pub row_groups: u64,
    /// The index's size in bytes.
    pub size: u64,
    /// How many row groups a lookup of one value is expected to keep in vain.
    pub false_candidates: f64,
}

impl Indexer {
    /// The memory budget unless [`memory_budget`](Self::memory_budget) sets another.
    pub const DEFAULT_MEMORY: usize = 512 << 20;

    /// For a local folder, with the index in `DIR.segfilter` beside it.
    pub fn folder(path: impl AsRef<Path>) -> Result<Self> {
        let folder = Folder::new(path)?;
        let storage = catalog::Folder::new(folder.index_path()?);
        Ok(Self::new(Arc::new(folder), Arc::new(storage)))
    }

    /// For the files in `source`, with the index in `storage`.
    pub fn new(source: Arc<dyn Source>, storage: Arc<dyn Storage>) -> Self {
        Self {
            source,
            storage,
            columns: Vec::new(),
            threads: 0,
            memory: Self::DEFAULT_MEMORY,
            false_candidates: None,
            afresh: false,
            on_progress: Arc::new(|_| {}),
        }
    }

    /// Indexes these columns, besides those that the index has. A new column means reading every file.
    pub fn columns(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.columns.extend(names.into_iter().map(Into::into));
        self
    }

    /// Reads on this many threads, or one for each 32 MiB of memory if that is fewer. The default, 0, is
    /// one for each core.
    pub fn threads(mut self, threads: usize) -> Self {
        self.threads = threads;
        self
    }

    /// Spills keys to disk to stay within this many bytes.
    pub fn memory_budget(mut self, bytes: usize) -> Self {
        self.memory = bytes;
        self
    }

    /// How many row groups a lookup of one value may keep in vain: 0.05 at first, and then as last set.
    /// Halving it costs a bit for each distinct value in each row group.
    pub fn false_candidates(mut self, expected: f64) -> Self {
        self.false_candidates = Some(expected);
        self
    }

    /// Replaces the index, even a damaged one. If any columns are named, its own are forgotten.
    pub fn rebuild(mut self, rebuild: bool) -> Self {
        self.afresh = rebuild;
        self
    }

    /// Calls `report` from the reading threads as they advance.
    pub fn on_progress(mut self, report: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        self.on_progress = Arc::new(report);
        self
    }

    /// Brings the index up to date. A failure leaves it as it was.
    pub fn run(&self) -> Result<IndexReport> {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(self.thread_count()).build();
        let pool = pool.map_err(|cause| Error::external("threads", cause))?;
        for _ in 0..ATTEMPTS {
            if let Some(report) = pool.install(|| self.attempt())? {
                return Ok(report);
            }
        }
        Err(Error::Mismatch(format!(
            "other indexers committed first {ATTEMPTS} times in a row: their work stands, so run this again later"
        )))
    }

    fn thread_count(&self) -> usize {
        parallel::thread_count(self.threads).min(self.memory / MEMORY_A_THREAD).max(1)
    }

    /// While segments are added, the catalog takes half of its budget and a sixteenth for each thread.
    fn catalog_memory(&self) -> usize {
        let threads = self.thread_count();
        let spare = self.memory.saturating_sub(threads * DECODING_MEMORY);
        (spare / (8 + threads)).saturating_mul(16).max(1 << 20).min(self.memory / 4 * 3)
    }

    /// `None` if another indexer committed first.
    fn attempt(&self) -> Result<Option<IndexReport>> {
        // Looking before taking the lock means that a mistake leaves no empty index behind.
        let before = self.existing()?;
        let old = before.as_ref().map(|(_, table)| table);
        let files = list_data(&*self.source)?;
        let columns = self.all_columns(old, &files)?;
        let old_target = before.as_ref().map(|(catalog, _)| catalog.target_false_candidates());
        let target = self.false_candidates.or(old_target);
        let mut update = self.begin(target)?;
        let seen = before.as_ref().map(|(catalog, _)| (catalog.generation(), catalog.attachment()));
        if !self.afresh && update.base().map(|base| (base.generation(), base.attachment())) != seen {
            return Ok(None);
        }

        let reusable = old.filter(|old| !self.afresh && old.columns == columns && target == old_target);
        let mut indexed = None;
        if let Some(old) = reusable {
            indexed = Some(self.index(&update, old, &files)?)
                .filter(|(table, _)| table == old || !update.is_outgrown());
        }
        let rebuilt = old.is_some() && indexed.is_none();
        let (table, mut report) = match indexed {
            Some(indexed) => indexed,
            None => {
                update.clear();
                self.index(&update, &Table { columns, ..Table::default() }, &files)?
            }
        };
        let is_gone =
            |entry: &&Entry| entry.content != Content::NotParquet && table.entry(&entry.path).is_none();
        report.removed = old.map_or(0, |old| old.files.iter().filter(is_gone).count());
        report.rebuilt = rebuilt;

        let catalog = match before {
            Some((catalog, old)) if !rebuilt && old == table => catalog,
            _ => {
                update.set_attachment(table.to_bytes()?);
                let Commit::Done(catalog) = update.try_commit()? else { return Ok(None) };
                catalog
            }
        };
        report.columns = table.columns;
        report.row_groups = catalog.segment_count();
        report.size = catalog.size();
        report.false_candidates = catalog.expected_false_candidates();
        Ok(Some(report))
    }

    fn existing(&self) -> Result<Option<(Catalog, Table)>> {
        let with_table = |catalog: Catalog| Table::of(&catalog).map(|table| (catalog, table));
        match Catalog::open_in(&*self.storage).and_then(|catalog| catalog.map(with_table).transpose()) {
            Err(Error::Damaged(_)) if self.afresh && !self.columns.is_empty() => Ok(None),
            other => other,
        }
    }

    fn all_columns(&self, old: Option<&Table>, files: &[SourceFile]) -> Result<Vec<String>> {
        let remembered = old.filter(|_| !self.afresh || self.columns.is_empty());
        let mut columns = remembered.map(|old| old.columns.clone()).unwrap_or_default();
        let mut folded: HashSet<_> = columns.iter().map(|column| fold(column)).collect();
        let new: Vec<_> = self.columns.iter().filter(|name| folded.insert(fold(name))).collect();
        if folded.len() > MAX_COLUMNS {
            return Err(Error::Limit(format!("{} columns, and an index takes {MAX_COLUMNS}", folded.len())));
        }
        columns.extend(find_columns(&self.source, files, &new)?);
        if columns.is_empty() {
            return Err(Error::Invalid("there is no index yet: name at least one column to index".into()));
        }
        Ok(columns)
    }

    fn begin(&self, false_candidates: Option<f64>) -> Result<Update<IndexedColumns>> {
        let mut options =
            UpdateOptions::default().memory_budget(self.catalog_memory()).threads(self.thread_count());
        if let Some(expected) = false_candidates {
            options = options.false_candidates(expected);
        }
        if self.afresh {
            options.begin_afresh(self.storage.clone())
        } else {
            options.begin(self.storage.clone())
        }
    }

    /// Changes `update` from holding the files in `old` to holding `files`.
    fn index(
        &self,
        update: &Update<IndexedColumns>,
        old: &Table,
        files: &[SourceFile],
    ) -> Result<(Table, IndexReport)> {
        // An unreadable file is tried again, as the cause may have passed.
        let still_good = |file: &SourceFile| {
            old.entry(&file.path)
                .filter(|entry| entry.describes(file) && entry.content != Content::Unreadable)
        };
        let (kept, unread): (Vec<_>, Vec<_>) = files.iter().partition(|file| still_good(file).is_some());
        let mut table = Table { columns: old.columns.clone(), ..Table::default() };
        table.files.extend(kept.into_iter().filter_map(still_good).cloned());
        for entry in old.files.iter().filter(|entry| table.entry(&entry.path).is_none()) {
            entry.content.segments().try_for_each(|segment| update.remove(segment).map(drop))?;
        }

        let (done, total) = (AtomicU64::new(0), unread.iter().map(|file| file.size).sum());
        let ingest = Ingest {
            source: &self.source,
            update,
            columns: &old.columns,
            next_segment: old
                .files
                .iter()
                .map(|entry| entry.content.segments().end)
                .max()
                .unwrap_or(0)
                .into(),
            advance: &|bytes| {
                (self.on_progress)(Progress { done: done.fetch_add(bytes, Ordering::Relaxed) + bytes, total })
            },
        };
        let ingested = unread.par_iter().map(|file| ingest.file(file)).collect::<Result<Vec<_>>>()?;

        let unchanged = table.files.iter().filter(|entry| entry.content != Content::NotParquet).count();
        let mut report = IndexReport { unchanged, ..IndexReport::default() };
        let mut shapes = old.shapes.clone();
        for (file, ingested) in unread.into_iter().zip(ingested) {
            let content = match ingested {
                Ingested::Indexed { first, row_groups, shape } => {
                    report.indexed += 1;
                    report.hidden.extend(names::is_hidden(&file.path).then(|| file.path.clone()));
                    shapes.push(shape);
                    Content::Indexed { first, row_groups, shape: shapes.len() - 1 }
                }
                Ingested::Unreadable(cause) => {
                    report.unreadable.push((file.path.clone(), cause.to_string()));
                    Content::Unreadable
                }
                Ingested::NotParquet => Content::NotParquet,
            };
            table.files.push(Entry::new(file, content));
        }
        table.files.sort_by(|one, other| one.path.cmp(&other.path));
        // Each shape that is still in use, once.
        let mut positions = HashMap::new();
        for entry in &mut table.files {
            if let Content::Indexed { shape, .. } = &mut entry.content {
                let own = &shapes[*shape];
                *shape = *positions.entry(own).or_insert_with(|| {
                    table.shapes.push(own.clone());
                    table.shapes.len() - 1
                });
            }
        }
        Ok((table, report))
    }
}

impl fmt::Debug for Indexer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Indexer");
        fields.field("location", &self.source.location()).field("columns", &self.columns);
        fields.finish_non_exhaustive()
    }
}
