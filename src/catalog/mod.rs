//! One key against many segments.
