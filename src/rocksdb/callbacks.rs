//! What `shim/policy.cc` calls. No panic leaves these functions, and each failure turns into "maybe".
//!
//! The shim passes live, valid objects, and RocksDB adds keys to a builder from one thread at a time.
#![allow(unsafe_code, reason = "FFI")]

use std::ffi::{c_int, c_void};
use std::mem::MaybeUninit;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::{ptr, slice};

use super::block::{self, BATCH, Block};
use super::collector::Collector;
use super::comparator;
use super::faults::Fault;
use super::ffi::{Span, Visit};
use super::levels::LevelPolicy;
use crate::error::Result;
use crate::key::KeyHash;
use crate::policy::Policy;

/// Records a panic, and gives `None` for it.
#[inline(always)]
pub(super) fn contain<T>(fault: Fault, work: impl FnOnce() -> T) -> Option<T> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|panic| fault.record_panic(panic)).ok()
}

/// [`contain`] for errors too.
#[inline(always)]
pub(super) fn attempt<T>(fault: Fault, work: impl FnOnce() -> Result<T>) -> Option<T> {
    contain(fault, work)?.inspect_err(|error| fault.record(error)).ok()
}

#[unsafe(no_mangle)]
extern "C" fn segfilter_levels_parse(
    name: Span<'_>,
    keep_error: Visit,
    error: *mut c_void,
) -> Option<Box<LevelPolicy>> {
    // RocksDB swallows the error when it reads an OPTIONS file, so it is also a fault.
    attempt(Fault::Unbuilt, || {
        name.text().parse().map(Box::new).inspect_err(|cause: &crate::Error| {
            // SAFETY: the shim passes a function and the argument that it expects.
            unsafe { keep_error(error, Span::of(cause.to_string().as_bytes())) };
        })
    })
}

#[unsafe(no_mangle)]
extern "C" fn segfilter_levels_drop(_: Box<LevelPolicy>) {}

#[unsafe(no_mangle)]
extern "C" fn segfilter_levels_choose(
    levels: &LevelPolicy,
    level: c_int,
    bottommost: bool,
) -> Option<&Policy> {
    levels.choose(level.try_into().ok(), bottommost)
}

#[unsafe(no_mangle)]
extern "C" fn segfilter_comparator_check(
    policy: Span<'_>,
    comparator: Span<'_>,
    keep_error: Visit,
    error: *mut c_void,
) -> bool {
    let checked = contain(Fault::Unbuilt, || {
        comparator::check(&policy.text(), &comparator.text()).inspect_err(|cause| {
            // SAFETY: the shim passes a function and the argument that it expects.
            unsafe { keep_error(error, Span::of(cause.to_string().as_bytes())) };
        })
    });
    matches!(checked, Some(Ok(())))
}

/// For a table that is being opened, when it is too late to refuse the comparator.
#[unsafe(no_mangle)]
extern "C" fn segfilter_comparator_allows_filters(policy: Span<'_>, comparator: Span<'_>) -> bool {
    attempt(Fault::Unreadable, || comparator::check(&policy.text(), &comparator.text())).is_some()
}

#[unsafe(no_mangle)]
extern "C" fn segfilter_bytes_for(policy: &Policy, keys: usize) -> usize {
    contain(Fault::Unbuilt, || block::bytes_for(policy, keys as u64) as usize).unwrap_or(keys)
}

#[unsafe(no_mangle)]
extern "C" fn segfilter_keys_for(policy: &Policy, bytes: usize) -> usize {
    contain(Fault::Unbuilt, || block::keys_for(policy, bytes as u64) as usize).unwrap_or(bytes)
}

#[unsafe(no_mangle)]
extern "C" fn segfilter_rate_for(policy: &Policy, keys: usize) -> f64 {
    contain(Fault::Unbuilt, || policy.rate_for(keys as u64)).unwrap_or(1.0)
}

#[unsafe(no_mangle)]
extern "C" fn segfilter_collector_new(policy: &Policy, verify: bool) -> Box<Collector> {
    Box::new(Collector::new(*policy, verify))
}

#[unsafe(no_mangle)]
extern "C" fn segfilter_collector_drop(_: Box<Collector>) {}

#[inline(always)]
fn collect(collector: &mut Collector, add: impl FnOnce(&mut Collector)) -> usize {
    if contain(Fault::Unbuilt, || add(collector)).is_none() {
        collector.mark_incomplete();
    }
    collector.len()
}

#[unsafe(no_mangle)]
extern "C" fn segfilter_collector_add(collector: &mut Collector, key: Span<'_>) -> usize {
    collect(collector, |collector| collector.add(key.bytes()))
}

#[unsafe(no_mangle)]
extern "C" fn segfilter_collector_add_pair(
    collector: &mut Collector,
    key: Span<'_>,
    prefix: Span<'_>,
) -> usize {
    collect(collector, |collector| collector.add_pair(key.bytes(), prefix.bytes()))
}

#[unsafe(no_mangle)]
extern "C" fn segfilter_collector_finish(collector: &mut Collector) -> Span<'_> {
    let built = attempt(Fault::Unbuilt, || collector.build().map(ptr::from_ref));
    collector.reset();
    // SAFETY: the block is in the collector's heap buffer, which `reset` does not touch.
    Span::of(built.map_or(block::MATCH_ALL, |block| unsafe { &*block }))
}

#[unsafe(no_mangle)]
extern "C" fn segfilter_collector_verify(collector: &Collector, block: Span<'_>) -> bool {
    attempt(Fault::Unbuilt, || collector.verify(block.bytes())).is_some()
}

#[unsafe(no_mangle)]
extern "C" fn segfilter_match_all() -> Span<'static> {
    Span::of(block::MATCH_ALL)
}

#[repr(u8)]
enum Opened {
    Ours,
    Foreign,
    Unreadable,
}

/// The room that the shim leaves for a block, which it aligns as a `uint64_t`.
#[unsafe(no_mangle)]
extern "C" fn segfilter_block_size() -> usize {
    const { assert!(align_of::<Block>() <= align_of::<u64>()) };
    size_of::<Block>()
}

/// RocksDB keeps `bytes` in place for as long as the reader that holds `place`.
#[unsafe(no_mangle)]
extern "C" fn segfilter_block_open<'a>(bytes: Span<'a>, place: &mut MaybeUninit<Block<'a>>) -> Opened {
    match attempt(Fault::Unreadable, || Block::open(bytes.bytes())) {
        Some(Some(block)) => {
            place.write(block);
            Opened::Ours
        }
        Some(None) => Opened::Foreign,
        None => Opened::Unreadable,
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn segfilter_block_drop(block: &mut MaybeUninit<Block<'_>>) {
    // SAFETY: the shim drops each block that opened, once.
    unsafe { block.assume_init_drop() };
}

#[unsafe(no_mangle)]
extern "C" fn segfilter_block_probe(block: &Block<'_>, key: Span<'_>) -> bool {
    contain(Fault::Unreadable, || block.may_contain(key.bytes())).unwrap_or(true)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn segfilter_block_probe_batch(
    block: &Block<'_>,
    count: usize,
    keys: *const &Span<'_>,
    answers: *mut bool,
) {
    // SAFETY: RocksDB passes two arrays of `count` items, and the answers are set before they are borrowed.
    let (keys, answers) = unsafe {
        answers.write_bytes(true.into(), count);
        (slice::from_raw_parts(keys, count), slice::from_raw_parts_mut(answers, count))
    };
    let probed = contain(Fault::Unreadable, || {
        let mut hashes = [KeyHash::default(); BATCH];
        for (keys, answers) in keys.chunks(BATCH).zip(answers.chunks_mut(BATCH)) {
            for (hash, key) in hashes.iter_mut().zip(keys) {
                *hash = KeyHash::of(key.bytes());
            }
            block.may_contain_batch(&hashes[..keys.len()], answers);
        }
    });
    if probed.is_none() {
        answers.fill(true);
    }
}
