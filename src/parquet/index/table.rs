//! The file table: which files the catalog's segments stand for.

use std::ops::Range;
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::column::Column;
use super::shape::Shape;
use super::table_v1;
use crate::catalog::Catalog;
use crate::catalog::wire::{Cursor, damaged, put, put_string};
use crate::error::{Error, Result};
use crate::key::scheme::SchemeId;
use crate::parquet::source::SourceFile;
use crate::parquet::value::winnow;

const MAGIC: &[u8] = b"SEGFPQ";
const VERSION: u16 = 2;
/// The version of a file that cannot be told from another. It matches nothing.
pub const NO_VERSION: u64 = 0;
/// Bounds the memory that a forged table can ask for, since paths share their starts.
const MAX_PATH_LEN: usize = 1 << 16;

// What an entry's content is stored as. Larger numbers are a shape's, counted from `FIRST_SHAPE`.
const UNREADABLE: u64 = 0;
const NOT_PARQUET: u64 = 1;
const FIRST_SHAPE: u64 = 2;

/// What to index. Each run of the indexer remembers it for the next.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    /// A column's position is part of its keys.
    pub columns: Vec<Column>,
    /// The bytes of the shortest substring that can be looked up.
    pub substring_length: usize,
    /// Patterns for what is not data.
    pub excluded: Vec<String>,
}

impl Default for Settings {
    fn default() -> Self {
        Self { columns: Vec::new(), substring_length: winnow::DEFAULT_LENGTH, excluded: Vec::new() }
    }
}

/// The part of the table that is JSON.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Head {
    pub settings: Settings,
    pub shapes: Vec<Shape>,
    /// Where each column's records end in the file of bounds.
    pub bounds_ends: Vec<u64>,
}

/// Files in order of path. Their row groups, in that order, are numbered from 0: these are their positions.
#[derive(Debug, Default)]
pub struct Table {
    pub head: Head,
    /// Whether it was stored in version 1, which has no bounds, lists or maps.
    pub is_v1: bool,
    entries: Vec<Entry>,
    /// The entries' paths, end to end.
    paths: String,
    row_groups: usize,
    /// The entries that have row groups, in order of their segments.
    by_segment: OnceLock<Vec<usize>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Entry {
    path_end: usize,
    /// The position of its first row group.
    position: usize,
    /// A hash of its size and identity.
    pub version: u64,
    pub content: Content,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Content {
    /// Row group `n` is the segment `first + n`.
    Indexed {
        first: u64,
        row_groups: u32,
        shape: usize,
    },
    Unreadable,
    NotParquet,
}

impl Content {
    pub fn segments(self) -> Range<u64> {
        match self {
            Self::Indexed { first, row_groups, .. } => first..first.saturating_add(row_groups.into()),
            _ => 0..0,
        }
    }

    pub fn shape(self) -> Option<usize> {
        if let Self::Indexed { shape, .. } = self { Some(shape) } else { None }
    }
}

impl Entry {
    /// Whether it is about this very version of the file.
    pub fn describes(&self, file: &SourceFile) -> bool {
        self.version != NO_VERSION && self.version == version_of(file)
    }

    pub fn positions(&self) -> Range<usize> {
        let segments = self.content.segments();
        self.position..self.position + (segments.end - segments.start) as usize
    }
}

pub fn version_of(file: &SourceFile) -> u64 {
    if file.identity.is_empty() {
        NO_VERSION
    } else {
        xxh3_64(file.identity.as_bytes()).wrapping_add(file.size)
    }
}

impl Table {
    pub fn new(head: Head) -> Self {
        Self { head, ..Self::default() }
    }

    /// An empty table with room for these files.
    pub fn with_room_for(files: &[SourceFile]) -> Self {
        let paths = String::with_capacity(files.iter().map(|file| file.path.len()).sum());
        Self { entries: Vec::with_capacity(files.len()), paths, ..Self::default() }
    }

    /// Adds a file whose path follows all the others.
    pub fn push(&mut self, path: &str, version: u64, content: Content) {
        self.paths.push_str(path);
        let entry = Entry { path_end: self.paths.len(), position: self.row_groups, version, content };
        self.row_groups = entry.positions().end;
        self.entries.push(entry);
    }

    pub fn columns(&self) -> &[Column] {
        &self.head.settings.columns
    }

    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    pub fn row_groups(&self) -> usize {
        self.row_groups
    }

    /// No segment is this high.
    pub fn next_segment(&self) -> u64 {
        self.entries.iter().map(|entry| entry.content.segments().end).max().unwrap_or(0)
    }

    pub fn path(&self, entry: usize) -> &str {
        let start = entry.checked_sub(1).map_or(0, |before| self.entries[before].path_end);
        &self.paths[start..self.entries[entry].path_end]
    }

    /// The entry of a path. It tries `guess` first, which makes paths that come in order cheap to find.
    pub fn find(&self, path: &str, guess: usize) -> Option<usize> {
        if guess < self.entries.len() && self.path(guess) == path {
            return Some(guess);
        }
        let (mut low, mut high) = (0, self.entries.len());
        while low < high {
            let middle = low.midpoint(high);
            (low, high) = if self.path(middle) < path { (middle + 1, high) } else { (low, middle) };
        }
        (low < self.entries.len() && self.path(low) == path).then_some(low)
    }

    pub fn has_indexed(&self, path: &str) -> bool {
        self.find(path, 0).is_some_and(|entry| self.entries[entry].content.shape().is_some())
    }

    /// The entry of each file.
    pub fn find_all<'a>(&'a self, files: &'a [SourceFile]) -> impl Iterator<Item = Option<usize>> + 'a {
        let mut next = 0;
        files.iter().map(move |file| self.find(&file.path, next).inspect(|entry| next = entry + 1))
    }

    /// The entry that has the row group at this position.
    pub fn entry_at(&self, position: usize) -> usize {
        self.entries.partition_point(|entry| entry.positions().end <= position)
    }

    /// The position of a segment.
    pub fn position_of(&self, segment: u64) -> Result<usize> {
        let segments = |entry: usize| self.entries[entry].content.segments();
        let order = self.by_segment.get_or_init(|| {
            let mut order: Vec<_> =
                (0..self.entries.len()).filter(|&entry| !segments(entry).is_empty()).collect();
            order.sort_by_key(|&entry| segments(entry).start);
            order
        });
        let found = order.get(order.partition_point(|&entry| segments(entry).end <= segment));
        let found = found.filter(|&&entry| segments(entry).contains(&segment));
        let &entry =
            found.ok_or_else(|| damaged(format!("the index's file table lacks segment {segment}")))?;
        Ok(self.entries[entry].position + (segment - segments(entry).start) as usize)
    }

    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut out = [MAGIC, &VERSION.to_le_bytes()].concat();
        put_string(
            &mut out,
            &serde_json::to_vec(&self.head).map_err(|cause| Error::external("JSON", cause))?,
        );
        put(&mut out, self.entries.len() as u64);
        let mut last: &[u8] = &[];
        for (number, entry) in self.entries.iter().enumerate() {
            let path = self.path(number).as_bytes();
            if path.len() > MAX_PATH_LEN {
                return Err(Error::Limit(format!(
                    "a path has {} bytes, and may have {MAX_PATH_LEN}",
                    path.len()
                )));
            }
            let shared = last.iter().zip(path).take_while(|(one, other)| one == other).count();
            put(&mut out, shared as u64);
            put_string(&mut out, &path[shared..]);
            last = path;
            out.extend(entry.version.to_le_bytes());
            match entry.content {
                Content::Unreadable => put(&mut out, UNREADABLE),
                Content::NotParquet => put(&mut out, NOT_PARQUET),
                Content::Indexed { first, row_groups, shape } => {
                    for number in [FIRST_SHAPE + shape as u64, first, row_groups.into()] {
                        put(&mut out, number);
                    }
                }
            }
        }
        Ok(out)
    }

    /// Reads the table that is attached to a catalog. One of version 1 still lacks its
    /// [shapes](table_v1::with_shapes).
    pub fn of(catalog: &Catalog) -> Result<Self> {
        let table = match body(catalog)? {
            (1, json) => table_v1::parse(json),
            (VERSION, body) => Self::parse(Cursor(body)),
            (other, _) => return Err(Error::NewerVersion(format!("file table version {other}"))),
        };
        let checked = table.and_then(|table| table.check(catalog.segment_count()).map(|()| table));
        checked.map_err(|error| match error {
            Error::Damaged(cause) => damaged(format!("the index's file table: {}", cause.escape_debug())),
            other => other,
        })
    }

    fn parse(mut cursor: Cursor) -> Result<Self> {
        let head = serde_json::from_slice(cursor.string()?).map_err(|cause| damaged(cause.to_string()))?;
        let (mut table, mut path) = (Self::new(head), Vec::new());
        let count = cursor.number()?;
        table.entries.reserve(count.min(cursor.0.len() as u64 / 8) as usize);
        for _ in 0..count {
            path.truncate(cursor.number()?.try_into().unwrap_or(usize::MAX));
            path.extend(cursor.string()?);
            let text = str::from_utf8(&path).ok().filter(|path| path.len() <= MAX_PATH_LEN);
            let (path, version) = (text.ok_or_else(|| damaged("a path is not one"))?, cursor.word()?);
            let content = match cursor.number()? {
                UNREADABLE => Content::Unreadable,
                NOT_PARQUET => Content::NotParquet,
                shape => Content::Indexed {
                    shape: (shape - FIRST_SHAPE).try_into().unwrap_or(usize::MAX),
                    first: cursor.number()?,
                    row_groups: cursor.number()?.try_into().map_err(|_| damaged("too many row groups"))?,
                },
            };
            table.push(path, version, content);
        }
        cursor.finish().map(|()| table)
    }

    fn check(&self, segment_count: u64) -> Result<()> {
        let Head { settings, shapes, bounds_ends } = &self.head;
        let is_possible = |entry: &Entry| {
            entry.content.shape().is_none_or(|shape| shape < shapes.len())
                && entry.content.segments().end <= i64::MAX as u64
        };
        let fault = if (1..self.entries.len()).any(|entry| self.path(entry - 1) >= self.path(entry)) {
            "its files are out of order"
        } else if shapes.iter().any(|shape| shape.columns.len() != settings.columns.len()) {
            "a shape does not match the columns"
        } else if !(self.is_v1 || bounds_ends.len() == settings.columns.len() && bounds_ends.is_sorted()) {
            "its bounds do not match the columns"
        } else if !winnow::LENGTHS.contains(&settings.substring_length) {
            "its substrings have an impossible length"
        } else if !self.entries.iter().all(is_possible) {
            "a file has a shape or a segment that cannot exist"
        } else if self.row_groups as u64 != segment_count {
            "its row groups are not the catalog's segments"
        } else {
            return Ok(());
        };
        Err(damaged(fault))
    }
}

/// The version of a catalog's table, and what follows it.
pub fn body(catalog: &Catalog) -> Result<(u16, &[u8])> {
    let body = catalog.attachment().strip_prefix(MAGIC).and_then(<[u8]>::split_first_chunk);
    match body.filter(|_| catalog.scheme() == SchemeId::IndexedColumns) {
        Some((&version, body)) => Ok((u16::from_le_bytes(version), body)),
        None => Err(Error::Mismatch("this catalog is not an index of Parquet files".into())),
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    /// A source of one's own may count a file's generations.
    #[test]
    fn short_identities_and_close_sizes_make_distinct_versions() {
        let files = (0..200).flat_map(|identity| (1000..1200).map(move |size| (identity, size)));
        let versions =
            files.map(|(identity, size)| version_of(&SourceFile::new("", size, identity.to_string())));
        assert_eq!(versions.collect::<HashSet<_>>().len(), 200 * 200);
    }
}
