//! SlateDB, object storage and DataFusion, each against the real thing.
//!
//! The S3 tests start SeaweedFS, so they need `weed` on the PATH: see `tests/install_s3_server.sh`.

#[cfg(feature = "datafusion")]
mod datafusion;
#[cfg(all(feature = "object-store", feature = "parquet"))]
mod object_store;
#[cfg(all(feature = "object-store", feature = "parquet"))]
mod s3;
#[cfg(feature = "slatedb")]
mod slatedb;
#[cfg(feature = "slatedb")]
mod slatedb_ranges;
