//! SST files outside a running database: their properties, and sidecar filters of their keys.
#![allow(unsafe_code, reason = "FFI")]

use std::ffi::c_void;
use std::path::{Path, PathBuf};
use std::{fmt, fs};

use super::comparator;
use super::ffi::{self, Span};
use super::options::check_version;
use super::table::TableInfo;
use crate::builder::Builder;
use crate::error::{Error, Result};
use crate::filter::Filter;
use crate::key::KeyHash;
use crate::policy::{MAX_KEYS, Policy};

/// A block-based SST file, open for reading. Nothing here changes it or its database.
///
/// Its sidecar is a filter of the user keys of all its puts, merges and deletes, without timestamps.
pub struct Sst {
    reader: *mut c_void,
    info: TableInfo,
}

// SAFETY: RocksDB's table readers belong to no thread, and serve many at once.
unsafe impl Send for Sst {}
// SAFETY: as above; each scan has its own iterator.
unsafe impl Sync for Sst {}

impl Sst {
    /// Reads a table's properties and index.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        check_version()?;
        if !fs::metadata(path).map_err(Error::at(path))?.is_file() {
            return Err(Error::Invalid(format!("{} is not a regular file", path.display())));
        }
        let (name, mut tables) = (Span::of(path.as_os_str().as_encoded_bytes()), Vec::new());
        let reader = ffi::call(|errors| ffi::segfilter_sst_open(name, &mut tables, errors))?;
        let info = tables.pop().expect("the shim gives properties or an error");
        Ok(Self { reader, info: TableInfo { path: path.to_owned(), ..info } })
    }

    /// The SST files directly in a database's folder, by name.
    pub fn list(folder: impl AsRef<Path>) -> Result<Vec<PathBuf>> {
        let folder = folder.as_ref();
        let entries =
            fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        let mut paths: Vec<PathBuf> = entries.map_err(Error::at(folder))?;
        paths.retain(|path| path.extension().is_some_and(|extension| extension == "sst"));
        paths.sort();
        Ok(paths)
    }

    /// Its properties.
    pub fn info(&self) -> &TableInfo {
        &self.info
    }

    /// Where its sidecar belongs: `000042.segf` for `000042.sst`.
    pub fn sidecar_path(&self) -> PathBuf {
        let path = &self.info.path;
        // Never the table itself, whatever it is called.
        let is_sst = path.extension().is_some_and(|extension| extension == "sst");
        if is_sst {
            return path.with_extension("segf");
        }
        let mut name = path.as_os_str().to_owned();
        name.push(".segf");
        name.into()
    }

    /// Builds a filter of its keys, bound to [`TableInfo::segment`].
    ///
    /// It refuses a table with range deletions, which affect keys that are not in it, and one whose
    /// comparator is not RocksDB's bytewise or reverse bytewise, since other bytes might equal a key.
    pub fn build_sidecar(&self, policy: Policy) -> Result<Filter<'static>> {
        let mut builder = Builder::new(policy);
        builder.segment(self.segment()?).extend(self.hashes()?);
        builder.finish()
    }

    /// Builds its sidecar and saves it at [`sidecar_path`](Self::sidecar_path).
    pub fn write_sidecar(&self, policy: Policy) -> Result<Filter<'static>> {
        let filter = self.build_sidecar(policy)?;
        filter.save(self.sidecar_path())?;
        Ok(filter)
    }

    /// Loads the sidecar at [`sidecar_path`](Self::sidecar_path), unless it is another table's.
    pub fn load_sidecar(&self) -> Result<Filter<'static>> {
        Filter::options().segment(self.segment()?).load(self.sidecar_path())
    }

    /// Reads the whole table, and fails unless `sidecar` is bound to it and holds every one of its keys.
    pub fn verify_sidecar(&self, sidecar: &Filter<'_>) -> Result<()> {
        let (expected, found) = (Some(self.segment()?), sidecar.segment());
        if expected != found {
            return Err(Error::WrongSegment { expected, found });
        }
        sidecar.verify_hashes(self.hashes()?)
    }

    fn segment(&self) -> Result<u64> {
        self.info.segment.ok_or_else(|| self.uncoverable("it has no unique id; compact it to give it one"))
    }

    fn uncoverable(&self, why: impl fmt::Display) -> Error {
        Error::Unsupported(format!("no sidecar can cover {}: {why}", self.info.path.display()))
    }

    /// How many bytes at the end of each key are its timestamp.
    fn timestamp_len(&self) -> Result<usize> {
        let name = &self.info.comparator;
        let len = comparator::timestamp_len(name)
            .ok_or_else(|| self.uncoverable(format_args!("its comparator {name:?} is unknown")))?;
        Ok(if self.info.keeps_timestamps { len } else { 0 })
    }

    fn hashes(&self) -> Result<Vec<KeyHash>> {
        let TableInfo { entries, range_deletions, .. } = self.info;
        if range_deletions > 0 {
            return Err(self.uncoverable("it has range deletions, which hide keys that are not in it"));
        }
        if entries > MAX_KEYS {
            return Err(Error::Limit(format!("{entries} entries, and one filter takes {MAX_KEYS}")));
        }
        let mut scan = Scan { timestamp_len: self.timestamp_len()?, hashes: Vec::new() };
        // SAFETY: the reader is open, and `Scan::visit` gets the `Scan` that it expects.
        ffi::call(|errors| unsafe {
            ffi::segfilter_sst_scan(self.reader, Scan::visit, (&raw mut scan).cast(), errors);
        })?;
        if scan.hashes.len() as u64 != entries {
            let (path, found) = (self.info.path.display(), scan.hashes.len());
            return Err(Error::Damaged(format!("{path} should have {entries} entries, and has {found}")));
        }
        Ok(scan.hashes)
    }
}

struct Scan {
    timestamp_len: usize,
    hashes: Vec<KeyHash>,
}

impl Scan {
    /// Skips a key that is shorter than a timestamp, which makes the count fall short.
    unsafe extern "C" fn visit(scan: *mut c_void, key: Span<'_>) {
        // SAFETY: `hashes` passes its `Scan`, and does not touch it meanwhile.
        let (scan, key) = (unsafe { &mut *scan.cast::<Self>() }, key.bytes());
        if let Some(len) = key.len().checked_sub(scan.timestamp_len) {
            scan.hashes.push(KeyHash::of(&key[..len]));
        }
    }
}

impl Drop for Sst {
    fn drop(&mut self) {
        // SAFETY: the reader came from `segfilter_sst_open`, and no scan is running.
        unsafe { ffi::segfilter_sst_close(self.reader) };
    }
}

impl fmt::Debug for Sst {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Sst").field(&self.info).finish()
    }
}
