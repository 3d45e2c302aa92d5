//! Putting the policy into RocksDB's options.
#![allow(unsafe_code, reason = "FFI")]

use std::sync::{Mutex, PoisonError};

use rocksdb::{AsRawPtr, Options};

use super::ffi::{self, Span};
use super::levels::{LevelPolicy, PREFIX};
use crate::error::{Error, Result};

/// Makes RocksDB write filters of this policy, and keeps every other option as it is.
///
/// Call it **after** `set_block_based_table_factory` and `optimize_for_point_lookup`, which replace the
/// filter policy, and on the options of each column family. [`report`](super::report) tells what an open
/// database uses.
///
/// It fails, and changes nothing, if the tables are not block-based, the policy uses zstd, or the comparator
/// is neither RocksDB's own nor [trusted](LevelPolicy::trust_comparator). One that is set later is refused on opening.
pub fn set_policy(options: &mut Options, policy: impl Into<LevelPolicy>) -> Result<()> {
    let policy = policy.into();
    policy.check()?;
    register()?;
    let name = policy.to_string();
    // SAFETY: the options are live, and borrowed exclusively.
    let in_force = unsafe {
        let options = options.as_raw_ptr();
        ffi::call(|errors| ffi::segfilter_set_policy(options, Span::of(name.as_bytes()), errors))?;
        ffi::texts(|names, errors| ffi::segfilter_options_policy(options, names, errors))?
    };
    if in_force != [name.as_str()] {
        return Err(Error::Mismatch(format!("RocksDB's filter policy is {in_force:?}, not {name:?}")));
    }
    Ok(())
}

/// Teaches RocksDB the names of [`LevelPolicy`], for this process. [`set_policy`] does so too.
///
/// Call it before `Options::load_latest` and before using a name in an option string: RocksDB takes a
/// name that it does not know to mean no filter, and says nothing.
pub fn register() -> Result<()> {
    static REGISTERED: Mutex<bool> = Mutex::new(false);
    let mut registered = REGISTERED.lock().unwrap_or_else(PoisonError::into_inner);
    if !*registered {
        check_version()?;
        ffi::call(|errors| ffi::segfilter_register(Span::of(PREFIX.as_bytes()), errors))?;
        *registered = true;
    }
    Ok(())
}

/// `ROCKSDB_LIB_DIR` can link a library whose classes differ from the headers that the shim saw.
pub(super) fn check_version() -> Result<()> {
    match &ffi::texts(|versions, errors| ffi::segfilter_versions(versions, errors))?[..] {
        [linked, compiled] if linked != compiled => Err(Error::Unsupported(format!(
            "RocksDB {linked} is linked, and segfilter was compiled for {compiled}"
        ))),
        _ => Ok(()),
    }
}
