//! Range filters beside their peers, and inside the engines. `docs/ranges.md` says how to run each section:
//! `rates`, `text`, `integers`, `bytes`, `rocksdb` and `slatedb`.

#[path = "../common/mod.rs"]
mod common;

mod bytes;
mod integers;
mod rates;
#[cfg(any(feature = "rocksdb", all(feature = "slatedb", feature = "object-store")))]
mod readings;
#[cfg(feature = "rocksdb")]
mod rocksdb;
mod shapes;
#[cfg(all(feature = "slatedb", feature = "object-store"))]
mod slatedb;
mod text;

use segfilter::range::{RangeBuilder, RangeFilter, RangeKey};

const SIZES: [usize; 4] = [10_000, 100_000, 1_000_000, 10_000_000];
/// Empty ranges span up to this share of the mean gap between keys.
const NARROW: f64 = 0.001;

fn build<K: RangeKey>(bits_per_key: f64, keys: impl IntoIterator<Item = K>) -> RangeFilter<'static> {
    let mut builder = RangeBuilder::new(bits_per_key).unwrap();
    builder.extend(keys);
    builder.finish().unwrap()
}

fn build_sorted<K: RangeKey>(bits_per_key: f64, keys: impl IntoIterator<Item = K>) -> RangeFilter<'static> {
    let mut builder = RangeBuilder::sorted(bits_per_key).unwrap();
    builder.extend(keys);
    builder.finish().unwrap()
}

fn bits_per_key(filter: &RangeFilter<'_>) -> f64 {
    8.0 * filter.as_bytes().len() as f64 / filter.key_count() as f64
}

fn main() {
    let sections: &[(&str, fn())] = &[
        ("rates", rates::run),
        ("text", text::run),
        ("integers", integers::run),
        ("bytes", bytes::run),
        #[cfg(feature = "rocksdb")]
        ("rocksdb", rocksdb::run),
        #[cfg(all(feature = "slatedb", feature = "object-store"))]
        ("slatedb", slatedb::run),
    ];
    for (name, run) in sections.iter().filter(|(name, _)| common::wanted(name)) {
        println!("\n== {name}");
        run();
    }
}
