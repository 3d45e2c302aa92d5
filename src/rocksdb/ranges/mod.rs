//! Range filters in RocksDB. Its filter policies are never asked about a range, so each filter is kept
//! among its table's properties, and an iterator of ours consults them.

mod collector;
mod question;
mod scan;
mod scanner;

pub use collector::set_range_filter;
pub use scan::Scan;
pub use scanner::Scanner;

use crate::error::{Error, Result};

/// A range filter knows only this order.
fn check_comparator(name: &[u8]) -> Result<()> {
    if name == b"leveldb.BytewiseComparator" {
        return Ok(());
    }
    Err(Error::Unsupported(format!(
        "range filters need RocksDB's default, bytewise comparator, and this is {:?}",
        String::from_utf8_lossy(name)
    )))
}
