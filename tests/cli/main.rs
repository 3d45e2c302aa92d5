//! The command-line tool, as a user runs it.
#![cfg(feature = "cli")]

mod build;
mod faults;
mod inspect;
mod query;
mod scarcity;
mod shell;
