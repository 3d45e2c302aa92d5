//! Types and values: what a column holds, and which of its values a literal can stand for.

pub(super) mod batch;
pub(super) mod canonical;
pub(super) mod column_type;
pub(super) mod integer_type;
pub(super) mod intervals;
pub(super) mod literal;
pub(super) mod notation;
pub(super) mod ordinal;
pub(super) mod reading;
pub(super) mod stored_type;
pub(super) mod winnow;
