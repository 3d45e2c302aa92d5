//! Entry points for `tests/fuzz` into parsers that are not public.

/// It needs nothing from RocksDB, which would take long to build under a sanitizer.
#[allow(dead_code, reason = "only the parser is wanted")]
#[path = "rocksdb/block.rs"]
mod block;

/// Reads `bytes` as a RocksDB block, both as they are and repacked from a filter block.
pub fn rocksdb_block(mut bytes: Vec<u8>) {
    let probe = |bytes: &[u8]| {
        if let Ok(Some(block)) = block::Block::open(bytes) {
            let mut answer = [false];
            block.may_contain_batch(&[crate::KeyHash::of(bytes)], &mut answer);
            assert_eq!([block.may_contain(bytes)], answer);
        }
    };
    probe(&bytes);
    block::repack(&mut bytes).into_iter().for_each(probe);
}
