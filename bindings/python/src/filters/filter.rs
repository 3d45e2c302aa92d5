//! `segfilter.Filter`.

use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::{PyBytes, PyType};
use segfilter::scheme::{Dynamic, SchemeId};
use segfilter::{Builder, Policy};

use super::answers::{Slots, answer};
use super::chunks::for_each_chunk;
use super::keys::{Key, Visitor, mismatch, visit};
use crate::errors::OrRaise;
use crate::long_call::long_call;

/// So many keys build in under a millisecond, which is not worth a thread.
const QUICK_BUILD_KEYS: usize = 1 << 16;

/// An immutable filter of any kind. `key in filter` is False only if the key is absent.
#[pyclass(frozen, module = "segfilter")]
pub struct Filter(pub segfilter::Filter<'static>);

#[pymethods]
impl Filter {
    /// Builds a filter from an iterable or a column, by a policy such as "ribbon:fpr=0.001". Nulls are skipped.
    #[staticmethod]
    #[pyo3(signature = (keys, policy = None, *, segment = None))]
    fn build(keys: &Bound<'_, PyAny>, policy: Option<&str>, segment: Option<u64>) -> PyResult<Self> {
        let policy = policy.map_or_else(|| Ok(Policy::default()), str::parse).or_raise()?;
        let (mut collector, mut count) = (Collector { policy, builder: None }, 0);
        for_each_chunk(keys, |chunk| {
            count += chunk.len();
            keys.py().detach(|| visit(chunk, &mut collector))
        })?;
        let mut builder = collector
            .builder
            .map_or_else(|| Builder::with_scheme(policy, SchemeId::Bytes), |(_, builder)| builder);
        segment.inspect(|&id| _ = builder.segment(id));
        if count <= QUICK_BUILD_KEYS {
            return keys.py().detach(|| builder.finish()).or_raise().map(Self);
        }
        long_call(keys.py(), "building", move |_| builder.threads(0).finish()).map(Self)
    }

    /// Reads a file into memory, and verifies it.
    #[staticmethod]
    #[pyo3(signature = (path, *, segment = None))]
    fn load(py: Python<'_>, path: PathBuf, segment: Option<u64>) -> PyResult<Self> {
        py.detach(|| segfilter::Filter::options().segment(segment).load(path)).or_raise().map(Self)
    }

    /// Maps a file, so that processes share its memory. Nobody may write into or truncate it meanwhile.
    /// Replacing it, as `save` does, is fine.
    #[staticmethod]
    #[pyo3(signature = (path, *, segment = None))]
    fn map(py: Python<'_>, path: PathBuf, segment: Option<u64>) -> PyResult<Self> {
        // SAFETY: the caller is told what is asked of the file, as by Python's own `mmap`.
        py.detach(|| unsafe { segfilter::Filter::options().segment(segment).map(path) }).or_raise().map(Self)
    }

    /// Opens what `to_bytes` returned, or a file's content.
    #[staticmethod]
    #[pyo3(signature = (block, segment = None))]
    fn from_bytes(py: Python<'_>, block: PyBackedBytes, segment: Option<u64>) -> PyResult<Self> {
        py.detach(|| segfilter::Filter::options().segment(segment).new_filter(block)).or_raise().map(Self)
    }

    #[inline]
    fn __contains__(&self, key: &Bound<'_, PyAny>) -> PyResult<bool> {
        let key = Key::of(key)?;
        Ok(self.may_hold(key.scheme())?
            && match key {
                Key::Bytes(key) => self.0.may_contain(key),
                Key::Integer(key) => self.0.may_contain(key),
            })
    }

    /// An answer for each key: a column of the same library for a column, and otherwise a list.
    fn may_contain_batch<'py>(&self, keys: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        answer(keys, |chunk, answers| {
            keys.py().detach(|| visit(chunk, &mut Prober { filter: self, answers }))
        })
    }

    /// Writes the filter to a file, atomically and durably.
    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        py.detach(|| self.0.save(path)).or_raise()
    }

    /// The content of the file that `save` writes.
    fn to_bytes<'py>(&self, py: Python<'py>) -> Bound<'py, PyBytes> {
        PyBytes::new(py, self.0.as_bytes())
    }

    /// Its algorithm, such as "ribbon".
    #[getter]
    fn kind(&self) -> String {
        self.0.kind().to_string()
    }

    /// What its keys are: "bytes", which includes text, or "integers".
    #[getter]
    fn scheme(&self) -> String {
        self.0.scheme().to_string()
    }

    /// How many distinct keys it holds. For a Bloom filter that is an estimate.
    #[getter]
    fn key_count(&self) -> u64 {
        self.0.key_count()
    }

    /// The share of absent keys that pass.
    #[getter]
    fn expected_rate(&self) -> f64 {
        self.0.expected_rate()
    }

    /// The size of its file.
    #[getter]
    fn nbytes(&self) -> usize {
        self.0.as_bytes().len()
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyAny>, Bound<'py, PyAny>)> {
        let arguments = (self.to_bytes(py), self.0.segment()).into_pyobject(py)?;
        Ok((PyType::new::<Self>(py).getattr("from_bytes")?, arguments.into_any()))
    }

    fn __repr__(&self) -> String {
        format!("<segfilter.Filter: {}, {} keys, {} bytes>", self.kind(), self.key_count(), self.nbytes())
    }
}

impl Filter {
    /// An empty iterable does not tell what its keys would have been, so an empty filter lacks keys of any scheme.
    #[inline]
    fn may_hold(&self, given: SchemeId) -> PyResult<bool> {
        match self.0.scheme() {
            own if own == given => Ok(true),
            _ if self.0.key_count() == 0 && self.0.expected_rate() == 0.0 => Ok(false),
            own => Err(mismatch(own, given)),
        }
    }
}

/// A builder for the scheme of the first key.
struct Collector {
    policy: Policy,
    builder: Option<(SchemeId, Builder<Dynamic>)>,
}

impl Collector {
    fn add(&mut self, given: SchemeId, mut keys: impl Iterator<Item: segfilter::Key>) -> PyResult<()> {
        match self.builder.get_or_insert_with(|| (given, Builder::with_scheme(self.policy, given))) {
            (own, builder) if *own == given => keys.try_for_each(|key| builder.try_add(key)).or_raise(),
            (own, _) => Err(mismatch(*own, given)),
        }
    }
}

impl Visitor for Collector {
    fn bytes<'a>(&mut self, keys: impl Iterator<Item = &'a [u8]>) -> PyResult<()> {
        self.add(SchemeId::Bytes, keys)
    }

    fn integers(&mut self, keys: impl Iterator<Item = u64>) -> PyResult<()> {
        self.add(SchemeId::Integers, keys)
    }
}

struct Prober<'a> {
    filter: &'a Filter,
    answers: Slots<'a>,
}

impl Prober<'_> {
    fn probe(&mut self, given: SchemeId, keys: impl Iterator<Item: segfilter::Query>) -> PyResult<()> {
        match self.filter.may_hold(given)? {
            true => self.answers.fill(self.filter.0.may_contain_each(keys)),
            false => self.answers.fill(keys.map(|_| false)),
        }
        Ok(())
    }
}

impl Visitor for Prober<'_> {
    fn bytes<'a>(&mut self, keys: impl Iterator<Item = &'a [u8]>) -> PyResult<()> {
        self.probe(SchemeId::Bytes, keys)
    }

    fn integers(&mut self, keys: impl Iterator<Item = u64>) -> PyResult<()> {
        self.probe(SchemeId::Integers, keys)
    }
}
