//! The immutable files of a catalog: their names, and fetching their parts in few requests.

use std::borrow::Cow;
use std::io::ErrorKind;
use std::ops::Range;
use std::sync::OnceLock;

use super::storage::{Contents, ReadRanges, Storage};
use super::wire::damaged;
use crate::error::{Error, Result};
use crate::key::mix::mix;

pub(super) const RUN_EXTENSION: &str = "run";
pub(super) const ATTACHED_EXTENSION: &str = "blob";
/// A file this small is fetched whole, and once.
const SMALL_FILE: u64 = 64 << 10;

/// What tells a run or an attached file from every other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct FileId {
    /// That of the only commit that can bring this file in.
    pub generation: u64,
    /// Random, so that writers who race do not clash.
    pub id: u64,
}

impl FileId {
    pub fn name(self, extension: &str) -> String {
        format!("{:06}-{:016x}.{extension}", self.generation, self.id)
    }

    /// The reverse of `name`.
    pub fn parse(name: &str, extension: &str) -> Option<Self> {
        let (generation, id) = name.split_once('.')?.0.split_once('-')?;
        let file = Self { generation: generation.parse().ok()?, id: u64::from_str_radix(id, 16).ok()? };
        (file.name(extension) == name).then_some(file)
    }

    /// For a file of either kind.
    pub fn parse_any(name: &str) -> Option<Self> {
        Self::parse(name, RUN_EXTENSION).or_else(|| Self::parse(name, ATTACHED_EXTENSION))
    }

    /// Ties the checksum of a block or a page to its file and its place there.
    pub fn seed(self, part: u64) -> u32 {
        mix(self.id.wrapping_add(part)) as u32
    }
}

/// An open file whose length is known.
pub(super) struct StoredFile {
    name: String,
    pub len: u64,
    contents: Contents,
    small_file: OnceLock<Vec<u8>>,
}

impl StoredFile {
    /// Opens a file that the manifest names.
    pub fn open(storage: &dyn Storage, name: String, len: u64) -> Result<Self> {
        let contents = storage.open(&name).map_err(|error| missing_is_damage(&name, error))?;
        Self::new(name, len, contents)
    }

    pub fn new(name: String, len: u64, contents: Contents) -> Result<Self> {
        let found = match &contents {
            Contents::Mapped(bytes) => Some((**bytes).as_ref().len() as u64),
            Contents::Ranged(file) => file.known_len(),
        };
        if let Some(found) = found.filter(|&found| found != len) {
            return Err(damaged(format!("{name}: expected {len} bytes, found {found}")));
        }
        Ok(Self { name, len, contents, small_file: OnceLock::new() })
    }

    #[inline(always)]
    pub fn mapped(&self) -> Option<&[u8]> {
        match &self.contents {
            Contents::Mapped(bytes) => Some((**bytes).as_ref()),
            Contents::Ranged(_) => None,
        }
    }

    /// The ranges must start in ascending order.
    pub fn fetch(&self, ranges: impl IntoIterator<Item = Range<u64>>) -> Result<Pieces<'_>> {
        match &self.contents {
            Contents::Mapped(bytes) => Ok(Pieces::whole((**bytes).as_ref())),
            Contents::Ranged(file) if self.len <= SMALL_FILE => {
                let whole = || Ok(file.read(std::slice::from_ref(&(0..self.len)))?.pop().unwrap_or_default());
                Ok(Pieces::whole(once(&self.small_file, whole)?))
            }
            Contents::Ranged(file) => Pieces::fetch(&**file, ranges),
        }
    }

    /// Puts the file's name in a report of damage.
    #[cold]
    pub fn named(&self, error: Error) -> Error {
        match error {
            Error::Damaged(what) if !what.contains(&self.name) => damaged(format!("{}: {what}", self.name)),
            other => other,
        }
    }
}

/// Callers take "not found" to mean that there is no catalog.
fn missing_is_damage(name: &str, error: Error) -> Error {
    match error {
        Error::Io { cause, .. } if cause.kind() == ErrorKind::NotFound => {
            damaged(format!("{name}: the catalog's manifest names it, but it is missing"))
        }
        other => other,
    }
}

/// Fetched parts of a file, each with its offset, ascending.
pub(super) struct Pieces<'a>(Vec<(u64, Cow<'a, [u8]>)>);

impl<'a> Pieces<'a> {
    fn whole(file: &'a [u8]) -> Self {
        Self(vec![(0, file.into())])
    }

    fn fetch(file: &dyn ReadRanges, ranges: impl IntoIterator<Item = Range<u64>>) -> Result<Self> {
        let gap = file.request_cost();
        let mut joined = Vec::<Range<u64>>::new();
        for range in ranges {
            match joined.last_mut() {
                Some(last) if range.start.saturating_sub(last.end) <= gap => {
                    last.end = last.end.max(range.end)
                }
                _ => joined.push(range),
            }
        }
        let pieces = file.read(&joined)?;
        Ok(Self(joined.iter().zip(pieces).map(|(range, bytes)| (range.start, bytes.into())).collect()))
    }

    pub fn get(&self, range: Range<u64>) -> Result<&[u8]> {
        let piece = self.0[..self.0.partition_point(|(start, _)| *start <= range.start)].last();
        piece
            .and_then(|(start, bytes)| {
                bytes.get((range.start - start) as usize..(range.end - start) as usize)
            })
            .ok_or_else(|| damaged(format!("cut short before byte {}", range.end)))
    }
}

/// A failure is not remembered, so the next call tries again.
#[inline]
pub(super) fn once<T>(cell: &OnceLock<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(value) => Ok(value),
        None => fill(cell, make),
    }
}

#[cold]
fn fill<T>(cell: &OnceLock<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    make().map(|value| cell.get_or_init(|| value))
}
