//! Parquet pruning.
