//! Indexes on object storage.
