//! The shim's functions, and the types that cross to it.
#![allow(unsafe_code, reason = "FFI")]

use std::ffi::c_void;
use std::marker::PhantomData;

use librocksdb_sys::{rocksdb_column_family_handle_t, rocksdb_options_t, rocksdb_t};

use super::table::TableInfo;
use crate::error::{Error, Result};

/// Borrowed bytes, laid out as RocksDB's `Slice`. An empty one may be null.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Span<'a> {
    data: *const u8,
    len: usize,
    borrow: PhantomData<&'a [u8]>,
}

impl<'a> Span<'a> {
    pub fn of(bytes: &'a [u8]) -> Self {
        Self { data: bytes.as_ptr(), len: bytes.len(), borrow: PhantomData }
    }

    #[inline(always)]
    pub fn bytes(self) -> &'a [u8] {
        // SAFETY: it was made from a slice, here or in the shim, that lives for `'a`.
        if self.len == 0 { &[] } else { unsafe { std::slice::from_raw_parts(self.data, self.len) } }
    }

    pub fn text(self) -> String {
        String::from_utf8_lossy(self.bytes()).into_owned()
    }
}

/// A function that takes bytes, after an argument of its own.
pub(super) type Visit = unsafe extern "C" fn(*mut c_void, Span<'_>);

/// A table's properties.
#[repr(C)]
struct Properties<'a> {
    path: Span<'a>,
    family: Span<'a>,
    policy: Span<'a>,
    comparator: Span<'a>,
    unique_id: Span<'a>,
    entries: u64,
    range_deletions: u64,
    filter_entries: u64,
    filter_bytes: u64,
    has_timestamps: bool,
}

type Texts = Vec<String>;

#[allow(improper_ctypes, reason = "the shim only hands the vectors back to the functions below")]
unsafe extern "C" {
    pub safe fn segfilter_versions(versions: &mut Texts, errors: &mut Texts);
    pub safe fn segfilter_register(prefix: Span<'_>, errors: &mut Texts);
    pub fn segfilter_set_policy(options: *mut rocksdb_options_t, name: Span<'_>, errors: &mut Texts);
    pub fn segfilter_options_policy(options: *const rocksdb_options_t, names: &mut Texts, errors: &mut Texts);
    pub fn segfilter_family_policy(
        family: *const rocksdb_column_family_handle_t,
        names: &mut Texts,
        errors: &mut Texts,
    );
    pub fn segfilter_family_names(db: *const rocksdb_t, names: &mut Texts, errors: &mut Texts);
    pub fn segfilter_family_report(
        db: *const rocksdb_t,
        family: *const rocksdb_column_family_handle_t,
        names: &mut Texts,
        tables: &mut Vec<TableInfo>,
        errors: &mut Texts,
    );
    pub safe fn segfilter_sst_open(
        path: Span<'_>,
        tables: &mut Vec<TableInfo>,
        errors: &mut Texts,
    ) -> *mut c_void;
    pub fn segfilter_sst_close(reader: *mut c_void);
    pub fn segfilter_sst_scan(reader: *mut c_void, visit: Visit, visitor: *mut c_void, errors: &mut Texts);
}

/// Calls a function of the shim, and fails if it reports an error.
pub(super) fn call<T>(function: impl FnOnce(&mut Texts) -> T) -> Result<T> {
    let mut errors = Texts::new();
    let value = function(&mut errors);
    // A message can quote a damaged file.
    errors
        .pop()
        .map_or(Ok(value), |error| Err(Error::external("RocksDB", error.replace(char::is_control, "?"))))
}

/// [`call`] for a function that gives texts.
pub(super) fn texts(function: impl FnOnce(&mut Texts, &mut Texts)) -> Result<Texts> {
    let mut texts = Texts::new();
    call(|errors| function(&mut texts, errors))?;
    Ok(texts)
}

#[unsafe(no_mangle)]
extern "C" fn segfilter_push_text(texts: &mut Texts, text: Span<'_>) {
    texts.push(text.text());
}

#[unsafe(no_mangle)]
extern "C" fn segfilter_push_table(tables: &mut Vec<TableInfo>, from: &Properties<'_>) {
    let named = |name: Span<'_>| Some(name.text()).filter(|name| !name.is_empty());
    tables.push(TableInfo {
        path: from.path.text().into(),
        column_family: named(from.family),
        policy: named(from.policy),
        comparator: from.comparator.text(),
        segment: from.unique_id.bytes().first_chunk().copied().map(u64::from_le_bytes),
        entries: from.entries,
        range_deletions: from.range_deletions,
        filter_keys: from.filter_entries,
        filter_bytes: from.filter_bytes,
        keeps_timestamps: from.has_timestamps,
    });
}
