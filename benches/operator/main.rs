//! `advise`'s policy in a levelled database, `inspect` against `sst_dump`, and a probe through the C library.
//!
//! `cargo bench --features rocksdb --bench operator [advice] [inspect] [c]`. It needs `sst_dump` on the path.
//! Set `ROCKSDB_LIB_DIR` and `LD_LIBRARY_PATH` to an installed RocksDB 11.8, or wait for an optimised build of it.

mod advice;
mod c;
#[path = "../common/mod.rs"]
mod common;
mod inspect;

use rocksdb::{DB, Options, WriteBatch, WriteOptions};

fn main() {
    segfilter::rocksdb::register().unwrap();
    let sections: [(_, fn()); 3] = [("advice", advice::run), ("inspect", inspect::run), ("c", c::run)];
    sections.into_iter().filter(|(name, _)| common::wanted(name)).for_each(|(_, run)| run());
}

/// Options of a new database with these settings.
fn options(settings: &str) -> Options {
    let mut options = Options::default().get_options_from_string(settings).unwrap();
    options.create_if_missing(true);
    options
}

fn key(number: u64) -> [u8; 16] {
    (u128::from(number) << 64).to_be_bytes()
}

/// Writes one table at level 0.
fn flush(db: &DB, numbers: impl Iterator<Item = u64>) {
    let (mut batch, mut options) = (WriteBatch::default(), WriteOptions::default());
    options.disable_wal(true);
    numbers.for_each(|number| batch.put(key(number), key(number)));
    db.write_opt(batch, &options).unwrap();
    db.flush().unwrap();
}
