//! What `build`, `inspect` and `verify` do with RocksDB's SST files.
//!
//! Always compiled: without the `rocksdb` feature each function says that it is needed.

use std::path::Path;

use anyhow::{Result, bail};
use segfilter::{Filter, Policy};

use crate::report::Report;

/// The table's sidecar, bound to it. The caller saves it.
pub fn build(_table: &Path, _policy: Policy) -> Result<Filter<'static>> {
    bail!("SST files need segfilter's `rocksdb` feature")
}

/// Adds the table's fields. `keys` and `bytes` (of its filter) go into the totals.
pub fn inspect(_table: &Path, _report: &mut Report) -> Result<()> {
    bail!("SST files need segfilter's `rocksdb` feature")
}

/// Fails unless `sidecar` is bound to this table and holds all of its keys.
pub fn verify(_sidecar: &Filter<'_>, _table: &Path) -> Result<()> {
    bail!("SST files need segfilter's `rocksdb` feature")
}
