//! SlateDB, object storage and DataFusion, each against the real thing.

#[cfg(feature = "slatedb")]
mod slatedb;
