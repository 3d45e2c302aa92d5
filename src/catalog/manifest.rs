//! The one mutable file: which runs and attached files are live, and what is masked in the runs.

use std::collections::BTreeMap;

use super::attached::Descriptor;
use super::file::FileId;
use super::run::{HEADER_LEN, Header, Space};
use super::sizing::{self, PREFIX_BITS, Sizing};
use super::wire::{self, Cursor, FORMAT_VERSION, damaged, put, put_ascending, put_string};
use crate::error::{Error, Result};
use crate::format::fields::{Fields, record};
use crate::key::scheme::SchemeId;

const MAGIC: [u8; 4] = *b"SEGC";
const FIXED_LEN: usize = 32;
/// More than merging ever leaves: some twenty sizes of run for each length of prefix, in each key space.
const MAX_RUNS: usize = 4096;
/// A snapshot keeps each one open.
pub(super) const MAX_ATTACHED_FILES: usize = 256;
/// In version 1, only this start of its attachment tells a Parquet index from a catalog of column values.
const PARQUET_INDEX_MAGIC: &[u8] = b"SEGFPQ";

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Manifest {
    pub scheme: SchemeId,
    pub sizing: Sizing,
    /// Counts the commits.
    pub generation: u64,
    /// Random, so that no two commits write the same bytes.
    pub nonce: u64,
    /// Indexed by `Space`.
    pub runs: [Vec<Entry>; 2],
    pub always: Vec<u64>,
    /// Replaced files that readers may still use, each with the Unix time at which it was replaced.
    pub retired: Vec<(FileId, u64)>,
    pub attachment: Vec<u8>,
    pub files: BTreeMap<String, Descriptor>,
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
        u64::from(self.header.geometry.slots) - self.removed.len() as u64
    }

    pub fn false_candidates(&self) -> f64 {
        sizing::false_candidates(self.live_pairs(), self.header.geometry.prefix_bits)
    }

    fn parse(cursor: &mut Cursor) -> Result<Self> {
        let header = Header::parse(cursor.bytes(HEADER_LEN as u64)?)?;
        let (file_len, removed_pairs, removed) = (cursor.number()?, cursor.number()?, cursor.ascending()?);
        header.check_file_len(file_len)?;
        if removed_pairs > header.pairs || removed.last() >= Some(&header.geometry.slots.into()) {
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

    /// The runs and the attached files.
    pub fn live_files(&self) -> impl Iterator<Item = FileId> {
        let runs = self.runs.iter().flatten().map(|entry| entry.header.file);
        runs.chain(self.files.values().map(|attached| attached.file))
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
        put(&mut out, self.runs.iter().flatten().count() as u64);
        for run in self.runs.iter().flatten() {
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
        put_string(&mut out, &self.attachment);
        put(&mut out, self.files.len() as u64);
        for (name, attached) in &self.files {
            put_string(&mut out, name.as_bytes());
            attached.encode(&mut out);
        }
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
        cursor.bytes(MAGIC.len() as u64)?;
        let version = cursor.version()?;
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
            cursor.list(|at| Ok((FileId { generation: at.word()?, id: at.word()? }, at.word()?)))?;
        let attachment = cursor.string()?.to_vec();
        let files = if version == 1 { Vec::new() } else { cursor.list(parse_attached)? };
        cursor.finish()?;
        if generation == u64::MAX || runs.len() > MAX_RUNS || files.len() > MAX_ATTACHED_FILES {
            return Err(damaged("it has too many generations, runs or attached files"));
        }
        if !files.is_sorted_by(|one, next| one.0 < next.0) {
            return Err(damaged("its attached files are out of order"));
        }
        let is_old_index =
            version == 1 && scheme == SchemeId::ColumnValues && attachment.starts_with(PARQUET_INDEX_MAGIC);
        Ok(Self {
            scheme: if is_old_index { SchemeId::IndexedColumns } else { scheme },
            sizing: Sizing { target, prefix_bits },
            generation,
            nonce,
            runs: runs
                .into_iter()
                .partition::<Vec<_>, _>(|run| run.header.geometry.space == Space::Main)
                .into(),
            always,
            retired,
            attachment,
            files: files.into_iter().collect(),
        })
    }
}

fn parse_attached(cursor: &mut Cursor) -> Result<(String, Descriptor)> {
    let name =
        str::from_utf8(cursor.string()?).map_err(|_| damaged("an attached file's name is not UTF-8"))?;
    Ok((name.into(), Descriptor::parse(cursor)?))
}
