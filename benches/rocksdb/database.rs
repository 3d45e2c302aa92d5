//! Databases that differ in nothing but their filter policy.

use std::path::Path;

use rocksdb::{
    BlockBasedOptions, BlockBasedTablePinningTier, Cache, DB, DBCompressionType, Options, SliceTransform,
    WriteBatch, WriteOptions,
};

pub type Key = [u8; 16];

/// The first half is the prefix.
pub fn key(prefix: u64, suffix: u64) -> Key {
    (u128::from(prefix) << 64 | u128::from(suffix)).to_be_bytes()
}

/// Opens a database that flushes and compacts only when told to. Small uncompressed values leave the
/// filter as large a share of the work as it can have.
pub fn open(path: &Path, policy: &str, prefixes: bool) -> (DB, Cache) {
    let setting = format!("block_based_table_factory={{filter_policy={policy}}}");
    let cache = Cache::new_lru_cache(2 << 30);
    let mut table = BlockBasedOptions::default();
    table.set_block_cache(&cache);
    table.set_cache_index_and_filter_blocks(true);
    table.set_unpartitioned_pinning_tier(BlockBasedTablePinningTier::All);
    let mut options = Options::default();
    options.set_block_based_table_factory(&table);
    let mut options = options.get_options_from_string(setting).unwrap();
    options.create_if_missing(true);
    options.set_disable_auto_compactions(true);
    options.set_compression_type(DBCompressionType::None);
    options.set_write_buffer_size(1 << 30);
    if prefixes {
        options.set_prefix_extractor(SliceTransform::create_fixed_prefix(8));
    }
    (DB::open_cf_with_opts(&options, path, [("default", options.clone())]).unwrap(), cache)
}

/// Fills the memtable.
pub fn put(db: &DB, keys: impl Iterator<Item: AsRef<[u8]>>) {
    let (mut batch, mut options) = (WriteBatch::default(), WriteOptions::default());
    options.disable_wal(true);
    keys.for_each(|key| batch.put(&key, &key));
    db.write_opt(batch, &options).unwrap();
}

pub fn compact(db: &DB) {
    db.compact_range(None::<Key>, None::<Key>);
}
