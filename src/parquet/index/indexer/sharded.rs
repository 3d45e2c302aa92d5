//! One run of an indexer, with the reading spread over processes or machines.

use std::cmp::Reverse;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::{IndexReport, Indexer, Plan};
use crate::catalog::{Catalog, Storage};
use crate::error::{Error, Result};
use crate::parquet::index::ingest::Ingested;
use crate::parquet::index::refresh::{Old, is_current};
use crate::parquet::index::shard::{
    Answer, FINDINGS, Findings, Merged, NAME_PREFIX, ReadFile, ShardStorage, Task, decode, encode,
};
use crate::parquet::index::table::{Content, Table};
use crate::parquet::source::SourceFile;

/// Each shard numbers its segments from a multiple of this. No catalog holds more.
const SEGMENTS_A_SHARD: u64 = 1 << 32;
/// Bounds what a failed task has to read again.
const BYTES_A_SHARD: u64 = 16 << 30;
/// The least that a catalog takes.
const LEAST_FALSE_CANDIDATES: f64 = 1e-9;
/// Shards' files that are older than this were left by a run that was killed.
const LONGEST_RUN: Duration = Duration::from_secs(7 * 24 * 60 * 60);

/// A run whose files are read by [tasks](Self::tasks) elsewhere, and [merged](Self::merge) in one commit.
///
/// The tasks write beside the index, so all machines must share its storage. Dropping this deletes what
/// they wrote.
///
/// ```no_run
/// use segfilter::parquet::Indexer;
///
/// let run = Indexer::folder("data")?.columns(["trace_id"]).sharded(8)?;
/// // Each of these calls may be made on another machine.
/// let answers = run.tasks().iter().map(|task| Indexer::folder("data")?.run_shard(task));
/// run.merge(&answers.collect::<Result<Vec<_>, _>>()?)?;
/// # Ok::<(), segfilter::Error>(())
/// ```
#[derive(Debug)]
pub struct ShardedRun {
    indexer: Indexer,
    prefix: String,
    tasks: Vec<Vec<u8>>,
    replaces_all: bool,
}

/// What an indexer merges.
#[derive(Clone, Default)]
pub(super) struct Shards {
    pub catalogs: Vec<Catalog>,
    /// Whether they are of all files, because the old index is outgrown.
    pub replace_all: bool,
}

impl Indexer {
    /// Divides the files that a run would read into `count` tasks of about the same size. There are fewer
    /// for few files, and more for very many bytes.
    pub fn sharded(&self, count: usize) -> Result<ShardedRun> {
        let before = self.existing()?;
        let old = before.as_ref().map(|(catalog, table)| Old { catalog, table });
        let replaces_all = old.is_some_and(|old| old.catalog.is_outgrown());
        let Plan { settings, target, reusable, mut files } = self.plan(old, replaces_all)?;
        if let Some(Old { table, .. }) = reusable {
            let entry = |file: &SourceFile| table.find(&file.path, 0).map(|entry| &table.entries()[entry]);
            files.retain(|file| !entry(file).is_some_and(|own| is_current(own, file, self.files.is_some())));
        }
        // This makes a local folder, for the tasks to write in.
        drop(self.storage.lock()?);

        let bytes: u64 = files.iter().map(|file| file.size).sum();
        let count = count.max(bytes.div_ceil(BYTES_A_SHARD) as usize).max(1).min(files.len());
        let mut shares = vec![(0, Vec::new()); count];
        files.sort_by_key(|file| Reverse(file.size));
        for SourceFile { path, size, identity } in files {
            if let Some((bytes, files)) = shares.iter_mut().min_by_key(|(bytes, files)| (*bytes, files.len()))
            {
                *bytes += size;
                files.push((path, size, identity));
            }
        }

        // False candidates add up. New shards of an index take its size, and those of a new one a share of its target.
        let capacity = reusable.map(|old| old.catalog.capacity()).filter(|&pairs| pairs > 0);
        let share = if capacity.is_some() { target } else { target / count as f64 };
        let first_shard = reusable.map_or(0, |old| old.table.next_segment().div_ceil(SEGMENTS_A_SHARD));
        let prefix = format!("{NAME_PREFIX}{}", random_name()?);
        let tasks = shares.into_iter().zip(first_shard..).map(|((_, files), number)| {
            encode(&Task {
                prefix: prefix.clone(),
                settings: settings.clone(),
                false_candidates: share.max(LEAST_FALSE_CANDIDATES),
                capacity,
                first_segment: number * SEGMENTS_A_SHARD,
                files,
            })
        });
        Ok(ShardedRun { tasks: tasks.collect::<Result<_>>()?, indexer: self.clone(), prefix, replaces_all })
    }

    /// Does one of a [`ShardedRun`]'s tasks, and returns its answer. It may be done any number of times.
    ///
    /// Of this indexer it uses only the source, the storage, the threads and the memory.
    pub fn run_shard(&self, task: &[u8]) -> Result<Vec<u8>> {
        let task: Task = decode(task)?;
        let prefix = format!("{}{}", task.prefix, random_name()?);
        let storage = Arc::new(ShardStorage {
            shared: self.storage.clone(),
            prefix: prefix.clone(),
            manifest: None.into(),
        });
        let options = self.update_options(task.false_candidates, task.files.len());
        let options = task.capacity.into_iter().fold(options, |options, pairs| options.capacity(pairs));
        let mut update = options.begin(storage.clone())?;

        let files = Vec::from_iter(
            task.files.iter().map(|(path, size, identity)| SourceFile::new(path, *size, identity)),
        );
        let mut none = Merged::default();
        none.next_segment = task.first_segment;
        let refresh = self.refresh(&task.settings, &files, &none);
        let (outcomes, shapes) = self
            .pool()?
            .install(|| refresh.read(&update, &Table::default(), &vec![None; files.len()], &[]))?;
        let read = task.files.into_iter().zip(outcomes).filter_map(|(file, outcome)| match outcome? {
            Ingested::Indexed { content: Content::Indexed { first, row_groups, shape }, digest, bounds } => {
                Some(ReadFile { file, first, row_groups, shape, digest, bounds })
            }
            _ => None,
        });
        update.attach_file(
            FINDINGS,
            encode(&Findings { settings: task.settings, shapes, files: read.collect() })?,
        );
        update.commit()?;
        encode(&Answer {
            prefix,
            manifest: storage.read_manifest()?.map_or_else(Vec::new, |(bytes, _)| bytes),
        })
    }
}

impl ShardedRun {
    /// What to pass to [`Indexer::run_shard`].
    pub fn tasks(&self) -> &[Vec<u8>] {
        &self.tasks
    }

    /// Commits the tasks' answers, at most one for each. Files that they lack, or that have changed since,
    /// are read here.
    ///
    /// It does not rebuild an index that this [outgrows](Indexer::is_outgrown). The next sharded run does.
    pub fn merge(&self, answers: &[Vec<u8>]) -> Result<IndexReport> {
        let mut catalogs = Vec::new();
        for answer in answers {
            let Answer { prefix, manifest } = decode(answer)?;
            if !prefix.starts_with(&self.prefix) {
                return Err(Error::Mismatch("a shard belongs to another run".into()));
            }
            let shared = self.indexer.storage.clone();
            catalogs.extend(Catalog::open_in(&ShardStorage {
                shared,
                prefix,
                manifest: Mutex::new(Some(manifest)),
            })?);
        }
        // A new index takes the size of the first.
        catalogs.sort_by_key(|catalog| Reverse(catalog.capacity()));
        Indexer { shards: Some(Shards { catalogs, replace_all: self.replaces_all }), ..self.indexer.clone() }
            .run()
    }
}

impl Drop for ShardedRun {
    /// What cannot be deleted now is left for a later run.
    fn drop(&mut self) {
        for file in self.indexer.storage.list().unwrap_or_default() {
            let is_abandoned = file.modified.elapsed().is_ok_and(|age| age > LONGEST_RUN);
            if file.name.starts_with(if is_abandoned { NAME_PREFIX } else { &self.prefix }) {
                let _ = self.indexer.storage.delete(&file.name);
            }
        }
    }
}

fn random_name() -> Result<String> {
    let number = getrandom::u64().map_err(|cause| Error::external("random source", cause.to_string()))?;
    Ok(format!("{number:016x}-"))
}
