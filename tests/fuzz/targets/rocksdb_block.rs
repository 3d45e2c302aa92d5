//! The block that RocksDB stores.
#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    segfilter::fuzzing::rocksdb_block(data.to_vec());
    segfilter::fuzzing::rocksdb_block(segfilter_fuzz::resealed(data));
});
