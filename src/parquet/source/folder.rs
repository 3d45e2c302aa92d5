//! A data folder on a local disk.

use std::fmt::Write;
use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{self, Path, PathBuf};
use std::time::{Duration, SystemTime};

use bytes::Bytes;

use super::exclusions::Exclusions;
use super::{Source, SourceFile, table_formats, walk, writers};
use crate::error::{Error, Result};

/// A folder tree on a local disk. Symbolic links are followed.
///
/// A file's identity is its modification time, change time and inode.
#[derive(Clone, Debug)]
pub struct Folder {
    root: PathBuf,
}

impl Folder {
    /// Fails unless `path` is a folder.
    pub fn new(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        if !fs::metadata(path).map_err(Error::at(path))?.is_dir() {
            return Err(Error::at(path)(ErrorKind::NotADirectory.into()));
        }
        Ok(Self { root: path::absolute(path).map_err(Error::at(path))? })
    }

    /// Where its index is by default: `DIR.segfilter`, beside the folder.
    pub fn index_path(&self) -> Result<PathBuf> {
        let named = match self.root.file_name() {
            Some(_) => self.root.clone(),
            None => self.root.canonicalize().map_err(Error::at(&self.root))?,
        };
        let Some(mut name) = named.file_name().map(ToOwned::to_owned) else {
            return Err(Error::Invalid("nothing lies beside the root folder: give the index a path".into()));
        };
        name.push(".segfilter");
        Ok(named.with_file_name(name))
    }

    /// Looks up one file, as [`Source::list`] would give it.
    pub fn file(&self, relative: &str) -> Result<SourceFile> {
        let path = self.root.join(relative);
        Ok(describe(relative.into(), &fs::metadata(&path).map_err(Error::at(&path))?))
    }
}

impl Source for Folder {
    fn location(&self) -> String {
        self.root.to_string_lossy().replace(path::MAIN_SEPARATOR, "/")
    }

    fn list(&self) -> Result<Vec<SourceFile>> {
        self.list_without(&Exclusions::default())
    }

    fn list_without(&self, exclusions: &Exclusions) -> Result<Vec<SourceFile>> {
        table_formats::check_ancestors(&self.root)?;
        walk::list(&self.root, exclusions)
    }

    fn find(&self, paths: &[&str]) -> Result<Vec<Option<SourceFile>>> {
        let find = |path| match self.file(path) {
            Err(Error::Io { cause, .. }) if cause.kind() == ErrorKind::NotFound => Ok(None),
            found => found.map(Some),
        };
        paths.iter().copied().map(find).collect()
    }

    fn read(&self, file: &SourceFile, range: Range<u64>) -> Result<Bytes> {
        let path = self.root.join(&file.path);
        read_version(&path, file, range).map_err(Error::at(&path))
    }
}

fn read_version(path: &Path, version: &SourceFile, range: Range<u64>) -> io::Result<Bytes> {
    let mut file = File::open(path)?;
    // Every reader starts with the footer, so this is done once before any value is read.
    if range.end >= version.size {
        writers::make_writes_visible(&file)?;
    }
    // What is read once the tick is over belongs to the identity for good.
    std::thread::sleep(rest_of_tick(&file.metadata()?));
    let len = range.end.min(version.size).saturating_sub(range.start);
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(len as usize)?;
    file.seek(SeekFrom::Start(range.start))?;
    file.by_ref().take(len).read_to_end(&mut bytes)?;
    let now = file.metadata()?;
    if now.len() != version.size || identity(&now) != version.identity {
        return Err(io::Error::other("it changed while it was being read"));
    }
    Ok(bytes.into())
}

/// File times move in ticks, so a second change within the tick of the first leaves them as they were.
/// This is how long that can still happen.
pub fn rest_of_tick(metadata: &Metadata) -> Duration {
    let changed = change_time(metadata);
    let whole_seconds = changed.subsec_nanos() == 0;
    let tick = if whole_seconds { Duration::from_secs(2) } else { Duration::from_millis(20) };
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    // A time far ahead is another machine's clock, and waiting for ours would tell nothing.
    if now.abs_diff(changed) < tick { changed + tick - now } else { Duration::ZERO }
}

pub fn describe(path: String, metadata: &Metadata) -> SourceFile {
    SourceFile { path, size: metadata.len(), identity: identity(metadata) }
}

fn since_1970(time: io::Result<SystemTime>) -> Duration {
    time.ok().and_then(|time| time.duration_since(SystemTime::UNIX_EPOCH).ok()).unwrap_or_default()
}

pub fn identity(metadata: &Metadata) -> String {
    #[cfg(unix)]
    let inode = std::os::unix::fs::MetadataExt::ino(metadata);
    #[cfg(not(unix))]
    let inode = since_1970(metadata.created()).as_nanos();
    let (modified, changed) = (since_1970(metadata.modified()), change_time(metadata));
    // `format!` would grow its string several times, for each of what may be millions of files.
    let mut identity = String::with_capacity(40);
    write!(identity, "{:x}-{:x}-{inode:x}", modified.as_nanos(), changed.as_nanos())
        .expect("a string takes all");
    identity
}

#[cfg(unix)]
fn change_time(metadata: &Metadata) -> Duration {
    use std::os::unix::fs::MetadataExt;
    Duration::new(metadata.ctime().max(0) as u64, metadata.ctime_nsec() as u32)
}

#[cfg(not(unix))]
fn change_time(metadata: &Metadata) -> Duration {
    since_1970(metadata.modified())
}
