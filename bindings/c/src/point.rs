//! Point filters.

use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;
use std::slice;

use segfilter::{Builder, Filter, KeyHash, Policy, scheme};

use crate::arguments::{self, Bytes, copy, create, items, probe_batch, required};
use crate::building::Typed;
use crate::status::{Status, attempt, probe};

/// Collects keys, in any order and with duplicates, for a point filter.
pub struct PointBuilder(Typed<Builder<scheme::Bytes>, Builder<scheme::Integers>>);

/// A point filter of any kind.
pub struct PointFilter(Filter<'static>);

/// Makes a builder. `policy` is such as "ribbon:fpr=0.001", or NULL for a ribbon at 1%. `keys` is a
/// segfilter_keys. Here and below, `*out` is NULL after a failure.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn segfilter_builder_new(
    policy: *const c_char,
    keys: u32,
    out: Option<&mut MaybeUninit<*mut PointBuilder>>,
) -> Status {
    // SAFETY: the header's contract.
    let policy = unsafe { arguments::text(policy) };
    create(out, || {
        let policy = policy.map_or(Ok(Policy::default()), |text| String::from_utf8_lossy(text).parse())?;
        Typed::new(keys, || Ok(Builder::new(policy)), || Ok(Builder::new(policy))).map(PointBuilder)
    })
}

/// Adds a key. If this fails, so does every later call on the builder, so it is enough to check the finish.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn segfilter_builder_add(
    builder: Option<&mut PointBuilder>,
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

/// Adds an integer key. Cast a signed one.
#[unsafe(no_mangle)]
pub extern "C" fn segfilter_builder_add_u64(builder: Option<&mut PointBuilder>, key: u64) -> Status {
    Typed::add(builder.map(|builder| &mut builder.0), |builder| {
        builder.integers().map(|builder| builder.add(key))
    })
}

/// Builds the filter and frees the builder, even if it fails. Unless `segment` is NULL, the filter is bound
/// to that id, and opens only for it.
#[unsafe(no_mangle)]
pub extern "C" fn segfilter_builder_finish(
    builder: Option<Box<PointBuilder>>,
    segment: Option<&u64>,
    out: Option<&mut MaybeUninit<*mut PointFilter>>,
) -> Status {
    fn finish<S: scheme::Scheme>(
        builder: &mut Builder<S>,
        segment: Option<&u64>,
    ) -> segfilter::Result<PointFilter> {
        segment.into_iter().fold(builder, |builder, &id| builder.segment(id)).finish().map(PointFilter)
    }
    create(out, || {
        required(builder, "builder")?
            .0
            .either(|bytes| finish(bytes, segment), |integers| finish(integers, segment))?
    })
}

/// Frees a builder that was not finished. Like the other frees, it takes NULL.
#[unsafe(no_mangle)]
pub extern "C" fn segfilter_builder_free(builder: Option<Box<PointBuilder>>) {
    drop(builder);
}

/// Checks a filter's bytes and opens a copy of them. `segment` is the id that it is bound to, or NULL for none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn segfilter_filter_open(
    data: *const c_void,
    len: usize,
    segment: Option<&u64>,
    out: Option<&mut MaybeUninit<*mut PointFilter>>,
) -> Status {
    // SAFETY: the header's contract.
    let (block, options) =
        (unsafe { arguments::bytes(data, len) }, Filter::options().segment(segment.copied()));
    create(out, || options.new_filter(copy(required(block, "data")?)?).map(PointFilter))
}

/// Opens bytes where they lie, at any alignment. They must stay there, unchanged, until the filter is freed.
/// With `prechecked` their checksum is not read, which takes constant time: only for bytes that you have checked.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn segfilter_filter_borrow(
    data: *const c_void,
    len: usize,
    segment: Option<&u64>,
    prechecked: bool,
    out: Option<&mut MaybeUninit<*mut PointFilter>>,
) -> Status {
    // SAFETY: the header's contract, and the bytes outlive the filter.
    let (block, options) =
        (unsafe { arguments::bytes(data, len) }, Filter::options().segment(segment.copied()));
    create(out, || {
        let block = required(block, "data")?;
        if prechecked { options.new_prechecked(block) } else { options.new_filter(block) }.map(PointFilter)
    })
}

/// Reads a filter from a file, and checks it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn segfilter_filter_load(
    path: *const c_char,
    segment: Option<&u64>,
    out: Option<&mut MaybeUninit<*mut PointFilter>>,
) -> Status {
    // SAFETY: the header's contract.
    let path = unsafe { arguments::path(path) };
    create(out, || Filter::options().segment(segment.copied()).load(path?).map(PointFilter))
}

/// Writes a filter to a file, atomically and durably.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn segfilter_filter_save(filter: Option<&PointFilter>, path: *const c_char) -> Status {
    // SAFETY: the header's contract.
    attempt(|| required(filter, "filter")?.0.save(unsafe { arguments::path(path) }?))
}

/// A filter's bytes, to store elsewhere. They are valid until it is freed.
#[unsafe(no_mangle)]
pub extern "C" fn segfilter_filter_bytes(filter: Option<&PointFilter>) -> Bytes {
    Bytes::of(filter.map(|filter| filter.0.as_bytes()))
}

#[unsafe(no_mangle)]
pub extern "C" fn segfilter_filter_free(filter: Option<Box<PointFilter>>) {
    drop(filter);
}

/// Whether the key may be present. A NULL filter, as a failed open leaves, answers "maybe" to every probe.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn segfilter_may_contain(
    filter: Option<&PointFilter>,
    key: *const c_void,
    len: usize,
) -> bool {
    // Out of line, so that the usual probe saves fewer registers and needs no room on the stack.
    #[cold]
    #[inline(never)]
    unsafe extern "C" fn unusual(filter: Option<&PointFilter>, key: *const c_void, len: usize) -> bool {
        // SAFETY: the header's contract.
        probe(|| Some(filter?.0.may_contain(unsafe { arguments::bytes(key, len) }?)))
    }

    // SAFETY: the header's contract.
    unsafe {
        match filter {
            Some(PointFilter(filter)) if !key.is_null() && !filter.is_keyed() => {
                let hash = || KeyHash::of(slice::from_raw_parts(key.cast::<u8>(), len));
                probe(|| Some(filter.may_contain_hash(hash())))
            }
            _ => unusual(filter, key, len),
        }
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn segfilter_may_contain_u64(filter: Option<&PointFilter>, key: u64) -> bool {
    probe(|| Some(filter?.0.may_contain(key)))
}

/// Probes a filter's bytes without opening them, for an engine that takes a block from its cache for each lookup.
/// It allocates nothing and reads no checksum, so it is only for bytes that you have checked. A compressed
/// filter answers "maybe".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn segfilter_block_may_contain(
    block: Bytes,
    segment: Option<&u64>,
    key: *const c_void,
    len: usize,
) -> bool {
    // SAFETY: the header's contract.
    let (block, key) = unsafe { (arguments::bytes(block.data, block.len), arguments::bytes(key, len)) };
    probe(|| {
        Some(Filter::options().segment(segment.copied()).view_prechecked(block?).ok()?.may_contain(key?))
    })
}

/// Sets an answer for each key. This overlaps the cache misses, so it is faster on a large filter.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn segfilter_may_contain_batch(
    filter: Option<&PointFilter>,
    keys: *const Bytes,
    count: usize,
    answers: *mut bool,
) {
    // SAFETY: the header's contract, for both arrays and for each key.
    unsafe {
        probe_batch(answers, count, |answers| {
            // The keys end at one that is null, and the answers from there on stay "maybe".
            let keys = items(keys, count)?.iter().map_while(|key| arguments::bytes(key.data, key.len));
            answers
                .iter_mut()
                .zip(filter?.0.may_contain_each(keys))
                .for_each(|(answer, maybe)| *answer = maybe);
            Some(())
        });
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn segfilter_may_contain_batch_u64(
    filter: Option<&PointFilter>,
    keys: *const u64,
    count: usize,
    answers: *mut bool,
) {
    // SAFETY: the header's contract, for both arrays.
    unsafe {
        probe_batch(answers, count, |answers| {
            let maybes = filter?.0.may_contain_each(items(keys, count)?);
            answers.iter_mut().zip(maybes).for_each(|(answer, maybe)| *answer = maybe);
            Some(())
        });
    }
}
