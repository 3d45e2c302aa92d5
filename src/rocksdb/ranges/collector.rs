//! Builds a range filter of each table that RocksDB writes. A table whose filter fails has none.
#![allow(unsafe_code, reason = "FFI")]

use std::ffi::c_void;

use librocksdb_sys::rocksdb_options_t;
use rocksdb::{AsRawPtr, Options};

use super::check_comparator;
use crate::error::Result;
use crate::range::RangeBuilder;
use crate::rocksdb::callbacks::{attempt, contain};
use crate::rocksdb::faults::Fault;
use crate::rocksdb::ffi::{self, Span, Visit};
use crate::rocksdb::options::check_version;

#[allow(improper_ctypes, reason = "the shim only hands the vector back to Rust")]
unsafe extern "C" {
    fn segfilter_options_comparator<'a>(options: *const rocksdb_options_t) -> Span<'a>;
    fn segfilter_set_range_filter(
        options: *mut rocksdb_options_t,
        bits_per_key: f64,
        errors: &mut Vec<String>,
    );
}

/// Makes RocksDB write a [range filter](crate::range) into each new table, for a [`Scanner`](super::Scanner)
/// to skip tables by. The size is as for [`RangeBuilder::new`]. Every other option stays as it is.
///
/// Call it on the options of each column family, whenever the database is opened: RocksDB does not restore
/// it from an `OPTIONS` file. It fails, and changes nothing, unless the comparator is RocksDB's default.
pub fn set_range_filter(options: &mut Options, bits_per_key: f64) -> Result<()> {
    <RangeBuilder>::sorted(bits_per_key)?;
    check_version()?;
    // SAFETY: the options, and so their comparator, are live, and borrowed exclusively.
    unsafe {
        let options = options.as_raw_ptr();
        check_comparator(segfilter_options_comparator(options).bytes())?;
        ffi::call(|errors| segfilter_set_range_filter(options, bits_per_key, errors))
    }
}

#[unsafe(no_mangle)]
extern "C" fn segfilter_table_ranges_new(bits_per_key: f64) -> Option<Box<RangeBuilder>> {
    attempt(Fault::Unbuilt, || RangeBuilder::sorted(bits_per_key).map(Box::new))
}

#[unsafe(no_mangle)]
extern "C" fn segfilter_table_ranges_drop(_: Box<RangeBuilder>) {}

/// After `false`, the builder may lack a key and must not be finished.
#[unsafe(no_mangle)]
extern "C" fn segfilter_table_ranges_add(builder: &mut RangeBuilder, key: Span<'_>) -> bool {
    contain(Fault::Unbuilt, || builder.add(key.bytes())).is_some()
}

#[unsafe(no_mangle)]
extern "C" fn segfilter_table_ranges_finish(builder: &mut RangeBuilder, keep: Visit, block: *mut c_void) {
    if let Some(filter) = attempt(Fault::Unbuilt, || builder.finish()) {
        // SAFETY: the shim passes a function and the argument that it expects.
        unsafe { keep(block, Span::of(filter.as_bytes())) };
    }
}
