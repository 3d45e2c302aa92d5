//! A catalog in a local folder.
#![allow(unsafe_code, reason = "mapping")]

use std::fmt;
use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use xxhash_rust::xxh3::xxh3_128;

use super::storage::{Contents, Listed, MANIFEST_NAME, ReadRanges, Storage, Version};
use crate::error::{Error, Result};
use crate::format::atomic::{self, Access};
use crate::format::file;
use crate::memory::reserve;

const HUGE_PAGE: usize = 2 << 20;

/// The [`Storage`] of a local folder. Writers take turns under a file lock, and readers keep their
/// files open, so replaced files are deleted at once.
#[derive(Clone)]
pub struct Folder {
    path: PathBuf,
    mapped: bool,
    waits: bool,
    on_wait: Option<Arc<dyn Fn() + Send + Sync>>,
}

impl Folder {
    /// The name of the empty file that writers lock.
    pub const LOCK_NAME: &str = "lock";

    /// A folder whose files are read with system calls, two a run for each lookup.
    pub fn new(path: impl AsRef<Path>) -> Self {
        Self { path: path.as_ref().to_owned(), mapped: false, waits: true, on_wait: None }
    }

    /// A folder whose files are mapped and probed in place.
    ///
    /// # Safety
    /// Nobody may write to or truncate its `.run` and `.blob` files while a catalog opened from it lives.
    /// Updates never do, and deleting or renaming the files is fine.
    pub unsafe fn mapped(path: impl AsRef<Path>) -> Self {
        Self { mapped: true, ..Self::new(path) }
    }

    /// Makes an update fail, with [`ErrorKind::WouldBlock`], where it would wait for another.
    #[must_use]
    pub fn without_waiting(self) -> Self {
        Self { waits: false, ..self }
    }

    /// Has an update call `notify`, once, before it waits for another to end.
    #[must_use]
    pub fn on_wait(self, notify: impl Fn() + Send + Sync + 'static) -> Self {
        Self { on_wait: Some(Arc::new(notify)), ..self }
    }

    fn make(&self) -> io::Result<()> {
        let path = std::path::absolute(&self.path)?;
        let missing = path.ancestors().take_while(|folder| !folder.exists()).count();
        fs::create_dir_all(&path)?;
        path.ancestors().skip(1).take(missing).try_for_each(atomic::sync_directory)
    }
}

impl fmt::Debug for Folder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Folder");
        fields.field("path", &self.path).field("mapped", &self.mapped).field("waits", &self.waits);
        fields.finish_non_exhaustive()
    }
}

impl Storage for Folder {
    fn read_manifest(&self) -> Result<Option<(Vec<u8>, Version)>> {
        let path = self.path.join(MANIFEST_NAME);
        match fs::read(&path) {
            Ok(bytes) => {
                let version = Version(xxh3_128(&bytes).to_le_bytes().into());
                Ok(Some((bytes, version)))
            }
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(Error::at(&path)(error)),
        }
    }

    /// The check and the replacement are one step only for a caller who holds the [lock](Self::lock).
    fn replace_manifest(&self, bytes: &[u8], expected: Option<&Version>) -> Result<bool> {
        if self.read_manifest()?.as_ref().map(|(_, version)| version) != expected {
            return Ok(false);
        }
        atomic::replace(&self.path.join(MANIFEST_NAME), Access::Ordinary, |file| file.write_all(bytes))?;
        Ok(true)
    }

    fn create(&self, name: &str, write: &mut dyn FnMut(&mut dyn Write) -> Result<()>) -> Result<()> {
        let path = self.path.join(name);
        let failed = Error::at(&path);
        let mut file = PageWriter { file: File::create_new(&path).map_err(&failed)?, page: Vec::new() };
        write(&mut file).map_err(|error| match error {
            Error::Io { path: None, cause } => failed(cause),
            other => other,
        })?;
        file.flush().and_then(|()| file.file.sync_all()).map_err(&failed)?;
        atomic::sync_directory(&self.path).map_err(Error::at(&self.path))
    }

    fn open(&self, name: &str) -> Result<Contents> {
        let path = self.path.join(name);
        if self.mapped {
            // SAFETY: whoever made this value promised that the files do not change.
            let mapping = unsafe { file::map(&path) }?;
            // Only hints. On small pages, a lookup spends longer on page tables than on the catalog.
            #[cfg(target_os = "linux")]
            let _ = mapping.advise(memmap2::Advice::HugePage).and(mapping.advise(memmap2::Advice::Random));
            return Ok(Contents::Mapped(Box::new(mapping)));
        }
        Ok(Contents::Ranged(Box::new(LocalFile::open(path)?)))
    }

    fn list(&self) -> Result<Vec<Listed>> {
        let describe = |entry: io::Result<fs::DirEntry>| {
            let entry = entry?;
            let name = entry.file_name().to_string_lossy().into_owned();
            Ok(Listed { name, modified: entry.metadata()?.modified()? })
        };
        // The folder may hold others' files, which come and go.
        let is_gone = |error: &io::Error| error.kind() == ErrorKind::NotFound;
        fs::read_dir(&self.path)
            .and_then(|all| all.map(describe).filter(|file| !file.as_ref().is_err_and(is_gone)).collect())
            .map_err(Error::at(&self.path))
    }

    fn delete(&self, name: &str) -> Result<()> {
        let path = self.path.join(name);
        match fs::remove_file(&path) {
            Err(error) if error.kind() != ErrorKind::NotFound => Err(Error::at(&path)(error)),
            _ => Ok(()),
        }
    }

    /// Also makes the folder. The system releases the lock of a writer that is killed.
    fn lock(&self) -> Result<Option<Box<dyn Send + Sync>>> {
        let failed = Error::at(&self.path);
        self.make().map_err(&failed)?;
        let file = File::options()
            .append(true)
            .read(true)
            .create(true)
            .open(self.path.join(Self::LOCK_NAME))
            .map_err(&failed)?;
        let locked = match file.try_lock() {
            Err(TryLockError::WouldBlock) if self.waits => {
                self.on_wait.iter().for_each(|notify| notify());
                file.lock()
            }
            Err(TryLockError::WouldBlock) => {
                Err(io::Error::new(ErrorKind::WouldBlock, "another writer is updating this catalog"))
            }
            other => other.map_err(io::Error::from),
        };
        locked.map_err(&failed)?;
        let lock = Lock(file);
        // A writer may have been killed between renaming its manifest and syncing.
        atomic::sync_directory(&self.path).map_err(&failed)?;
        Ok(Some(Box::new(lock)))
    }

    fn retention(&self) -> Duration {
        Duration::ZERO
    }

    /// The folder itself, since the system's temporary one is often in memory.
    fn scratch_folder(&self) -> PathBuf {
        self.path.clone()
    }
}

/// Writes whole, aligned huge pages, so that the system can cache and map them as such.
struct PageWriter {
    file: File,
    page: Vec<u8>,
}

impl Write for PageWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.page.len() == HUGE_PAGE {
            self.flush()?;
        }
        self.page.write(&bytes[..bytes.len().min(HUGE_PAGE - self.page.len())])
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.write_all(&self.page).map(|()| self.page.clear())
    }
}

struct Lock(File);

impl Drop for Lock {
    /// Closing alone would leave the lock with a child process that is just being started.
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

pub(super) struct LocalFile {
    file: File,
    path: PathBuf,
    pub len: u64,
}

impl LocalFile {
    pub fn open(path: PathBuf) -> Result<Self> {
        let file = File::open(&path).map_err(Error::at(&path))?;
        let len = file.metadata().map_err(Error::at(&path))?.len();
        Ok(Self { file, path, len })
    }
}

impl ReadRanges for LocalFile {
    fn read(&self, ranges: &[Range<u64>]) -> Result<Vec<Vec<u8>>> {
        let read = |range: &Range<u64>| {
            if range.end > self.len {
                let (path, len) = (self.path.display(), self.len);
                return Err(Error::Damaged(format!("{path}: cut short at {len} bytes")));
            }
            let mut bytes = Vec::new();
            reserve(&mut bytes, range.end - range.start)?;
            bytes.resize((range.end - range.start) as usize, 0);
            read_exact_at(&self.file, &mut bytes, range.start).map_err(Error::at(&self.path))?;
            Ok(bytes)
        };
        ranges.iter().map(read).collect()
    }

    fn known_len(&self) -> Option<u64> {
        Some(self.len)
    }

    /// A system call takes about as long as copying a page.
    fn request_cost(&self) -> u64 {
        4 << 10
    }
}

#[cfg(unix)]
pub(super) fn read_exact_at(file: &File, bytes: &mut [u8], offset: u64) -> io::Result<()> {
    std::os::unix::fs::FileExt::read_exact_at(file, bytes, offset)
}

/// Without positional reads, all readers share the file's cursor and so take turns.
#[cfg(not(unix))]
pub(super) fn read_exact_at(mut file: &File, bytes: &mut [u8], offset: u64) -> io::Result<()> {
    static CURSOR: std::sync::Mutex<()> = std::sync::Mutex::new(());
    let _turn = CURSOR.lock();
    io::Seek::seek(&mut file, io::SeekFrom::Start(offset))?;
    io::Read::read_exact(&mut file, bytes)
}
