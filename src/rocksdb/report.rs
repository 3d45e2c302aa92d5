//! What an open database really uses.
#![allow(unsafe_code, reason = "FFI")]

use std::{fmt, ptr};

use rocksdb::{AsColumnFamilyRef, AsRawPtr, DB, DEFAULT_COLUMN_FAMILY_NAME};

use super::ffi;
use super::levels::LevelPolicy;
use super::options::check_version;
use super::table::{TableInfo, bits_per_key};
use crate::error::Result;

/// One column family's filters. It prints as one line.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FamilyReport {
    /// The column family's name.
    pub name: String,
    /// The name of the filter policy that new tables get, be it ours or RocksDB's.
    pub policy: Option<String>,
    /// Its live tables, by path.
    pub tables: Vec<TableInfo>,
}

impl FamilyReport {
    /// The policy that new tables get, if it is ours.
    pub fn level_policy(&self) -> Option<LevelPolicy> {
        self.policy.as_ref()?.parse().ok()
    }

    /// The size of all its tables' filters.
    pub fn filter_bytes(&self) -> u64 {
        self.tables.iter().map(|table| table.filter_bytes).sum()
    }

    /// The filters' bits for each key or prefix in them.
    pub fn bits_per_key(&self) -> Option<f64> {
        bits_per_key(self.filter_bytes(), self.tables.iter().map(|table| table.filter_keys).sum())
    }
}

impl fmt::Display for FamilyReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let policy = self.policy.as_deref().unwrap_or("no filter policy");
        write!(f, "{}: {}, {} filter bytes", self.name.escape_debug(), policy, self.filter_bytes())?;
        write!(f, " in {} table{}", self.tables.len(), if self.tables.len() == 1 { "" } else { "s" })?;
        self.bits_per_key().map_or(Ok(()), |bits| write!(f, ", {bits:.2} bits per key"))
    }
}

/// Each open column family's filter policy and filter bytes, in the order of their creation.
///
/// The `rocksdb` crate exposes only its type `DB` in this way. For the others there is [`policy_of`].
pub fn report(db: &DB) -> Result<Vec<FamilyReport>> {
    check_version()?;
    // SAFETY: the pointer is used only while `db` is borrowed.
    let raw = unsafe { db.as_raw_ptr() };
    let mut reports = Vec::new();
    // SAFETY: the database is open.
    for name in ffi::texts(|names, errors| unsafe { ffi::segfilter_family_names(raw, names, errors) })? {
        let handle = db.cf_handle(&name);
        if handle.is_none() && name != DEFAULT_COLUMN_FAMILY_NAME {
            // It was dropped, or left out of a read-only open.
            continue;
        }
        let family = handle.as_ref().map_or(ptr::null_mut(), AsColumnFamilyRef::inner);
        let mut tables = Vec::new();
        // SAFETY: `handle` keeps the family alive.
        let mut policies = ffi::texts(|names, errors| unsafe {
            ffi::segfilter_family_report(raw, family, names, &mut tables, errors);
        })?;
        tables.sort_by(|one, other| one.path.cmp(&other.path));
        reports.push(FamilyReport { name, policy: policies.pop(), tables });
    }
    Ok(reports)
}

/// The name of the filter policy that a column family's new tables get, in any type of database.
/// It takes what `cf_handle` returns.
pub fn policy_of(family: &impl sealed::Handle) -> Result<Option<String>> {
    check_version()?;
    // SAFETY: the handle borrows from its open database.
    Ok(ffi::texts(|names, errors| unsafe { ffi::segfilter_family_policy(family.inner(), names, errors) })?
        .pop())
}

mod sealed {
    /// The crate's own handles. Any type can implement `AsColumnFamilyRef`, and give any pointer.
    pub trait Handle: rocksdb::AsColumnFamilyRef {}

    impl Handle for &rocksdb::ColumnFamily {}
    impl Handle for std::sync::Arc<rocksdb::BoundColumnFamily<'_>> {}
}
