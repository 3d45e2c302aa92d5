//! An open index.

use std::sync::Arc;

use pyo3::prelude::*;
use segfilter::parquet::{self, Predicate};

use super::lake::Lake;
use super::predicates::{Names, literals, renamed};
use crate::errors::OrRaise;
use crate::long_call::{long_call, pool};

#[pyclass(frozen, module = "segfilter._native")]
pub struct Index {
    inner: Arc<parquet::Index>,
    threads: usize,
}

/// Each candidate's path and row groups, and what each comparison achieved.
type Pruned = (Vec<(String, Option<Vec<usize>>)>, Vec<String>);

#[pymethods]
impl Index {
    #[new]
    fn new(py: Python<'_>, lake: Py<Lake>) -> PyResult<Self> {
        let threads = lake.get().data.threads();
        let pool = pool(py, threads)?;
        Ok(Self {
            inner: long_call(py, "opening", move |_| pool.install(|| lake.get().open_index()))?.into(),
            threads,
        })
    }

    /// Each column's name, field id and other names.
    fn columns(&self) -> Vec<(String, Option<i32>, Vec<String>)> {
        let describe = |name: &String| {
            let (id, aliases) = self.inner.found_by(name).unwrap_or_default();
            (name.clone(), id, aliases.into())
        };
        self.inner.columns().iter().map(describe).collect()
    }

    /// The same index for a table's `files`, or else for those that the folder has now.
    fn covering(&self, py: Python<'_>, files: Option<Vec<String>>) -> PyResult<Self> {
        let inner = self
            .call(py, "listing", |index| files.map_or_else(|| index.listed(), |files| index.files(files)))?;
        Ok(Self { inner: inner.into(), threads: self.threads })
    }

    fn samples(&self, py: Python<'_>) -> PyResult<(Vec<String>, Vec<String>)> {
        py.detach(|| self.inner.samples()).or_raise().map(|samples| (samples.schemas, samples.partitions))
    }

    /// For each way in which files store a column: its name there, whether they have field ids, and their paths.
    #[allow(clippy::type_complexity, reason = "a tuple for Python")]
    fn stored_as(&self, column: &str) -> PyResult<Vec<(Option<String>, bool, Vec<String>)>> {
        let groups = self.inner.stored_as(column).or_raise()?;
        Ok(groups.into_iter().map(|group| (group.name, group.has_field_ids, group.files)).collect())
    }

    fn prune(
        &self,
        py: Python<'_>,
        condition: Option<String>,
        keys: Vec<(String, Bound<'_, PyAny>)>,
        names: Option<Names>,
    ) -> PyResult<Pruned> {
        let is_in = |(column, values)| Ok(Predicate::In { column, values: literals(&values)? });
        let mut parts = keys.into_iter().map(is_in).collect::<PyResult<Vec<_>>>()?;
        self.call(py, "looking up", move |index| {
            parts.extend(condition.as_deref().map(Predicate::parse).transpose()?);
            let predicate = Predicate::And(parts);
            let pruning = index.prune(&match &names {
                Some(names) => renamed(predicate, names),
                None => predicate,
            })?;
            let candidates = pruning.candidates.into_iter().map(|file| (file.path, file.row_groups));
            Ok((candidates.collect(), pruning.steps.iter().map(ToString::to_string).collect()))
        })
    }
}

impl Index {
    fn call<T: Send + 'static>(
        &self,
        py: Python<'_>,
        message: &str,
        work: impl FnOnce(&parquet::Index) -> segfilter::Result<T> + Send + 'static,
    ) -> PyResult<T> {
        let (index, pool) = (self.inner.clone(), pool(py, self.threads)?);
        long_call(py, message, move |_| pool.install(|| work(&index)))
    }
}
