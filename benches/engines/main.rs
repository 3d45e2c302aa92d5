//! DataFusion and SlateDB, each beside its own Bloom filters.
//!
//! Sections: `slatedb`, `keys`, `conditions`, `lookup`, `unaided` and `s3`, which needs `weed` on the PATH. The first
//! runs of the last four write 1 GB of Parquet files under the target folder.

#[path = "../common/mod.rs"]
mod common;
mod conditions;
mod keys;
mod lake;
mod logs;
#[path = "../../tests/engines/s3.rs"]
mod s3;
mod slatedb;
mod sql;

fn main() {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let sections: [(_, fn(&_)); 6] = [
        ("slatedb", slatedb::run),
        ("keys", keys::run),
        ("conditions", conditions::run),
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
