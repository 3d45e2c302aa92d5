//! Imports from bbloom.
#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    if let Ok(filter) = segfilter::interop::bbloom::import(data) {
        segfilter_fuzz::probe(&segfilter::Filter::new(filter.as_bytes()).unwrap());
    }
});
