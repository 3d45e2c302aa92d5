//! Where the data files are.

pub(super) mod exclusions;
pub(super) mod folder;
pub(super) mod location;
pub(super) mod names;
mod table_formats;
mod walk;
mod writers;

use std::collections::HashMap;
use std::ops::Range;

use bytes::Bytes;
use exclusions::Exclusions;
use rayon::prelude::*;

use crate::error::{Error, Result};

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

    /// Every file in the tree, Parquet or not, in any order. A partial listing must be an error. If a file is
    /// added and then another deleted meanwhile, as a compaction does, the listing must have one of the two.
    fn list(&self) -> Result<Vec<SourceFile>>;

    /// [`list`](Self::list), less what is excluded. A source can override it so as not to enter such folders.
    fn list_without(&self, exclusions: &Exclusions) -> Result<Vec<SourceFile>> {
        let mut files = self.list()?;
        files.retain(|file| !exclusions.covers(&file.path));
        Ok(files)
    }

    /// Looks each of these files up, and gives `None` for one that is missing. By default it lists them all.
    fn find(&self, paths: &[&str]) -> Result<Vec<Option<SourceFile>>> {
        let all = self.list()?;
        let all: HashMap<_, _> = all.iter().map(|file| (&*file.path, file)).collect();
        Ok(paths.iter().map(|path| all.get(path).map(|&file| file.clone())).collect())
    }

    /// Exactly these bytes of exactly this version: it must fail if the file has another identity by now.
    fn read(&self, file: &SourceFile, range: Range<u64>) -> Result<Bytes>;
}

/// Fewer files than this are not worth starting threads for.
const MANY_FILES: usize = 4096;

/// The files that may hold rows, in order of path.
pub fn list_data(source: &dyn Source, exclusions: &Exclusions) -> Result<Vec<SourceFile>> {
    let mut files = source.list_without(exclusions)?;
    table_formats::check_listing(&source.location(), &files)?;
    files.retain(|file| !names::is_bookkeeping(&file.path));
    let by_path = |one: &SourceFile, other: &SourceFile| one.path.cmp(&other.path);
    if files.len() < MANY_FILES {
        files.sort_unstable_by(by_path);
    } else {
        files.par_sort_unstable_by(by_path);
    }
    files.dedup_by(|one, other| one.path == other.path);
    Ok(files)
}

/// The files of a given list, in order of path. Only those that are not `known` are looked up: the others
/// come without a size or an identity, and so do any that are missing.
pub fn given_data(
    source: &dyn Source,
    paths: &[String],
    known: impl Fn(&str) -> bool,
) -> Result<Vec<SourceFile>> {
    let mut files: Vec<_> = paths.iter().map(|path| SourceFile::new(path, 0, "")).collect();
    files.sort_unstable_by(|one, other| one.path.cmp(&other.path));
    files.dedup_by(|one, other| one.path == other.path);
    if let Some(file) =
        files.iter().find(|file| file.path.split('/').any(|part| matches!(part, "" | "." | "..")))
    {
        return Err(Error::Invalid(format!("{:?} is not a path below {:?}", file.path, source.location())));
    }
    let unknown: Vec<_> = files.iter_mut().filter(|file| !known(&file.path)).collect();
    if !unknown.is_empty() {
        let found = source.find(&unknown.iter().map(|file| &*file.path).collect::<Vec<_>>())?;
        unknown.into_iter().zip(found).for_each(|(file, found)| _ = found.map(|found| *file = found));
    }
    Ok(files)
}
