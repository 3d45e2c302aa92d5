//! The catalog, through its public API.

mod damage;
mod golden;
mod growth;
mod model;
mod remote;
mod specification;
mod store;
mod support;
mod tool;
mod writers;
