//! Replays a MANIFEST file, which says which tables are live. The layout is that of RocksDB's
//! `db/log_format.h` and `db/version_edit.h`.
//!
//! RocksDB reads a manifest only to open the database, which needs each family's comparator.

use std::collections::BTreeMap;

use crate::catalog::wire::Cursor;
use crate::error::{Error, Result};

/// Each column family, by id.
pub(super) type Manifest = BTreeMap<u64, ListedFamily>;

#[derive(Default)]
pub(super) struct ListedFamily {
    pub name: String,
    pub comparator: String,
    /// Write-ahead logs with lower numbers have all been flushed.
    pub log_number: u64,
    /// By file number.
    pub tables: BTreeMap<u64, ListedTable>,
}

#[derive(Default)]
pub(super) struct ListedTable {
    pub level: u8,
    pub bytes: u64,
    /// The user keys at its ends.
    pub bounds: [Vec<u8>; 2],
    /// Whether its bounds lack the timestamps that its comparator has.
    pub strips_timestamps: bool,
    /// With `largest_sequence`, orders the tables of level 0. It is 0 before RocksDB 7.10.
    pub epoch: u64,
    pub largest_sequence: u64,
}

/// Follows the user key in an internal key: its sequence number and type.
pub(super) const KEY_TRAILER_LEN: usize = 8;

/// A record that is still being written, at the end, is left out as RocksDB leaves it.
pub(super) fn replay(log: &[u8], checksum: impl Fn(&[u8]) -> u32) -> Result<Manifest> {
    let mut manifest = Manifest::from([(0, ListedFamily { name: "default".into(), ..Default::default() })]);
    let (mut group, mut is_empty) = (Vec::new(), true);
    for_each_record(log, checksum, |record| {
        let edit = Edit::parse(Cursor(record))?;
        // The edits of an atomic group count only once its last one is there.
        let is_last = edit.remaining_in_group == 0;
        group.push(edit);
        is_empty &= !is_last;
        if is_last { group.drain(..).try_for_each(|edit| edit.apply(&mut manifest)) } else { Ok(()) }
    })?;
    if is_empty { Err(Error::Damaged("it has no whole record".into())) } else { Ok(manifest) }
}

fn for_each_record(
    log: &[u8],
    checksum: impl Fn(&[u8]) -> u32,
    mut visit: impl FnMut(&[u8]) -> Result<()>,
) -> Result<()> {
    const BLOCK_LEN: usize = 32 << 10;
    const HEADER_LEN: usize = 7;
    const FULL: u8 = 1;
    const FIRST: u8 = 2;
    const MIDDLE: u8 = 3;
    const LAST: u8 = 4;

    let (mut at, mut record, mut is_open) = (0, Vec::new(), false);
    while let Some(&[c0, c1, c2, c3, l0, l1, part]) = log.get(at..).and_then(<[u8]>::first_chunk) {
        let (room, len) =
            (BLOCK_LEN - at % BLOCK_LEN, HEADER_LEN + usize::from(u16::from_le_bytes([l0, l1])));
        if room < HEADER_LEN {
            at += room;
            continue;
        }
        let damaged = || Error::Damaged(format!("its record at byte {at} is not whole"));
        if len > room {
            return Err(damaged());
        }
        // Zeros to the end are space that was set aside.
        if log[at..].iter().all(|&byte| byte == 0) {
            break;
        }
        // The checksum covers the header's last byte, and not the length. So a record that seems to run past
        // the end may be a whole one with a damaged length, which would hide all the edits after it.
        let (rest, stored) = (&log[at + HEADER_LEN - 1..], u32::from_le_bytes([c0, c1, c2, c3]));
        let Some(covered) = rest.get(..len - HEADER_LEN + 1) else {
            let is_whole = (1..=rest.len()).any(|len| checksum(&rest[..len]) == stored);
            return if is_whole { Err(damaged()) } else { Ok(()) };
        };
        let follows = matches!((part, is_open), (FULL | FIRST, false) | (MIDDLE | LAST, true));
        if !follows || checksum(covered) != stored {
            return Err(damaged());
        }
        record.extend_from_slice(&covered[1..]);
        is_open = matches!(part, FIRST | MIDDLE);
        if !is_open {
            visit(&record)?;
            record.clear();
        }
        at += len;
    }
    Ok(())
}

/// The tags of a version edit's fields.
mod tag {
    pub const COMPARATOR: u64 = 1;
    pub const LOG_NUMBER: u64 = 2;
    pub const COMPACTION_CURSOR: u64 = 5;
    pub const DELETED_FILE: u64 = 6;
    pub const NEW_FILE_2: u64 = 100;
    pub const NEW_FILE_3: u64 = 102;
    pub const NEW_FILE_4: u64 = 103;
    pub const FAMILY: u64 = 200;
    pub const ADD_FAMILY: u64 = 201;
    pub const DROP_FAMILY: u64 = 202;
    pub const IN_ATOMIC_GROUP: u64 = 300;
    /// Next file, last sequence, previous log, oldest log to keep and highest family: one number each.
    pub const COUNTERS: [u64; 5] = [3, 4, 9, 10, 203];
    /// A field whose tag has this bit is a string that may be skipped, except for the old forms below.
    pub const SKIPPABLE: u64 = 1 << 13;
    pub const BLOB_FILE: [u64; 2] = [400, SKIPPABLE + 2];
    pub const BLOB_GARBAGE: [u64; 2] = [401, SKIPPABLE + 3];
    pub const OLD_ADDED_LOG: u64 = SKIPPABLE + 4;
    pub const OLD_DELETED_LOG: u64 = SKIPPABLE + 5;

    // Within a new file.
    pub const END: u64 = 1;
    pub const EPOCH: u64 = 13;
    pub const KEEPS_TIMESTAMPS: u64 = 16;
    /// A reader must understand a field whose tag has this bit.
    pub const REQUIRED: u64 = 1 << 6;
    pub const PATH_ID: u64 = REQUIRED + 1;
}

#[derive(Default)]
struct Edit {
    family: u64,
    adds_family: Option<String>,
    drops_family: bool,
    comparator: Option<String>,
    log_number: u64,
    deleted: Vec<u64>,
    added: Vec<(u64, ListedTable)>,
    remaining_in_group: u64,
}

impl Edit {
    fn parse(mut input: Cursor<'_>) -> Result<Self> {
        let text = |bytes| Some(String::from_utf8_lossy(bytes).into_owned());
        let mut edit = Self::default();
        while !input.0.is_empty() {
            match input.number()? {
                tag::COMPARATOR => edit.comparator = text(input.string()?),
                tag::LOG_NUMBER => edit.log_number = input.number()?,
                tag::FAMILY => edit.family = input.number()?,
                tag::ADD_FAMILY => edit.adds_family = text(input.string()?),
                tag::DROP_FAMILY => edit.drops_family = true,
                tag::IN_ATOMIC_GROUP => edit.remaining_in_group = input.number()?,
                tag::DELETED_FILE => {
                    skip(&mut input, 1, 0)?;
                    edit.deleted.push(input.number()?);
                }
                form @ (tag::NEW_FILE_2 | tag::NEW_FILE_3 | tag::NEW_FILE_4) => {
                    edit.added.push(parse_table(&mut input, form)?);
                }
                other => skip_field(&mut input, other)?,
            }
        }
        Ok(edit)
    }

    fn apply(self, manifest: &mut Manifest) -> Result<()> {
        if let Some(name) = self.adds_family {
            manifest.insert(self.family, ListedFamily { name, ..Default::default() });
        }
        let unknown = || Error::Damaged(format!("it edits column family {}, which it lacks", self.family));
        let family = manifest.get_mut(&self.family).ok_or_else(unknown)?;
        if let Some(comparator) = self.comparator {
            family.comparator = comparator;
        }
        family.log_number = family.log_number.max(self.log_number);
        // A table that moves to another level is deleted and added in one edit.
        for number in self.deleted {
            let unlisted = || Error::Damaged(format!("it deletes table {number}, which it does not list"));
            family.tables.remove(&number).ok_or_else(unlisted)?;
        }
        family.tables.extend(self.added);
        if self.drops_family {
            manifest.remove(&self.family);
        }
        Ok(())
    }
}

fn parse_table(input: &mut Cursor<'_>, form: u64) -> Result<(u64, ListedTable)> {
    let level = input.number()?.try_into().map_err(|_| Error::Limit("a level past 255".into()))?;
    let number = input.number()?;
    // The third form has the index of the table's folder here.
    skip(input, usize::from(form == tag::NEW_FILE_3), 0)?;
    let mut table = ListedTable { level, bytes: input.number()?, ..Default::default() };
    for bound in &mut table.bounds {
        let key = input.string()?.split_last_chunk::<KEY_TRAILER_LEN>();
        *bound = key.ok_or_else(|| Error::Damaged("a table's bound is cut short".into()))?.0.to_vec();
    }
    skip(input, 1, 0)?;
    table.largest_sequence = input.number()?;
    if form != tag::NEW_FILE_4 {
        return Ok((number, table));
    }
    loop {
        match input.number()? {
            tag::END => return Ok((number, table)),
            tag::EPOCH => table.epoch = Cursor(input.string()?).number()?,
            tag::KEEPS_TIMESTAMPS => table.strips_timestamps = input.string()? != [1],
            field if field == tag::PATH_ID || field & tag::REQUIRED == 0 => skip(input, 0, 1)?,
            field => return Err(unknown(field)),
        }
    }
}

/// Steps over a field that says nothing about tables.
fn skip_field(input: &mut Cursor<'_>, field: u64) -> Result<()> {
    const SYNCED_SIZE: u64 = 2;
    match field {
        _ if tag::COUNTERS.contains(&field) || field == tag::OLD_DELETED_LOG => skip(input, 1, 0),
        tag::COMPACTION_CURSOR => skip(input, 1, 1),
        _ if tag::BLOB_FILE.contains(&field) || tag::BLOB_GARBAGE.contains(&field) => {
            skip(input, 3, if tag::BLOB_FILE.contains(&field) { 2 } else { 0 })?;
            while input.number()? != 0 {
                input.string()?;
            }
            Ok(())
        }
        tag::OLD_ADDED_LOG => {
            input.number()?;
            while input.number()? == SYNCED_SIZE {
                input.number()?;
            }
            Ok(())
        }
        _ if field & tag::SKIPPABLE != 0 => skip(input, 0, 1),
        _ => Err(unknown(field)),
    }
}

fn skip(input: &mut Cursor<'_>, numbers: usize, strings: usize) -> Result<()> {
    (0..numbers).try_for_each(|_| input.number().map(drop))?;
    (0..strings).try_for_each(|_| input.string().map(drop))
}

fn unknown(field: u64) -> Error {
    Error::Unsupported(format!("it has a field ({field}) that RocksDB 11.8 does not write"))
}
