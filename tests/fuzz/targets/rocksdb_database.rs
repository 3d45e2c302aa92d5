#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| segfilter::fuzzing::rocksdb_database(bytes));
