//! A run: an immutable file of (hash prefix, segment) pairs, in checksummed blocks.

mod block;
mod header;
mod pieces;
mod read;
mod shape;
mod table;
mod verify;
mod write;

pub(super) use header::{HEADER_LEN, Header, RunName};
pub(super) use read::{Resident, Run};
pub(super) use shape::MAX_SLOTS;
pub(super) use table::Table;
pub use verify::RunSummary;
pub(super) use write::{Effort, Pairs, Stripe, Writer};
