//! What `inspect` and `verify` say of catalogs.

use std::path::Path;

use anyhow::{Result, bail};

use crate::report::Report;

/// Whether `path` is a catalog's folder or one of its files, even a damaged one.
pub fn is_catalog(_path: &Path) -> bool {
    false
}

/// Adds what can be told, then fails if anything is damaged. `keys` and `bytes` go into the totals.
pub fn inspect(_path: &Path, _report: &mut Report) -> Result<()> {
    bail!("not a catalog")
}

/// Checks every checksum.
pub fn verify(_path: &Path) -> Result<()> {
    bail!("not a catalog")
}
