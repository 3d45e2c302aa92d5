//! What `build`, `inspect` and `verify` do with RocksDB's SST files.
//!
//! Always compiled: without the `rocksdb` feature each function says that it is needed.

use std::path::Path;

use anyhow::Result;
use segfilter::{Filter, Policy};

use crate::report::Report;

#[cfg(feature = "rocksdb")]
mod tables {
    use segfilter::rocksdb::{Sst, TableInfo};

    use super::*;

    /// The table's sidecar, bound to it. The caller saves it.
    pub fn build(table: &Path, policy: Policy) -> Result<Filter<'static>> {
        Ok(Sst::open(table)?.build_sidecar(policy)?)
    }

    /// Adds the table's fields. `keys` and `bytes` (of its filter) go into the totals.
    pub fn inspect(table: &Path, report: &mut Report) -> Result<()> {
        add_fields(Sst::open(table)?.info(), report);
        Ok(())
    }

    pub fn add_fields(info: &TableInfo, report: &mut Report) {
        report.add("column_family", info.column_family.clone());
        report.add("comparator", info.comparator.clone());
        // As text, since JavaScript rounds integers past 2^53.
        report.add("segment", info.segment.map(|id| id.to_string()));
        report.add("entries", info.entries);
        report.add("range_deletions", info.range_deletions);
        report.add("filter_policy", info.policy.as_deref().unwrap_or("none"));
        report.add("keys", info.filter_keys);
        report.add("bytes", info.filter_bytes);
        report.add("bits_per_key", info.bits_per_key());
    }

    /// Fails unless `sidecar` is bound to this table and holds all of its keys.
    pub fn verify(sidecar: &Filter<'_>, table: &Path) -> Result<()> {
        Ok(Sst::open(table)?.verify_sidecar(sidecar)?)
    }
}

#[cfg(not(feature = "rocksdb"))]
mod tables {
    use super::*;

    fn missing<T>() -> Result<T> {
        anyhow::bail!("SST files need segfilter's `rocksdb` feature: install it with `--features rocksdb`")
    }

    pub fn build(_: &Path, _: Policy) -> Result<Filter<'static>> {
        missing()
    }

    pub fn inspect(_: &Path, _: &mut Report) -> Result<()> {
        missing()
    }

    pub fn verify(_: &Filter<'_>, _: &Path) -> Result<()> {
        missing()
    }
}

#[cfg(feature = "rocksdb")]
pub use tables::add_fields;
pub use tables::{build, inspect, verify};
