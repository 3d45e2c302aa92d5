//! Makes and updates an index, here or in shards.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, PoisonError};

use pyo3::prelude::*;
use pyo3::types::PyDict;
use segfilter::parquet::{self, IndexReport};

use super::lake::Lake;
use crate::errors::{InvalidError, OrRaise};
use crate::long_call::{Job, long_call, pool};

/// `segfilter._source.Request`.
#[derive(FromPyObject)]
struct Request {
    columns: Vec<String>,
    bounds: Vec<String>,
    substrings: Vec<String>,
    exclude: Vec<String>,
    false_candidates: Option<f64>,
    memory: Option<usize>,
    threads: Option<usize>,
    rebuild: bool,
    field_ids: Vec<(String, i32)>,
    aliases: Vec<(String, String)>,
    files: Option<Vec<String>>,
}

#[pyclass(frozen, module = "segfilter._native")]
pub struct Indexer(parquet::Indexer);

#[pymethods]
impl Indexer {
    #[new]
    fn new(lake: &Lake, request: Request) -> PyResult<Self> {
        let mut indexer = (lake.indexer().or_raise()?.columns(request.columns).bounds(request.bounds))
            .substrings(request.substrings)
            .exclude(request.exclude)
            .rebuild(request.rebuild);
        indexer = request.false_candidates.into_iter().fold(indexer, parquet::Indexer::false_candidates);
        indexer = request.memory.into_iter().fold(indexer, parquet::Indexer::memory_budget);
        indexer = request.threads.into_iter().fold(indexer, parquet::Indexer::threads);
        indexer = request.files.into_iter().fold(indexer, parquet::Indexer::files);
        indexer =
            request.field_ids.into_iter().fold(indexer, |indexer, (column, id)| indexer.field_id(column, id));
        indexer = request
            .aliases
            .into_iter()
            .fold(indexer, |indexer, (column, other)| indexer.alias(column, other));
        Ok(Self(indexer))
    }

    fn run<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let indexer = self.0.clone();
        to_dict(py, long_call(py, "indexing", move |job| watched(indexer, job).run())?)
    }

    fn sharded(&self, py: Python<'_>, count: usize) -> PyResult<ShardedRun> {
        let (indexer, pool, job) = (self.0.clone(), pool(py, 0)?, Arc::new(Job::default()));
        let indexer = indexer.stop_on(job.stop.clone());
        let run = long_call(py, "listing", move |_| pool.install(|| indexer.sharded(count)))?;
        Ok(ShardedRun { run: Mutex::new(Some(run.into())), job })
    }

    fn run_shard(&self, py: Python<'_>, task: Vec<u8>) -> PyResult<Vec<u8>> {
        let indexer = self.0.clone();
        long_call(py, "indexing", move |job| watched(indexer, job).run_shard(&task))
    }

    fn is_outgrown(&self, py: Python<'_>) -> PyResult<bool> {
        py.detach(|| self.0.is_outgrown()).or_raise()
    }
}

fn watched(indexer: parquet::Indexer, job: Arc<Job>) -> parquet::Indexer {
    indexer.stop_on(job.stop.clone()).on_progress(move |progress| {
        job.done.store(progress.done, Relaxed);
        job.total.store(progress.total, Relaxed);
    })
}

#[pyclass(frozen, module = "segfilter._native")]
pub struct ShardedRun {
    run: Mutex<Option<Arc<parquet::ShardedRun>>>,
    job: Arc<Job>,
}

#[pymethods]
impl ShardedRun {
    fn tasks(&self) -> PyResult<Vec<Vec<u8>>> {
        Ok(self.open()?.tasks().into())
    }

    fn merge<'py>(&self, py: Python<'py>, answers: Vec<Vec<u8>>) -> PyResult<Bound<'py, PyDict>> {
        let run = self.open()?;
        to_dict(py, long_call(py, "merging", move |_| run.merge(&answers))?)
    }

    /// Stops a merge that was interrupted, and deletes what the tasks wrote.
    fn close(&self, py: Python<'_>) {
        self.job.stop.store(true, Relaxed);
        let run = self.run.lock().unwrap_or_else(PoisonError::into_inner).take();
        py.detach(|| drop(run));
    }
}

impl ShardedRun {
    fn open(&self) -> PyResult<Arc<parquet::ShardedRun>> {
        let run = self.run.lock().unwrap_or_else(PoisonError::into_inner).clone();
        run.ok_or_else(|| InvalidError::new_err("the run is closed"))
    }
}

/// The fields of `segfilter.IndexReport`.
fn to_dict(py: Python<'_>, report: IndexReport) -> PyResult<Bound<'_, PyDict>> {
    let fields = PyDict::new(py);
    macro_rules! copy {
        ($($field:ident),*) => { $(fields.set_item(stringify!($field), report.$field)?;)* };
    }
    copy!(indexed, unchanged, removed, rebuilt, unreadable, columns, row_groups, size, false_candidates);
    Ok(fields)
}
