//! The envelope around every filter: header, checksums, compression and files.
//!
//! It knows no algorithm. `formats/filter-block.md` is its specification.

pub(crate) mod atomic;
pub(crate) mod codec;
pub(crate) mod fields;
pub(crate) mod file;
pub(crate) mod header;
pub(crate) mod writer;
