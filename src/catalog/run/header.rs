//! A run's name, and the 64 bytes that start it, which the manifest repeats.

use std::fmt;

use super::shape::Shape;
use crate::catalog::wire::{self, CHECKSUM_LEN, FORMAT_VERSION, damaged};
use crate::error::Result;
use crate::format::fields::{Fields, record};
use crate::key::mix::mix;

pub(in crate::catalog) const HEADER_LEN: usize = 64;
/// The width of an offset in the directory.
pub(super) const OFFSET_LEN: u64 = 5;
pub(super) const MAX_FILE_LEN: u64 = 1 << (8 * OFFSET_LEN);
const MAGIC: [u8; 4] = *b"SEGR";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(in crate::catalog) struct RunName {
    /// That of the only commit that can bring this run in.
    pub generation: u64,
    /// Random, so that writers who race do not clash.
    pub id: u64,
}

impl RunName {
    pub fn parse(text: &str) -> Option<Self> {
        let (generation, id) = text.strip_suffix(".run")?.split_once('-')?;
        let name = Self { generation: generation.parse().ok()?, id: u64::from_str_radix(id, 16).ok()? };
        (name.to_string() == text).then_some(name)
    }
}

impl fmt::Display for RunName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:06}-{:016x}.run", self.generation, self.id)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::catalog) struct Header {
    pub name: RunName,
    pub shape: Shape,
    pub pairs: u64,
    pub first_segment: u64,
    pub last_segment: u64,
    pub table_len: u64,
}

impl Header {
    pub fn encode(&self) -> Vec<u8> {
        let mut bytes = Vec::from(record::<{ HEADER_LEN - CHECKSUM_LEN }>(&[
            (u32::from_le_bytes(MAGIC).into(), 4),
            (FORMAT_VERSION, 2),
            (self.shape.prefix_bits.into(), 1),
            (self.shape.inner_bits.into(), 1),
            (self.shape.low_bits.into(), 1),
            (0, 3),
            (self.shape.slots.into(), 4),
            (self.name.generation, 8),
            (self.name.id, 8),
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
        let mut fields = Fields(body.ok_or_else(|| damaged("a run's header fails its checksum"))?);
        wire::check_version(fields.take(2))?;
        let [prefix_bits, inner_bits, low_bits, reserved, slots] =
            [1, 1, 1, 3, 4].map(|width| fields.take(width) as u32);
        let shape = Shape::checked(prefix_bits, inner_bits, low_bits, slots).filter(|_| reserved == 0);
        let header = Self {
            shape: shape.ok_or_else(|| damaged("a run's geometry is out of range"))?,
            name: RunName { generation: fields.take(8), id: fields.take(8) },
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
        let bits = u128::from(self.pairs) * u128::from(self.shape.low_bits + 1)
            + u128::from(self.shape.blocks()) * u128::from(self.shape.empty_bits);
        let least = u128::from(self.blocks_start() + self.directory_len()) + bits / 8;
        if least > len.into() || len > MAX_FILE_LEN || self.table_len < self.shape.slots.into() {
            return Err(damaged(format!("{}: {len} bytes do not fit its header", self.name)));
        }
        Ok(())
    }

    pub fn blocks_start(&self) -> u64 {
        HEADER_LEN as u64 + self.table_len
    }

    pub fn directory_len(&self) -> u64 {
        (self.shape.blocks() + 1) * OFFSET_LEN
    }

    /// Ties a block's checksum to its run and its place, and so covers the directory too.
    pub fn block_seed(&self, block: u64) -> u32 {
        mix(self.name.id.wrapping_add(block)) as u32
    }
}
