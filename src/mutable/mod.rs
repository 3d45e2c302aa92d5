//! Bloom filters that keep taking keys.
//!
//! | Type | For |
//! | --- | --- |
//! | [`Bloom`] | a known number of keys |
//! | [`ScalableBloom`] | any number of keys |
//! | [`ConcurrentBloom`] | many threads |
//! | [`StoredBloom`] | bits kept elsewhere, in a [`BitStore`] of your own |
//! | `redis::RedisBloom` | many processes (feature `redis`) |
//!
//! Each can hash under a [`Secret`](crate::Secret), and each can become a [`Filter`](crate::Filter).

mod block;
mod bloom;
mod concurrent;
mod hashing;
mod parameters;
mod picture;
#[cfg(feature = "redis")]
pub mod redis;
mod scalable;
mod store;
mod table;

pub use block::BlockOptions;
pub use bloom::Bloom;
pub use concurrent::ConcurrentBloom;
pub use parameters::PARAMETERS_LEN;
pub use picture::picture_of;
pub use scalable::ScalableBloom;
pub use store::{BitStore, KeyBits, StoredBloom};

pub use crate::kind::bloom::{Growth, Shape};

#[cfg(doctest)]
#[doc = include_str!("../../docs/mutable.md")]
struct Manual;
