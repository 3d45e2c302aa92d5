//! What `build`, `query`, `inspect` and `verify` do with range filters.

mod ask;
mod build;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Result, anyhow};
pub use ask::{Args, Question, asker};
pub use build::build;
use segfilter::Inspection;
use segfilter::range::RangeFilter;

use crate::report::Report;

/// Its name among the kinds.
pub const KIND: &str = "range";

pub const NOT_OF_SST: &str = "RocksDB writes an SST file's range filter itself: see `set_range_filter`";

/// A pipe can be read only once, so it is not looked at.
pub fn is_range_file(path: &Path) -> bool {
    let mut header = [0; 64];
    path.is_file()
        && File::open(path).and_then(|mut file| file.read_exact(&mut header)).is_ok()
        && RangeFilter::is_range_block(&header)
}

/// Opens a block for whatever segment it names itself.
pub fn open(block: &[u8]) -> Result<RangeFilter<'_>> {
    Ok(RangeFilter::options().segment(Inspection::of(block)?.segment).new_filter(block)?)
}

/// Adds what the header does not tell.
pub fn inspect(block: &[u8], report: &mut Report) -> Result<()> {
    let filter = open(block)?;
    report.add("geometry", filter.describe());
    report.add("measured_fpr", filter.measured_rate());
    Ok(())
}

/// A point filter takes -1 and 2^64 - 1 as one key, but they lie at opposite ends of a range.
fn integer(text: &[u8]) -> Result<i128> {
    let number = str::from_utf8(text).ok().and_then(|text| text.parse().ok());
    let fits = |number: &i128| (i64::MIN.into()..=u64::MAX.into()).contains(number);
    number.filter(fits).ok_or_else(|| anyhow!("not a decimal integer of up to 64 bits"))
}
