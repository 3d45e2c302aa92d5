//! Reads one Parquet file: its footer, and the values of its columns.

pub(super) mod data_file;
mod decode;
pub(super) mod entries;
mod footer;
mod repair;
pub(super) mod scan;
pub(super) mod schema;
pub(super) mod single;
mod window;
