//! The filters, and the keys that go into them.

mod answers;
mod chunks;
mod filter;
mod keys;
mod mutable;

pub use answers::Answers;
pub use filter::Filter;
pub use mutable::{Bloom, ScalableBloom};
