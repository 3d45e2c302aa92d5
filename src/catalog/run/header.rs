//! The 64 bytes that start a run, which the manifest repeats.

use super::geometry::{Geometry, Space};
use super::table::IdPages;
use crate::catalog::file::{FileId, RUN_EXTENSION};
use crate::catalog::wire::{self, CHECKSUM_LEN, Cursor, damaged};
use crate::error::Result;
use crate::format::fields::{Fields, record};

pub(in crate::catalog) const HEADER_LEN: usize = 64;
/// The width of an offset in the directory.
pub(super) const OFFSET_LEN: u64 = 5;
pub(super) const MAX_FILE_LEN: u64 = 1 << (8 * OFFSET_LEN);
const MAGIC: [u8; 4] = *b"SEGR";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::catalog) struct Header {
    /// A run keeps the format version that it was written in.
    pub version: u64,
    pub file: FileId,
    pub geometry: Geometry,
    pub pairs: u64,
    pub first_segment: u64,
    pub last_segment: u64,
    pub table_len: u64,
}

impl Header {
    pub fn encode(&self) -> Vec<u8> {
        let mut bytes = Vec::from(record::<{ HEADER_LEN - CHECKSUM_LEN }>(&[
            (u32::from_le_bytes(MAGIC).into(), 4),
            (self.version, 2),
            (self.geometry.prefix_bits.into(), 1),
            (self.geometry.inner_bits.into(), 1),
            (self.geometry.layout.low_bits.into(), 1),
            (self.geometry.space as u64, 1),
            (0, 2),
            (self.geometry.slots.into(), 4),
            (self.file.generation, 8),
            (self.file.id, 8),
            (self.first_segment, 8),
            (self.last_segment, 8),
            (self.pairs, 6),
            (self.table_len, 6),
        ]));
        wire::seal(&mut bytes, 0, 0);
        bytes
    }

    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let bytes = bytes.get(..HEADER_LEN).ok_or_else(|| damaged("a run's header is cut short"))?;
        let body = wire::unseal(bytes, 0).and_then(|body| body.strip_prefix(&MAGIC));
        let mut cursor = Cursor(body.ok_or_else(|| damaged("a run's header fails its checksum"))?);
        let (version, mut fields) = (cursor.version()?, Fields(cursor.0));
        let [prefix_bits, inner_bits, low_bits, space, reserved, slots] =
            [1, 1, 1, 1, 2, 4].map(|width| fields.take(width) as u32);
        let space = Space::ALL.get(space as usize).filter(|_| reserved == 0 && (version > 1 || space == 0));
        let geometry =
            space.and_then(|&space| Geometry::checked(space, prefix_bits, inner_bits, low_bits, slots));
        let header = Self {
            version,
            geometry: geometry.ok_or_else(|| damaged("a run's geometry is out of range"))?,
            file: FileId { generation: fields.take(8), id: fields.take(8) },
            first_segment: fields.take(8),
            last_segment: fields.take(8),
            pairs: fields.take(6),
            table_len: fields.take(6),
        };
        if header.last_segment.checked_sub(header.first_segment) < Some(u64::from(slots) - 1) {
            return Err(damaged("a run has more segments than ids"));
        }
        Ok(header)
    }

    /// Fails unless all that the header promises can fit, which bounds every count by the file's size.
    pub fn check_file_len(&self, len: u64) -> Result<()> {
        let bits = u128::from(self.pairs) * u128::from(self.geometry.layout.low_bits + 1)
            + u128::from(self.geometry.blocks()) * u128::from(self.geometry.layout.empty_bits);
        let least = u128::from(self.blocks_start() + self.directory_len()) + bits / 8;
        let counts_start = if self.has_id_pages() { IdPages::of(self).end() } else { HEADER_LEN as u64 };
        let least_blocks_start = counts_start + u64::from(self.geometry.slots);
        if least > len.into() || len > MAX_FILE_LEN || self.blocks_start() < least_blocks_start {
            return Err(damaged(format!("{}: {len} bytes do not fit its header", self.name())));
        }
        Ok(())
    }

    pub fn blocks_start(&self) -> u64 {
        HEADER_LEN as u64 + self.table_len
    }

    pub fn directory_len(&self) -> u64 {
        (self.geometry.blocks() + 1) * OFFSET_LEN
    }

    pub fn name(&self) -> String {
        self.file.name(RUN_EXTENSION)
    }

    /// How many of the ids from the first segment's to the last's it does not have.
    #[inline]
    pub fn skipped_ids(&self) -> u64 {
        self.last_segment - self.first_segment - u64::from(self.geometry.slots - 1)
    }

    /// Version 1 has its ids in one list, which must be read whole.
    pub fn has_id_pages(&self) -> bool {
        self.version > 1
    }
}
