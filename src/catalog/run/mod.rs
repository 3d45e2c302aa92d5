//! A run: an immutable file of (hash prefix, segment) pairs, in checksummed blocks.

mod block;
mod geometry;
mod header;
mod read;
mod rice;
mod table;
mod verify;
mod write;

pub(super) use geometry::{MAX_SLOTS, Space};
pub(super) use header::{HEADER_LEN, Header};
pub(super) use read::{Resident, Run};
pub(super) use table::SegmentTable;
pub use verify::RunSummary;
pub(super) use write::{Effort, Pairs, Stripe, Writer};
