//! A run: an immutable file of (hash prefix, segment) pairs, in checksummed blocks.

mod block;
mod header;
mod read;
mod rice;
mod shape;
mod table;
mod verify;
mod write;

pub(super) use header::{HEADER_LEN, Header};
pub(super) use read::{Resident, Run};
pub(super) use shape::{MAX_SLOTS, Space};
pub(super) use table::SegmentTable;
pub use verify::RunSummary;
pub(super) use write::{Effort, Pairs, Stripe, Writer};
