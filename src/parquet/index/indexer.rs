//! Makes an index, and brings it up to date.

pub mod sharded;

use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use sharded::Shards;

use super::find_column::find_columns;
use super::ingest::check_not_stopped;
use super::options::{Options, Request};
use super::refresh::{Old, Refresh};
use super::shard::Merged;
use super::table::{Content, Settings, Table};
use crate::catalog::{Catalog, Commit, Storage, Update, UpdateOptions};
use crate::error::{Error, Result};
use crate::key::scheme::IndexedColumns;
use crate::parquet::source::exclusions::Exclusions;
use crate::parquet::source::location::Location;
use crate::parquet::source::{Source, SourceFile, given_data, list_data};
use crate::work::parallel;

/// How often to start again after another indexer has committed first.
const ATTEMPTS: usize = 16;
/// Low enough that a list of 50,000 values keeps a few dozen row groups in vain.
const DEFAULT_FALSE_CANDIDATES: f64 = 0.001;
/// What a file takes while it is indexed: its name and identity, its old and new entry, and its bounds.
const MEMORY_A_FILE: usize = 400;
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
    options: Options,
    files: Option<Arc<[String]>>,
    threads: usize,
    memory: usize,
    false_candidates: Option<f64>,
    afresh: bool,
    on_progress: Arc<dyn Fn(Progress) + Send + Sync>,
    stop: Arc<AtomicBool>,
    shards: Option<Shards>,
}

/// What a run is to index.
struct Plan<'a> {
    settings: Settings,
    target: f64,
    reusable: Option<Old<'a>>,
    files: Vec<SourceFile>,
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
    /// Files that the index already had, or whose indexed columns it had: copies, for one.
    pub unchanged: usize,
    /// Files that are gone.
    pub removed: usize,
    /// Whether an existing index was made again from all files: it was outgrown, its settings changed, or
    /// its format was old.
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
        Self::at(&Location::Local(path.as_ref().into()), None)
    }

    /// For a folder anywhere, with the index at `index`, or else beside the folder.
    pub fn at(data: &Location, index: Option<&Location>) -> Result<Self> {
        let index = index.map_or_else(|| data.index_location(), |index| Ok(index.clone()))?;
        Ok(Self::new(data.source()?, index.storage(|| {})?).threads(data.threads()))
    }

    /// For the files in `source`, with the index in `storage`.
    pub fn new(source: Arc<dyn Source>, storage: Arc<dyn Storage>) -> Self {
        Self {
            source,
            storage,
            options: Options::default(),
            files: None,
            threads: 0,
            memory: Self::DEFAULT_MEMORY,
            false_candidates: None,
            afresh: false,
            on_progress: Arc::new(|_| {}),
            stop: Arc::default(),
            shards: None,
        }
    }

    /// Indexes these columns' values, or the elements or entries of those that are lists or maps, and their
    /// bounds. They are added to what the index has, which means reading every file.
    pub fn columns(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.request(names, Request::Values)
    }

    /// Keeps only these columns' least and greatest value in each row group, which serves ranges and prefixes.
    pub fn bounds(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.request(names, Request::Bounds)
    }

    /// Indexes these text columns' substrings, for `LIKE '%…%'` and `contains`, and their bounds.
    pub fn substrings(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.request(names, Request::Substrings)
    }

    /// The bytes of the shortest substring that prunes, from 3 to 64: 16 at first, and then as last set.
    /// Shorter ones take more space.
    pub fn substring_length(mut self, bytes: usize) -> Self {
        self.options.substring_length = Some(bytes);
        self
    }

    /// Finds an indexed column by this field id, whatever its name, in files whose columns have ids.
    pub fn field_id(self, column: impl Into<String>, id: i32) -> Self {
        self.request([column], Request::FieldId(id))
    }

    /// Finds an indexed column under another name too, such as the one that it had in older files.
    pub fn alias(self, column: impl Into<String>, other: impl Into<String>) -> Self {
        self.request([column], Request::Alias(other.into()))
    }

    /// Leaves out the files and folders that match these [patterns](Exclusions), now and in later runs
    /// and lookups.
    pub fn exclude(mut self, patterns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.options.excluded.extend(patterns.into_iter().map(Into::into));
        self
    }

    /// Indexes exactly the files at these relative paths, in place of a listing. They must be immutable,
    /// as a table format's are: one whose path the index has is not looked at again.
    pub fn files(mut self, paths: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.files = Some(paths.into_iter().map(Into::into).collect());
        self
    }

    fn request(mut self, names: impl IntoIterator<Item = impl Into<String>>, request: Request) -> Self {
        self.options.requests.extend(names.into_iter().map(|name| (name.into(), request.clone())));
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

    /// How many row groups a lookup of one value may keep in vain: 0.001 at first, and then as last set.
    /// Halving it costs a bit for each distinct value in each row group.
    pub fn false_candidates(mut self, expected: f64) -> Self {
        self.false_candidates = Some(expected);
        self
    }

    /// Replaces the index, even a damaged one. If any columns are named, its own are forgotten, and so is
    /// what it excluded.
    pub fn rebuild(mut self, rebuild: bool) -> Self {
        self.afresh = rebuild;
        self
    }

    /// Calls `report` from the reading threads as they advance.
    pub fn on_progress(mut self, report: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        self.on_progress = Arc::new(report);
        self
    }

    /// Makes a run fail soon after `flag` is set, with [`std::io::ErrorKind::Interrupted`], unless it is
    /// committing by then.
    pub fn stop_on(mut self, flag: Arc<AtomicBool>) -> Self {
        self.stop = flag;
        self
    }

    /// Whether the index expects more false candidates than it was made for.
    pub fn is_outgrown(&self) -> Result<bool> {
        Ok(Catalog::open_in(&*self.storage)?.is_some_and(|catalog| catalog.is_outgrown()))
    }

    /// Brings the index up to date. A failure leaves it as it was.
    pub fn run(&self) -> Result<IndexReport> {
        let pool = self.pool()?;
        for _ in 0..ATTEMPTS {
            if let Some(report) = pool.install(|| self.attempt())? {
                return Ok(report);
            }
        }
        Err(Error::Conflict(format!(
            "other indexers committed first {ATTEMPTS} times in a row: their work stands, so run this again later"
        )))
    }

    fn pool(&self) -> Result<rayon::ThreadPool> {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(self.thread_count()).build();
        pool.map_err(|cause| Error::external("threads", cause))
    }

    fn thread_count(&self) -> usize {
        parallel::thread_count(self.threads).min(self.memory / MEMORY_A_THREAD).max(1)
    }

    /// What decoding and the files leave of the budget.
    fn catalog_memory(&self, files: usize) -> usize {
        let others = self.thread_count() * DECODING_MEMORY + files * MEMORY_A_FILE;
        self.memory.saturating_sub(others).max(self.memory / 8).max(1 << 20)
    }

    fn plan<'a>(&self, old: Option<Old<'a>>, replaces_all: bool) -> Result<Plan<'a>> {
        let remembered = old.filter(|_| !(self.afresh && self.options.names_columns()));
        let remembered = remembered.map_or_else(Settings::default, |old| old.table.head.settings.clone());
        let mut settings = self.options.apply(&remembered)?;
        let old_target = old.map(|old| old.catalog.target_false_candidates());
        let target = self.false_candidates.or(old_target).unwrap_or(DEFAULT_FALSE_CANDIDATES);
        let reusable = old.filter(|old| {
            let has_substrings = settings.columns.iter().any(|column| column.substrings);
            !(self.afresh || replaces_all || old.table.is_v1)
                && settings.columns == remembered.columns
                && (settings.substring_length == remembered.substring_length || !has_substrings)
                && Some(target) == old_target
        });
        let files = self.data_files(&settings, reusable)?;
        let changed =
            settings.columns.iter_mut().zip(0..).filter(|(new, at)| remembered.columns.get(*at) != Some(new));
        find_columns(&self.source, &files, changed.map(|(column, _)| column))?;
        Ok(Plan { settings, target, reusable, files })
    }

    /// `None` if another indexer committed first.
    fn attempt(&self) -> Result<Option<IndexReport>> {
        // Looking before taking the lock means that a mistake leaves no empty index behind.
        let before = self.existing()?;
        let old = before.as_ref().map(|(catalog, table)| Old { catalog, table });
        let replaces_all = self.shards.as_ref().is_some_and(|shards| shards.replace_all);
        let Plan { settings, target, reusable, mut files } = self.plan(old, replaces_all)?;

        let mut update = self.begin(target, files.len())?;
        let seen = old.map(|old| (old.catalog.generation(), old.catalog.attachment()));
        if !self.afresh && update.base().map(|base| (base.generation(), base.attachment())) != seen {
            return Ok(None);
        }
        let mut refreshed = None;
        if let Some(old) = reusable {
            old.catalog.verify_checksums()?;
            refreshed = Some(self.apply(&settings, &files, &mut update, Some(old))?)
                .filter(|(_, report)| report.indexed == 0 || self.shards.is_some() || !update.is_outgrown());
        }
        let rebuilt = old.is_some() && refreshed.is_none();
        let (table, mut report) = match refreshed {
            Some(refreshed) => refreshed,
            None => {
                if reusable.is_some() && self.files.is_some() {
                    files = self.data_files(&settings, None)?;
                }
                update.clear();
                self.apply(&settings, &files, &mut update, None)?
            }
        };
        drop(files);
        report.removed = old.map_or(0, |old| count_removed(old.table, &table));
        report.rebuilt = rebuilt;
        report.columns = settings.columns.into_iter().map(|column| column.name).collect();

        update.set_attachment(table.to_bytes()?);
        drop(table);
        check_not_stopped(&self.stop)?;
        let Commit::Done(catalog) = update.try_commit()? else { return Ok(None) };
        report.row_groups = catalog.segment_count();
        report.size = catalog.size();
        report.false_candidates = catalog.expected_false_candidates();
        Ok(Some(report))
    }

    fn existing(&self) -> Result<Option<(Catalog, Table)>> {
        let with_table = |catalog: Catalog| Table::of(&catalog).map(|table| (catalog, table));
        match Catalog::open_in(&*self.storage).and_then(|catalog| catalog.map(with_table).transpose()) {
            Err(Error::Damaged(_)) if self.afresh && self.options.names_columns() => Ok(None),
            other => other,
        }
    }

    fn data_files(&self, settings: &Settings, old: Option<Old>) -> Result<Vec<SourceFile>> {
        match &self.files {
            Some(paths) => {
                given_data(&*self.source, paths, |path| old.is_some_and(|old| old.table.has_indexed(path)))
            }
            None => list_data(&*self.source, &Exclusions::new(&settings.excluded, "")?),
        }
    }

    fn apply(
        &self,
        settings: &Settings,
        files: &[SourceFile],
        update: &mut Update<IndexedColumns>,
        old: Option<Old>,
    ) -> Result<(Table, IndexReport)> {
        let shards = self.shards.as_ref().map_or(&[][..], |shards| &shards.catalogs);
        let merged =
            Merged::new(shards, update, (settings, files, self.files.is_some()), old.map(|old| old.table))?;
        self.refresh(settings, files, &merged).run(update, old)
    }

    fn refresh<'a>(
        &'a self,
        settings: &'a Settings,
        files: &'a [SourceFile],
        merged: &'a Merged,
    ) -> Refresh<'a> {
        let is_given = self.files.is_some();
        Refresh {
            source: &self.source,
            settings,
            files,
            is_given,
            on_progress: &*self.on_progress,
            stop: &self.stop,
            merged,
        }
    }

    fn update_options(&self, false_candidates: f64, files: usize) -> UpdateOptions {
        UpdateOptions::default()
            .memory_budget(self.catalog_memory(files))
            .threads(self.thread_count())
            .false_candidates(false_candidates)
    }

    fn begin(&self, false_candidates: f64, files: usize) -> Result<Update<IndexedColumns>> {
        let options = self.update_options(false_candidates, files);
        if self.afresh {
            options.begin_afresh(self.storage.clone())
        } else {
            options.begin(self.storage.clone())
        }
    }
}

fn count_removed(old: &Table, new: &Table) -> usize {
    let is_data = |&entry: &usize| old.entries()[entry].content != Content::NotParquet;
    (0..old.entries().len())
        .filter(is_data)
        .filter(|&entry| new.find(old.path(entry), entry).is_none())
        .count()
}

impl fmt::Debug for Indexer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Indexer");
        fields.field("location", &self.source.location()).field("options", &self.options);
        fields.finish_non_exhaustive()
    }
}
