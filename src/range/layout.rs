//! The fixed records of a range filter, which `formats/range-filter.md` specifies.

use super::scale::Scale;
use crate::format::fields::{Fields, record};
use crate::format::header::Geometry;

/// The family's code in a block's header.
pub(crate) const FAMILY: u8 = 7;

/// Flipping this bit puts signed integers in the order of unsigned ones.
pub(super) const SIGN: u64 = 1 << 63;

/// A partition's word, its offset, and one hint.
pub(super) const DIRECTORY_ENTRY_LEN: usize = 16;

/// What the block's header says of the whole filter.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Summary {
    pub partitions: u32,
    /// A hint is at most this many partitions, less one, before the one that is wanted.
    pub window: u32,
    /// How many keys would pass if each were held out in turn.
    pub passed: u64,
    pub signed: bool,
}

impl Summary {
    pub fn encode(&self) -> Geometry {
        record(&[
            (self.partitions.into(), 4),
            (self.window.into(), 4),
            (self.passed, 6),
            (self.signed.into(), 1),
        ])
    }

    /// `None` if it has flags that this version does not know.
    #[inline]
    pub fn decode(geometry: &Geometry) -> Option<Self> {
        let mut fields = Fields(geometry);
        let (partitions, window) = (fields.take(4) as u32, fields.take(4) as u32);
        let (passed, flags) = (fields.take(6), fields.take(1));
        (flags <= 1 && fields.rest_is_zero()).then_some(Self {
            partitions,
            window,
            passed,
            signed: flags == 1,
        })
    }
}

/// The start of a partition. Its fence, alphabets, cells and groups follow, in that order.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct PartitionHeader {
    /// The fence is at most the first key, and greater than the keys of earlier partitions.
    pub fence_len: u32,
    /// How many bytes of the fence all the keys start with.
    pub prefix_len: u32,
    /// How many cells are taken.
    pub taken: u16,
    pub buckets: u16,
    pub low_bits: u8,
    /// How many alphabets there are. With cells and none, the keys are integers that need no alphabet.
    pub positions: u8,
    pub groups: u16,
    /// A bit for each of the groups' `COLUMNS` that has a byte for each group, and not one for all.
    pub varying: u8,
    pub scale: Scale,
}

/// After its branch, a group has these bytes: the length of its rest, that of its head, a check byte and a weight.
pub(super) const COLUMNS: usize = 4;

/// A group's first byte that the group before it lacks, and that byte's place. Of the groups that share
/// `depth` bytes with a key, a search wants the first whose branch is no less than the key's.
#[inline(always)]
pub(super) fn branch(depth: usize, byte: u8) -> u16 {
    u16::from_be_bytes([!(depth as u8), byte])
}

impl PartitionHeader {
    pub const LEN: usize = 41;

    pub fn encode(&self) -> [u8; Self::LEN] {
        record(&[
            (self.fence_len.into(), 4),
            (self.prefix_len.into(), 4),
            (self.taken.into(), 2),
            (self.buckets.into(), 2),
            (self.low_bits.into(), 1),
            (self.positions.into(), 1),
            (self.groups.into(), 2),
            (self.varying.into(), 1),
            (self.scale.base, 8),
            (self.scale.last, 8),
            (self.scale.multiplier, 8),
        ])
    }

    #[inline(always)]
    pub fn decode(bytes: &[u8; Self::LEN]) -> Self {
        let mut fields = Fields(bytes);
        Self {
            fence_len: fields.take(4) as u32,
            prefix_len: fields.take(4) as u32,
            taken: fields.take(2) as u16,
            buckets: fields.take(2) as u16,
            low_bits: fields.take(1) as u8,
            positions: fields.take(1) as u8,
            groups: fields.take(2) as u16,
            varying: fields.take(1) as u8,
            scale: Scale { base: fields.take(8), last: fields.take(8), multiplier: fields.take(8) },
        }
    }
}
