//! Bloom filters that keep taking keys.
