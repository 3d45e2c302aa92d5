//! Starts scans, in a column family and at a point in time.
#![allow(unsafe_code, reason = "FFI")]

use std::sync::Arc;
use std::{fmt, ptr};

use librocksdb_sys::{self as sys, rocksdb_column_family_handle_t, rocksdb_snapshot_t, rocksdb_t};
use rocksdb::{AsRawPtr, DB};

use super::check_comparator;
use super::question::Question;
use super::scan::Scan;
use crate::error::Result;
use crate::key::Key;
use crate::key::scheme::Bytes;
use crate::range::KeyRange;
use crate::rocksdb::ffi::Span;
use crate::rocksdb::options::check_version;
use crate::rocksdb::report::sealed::Handle;

unsafe extern "C" {
    fn segfilter_family_comparator<'a>(
        db: *const rocksdb_t,
        family: *const rocksdb_column_family_handle_t,
    ) -> Span<'a>;
}

/// Starts scans that skip the tables whose [range filters](super::set_range_filter) rule them out.
///
/// ```
/// use rocksdb::{DB, Options};
/// use segfilter::rocksdb::{Scanner, set_range_filter};
///
/// # let path = tempfile::tempdir()?;
/// let mut options = Options::default();
/// options.create_if_missing(true);
/// set_range_filter(&mut options, 12.0)?;
/// let db = DB::open(&options, &path)?;
/// db.put("sensor-17/0930", "21.5")?;
/// db.put("sensor-17/1400", "24.0")?;
/// db.flush()?;
///
/// let scanner = Scanner::new(&db)?;
/// let (_, latest) = scanner.prefix("sensor-17/")?.next_back().unwrap()?;
/// assert_eq!(&*latest, b"24.0");
///
/// let mut noon = scanner.range("sensor-17/1100".."sensor-17/1300")?;
/// assert!(noon.next().is_none());
/// assert_eq!(noon.tables_skipped(), 1);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Scanner<'db> {
    db: &'db DB,
    /// Null for the default one.
    pub(super) family: *mut rocksdb_column_family_handle_t,
    pub(super) snapshot: Option<Arc<Snapshot<'db>>>,
}

// SAFETY: RocksDB lets any thread use a column family's handle.
unsafe impl Send for Scanner<'_> {}
// SAFETY: as above.
unsafe impl Sync for Scanner<'_> {}

impl<'db> Scanner<'db> {
    /// For the default column family. Each scan sees the database as it is when that scan is made.
    pub fn new(db: &'db DB) -> Result<Self> {
        check_version().map(|()| Self { db, family: ptr::null_mut(), snapshot: None })
    }

    /// The same for another column family of this database. It takes what `cf_handle` returns.
    #[must_use]
    pub fn family(&self, family: &'db impl Handle) -> Self {
        Self { family: family.inner(), ..self.clone() }
    }

    /// One whose scans all see the database as it is now, in any [`family`](Self::family).
    #[must_use]
    pub fn snapshot(&self) -> Self {
        // SAFETY: the database is open.
        let raw = unsafe { sys::rocksdb_create_snapshot(self.raw_db()) };
        Self { snapshot: Some(Arc::new(Snapshot { db: self.db, raw })), ..*self }
    }

    /// The entries in a range. It fails unless the column family has RocksDB's default comparator.
    pub fn range<R>(&self, range: R) -> Result<Scan<'db>>
    where
        R: KeyRange<Key: Key<Scheme = Bytes> + AsRef<[u8]>>,
    {
        let (lower, upper) = range.bounds();
        self.scan(Question::range(lower.map(AsRef::as_ref), upper.map(AsRef::as_ref)))
    }

    /// The entries whose keys start with these bytes, whatever prefix extractor the column family has.
    pub fn prefix(&self, prefix: impl AsRef<[u8]>) -> Result<Scan<'db>> {
        self.scan(Question::prefix(prefix.as_ref()))
    }

    fn scan(&self, question: Question) -> Result<Scan<'db>> {
        // SAFETY: the database and the column family, and so its comparator, are borrowed.
        check_comparator(unsafe { segfilter_family_comparator(self.raw_db(), self.family) }.bytes())?;
        Ok(Scan::new(self.clone(), question))
    }

    pub(super) fn raw_db(&self) -> *mut rocksdb_t {
        // SAFETY: the pointer is used only while the database is borrowed.
        unsafe { self.db.as_raw_ptr() }
    }
}

impl fmt::Debug for Scanner<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Scanner");
        fields.field("db", self.db).field("snapshot", &self.snapshot.is_some()).finish_non_exhaustive()
    }
}

/// The `rocksdb` crate's own snapshots hide their pointer.
pub(super) struct Snapshot<'db> {
    db: &'db DB,
    pub raw: *const rocksdb_snapshot_t,
}

// SAFETY: a snapshot never changes, and any thread may use or release it.
unsafe impl Send for Snapshot<'_> {}
// SAFETY: as above.
unsafe impl Sync for Snapshot<'_> {}

impl Drop for Snapshot<'_> {
    fn drop(&mut self) {
        // SAFETY: it came from this database, and no scan holds it any more.
        unsafe { sys::rocksdb_release_snapshot(self.db.as_raw_ptr(), self.raw) }
    }
}
