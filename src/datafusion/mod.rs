//! A DataFusion table.
