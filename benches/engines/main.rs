//! DataFusion and SlateDB, each beside its own Bloom filters.
//!
//! Sections: `slatedb`, `keys`, `lookup`, `unaided` and `s3`, which needs `weed` on the PATH. The first run of one
//! of the last three writes 0.5 GB of Parquet files under the target folder.

#[path = "../common/mod.rs"]
mod common;
mod keys;
mod lake;
#[path = "../../tests/engines/s3.rs"]
mod s3;
mod slatedb;
mod sql;

fn main() {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let sections: [(_, fn(&_)); 5] = [
        ("slatedb", slatedb::run),
        ("keys", keys::run),
        ("lookup", sql::lookup),
        ("unaided", sql::unaided),
        ("s3", sql::requests),
    ];
    for (name, run) in sections {
        if common::wanted(name) {
            println!("\n## {name}");
            run(&runtime);
        }
    }
}
