//! What a builder refuses, and how much memory it takes.

use std::alloc::{GlobalAlloc, Layout, System};
use std::assert_matches;
use std::cell::Cell;

use segfilter::Error;
use segfilter::range::{RangeBuilder, RangeFilter};
use segfilter::scheme::Bytes;

use crate::build;

thread_local! {
    static HELD: Cell<isize> = const { Cell::new(0) };
    static PEAK: Cell<isize> = const { Cell::new(0) };
}

/// Keeps the most bytes that each thread has held.
struct Watched;

// SAFETY: it forwards to the system's allocator.
#[allow(unsafe_code, reason = "an allocator")]
unsafe impl GlobalAlloc for Watched {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        HELD.set(HELD.get() + layout.size() as isize);
        PEAK.set(PEAK.get().max(HELD.get()));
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

#[test]
fn sorted_keys_take_memory_that_follows_the_filter() {
    let before = HELD.get();
    let (mut bytes, mut integers) =
        (RangeBuilder::sorted(12.0).unwrap(), RangeBuilder::sorted(12.0).unwrap());
    bytes.extend((0..500_000_u64).map(|index| format!("{:040}", index * index)));
    let len = bytes.finish().unwrap().as_bytes().len() as isize;
    integers.extend((0..500_000_u64).map(|index| index * index));
    integers.finish().unwrap();
    assert!(len > 500_000 && PEAK.get() - before < 4 * len, "{} bytes for {len}", PEAK.get() - before);
}

#[test]
fn sizes_that_make_no_sense_are_refused() {
    for bits in [0.0, 5.9, -12.0, 1025.0, f64::NAN, f64::INFINITY] {
        assert_matches!(
            RangeBuilder::<Bytes>::new(bits),
            Err(Error::Invalid(why)) if why.contains("6 to 1024")
        );
    }
}

#[test]
fn a_key_out_of_order_fails_the_build_wherever_it_is() {
    let is_refused = |result| matches!(result, Err(Error::Invalid(why)) if why.contains("not sorted"));
    let (mut bytes, mut integers) =
        (RangeBuilder::sorted(12.0).unwrap(), RangeBuilder::sorted(12.0).unwrap());
    for at in [1, 511, 512, 1023, 1024, 1025, 2048, 2999] {
        for late in [0_i64, -1] {
            let keys = || (0..3000).map(move |index| if index == at { late } else { index + 1 });
            bytes.extend(keys().map(|key| format!("{key:05}")));
            integers.extend(keys());
            assert!(is_refused(bytes.finish()) && is_refused(integers.finish()), "{late} at {at}");
        }
    }
    bytes.add("again");
    assert_eq!(bytes.finish().unwrap().key_count(), 1);
}

#[test]
fn negative_and_huge_integers_do_not_mix() {
    let mut builder = RangeBuilder::new(12.0).unwrap();
    builder.add(-1_i32);
    builder.add(u64::MAX);
    assert_matches!(builder.finish(), Err(Error::Invalid(why)) if why.contains("negative"));
}

#[test]
fn a_second_finish_is_refused_until_the_builder_is_cleared() {
    let mut builder = RangeBuilder::new(12.0).unwrap();
    builder.add("key");
    builder.finish().unwrap();
    assert_matches!(builder.finish(), Err(Error::Invalid(_)));
    builder.clear();
    assert!(!builder.finish().unwrap().may_contain_prefix(""));
}

#[test]
fn a_question_in_another_scheme_is_answered_maybe() {
    let (bytes, integers) = (build(12.0, ["a"]), build(12.0, [1_u64]));
    assert!(bytes.may_contain(7_u64) && integers.may_contain("z") && integers.may_contain_prefix("z"));
    assert_matches!(bytes.verify_keys([1_u64]), Err(Error::Mismatch(_)));
    assert_matches!(bytes.verify_keys(["a", "b"]), Err(Error::KeysLost { count: 1 }));
}

#[test]
#[allow(unsafe_code, reason = "mapping")]
fn a_saved_filter_loads_and_maps_only_for_its_segment() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("42.segf");
    let mut builder = RangeBuilder::new(12.0).unwrap();
    builder.segment(42).notation(1).extend(["a", "c"]);
    builder.finish().unwrap().save(&path).unwrap();
    let options = RangeFilter::options().segment(42);
    // SAFETY: nothing changes the file.
    for filter in [options.load(&path).unwrap(), unsafe { options.map(&path) }.unwrap()] {
        assert!(filter.may_contain("a") && !filter.may_contain("b"));
        assert_eq!((filter.segment(), filter.notation()), (Some(42), 1));
    }
    assert_matches!(RangeFilter::load(&path), Err(Error::WrongSegment { .. }));
    assert_matches!(options.segment(43).load(&path), Err(Error::WrongSegment { .. }));
}
