//! The catalog, through its public API.

mod attached;
mod coarse;
mod damage;
mod golden;
mod growth;
mod model;
mod remote;
mod scale;
mod specification;
mod store;
mod support;
mod tool;
mod writers;
