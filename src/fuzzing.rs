//! Entry points for `tests/fuzz` into parsers that are not public.

/// It needs nothing from RocksDB, which would take long to build under a sanitizer.
#[allow(dead_code, reason = "only the parser is wanted")]
#[path = "rocksdb/block.rs"]
mod block;

#[allow(dead_code, reason = "only the parsers are wanted")]
#[path = "rocksdb/database"]
mod database {
    mod entries;
    mod manifest;
    mod options_file;
    mod properties;

    /// Reads `bytes` as a MANIFEST whose checksums are 0, as one record of it, as a block, and as an OPTIONS file.
    pub fn rocksdb_database(bytes: &[u8]) {
        let record = [&[0; 4], &(bytes.len() as u16).to_le_bytes()[..], &[1], bytes].concat();
        drop([bytes, &record].map(|log| manifest::replay(log, |_| 0)));
        drop([false, true].map(|has_deltas| entries::index(bytes, has_deltas)));
        if let Ok((found, _)) = properties::Properties::parse(bytes) {
            assert!(found.filter_key(bytes).is_none_or(|key| bytes.starts_with(key)));
        }
        options_file::policies(&String::from_utf8_lossy(bytes));
    }
}
pub use database::rocksdb_database;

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
