//! The catalog, through its public API.

mod model;
mod support;
