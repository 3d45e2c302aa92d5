//! Where the data files are.

use std::ops::Range;

use bytes::Bytes;

use super::names;
use crate::error::Result;

/// One version of one file in a [`Source`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SourceFile {
    /// The path below the folder, with `/` between its parts.
    pub path: String,
    /// The length in bytes.
    pub size: u64,
    /// Changes whenever the content may have, as an ETag does. A file whose identity is empty is never
    /// ruled out.
    pub identity: String,
}

impl SourceFile {
    /// For a [`Source`] of your own.
    pub fn new(path: impl Into<String>, size: u64, identity: impl Into<String>) -> Self {
        Self { path: path.into(), size, identity: identity.into() }
    }
}

/// A tree of data files. [`Folder`](super::Folder) is the local one.
pub trait Source: Send + Sync {
    /// The folder's path or URL. A part such as `k=5` in it names a partition column.
    fn location(&self) -> String;

    /// Every file in the tree, Parquet or not, in any order. A partial listing must be an error.
    fn list(&self) -> Result<Vec<SourceFile>>;

    /// Exactly these bytes of exactly this version: it must fail if the file has another identity by now.
    fn read(&self, file: &SourceFile, range: Range<u64>) -> Result<Bytes>;
}

/// The files that may hold rows, in order of path.
pub(super) fn list_data(source: &dyn Source) -> Result<Vec<SourceFile>> {
    let mut files = source.list()?;
    files.retain(|file| !names::is_bookkeeping(&file.path));
    files.sort_unstable_by(|one, other| one.path.cmp(&other.path));
    files.dedup_by(|one, other| one.path == other.path);
    Ok(files)
}
