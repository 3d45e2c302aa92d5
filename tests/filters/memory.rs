//! What is allocated, and what happens when memory runs out.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use segfilter::mutable::ScalableBloom;
use segfilter::{Builder, Error, MAX_KEYS, Policy};

use crate::support::{build, each_kind};

thread_local! {
    static ALLOCATIONS: Cell<usize> = const { Cell::new(0) };
    static LARGEST: Cell<usize> = const { Cell::new(usize::MAX) };
}

/// Counts each thread's allocations, and refuses those above its `LARGEST`.
struct Watched;

// SAFETY: it forwards to the system's allocator, or fails.
#[allow(unsafe_code, reason = "an allocator")]
unsafe impl GlobalAlloc for Watched {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promises are the same.
        if layout.size() > LARGEST.get() { std::ptr::null_mut() } else { unsafe { System.alloc(layout) } }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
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
        assert!(matches!(builder.finish(), Err(Error::Limit(why)) if why.contains("memory ran out")));
        builder.clear();
    }
    assert!(matches!(short_of_memory(|| builder.reserve(10_000)), Err(Error::OutOfMemory(_))));
    builder.add(7_u64);
    assert!(
        matches!(builder.reserve(MAX_KEYS as usize), Err(Error::Limit(why)) if why.contains("one filter"))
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
