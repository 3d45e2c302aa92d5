//! Filters that other libraries wrote.

#[cfg(feature = "serde")]
pub mod bbloom;
pub mod xorfilter;
