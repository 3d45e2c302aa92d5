//! Where some data and its index are.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::types::PyBytes;
use segfilter::object_store::RemoteFolder;
use segfilter::parquet::{self, Location, Source, SourceFile};
use segfilter::{Error, Result};

use super::table_files::TableFiles;
use crate::errors::OrRaise;

pub type Options = HashMap<String, String>;

#[pyclass(frozen, module = "segfilter._native")]
pub struct Lake {
    pub data: Location,
    /// `None` is the default place.
    index: Option<Location>,
    source: Arc<dyn Source>,
    is_table: bool,
}

#[pymethods]
impl Lake {
    #[new]
    fn new(data: PathBuf, index: Option<PathBuf>, options: Options, is_table: bool) -> PyResult<Self> {
        let data = locate(data, &options).or_raise()?;
        let index = index.map(|index| locate(index, &options)).transpose().or_raise()?;
        let mut source = data.source().or_raise()?;
        if is_table {
            source = Arc::new(TableFiles::new(source, options));
        }
        Ok(Self { data, index, source, is_table })
    }

    /// The data's absolute path, unless it is in an object store.
    #[getter]
    fn local_root(&self) -> Option<String> {
        matches!(self.data, Location::Local(_)).then(|| self.source.location())
    }

    /// The path or URL of a file in a folder.
    fn full_name(&self, path: &str) -> String {
        self.data.full_name(path)
    }

    fn open_file(&self, py: Python<'_>, path: &str) -> PyResult<RemoteFile> {
        let missing = || Error::Io { path: Some(path.into()), cause: std::io::ErrorKind::NotFound.into() };
        let file = py.detach(|| self.source.find(&[path])?.pop().flatten().ok_or_else(missing)).or_raise()?;
        Ok(RemoteFile { source: self.source.clone(), file })
    }
}

impl Lake {
    fn index_location(&self) -> Result<Location> {
        self.index.clone().map_or_else(|| self.data.index_location(), Ok)
    }

    pub fn indexer(&self) -> Result<parquet::Indexer> {
        let storage = self.index_location()?.storage(|| {})?;
        Ok(parquet::Indexer::new(self.source.clone(), storage).threads(self.data.threads()))
    }

    pub fn open_index(&self) -> Result<parquet::Index> {
        match self.is_table {
            true => parquet::Index::open(self.source.clone(), self.index_location()?.storage(|| {})?),
            false => parquet::Index::at(&self.data, self.index.as_ref()),
        }
    }
}

pub fn locate(name: PathBuf, options: &Options) -> Result<Location> {
    match name.to_str().filter(|name| name.contains("://") && !name.starts_with("file:")) {
        Some(url) => RemoteFolder::from_url_with(url, options.clone()).map(Location::Remote),
        None => Location::parse(name),
    }
}

/// One version of one file, for an engine to read through the index's own connection.
#[pyclass(frozen, module = "segfilter._native")]
pub struct RemoteFile {
    source: Arc<dyn Source>,
    file: SourceFile,
}

#[pymethods]
impl RemoteFile {
    #[getter]
    fn size(&self) -> u64 {
        self.file.size
    }

    fn read<'py>(&self, py: Python<'py>, start: u64, end: u64) -> PyResult<Bound<'py, PyBytes>> {
        Ok(PyBytes::new(py, &py.detach(|| self.source.read(&self.file, start..end)).or_raise()?))
    }
}
