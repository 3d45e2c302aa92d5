//! Our filter policy beside RocksDB's Bloom and Ribbon, at RocksDB's rate for 10 bits a key.
//!
//! `cargo bench --features rocksdb --bench rocksdb [-- interfaces writes reads seeks cold keys]`

mod cold;
#[path = "../common/mod.rs"]
mod common;
mod database;
mod interfaces;
mod keys;
mod reads;
mod writes;

const BLOOM: &str = "bloomfilter:10";
/// `-1` makes it a Ribbon on every level.
const RIBBON: &str = "ribbonfilter:10:-1";
const OURS: &str = "segfilter:ribbon:fpr:0.0096";

fn main() {
    segfilter::rocksdb::register().unwrap();
    let sections: [(_, fn()); 6] = [
        ("interfaces", interfaces::run),
        ("writes", writes::run),
        ("reads", reads::point_reads),
        ("seeks", reads::prefix_seeks),
        ("cold", cold::run),
        ("keys", keys::run),
    ];
    for (name, run) in sections {
        if common::wanted(name) {
            println!("\n== {name}");
            run();
        }
    }
}
