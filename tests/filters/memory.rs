//! What is allocated, and what happens when memory runs out.

use std::alloc::{GlobalAlloc, Layout, System};
use std::assert_matches;
use std::cell::Cell;

use segfilter::mutable::{Bloom, ConcurrentBloom, ScalableBloom};
use segfilter::{Builder, Error, FilterView, MAX_KEYS, Policy};

use crate::support::{build, each_kind, policies};

thread_local! {
    static ALLOCATIONS: Cell<usize> = const { Cell::new(0) };
    static HELD: Cell<isize> = const { Cell::new(0) };
    static LARGEST: Cell<usize> = const { Cell::new(usize::MAX) };
}

/// Counts each thread's allocations and the bytes that it holds, and refuses those above its `LARGEST`.
struct Watched;

// SAFETY: it forwards to the system's allocator, or fails.
#[allow(unsafe_code, reason = "an allocator")]
unsafe impl GlobalAlloc for Watched {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        if layout.size() > LARGEST.get() {
            return std::ptr::null_mut();
        }
        HELD.set(HELD.get() + layout.size() as isize);
        // SAFETY: the caller's promises are the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        HELD.set(HELD.get() - layout.size() as isize);
        // SAFETY: the caller's promises are the same.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Watched = Watched;

fn short_of_memory<T>(work: impl FnOnce() -> T) -> T {
    LARGEST.set(16 << 10);
    let result = work();
    LARGEST.set(usize::MAX);
    result
}

#[test]
fn a_builder_used_again_does_not_allocate_and_leaks_no_keys() {
    for policy in each_kind() {
        let (mut builder, mut buffer) = (Builder::new(policy), Vec::new());
        builder.extend(0..100_000_u64);
        builder.finish_into(&mut buffer).unwrap();
        buffer.clear();
        let before = ALLOCATIONS.get();
        builder.extend(500_000..590_000_u64);
        builder.finish_into(&mut buffer).unwrap();
        assert_eq!(ALLOCATIONS.get(), before, "{policy}");
        assert!(buffer == build(policy, 500_000..590_000_u64).as_bytes());
    }
}

#[test]
fn a_builder_that_could_not_keep_a_key_gives_no_filter() {
    let mut builder = Builder::new(Policy::default());
    let ways: [fn(&mut Builder<_>); 2] =
        [|builder| builder.extend(0..10_000_u64), |builder| (0..10_000_u64).for_each(|key| builder.add(key))];
    for add in ways {
        short_of_memory(|| add(&mut builder));
        builder.add(10_000_u64);
        assert_eq!(builder.len(), 10_001);
        assert_matches!(builder.finish(), Err(Error::OutOfMemory(_)));
        builder.clear();
    }
    assert_matches!(short_of_memory(|| builder.reserve(10_000)), Err(Error::OutOfMemory(_)));
    builder.add(7_u64);
    assert_matches!(
        builder.reserve(MAX_KEYS as usize),
        Err(Error::Limit(why)) if why.contains("one filter")
    );
    assert_eq!(builder.finish().unwrap().key_count(), 1);
}

#[test]
fn a_scalable_filter_that_cannot_grow_loses_no_key() {
    let mut seen = ScalableBloom::new(0.01).unwrap();
    short_of_memory(|| seen.extend(0..30_000_u64));
    assert!(seen.expected_rate() > 0.01);
    let stages = seen.stages().len();
    seen.extend(30_000..31_000_u64);
    assert_eq!(seen.stages().len(), stages + 1);
    seen.to_filter().unwrap().verify_keys(0..31_000_u64).unwrap();
}

#[test]
fn a_view_opens_and_probes_without_allocating() {
    for policy in policies() {
        let filter = build(policy, 0..1_000_u64);
        let before = ALLOCATIONS.get();
        let view = FilterView::new_prechecked(filter.as_bytes()).unwrap();
        assert!((0..1_000_u64).all(|key| view.may_contain(key)));
        assert!(view.may_contain_each(0..1_000_u64).all(|maybe| maybe));
        assert_eq!(ALLOCATIONS.get(), before, "{policy}");
    }
}

#[test]
fn memory_usage_is_what_is_allocated() {
    fn check<T>(what: &str, make: impl FnOnce() -> T, usage: impl Fn(&T) -> usize) {
        let before = HELD.get();
        let made = make();
        let (held, told) = ((HELD.get() - before) as usize + size_of::<T>(), usage(&made));
        assert!(held.abs_diff(told) <= held / 100, "{what}: holds {held}, and says {told}");
    }
    let keys = || (0..100_000_u64).chain(0..10);
    for policy in each_kind() {
        check(policy.kind().name(), || build(policy, keys()), |filter| filter.memory_usage());
        let used = || {
            let mut builder = Builder::new(policy);
            builder.extend(keys());
            builder.finish_to(std::io::sink()).map(|_| builder).unwrap()
        };
        check(policy.kind().name(), used, Builder::memory_usage);
    }
    if let Ok(policy) = "fuse:zstd".parse() {
        let block = build(policy, keys()).as_bytes().to_vec();
        check("inflated", || segfilter::Filter::new(block.clone()).unwrap(), |filter| filter.memory_usage());
    }
    check("Bloom", || <Bloom>::new(100_000, 0.01).unwrap(), Bloom::memory_usage);
    check("concurrent", || <ConcurrentBloom>::new(100_000, 0.01).unwrap(), ConcurrentBloom::memory_usage);
    let grown = || {
        let mut seen = ScalableBloom::new(0.01).unwrap();
        seen.extend(keys());
        seen
    };
    check("scalable", grown, ScalableBloom::memory_usage);
}

/// Linux shows `hg` among the flags of a mapping that was advised to use huge pages.
#[cfg(target_os = "linux")]
#[test]
fn a_callers_buffer_is_not_advised_to_use_huge_pages() {
    // The C library maps this much afresh, so no earlier advice can cover it.
    let mut builder = Builder::new("split-block:bits=256".parse().unwrap());
    builder.extend(0..1_100_000_u64);
    let mut buffer = Vec::new();
    builder.finish_into(&mut buffer).unwrap();
    let (maps, address) = (std::fs::read_to_string("/proc/self/smaps").unwrap(), buffer.as_ptr().addr());
    let holds_buffer = |line: &str| {
        let mut ends = line.split([' ', '-']).map_while(|end| usize::from_str_radix(end, 16).ok());
        ends.next().zip(ends.next()).is_some_and(|(start, end)| (start..end).contains(&address))
    };
    let flags = maps.lines().skip_while(|line| !holds_buffer(line)).find(|line| line.starts_with("VmFlags"));
    assert!(!flags.unwrap().contains(" hg"), "{flags:?}");
}
