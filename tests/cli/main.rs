//! The command-line tool, as a user runs it.
#![cfg(feature = "cli")]

mod build;
mod exhaustion;
mod faults;
mod inspect;
mod lists;
mod query;
mod ranges;
mod scarcity;
mod shell;
