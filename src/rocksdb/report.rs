//! What an open database really uses.
#![allow(unsafe_code, reason = "FFI")]

use std::path::Path;
use std::{fmt, ptr};

use rocksdb::{AsColumnFamilyRef, AsRawPtr, DB, DEFAULT_COLUMN_FAMILY_NAME};

use super::database::{Database, Family, FilterStatus, LiveTable};
use super::ffi;
use super::levels::LevelPolicy;
use super::options::check_version;
use super::table::{TableInfo, bits_per_key};
use crate::error::{Error, Result};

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
/// It takes every type of database in the `rocksdb` crate. That crate shows the inside of its type `DB` only,
/// so for the others the tables are those that [`Database::read`] finds in the folder. So is the policy of a
/// default column family that was opened without a handle.
pub fn report(db: &impl sealed::Open) -> Result<Vec<FamilyReport>> {
    db.report()
}

/// `policy` is `None` for a column family that has no handle.
fn report_from_folder(
    folder: &Path,
    policy: impl Fn(&str) -> Option<Result<Option<String>>>,
) -> Result<Vec<FamilyReport>> {
    let mut reports = Vec::new();
    for Family { name, policy: stored, tables, .. } in Database::read(folder)?.families {
        let Some(policy) = policy(&name).or((name == DEFAULT_COLUMN_FAMILY_NAME).then_some(Ok(stored)))
        else {
            continue;
        };
        let info = |table: LiveTable| match table.filter {
            FilterStatus::Unreadable(why) => {
                Err(Error::external("RocksDB", format!("{}: {why}", table.path.display())))
            }
            _ => Ok(table.info),
        };
        let mut tables: Vec<_> =
            tables.into_iter().filter_map(|table| info(table).transpose()).collect::<Result<_>>()?;
        tables.sort_by(|one, other| one.path.cmp(&other.path));
        reports.push(FamilyReport { name, policy: policy?, tables });
    }
    Ok(reports)
}

fn report_from_memory(db: &DB) -> Result<Vec<FamilyReport>> {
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

pub(super) mod sealed {
    use std::any::Any;
    use std::rc::Rc;
    use std::sync::Arc;

    use rocksdb::{
        DB, DBWithThreadMode, MultiThreaded, OptimisticTransactionDB, SingleThreaded, TransactionDB,
    };

    use super::{FamilyReport, Result, policy_of, report_from_folder, report_from_memory};

    /// An open database of the `rocksdb` crate, or a pointer to one.
    pub trait Open {
        fn report(&self) -> Result<Vec<FamilyReport>>;
    }

    macro_rules! open_databases {
        ($($database:ident),*) => { $(open_databases!(@ $database<SingleThreaded>, $database<MultiThreaded>);)* };
        (@ $($database:ty),*) => {$(
            impl Open for $database {
                fn report(&self) -> Result<Vec<FamilyReport>> {
                    // Which of these `DB` stands for depends on a feature of that crate.
                    match (self as &dyn Any).downcast_ref::<DB>() {
                        Some(db) => report_from_memory(db),
                        None => report_from_folder(self.path(), |name| self.cf_handle(name).as_ref().map(policy_of)),
                    }
                }
            }
        )*};
    }
    open_databases!(DBWithThreadMode, OptimisticTransactionDB, TransactionDB);

    macro_rules! open_pointers {
        ($($pointer:ty),*) => {$(
            impl<T: Open> Open for $pointer {
                fn report(&self) -> Result<Vec<FamilyReport>> {
                    T::report(self)
                }
            }
        )*};
    }
    open_pointers!(&T, &mut T, Box<T>, Rc<T>, Arc<T>);

    /// The crate's own handles. Any type can implement `AsColumnFamilyRef`, and give any pointer.
    pub trait Handle: rocksdb::AsColumnFamilyRef {}

    impl Handle for &rocksdb::ColumnFamily {}
    impl Handle for Arc<rocksdb::BoundColumnFamily<'_>> {}
}
