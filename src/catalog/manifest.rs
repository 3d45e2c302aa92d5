//! The one mutable file: which runs are live, and what is masked in them.

use super::run::{HEADER_LEN, Header, RunName};
use super::sizing::{self, PREFIX_BITS, Sizing};
use super::wire::{self, Cursor, FORMAT_VERSION, damaged, put, put_ascending};
use crate::error::{Error, Result};
use crate::format::fields::{Fields, record};
use crate::key::scheme::SchemeId;

const MAGIC: [u8; 4] = *b"SEGC";
const FIXED_LEN: usize = 32;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Manifest {
    pub scheme: SchemeId,
    pub sizing: Sizing,
    /// Counts the commits.
    pub generation: u64,
    /// Random, so that no two commits write the same bytes.
    pub nonce: u64,
    pub runs: Vec<Entry>,
    pub always: Vec<u64>,
    /// Replaced runs that readers may still use, each with the Unix time at which it was replaced.
    pub retired: Vec<(RunName, u64)>,
    pub attachment: Vec<u8>,
}

/// A live run.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Entry {
    pub header: Header,
    pub file_len: u64,
    /// The slots of removed segments, ascending.
    pub removed: Vec<u32>,
    pub removed_pairs: u64,
}

impl Entry {
    pub fn is_live(&self, slot: u32) -> bool {
        self.removed.binary_search(&slot).is_err()
    }

    pub fn live_pairs(&self) -> u64 {
        self.header.pairs - self.removed_pairs
    }

    pub fn live_segments(&self) -> u64 {
        u64::from(self.header.shape.slots) - self.removed.len() as u64
    }

    pub fn false_candidates(&self) -> f64 {
        sizing::false_candidates(self.live_pairs(), self.header.shape.prefix_bits)
    }

    fn parse(cursor: &mut Cursor) -> Result<Self> {
        let header = Header::parse(cursor.bytes(HEADER_LEN as u64)?)?;
        let (file_len, removed_pairs, removed) = (cursor.number()?, cursor.number()?, cursor.ascending()?);
        header.check_file_len(file_len)?;
        if removed_pairs > header.pairs || removed.last() >= Some(&header.shape.slots.into()) {
            return Err(damaged("more is removed from a run than it holds"));
        }
        Ok(Self {
            header,
            file_len,
            removed: removed.iter().map(|&slot| slot as u32).collect(),
            removed_pairs,
        })
    }
}

impl Manifest {
    pub fn has_magic(bytes: &[u8]) -> bool {
        MAGIC.starts_with(&bytes[..bytes.len().min(MAGIC.len())])
    }

    pub fn encode(&self) -> Vec<u8> {
        let mut out = Vec::from(record::<FIXED_LEN>(&[
            (u32::from_le_bytes(MAGIC).into(), 4),
            (FORMAT_VERSION, 2),
            (self.scheme as u64, 1),
            (self.sizing.prefix_bits.unwrap_or(0).into(), 1),
            (self.sizing.target.to_bits(), 8),
            (self.generation, 8),
            (self.nonce, 8),
        ]));
        put(&mut out, self.runs.len() as u64);
        for run in &self.runs {
            out.extend(run.header.encode());
            put(&mut out, run.file_len);
            put(&mut out, run.removed_pairs);
            put_ascending(&mut out, run.removed.iter().map(|&slot| slot.into()));
        }
        put_ascending(&mut out, self.always.iter().copied());
        put(&mut out, self.retired.len() as u64);
        for (name, time) in &self.retired {
            out.extend([name.generation, name.id, *time].map(u64::to_le_bytes).as_flattened());
        }
        put(&mut out, self.attachment.len() as u64);
        out.extend(&self.attachment);
        wire::seal(&mut out, 0, 0);
        out
    }

    pub fn parse(bytes: &[u8]) -> Result<Self> {
        Self::parse_fields(bytes).map_err(|error| match error {
            Error::Damaged(what) => damaged(format!("the catalog's manifest: {what}")),
            other => other,
        })
    }

    fn parse_fields(bytes: &[u8]) -> Result<Self> {
        if !Self::has_magic(bytes) {
            return Err(damaged("it does not start with \"SEGC\""));
        }
        // Every version ends in this checksum, so damage is never taken for a new format.
        let mut cursor =
            Cursor(wire::unseal(bytes, 0).ok_or_else(|| damaged("its checksum does not match"))?);
        wire::check_version(Fields(&cursor.bytes(6)?[MAGIC.len()..]).take(2))?;
        let mut fields = Fields(cursor.bytes(FIXED_LEN as u64 - 6)?);
        let code = fields.take(1) as u8;
        let scheme =
            SchemeId::from_code(code).ok_or_else(|| Error::NewerVersion(format!("key scheme {code}")))?;
        let prefix_bits = Some(fields.take(1) as u32).filter(|&bits| bits != 0);
        let target = f64::from_bits(fields.take(8));
        let (generation, nonce) = (fields.take(8), fields.take(8));
        if Sizing::new(target, None).is_err() || prefix_bits.is_some_and(|bits| !PREFIX_BITS.contains(&bits))
        {
            return Err(damaged("its sizing is out of range"));
        }
        let runs = cursor.list(Entry::parse)?;
        let always = cursor.ascending()?;
        let retired =
            cursor.list(|at| Ok((RunName { generation: at.word()?, id: at.word()? }, at.word()?)))?;
        let attachment = cursor.number().and_then(|len| cursor.bytes(len))?.to_vec();
        cursor.finish()?;
        if generation == u64::MAX || runs.len() > MAX_RUNS {
            return Err(damaged("it has too many generations or runs"));
        }
        let sizing = Sizing { target, prefix_bits };
        Ok(Self { scheme, sizing, generation, nonce, runs, always, retired, attachment })
    }
}

/// More than merging ever leaves: some twenty sizes of run for each length of prefix.
const MAX_RUNS: usize = 4096;
