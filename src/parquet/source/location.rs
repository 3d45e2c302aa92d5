//! From a path or a URL to the files that are there, and to their index.

use std::path::{self, Component, Path, PathBuf};
use std::sync::Arc;

use percent_encoding::percent_decode_str;

use super::Source;
use super::folder::Folder;
use crate::catalog::{self, Storage};
use crate::error::{Error, Result};
#[cfg(feature = "object-store")]
use crate::object_store::RemoteFolder;

/// A folder of data or of an index, as a user names it: a local path, or a URL such as `s3://lake/logs`.
///
/// ```no_run
/// use segfilter::parquet::{Index, Indexer, Location};
///
/// let logs = Location::parse("data/logs")?;
/// Indexer::at(&logs, None)?.columns(["trace_id"]).run()?;
/// let index = Index::at(&logs, None)?;
/// # Ok::<(), segfilter::Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Location {
    /// On a local disk.
    Local(PathBuf),
    /// In an object store.
    #[cfg(feature = "object-store")]
    Remote(RemoteFolder),
}

impl Location {
    /// A `file:` URL is a local path. Any other is opened with the settings in the environment.
    pub fn parse(name: impl AsRef<Path>) -> Result<Self> {
        Self::parse_with(name.as_ref(), |_url| {
            #[cfg(feature = "object-store")]
            return RemoteFolder::from_url(_url).map(Self::Remote);
            #[cfg(not(feature = "object-store"))]
            Err(Error::Unsupported("a URL needs segfilter's `object-store` feature".into()))
        })
    }

    /// [`parse`](Self::parse), for a caller that has its own way to open a URL.
    pub(crate) fn parse_with(name: &Path, open: impl FnOnce(&str) -> Result<Self>) -> Result<Self> {
        match name.to_str() {
            Some(url) if url.starts_with("file:/") => local_path(url).map(|path| Self::Local(path.into())),
            Some(url) if url.contains("://") => open(url),
            _ => Ok(Self::Local(name.into())),
        }
    }

    /// The data files in it.
    pub fn source(&self) -> Result<Arc<dyn Source>> {
        Ok(match self {
            Self::Local(path) if path.to_str().is_none() => {
                return Err(Error::Unsupported(format!("the folder's name, {path:?}, is not UTF-8")));
            }
            Self::Local(path) => Arc::new(Folder::new(path)?),
            #[cfg(feature = "object-store")]
            Self::Remote(folder) => Arc::new(folder.clone()),
        })
    }

    /// The folder as the storage of an index. `on_wait` is called before waiting for another indexer's lock.
    pub fn storage(&self, on_wait: impl Fn() + Send + Sync + 'static) -> Result<Arc<dyn Storage>> {
        Ok(match self {
            Self::Local(path) => Arc::new(
                catalog::Folder::new(path::absolute(path).map_err(Error::at(path))?).on_wait(on_wait),
            ),
            #[cfg(feature = "object-store")]
            Self::Remote(folder) => Arc::new(folder.clone()),
        })
    }

    /// Where its index is by default: `DIR.segfilter`, beside it.
    pub fn index_location(&self) -> Result<Self> {
        match self {
            Self::Local(path) => Folder::new(path)?.index_path().map(Self::Local),
            #[cfg(feature = "object-store")]
            Self::Remote(folder) => folder.index_folder().map(Self::Remote),
        }
    }

    /// How many threads read it well: 0, for one for each core, or more where they wait for a network.
    pub fn threads(&self) -> usize {
        match self {
            Self::Local(_) => 0,
            #[cfg(feature = "object-store")]
            Self::Remote(_) => RemoteFolder::THREADS,
        }
    }

    /// The path or URL of the file at a relative path in it.
    pub fn full_name(&self, relative: &str) -> String {
        match self {
            Self::Local(path) => path.join(relative).to_string_lossy().into_owned(),
            #[cfg(feature = "object-store")]
            Self::Remote(folder) => folder.url_of(relative),
        }
    }

    /// The relative path of a file that is named by one already, or as [`full_name`](Self::full_name) does,
    /// or by its absolute path or URL.
    pub fn relative_name(&self, name: &str) -> Result<String> {
        let is_absolute = name.starts_with("file:/") || name.contains("://") || Path::new(name).is_absolute();
        let below = match self {
            Self::Local(folder) => {
                let path = if name.starts_with("file:/") { local_path(name)? } else { name.into() };
                let below =
                    |folder: &Path| Some(Path::new(&path).strip_prefix(folder).ok()?.to_str()?.to_owned());
                below(folder)
                    .or_else(|| below(&path::absolute(folder).ok().filter(|_| is_absolute)?))
                    .or_else(|| below(&is_absolute.then(|| folder.canonicalize().ok())??))
            }
            #[cfg(feature = "object-store")]
            Self::Remote(folder) => {
                let rest = name.strip_prefix(&folder.url_of("")).or_else(|| name.strip_prefix(folder.url()));
                rest.map(|rest| percent_decode_str(rest).decode_utf8_lossy().into_owned())
            }
        };
        below
            .or_else(|| (!is_absolute).then(|| name.trim_prefix("./").into()))
            .ok_or_else(|| Error::Invalid(format!("{name:?} does not lie in {:?}", self.full_name(""))))
    }

    /// The folder that it lies in, and its name there.
    pub(crate) fn parent(&self) -> Option<(Self, String)> {
        match self {
            Self::Local(path) => {
                let climbs = path.components().any(|part| part == Component::ParentDir);
                let path = if climbs { path.canonicalize() } else { path::absolute(path) }.ok()?;
                Some((Self::Local(path.parent()?.into()), path.file_name()?.to_str()?.into()))
            }
            #[cfg(feature = "object-store")]
            Self::Remote(folder) => {
                let (parent, name) = folder.url().trim_end_matches('/').rsplit_once('/')?;
                let parent = RemoteFolder::new(folder.store().clone(), parent)
                    .ok()
                    .filter(|_| !parent.ends_with('/'))?;
                Some((Self::Remote(parent), percent_decode_str(name).decode_utf8().ok()?.into()))
            }
        }
    }
}

fn local_path(url: &str) -> Result<String> {
    let path = url.strip_prefix("file://localhost").or_else(|| url.strip_prefix("file://"));
    let path = path.or_else(|| url.strip_prefix("file:")).filter(|path| path.starts_with('/'));
    let path = path.and_then(|path| percent_decode_str(path).decode_utf8().ok());
    path.map(String::from).ok_or_else(|| Error::Invalid(format!("{url:?} is not a local path")))
}
