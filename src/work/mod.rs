//! What builds of every kind share: threads, partitioning and deduplication.

pub(crate) mod dedup;
pub(crate) mod parallel;
pub(crate) mod partition;
