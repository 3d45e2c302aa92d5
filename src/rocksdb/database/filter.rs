//! A table's own filter, be it RocksDB's or ours, whole or in partitions.

use super::entries::{self, Handle};
use super::order::KeyOrder;
use super::shim;
use super::table_file::{ListedFilter, TableFile};
use crate::error::Result;
use crate::rocksdb::block::Block;

/// Every format says what it is within this many bytes of its end.
const DESCRIPTION_LEN: u64 = 64;

/// What a block of a filter is. RocksDB's trailers are set out in its `table/block_based/filter_policy.cc`.
pub(super) enum Format<'a> {
    Ours(Block<'a>),
    Bloom { probes: u8, legacy: bool },
    Ribbon { columns: f64 },
    MatchesAll,
}

impl<'a> Format<'a> {
    pub fn of(block: &'a [u8]) -> Result<Self> {
        const RIBBON_SEGMENT_LEN: usize = 16;
        if block.is_empty() {
            return Ok(Self::MatchesAll);
        }
        if let Some(ours) = Block::open(block)? {
            return Ok(Self::Ours(ours));
        }
        let (bits, &trailer) = block.split_last_chunk().expect("a shorter block does not open");
        Ok(match trailer {
            [0xFF, 0, probes @ 1..=30, 0, 0] => Self::Bloom { probes, legacy: false },
            [0xFE, _seed, low, middle, high] => match u32::from_le_bytes([low, middle, high, 0]) {
                0 | 1 => Self::MatchesAll,
                blocks => {
                    Self::Ribbon { columns: (bits.len() / RIBBON_SEGMENT_LEN) as f64 / f64::from(blocks) }
                }
            },
            [probes @ 1..=127, lines @ ..] => {
                let lines = u32::from_le_bytes(lines) as usize;
                let fits = bits.len().is_multiple_of(lines) && (bits.len() / lines).is_power_of_two();
                if fits { Self::Bloom { probes, legacy: true } } else { Self::MatchesAll }
            }
            _ => Self::MatchesAll,
        })
    }
}

/// What a filter's blocks say about it.
pub(super) struct Description {
    pub is_ours: bool,
    /// `None` if it matches every key.
    pub expected_rate: Option<f64>,
    /// The size of all partitions, without their index.
    pub bytes: u64,
}

/// The blocks of a filter that RocksDB's policies, or ours, wrote.
pub(super) struct Partitions<'a> {
    table: &'a TableFile,
    /// Each with a key that is not before any of its own, nor after any of the next one's.
    blocks: Vec<(Vec<u8>, Handle)>,
}

impl<'a> Partitions<'a> {
    /// `None` if the table has no such filter.
    pub fn of(table: &'a TableFile) -> Result<Option<Self>> {
        let blocks = match table.filter {
            Some(ListedFilter::Whole(handle)) => vec![(Vec::new(), handle)],
            Some(ListedFilter::Partitioned(index)) if index.len > 0 => {
                entries::index(&table.block(index)?, table.properties.index_has_deltas)?
            }
            _ => Vec::new(),
        };
        Ok(blocks.iter().any(|(_, handle)| handle.len > 0).then_some(Self { table, blocks }))
    }

    pub fn count(&self) -> u64 {
        self.blocks.len() as u64
    }

    /// Reads only the end of the largest partition, which stands for all of them.
    pub fn describe(&self, keys: u64) -> Result<Description> {
        let handles = || self.blocks.iter().map(|&(_, handle)| handle);
        let bytes = handles().fold(0, |sum: u64, handle| sum.saturating_add(handle.len));
        let largest = handles().max_by_key(|handle| handle.len).unwrap_or_default();
        let block = self.table.end_of_block(largest, DESCRIPTION_LEN)?;
        let format = Format::of(&block)?;
        let expected_rate = match &format {
            Format::Ours(block) => Some(block.expected_rate()),
            &Format::Bloom { probes, legacy } => Some(shim::bloom_rate(keys, bytes, probes, legacy)),
            // Part of a ribbon has one column fewer than the rest, and there twice as many keys pass.
            Format::Ribbon { columns } => Some((1.0 + columns.ceil() - columns) / columns.ceil().exp2()),
            Format::MatchesAll => None,
        };
        Ok(Description { is_ours: matches!(format, Format::Ours(_)), expected_rate, bytes })
    }

    /// Fails unless every block matches its checksum and opens.
    pub fn verify(&self) -> Result<()> {
        self.blocks.iter().try_for_each(|&(_, handle)| Format::of(&self.table.block(handle)?).map(drop))
    }

    /// For each of some keys, sorted if `order` is known: whether it passes, or `None` if the filter cannot tell.
    pub fn probe(&self, keys: &[&[u8]], order: Option<KeyOrder>) -> Result<Vec<Option<bool>>> {
        let properties = &self.table.properties;
        let mut answers: Vec<_> = keys.iter().map(|key| properties.filter_key(key).map(|_| false)).collect();
        let mut start = 0;
        for (place, (bound, handle)) in self.blocks.iter().enumerate() {
            // Versions of one key may lie on both sides of a bound, so a key that equals it goes to both.
            let (mut end, mut next_start) = (keys.len(), 0);
            if let Some(order) = order.filter(|_| place + 1 < self.blocks.len()) {
                let bound =
                    order.bare(bound, !properties.index_has_user_keys, !properties.strips_timestamps)?;
                let equal = order.span(keys, bound, bound);
                (end, next_start) = (equal.end, equal.start);
            }
            let (places, asked): (Vec<_>, Vec<_>) =
                (start..end).filter_map(|index| Some((index, properties.filter_key(keys[index])?))).unzip();
            start = next_start;
            if asked.is_empty() {
                continue;
            }
            let block = self.table.block(*handle)?;
            let passed = match Format::of(&block)? {
                Format::Ours(block) => asked.iter().map(|key| block.may_contain(key)).collect(),
                Format::Bloom { .. } | Format::Ribbon { .. } => shim::probe_builtin(&block, &asked)?,
                Format::MatchesAll => {
                    places.into_iter().for_each(|index| answers[index] = None);
                    continue;
                }
            };
            for (index, passed) in places.into_iter().zip(passed) {
                answers[index] = answers[index].map(|earlier| earlier || passed);
            }
        }
        Ok(answers)
    }
}
