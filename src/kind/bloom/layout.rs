//! The geometry and payload of a Bloom block, as `formats/bloom.md` specifies them.

use super::shape::WORD_BITS;
use super::{Growth, Plan, Shape, Stepping, Word};
use crate::error::{Error, Result};
use crate::format::fields::{Fields, record};
use crate::format::header::Geometry;
use crate::format::writer::BlockWriter;
use crate::kind::Stored;

const FIXED: u64 = 1;
const SCALABLE: u64 = 2;
const BBLOOM_ANY_STEP: u64 = 3;
const BBLOOM_ODD_STEP: u64 = 4;

const STAGE_RECORD_LEN: usize = 16;
/// More than the growth from one key to the largest capacity takes.
const MAX_STAGES: u64 = 48;

/// One array of bits. `words` is as long as `shape` says.
#[derive(Clone, Copy)]
pub(crate) struct Stage<'a> {
    pub shape: Shape,
    pub keys: u64,
    pub words: &'a [Word],
}

#[derive(Clone)]
pub(crate) enum Layout<'a> {
    Fixed(Stage<'a>),
    Scalable(Plan, Vec<Stage<'a>>),
}

fn damaged<T>(fault: impl std::fmt::Display) -> Result<T> {
    Err(Error::Damaged(format!("the Bloom filter's geometry: {fault}")))
}

impl Shape {
    pub(crate) fn encode(&self) -> Geometry {
        let form = match self.stepping {
            Stepping::Congruential => FIXED,
            Stepping::BbloomAnyStep => BBLOOM_ANY_STEP,
            Stepping::BbloomOddStep => BBLOOM_ODD_STEP,
        };
        record(&[
            (form, 1),
            (self.hashes.into(), 1),
            (self.shards, 2),
            (self.capacity, 6),
            (self.rate.to_bits(), 8),
        ])
    }

    /// The shape of a fixed filter whose bits take `bytes`.
    pub(crate) fn decode(geometry: &Geometry, bytes: u64) -> Result<Self> {
        let mut fields = Fields(geometry);
        let stepping = match fields.take(1) {
            FIXED => Stepping::Congruential,
            BBLOOM_ANY_STEP => Stepping::BbloomAnyStep,
            BBLOOM_ODD_STEP => Stepping::BbloomOddStep,
            form => return Err(Error::NewerVersion(format!("Bloom filter form {form}"))),
        };
        let (hashes, shards, capacity) = (fields.take(1) as u32, fields.take(2), fields.take(6));
        let (rate, bits) = (f64::from_bits(fields.take(8)), bytes.saturating_mul(8));
        if hashes == 0 || !(1..=Self::MAX_CAPACITY).contains(&capacity) || !(rate > 0.0 && rate < 1.0) {
            return damaged(format_args!("{hashes} hashes, capacity {capacity} and rate {rate:?}"));
        }
        if !(1..=Self::MAX_BITS).contains(&bits) || !bits.is_multiple_of(shards * WORD_BITS) {
            return damaged(format_args!("{bytes} bytes are not {shards} shards of whole words"));
        }
        if stepping != Stepping::Congruential && !(shards == 1 && bits.is_power_of_two()) {
            return damaged("a bbloom filter is one shard whose size is a power of two");
        }
        Ok(Self { stepping, hashes, shards, shard_bits: bits / shards, capacity, rate })
    }
}

impl<'a> Layout<'a> {
    pub fn is_scalable(geometry: &Geometry) -> bool {
        Fields(geometry).take(1) == SCALABLE
    }

    pub fn decode(stored: Stored<'a>) -> Result<Self> {
        let mut fields = Fields(stored.geometry);
        if fields.take(1) != SCALABLE {
            let shape = Shape::decode(stored.geometry, stored.payload.len() as u64)?;
            return Ok(Self::Fixed(Stage { shape, keys: stored.keys, words: stored.payload.as_chunks().0 }));
        }
        let growth = match fields.take(1) {
            2 => Growth::Double,
            4 => Growth::Quadruple,
            other => return damaged(format_args!("growth by {other}")),
        };
        let (count, first_capacity, rate) = (fields.take(2), fields.take(6), f64::from_bits(fields.take(8)));
        let plan = Plan::new(rate, first_capacity, growth).or_else(damaged)?;
        let stages = decode_stages(&plan, count, stored.payload)?;
        if stages.iter().map(|stage| stage.keys).sum::<u64>() != stored.keys {
            return damaged("the stages' keys do not add up to the header's");
        }
        Ok(Self::Scalable(plan, stages))
    }

    pub fn stages(&self) -> &[Stage<'a>] {
        match self {
            Self::Fixed(stage) => std::slice::from_ref(stage),
            Self::Scalable(_, stages) => stages,
        }
    }

    /// Writes the payload.
    pub fn write(&self, out: &mut BlockWriter<'_>) -> Result<Geometry> {
        let (geometry, table) = match self {
            Self::Fixed(stage) => (stage.shape.encode(), Vec::new()),
            Self::Scalable(plan, stages) => {
                let geometry = record(&[
                    (SCALABLE, 1),
                    (plan.growth as u64, 1),
                    (stages.len() as u64, 2),
                    (plan.first_capacity, 6),
                    (plan.rate.to_bits(), 8),
                ]);
                (geometry, stages.iter().flat_map(Stage::record).collect())
            }
        };
        let parts = || {
            std::iter::once(&table[..]).chain(self.stages().iter().map(|stage| stage.words.as_flattened()))
        };
        let mut room = out.payload(parts().map(|part| part.len() as u64).sum())?;
        for part in parts() {
            let (place, rest) = room.split_at_mut(part.len());
            place.copy_from_slice(part);
            room = rest;
        }
        Ok(geometry)
    }
}

impl Stage<'_> {
    fn record(&self) -> [u8; STAGE_RECORD_LEN] {
        record(&[(self.words.len() as u64, 6), (self.keys, 6), (self.shape.hashes.into(), 1)])
    }
}

fn decode_stages<'a>(plan: &Plan, count: u64, payload: &'a [u8]) -> Result<Vec<Stage<'a>>> {
    let parts = payload.split_at_checked(count as usize * STAGE_RECORD_LEN);
    let Some((table, mut rest)) = parts.filter(|_| (1..=MAX_STAGES).contains(&count)) else {
        return damaged(format_args!("{count} stages in {} bytes", payload.len()));
    };
    let mut stages = Vec::with_capacity(count as usize);
    for (index, record) in table.chunks(STAGE_RECORD_LEN).enumerate() {
        let mut fields = Fields(record);
        let (words, keys, hashes) = (fields.take(6), fields.take(6), fields.take(1) as u32);
        let (bits, capacity) = (words * WORD_BITS, plan.capacity_of(index));
        // A bit for each key keeps a small block from making the next stage huge.
        if hashes == 0 || keys > capacity || capacity > bits || !fields.rest_is_zero() {
            return damaged(format_args!(
                "stage {index} has {bits} bits, {hashes} hashes and {keys} of {capacity} keys"
            ));
        }
        let Some(bytes) = usize::try_from(bits / 8).ok().and_then(|len| rest.split_off(..len)) else {
            return damaged(format_args!("stage {index} ends after the payload"));
        };
        let (stepping, rate) = (Stepping::Congruential, plan.rate_of(index));
        let shape = Shape { stepping, hashes, shards: 1, shard_bits: bits, capacity, rate };
        stages.push(Stage { shape, keys, words: bytes.as_chunks().0 });
    }
    if rest.is_empty() { Ok(stages) } else { damaged("bytes follow the last stage") }
}
