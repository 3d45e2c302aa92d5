//! Range filters.

use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;
use std::ops::Bound;

use segfilter::{range, scheme};

use crate::arguments::{self, Bytes, copy, create, items, probe_batch, required};
use crate::building::Typed;
use crate::status::{Status, attempt, probe};

/// Collects keys, in any order and with duplicates, for a range filter.
pub struct RangeBuilder(Typed<range::RangeBuilder<scheme::Bytes>, range::RangeBuilder<scheme::Integers>>);

/// A filter that answers for ranges and prefixes. Its functions work as their namesakes for a point filter do.
pub struct RangeFilter(range::RangeFilter<'static>);

/// The keys from `start` up to, and not including, `end`, in the order of memcmp. An end whose `data` is NULL
/// sets no bound.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Range {
    pub start: Bytes,
    pub end: Bytes,
}

/// `bits_per_key` is from 6 to 1024.
#[unsafe(no_mangle)]
pub extern "C" fn segfilter_range_builder_new(
    bits_per_key: f64,
    keys: u32,
    out: Option<&mut MaybeUninit<*mut RangeBuilder>>,
) -> Status {
    let (bytes, integers) =
        (|| range::RangeBuilder::new(bits_per_key), || range::RangeBuilder::new(bits_per_key));
    create(out, || Typed::new(keys, bytes, integers).map(RangeBuilder))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn segfilter_range_builder_add(
    builder: Option<&mut RangeBuilder>,
    key: *const c_void,
    len: usize,
) -> Status {
    // SAFETY: the header's contract.
    let key = unsafe { arguments::bytes(key, len) };
    Typed::add(builder.map(|builder| &mut builder.0), |builder| {
        builder.bytes()?.add(required(key, "key")?);
        Ok(())
    })
}

/// Here integers go by value, so do not cast. One filter cannot hold both negative keys and keys past INT64_MAX.
#[unsafe(no_mangle)]
pub extern "C" fn segfilter_range_builder_add_u64(builder: Option<&mut RangeBuilder>, key: u64) -> Status {
    Typed::add(builder.map(|builder| &mut builder.0), |builder| {
        builder.integers().map(|builder| builder.add(key))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn segfilter_range_builder_add_i64(builder: Option<&mut RangeBuilder>, key: i64) -> Status {
    Typed::add(builder.map(|builder| &mut builder.0), |builder| {
        builder.integers().map(|builder| builder.add(key))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn segfilter_range_builder_finish(
    builder: Option<Box<RangeBuilder>>,
    segment: Option<&u64>,
    out: Option<&mut MaybeUninit<*mut RangeFilter>>,
) -> Status {
    create(out, || {
        let filter = required(builder, "builder")?.0.either(
            |bytes| segment.into_iter().fold(bytes, |builder, &id| builder.segment(id)).finish(),
            |integers| segment.into_iter().fold(integers, |builder, &id| builder.segment(id)).finish(),
        )?;
        filter.map(RangeFilter)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn segfilter_range_builder_free(builder: Option<Box<RangeBuilder>>) {
    drop(builder);
}

fn options(segment: Option<&u64>) -> range::RangeOptions {
    range::RangeFilter::options().segment(segment.copied())
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn segfilter_range_filter_open(
    data: *const c_void,
    len: usize,
    segment: Option<&u64>,
    out: Option<&mut MaybeUninit<*mut RangeFilter>>,
) -> Status {
    // SAFETY: the header's contract.
    let block = unsafe { arguments::bytes(data, len) };
    create(out, || options(segment).new_filter(copy(required(block, "data")?)?).map(RangeFilter))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn segfilter_range_filter_borrow(
    data: *const c_void,
    len: usize,
    segment: Option<&u64>,
    prechecked: bool,
    out: Option<&mut MaybeUninit<*mut RangeFilter>>,
) -> Status {
    // SAFETY: the header's contract, and the bytes outlive the filter.
    let (block, options) = (unsafe { arguments::bytes(data, len) }, options(segment));
    create(out, || {
        let block = required(block, "data")?;
        if prechecked { options.new_prechecked(block) } else { options.new_filter(block) }.map(RangeFilter)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn segfilter_range_filter_load(
    path: *const c_char,
    segment: Option<&u64>,
    out: Option<&mut MaybeUninit<*mut RangeFilter>>,
) -> Status {
    // SAFETY: the header's contract.
    create(out, || options(segment).load(unsafe { arguments::path(path) }?).map(RangeFilter))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn segfilter_range_filter_save(
    filter: Option<&RangeFilter>,
    path: *const c_char,
) -> Status {
    // SAFETY: the header's contract.
    attempt(|| required(filter, "filter")?.0.save(unsafe { arguments::path(path) }?))
}

#[unsafe(no_mangle)]
pub extern "C" fn segfilter_range_filter_bytes(filter: Option<&RangeFilter>) -> Bytes {
    Bytes::of(filter.map(|filter| filter.0.as_bytes()))
}

#[unsafe(no_mangle)]
pub extern "C" fn segfilter_range_filter_free(filter: Option<Box<RangeFilter>>) {
    drop(filter);
}

/// Whether a key may lie in the range.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn segfilter_may_contain_range(filter: Option<&RangeFilter>, range: Range) -> bool {
    // SAFETY: the header's contract.
    let bound = |end: Bytes| unsafe { arguments::bytes(end.data, end.len) }.filter(|_| !end.data.is_null());
    let start = bound(range.start).map_or(Bound::Unbounded, Bound::Included);
    let end = bound(range.end).map_or(Bound::Unbounded, Bound::Excluded);
    probe(|| Some(filter?.0.may_contain_range((start, end))))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn segfilter_may_contain_range_batch(
    filter: Option<&RangeFilter>,
    ranges: *const Range,
    count: usize,
    answers: *mut bool,
) {
    // SAFETY: the header's contract, for both arrays and for each range.
    unsafe {
        probe_batch(answers, count, |answers| {
            for (answer, &range) in answers.iter_mut().zip(items(ranges, count)?) {
                *answer = segfilter_may_contain_range(filter, range);
            }
            Some(())
        });
    }
}

/// Whether a key may start with these bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn segfilter_may_contain_prefix(
    filter: Option<&RangeFilter>,
    prefix: *const c_void,
    len: usize,
) -> bool {
    // SAFETY: the header's contract.
    probe(|| Some(filter?.0.may_contain_prefix(unsafe { arguments::bytes(prefix, len) }?)))
}

/// Whether an integer key may lie from `first` to `last`, both included.
#[unsafe(no_mangle)]
pub extern "C" fn segfilter_may_contain_range_u64(
    filter: Option<&RangeFilter>,
    first: u64,
    last: u64,
) -> bool {
    probe(|| Some(filter?.0.may_contain_range(first..=last)))
}

#[unsafe(no_mangle)]
pub extern "C" fn segfilter_may_contain_range_i64(
    filter: Option<&RangeFilter>,
    first: i64,
    last: i64,
) -> bool {
    probe(|| Some(filter?.0.may_contain_range(first..=last)))
}
