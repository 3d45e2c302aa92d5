//! What a catalog needs from the place that keeps it.

use std::fmt;
use std::io::Write;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use crate::error::Result;

/// The name of the one file that is ever replaced.
pub const MANIFEST_NAME: &str = "manifest";

/// Tells one stored manifest from every other, as an ETag does. Only its storage reads it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Version(pub Vec<u8>);

/// A file in a listing.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Listed {
    /// Its name, without any folder.
    pub name: String,
    /// When it was written.
    pub modified: SystemTime,
}

impl Listed {
    /// For a [`Storage`] of your own.
    pub fn new(name: impl Into<String>, modified: SystemTime) -> Self {
        Self { name: name.into(), modified }
    }
}

/// An open file.
#[non_exhaustive]
pub enum Contents {
    /// All of it, in memory or mapped.
    Mapped(Box<dyn AsRef<[u8]> + Send + Sync>),
    /// A way to fetch parts of it.
    Ranged(Box<dyn ReadRanges>),
}

impl fmt::Debug for Contents {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if matches!(self, Self::Mapped(_)) { "Mapped(..)" } else { "Ranged(..)" })
    }
}

/// Fetches parts of one file.
pub trait ReadRanges: Send + Sync {
    /// The bytes of each range, in order. The ranges do not depend on each other, so they may be
    /// fetched concurrently.
    fn read(&self, ranges: &[Range<u64>]) -> Result<Vec<Vec<u8>>>;

    /// The file's length, if that is known without a request. It is then checked on opening.
    fn known_len(&self) -> Option<u64> {
        None
    }

    /// How many unwanted bytes cost as much as one more request. Ranges that lie closer are joined.
    fn request_cost(&self) -> u64 {
        32 << 10
    }
}

/// A flat set of immutable files, and a manifest that is replaced conditionally.
///
/// [`Folder`](super::Folder) is the local one. Calls may come from any thread.
pub trait Storage: Send + Sync {
    /// The current manifest, if there is one.
    fn read_manifest(&self) -> Result<Option<(Vec<u8>, Version)>>;

    /// Replaces the manifest atomically and durably if it still has the version `expected`, or, for
    /// `None`, if there is none. Returns `false` if that condition fails.
    fn replace_manifest(&self, bytes: &[u8], expected: Option<&Version>) -> Result<bool>;

    /// Makes a file of what `write` writes. The name is new. The file is durable once this succeeds.
    fn create(&self, name: &str, write: &mut dyn FnMut(&mut dyn Write) -> Result<()>) -> Result<()>;

    /// Opens a file. That it is missing may show only when it is read.
    fn open(&self, name: &str) -> Result<Contents>;

    /// Every file. The catalog leaves alone those that it did not name.
    fn list(&self) -> Result<Vec<Listed>>;

    /// Deletes a file, or succeeds if there is none.
    fn delete(&self, name: &str) -> Result<()>;

    /// Keeps other writers out until the result is dropped. Without a lock, writers race and all but
    /// one [lose](super::Commit::Lost).
    ///
    /// Its holder deletes the files that the manifest does not name. So the manifest must be durable by
    /// then, and no write of an earlier holder may land later.
    fn lock(&self) -> Result<Option<Box<dyn Send + Sync>>> {
        Ok(None)
    }

    /// How long to keep a file that the manifest no longer names, or never did. Where deleting a file
    /// breaks those who have it open, this is how long a reader may keep a snapshot.
    fn retention(&self) -> Duration {
        Duration::from_secs(24 * 60 * 60)
    }

    /// A local folder in which an update can spill.
    fn scratch_folder(&self) -> PathBuf {
        std::env::temp_dir()
    }
}

impl<T: Storage + ?Sized> Storage for Arc<T> {
    fn read_manifest(&self) -> Result<Option<(Vec<u8>, Version)>> {
        T::read_manifest(self)
    }

    fn replace_manifest(&self, bytes: &[u8], expected: Option<&Version>) -> Result<bool> {
        T::replace_manifest(self, bytes, expected)
    }

    fn create(&self, name: &str, write: &mut dyn FnMut(&mut dyn Write) -> Result<()>) -> Result<()> {
        T::create(self, name, write)
    }

    fn open(&self, name: &str) -> Result<Contents> {
        T::open(self, name)
    }

    fn list(&self) -> Result<Vec<Listed>> {
        T::list(self)
    }

    fn delete(&self, name: &str) -> Result<()> {
        T::delete(self, name)
    }

    fn lock(&self) -> Result<Option<Box<dyn Send + Sync>>> {
        T::lock(self)
    }

    fn retention(&self) -> Duration {
        T::retention(self)
    }

    fn scratch_folder(&self) -> PathBuf {
        T::scratch_folder(self)
    }
}
