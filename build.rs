//! Compiles the RocksDB shim.
fn main() {}
