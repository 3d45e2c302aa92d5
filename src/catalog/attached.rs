//! Attached files: the caller's own bytes in checksummed pages, committed with a catalog.

use std::fmt;
use std::io::Write;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use super::file::{ATTACHED_EXTENSION, FileId, Pieces, StoredFile};
use super::folder::LocalFile;
use super::storage::{Contents, ReadRanges, Storage};
use super::wire::{self, CHECKSUM_LEN, Cursor, FORMAT_VERSION, damaged};
use crate::error::{Error, Result};
use crate::memory::reserve;

const MAGIC: [u8; 4] = *b"SEGA";
const HEADER_LEN: u64 = 34;
const PAGE_LEN: u64 = 4096;
/// Bounds what is held while a whole file is checked.
const PAGES_AT_ONCE: u64 = 256;
/// Far more than memory holds, and small enough that no offset overflows.
const MAX_LEN: u64 = 1 << 48;

/// What the manifest and the file's own header both say of an attached file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Descriptor {
    pub file: FileId,
    /// Of the caller's bytes.
    len: u64,
}

impl Descriptor {
    pub fn encode(&self, out: &mut Vec<u8>) {
        out.extend([self.file.generation, self.file.id, self.len].map(u64::to_le_bytes).as_flattened());
    }

    pub fn parse(cursor: &mut Cursor) -> Result<Self> {
        let file = FileId { generation: cursor.word()?, id: cursor.word()? };
        match cursor.word()? {
            len @ ..=MAX_LEN => Ok(Self { file, len }),
            _ => Err(damaged("an attached file's length is out of range")),
        }
    }

    fn header(&self) -> Vec<u8> {
        let mut out = [&MAGIC[..], &(FORMAT_VERSION as u16).to_le_bytes()].concat();
        self.encode(&mut out);
        wire::seal(&mut out, 0, 0);
        out
    }

    fn file_name(&self) -> String {
        self.file.name(ATTACHED_EXTENSION)
    }

    fn pages(&self) -> u64 {
        self.len.div_ceil(PAGE_LEN)
    }

    /// Where a page starts in the file, or where the file ends.
    fn offset_of(&self, page: u64) -> u64 {
        HEADER_LEN + (page * PAGE_LEN).min(self.len) + page * CHECKSUM_LEN as u64
    }

    fn bytes_of(&self, pages: &Range<u64>) -> Range<u64> {
        self.offset_of(pages.start)..self.offset_of(pages.end)
    }
}

/// Bytes of your own that were [committed with a catalog](super::Update::attach_file), and that are read
/// only in the parts that you ask for. It stays readable for as long as its snapshot would.
#[derive(Clone)]
pub struct AttachedFile {
    pub(super) descriptor: Descriptor,
    stored: Arc<StoredFile>,
}

impl AttachedFile {
    pub(super) fn open(storage: &dyn Storage, descriptor: Descriptor) -> Result<Self> {
        let stored =
            StoredFile::open(storage, descriptor.file_name(), descriptor.offset_of(descriptor.pages()))?;
        Ok(Self { descriptor, stored: Arc::new(stored) })
    }

    pub(super) fn create(storage: &dyn Storage, file: FileId, bytes: &[u8]) -> Result<Self> {
        let descriptor = Descriptor { file, len: bytes.len() as u64 };
        storage.create(&descriptor.file_name(), &mut |out: &mut dyn Write| {
            out.write_all(&descriptor.header())?;
            for (page, number) in bytes.chunks(PAGE_LEN as usize).zip(0..) {
                out.write_all(page)?;
                out.write_all(&wire::checksum(page, file.seed(number)))?;
            }
            Ok(())
        })?;
        Self::open(storage, descriptor)
    }

    /// Checks every byte of one `.blob` file without its catalog, and returns it.
    pub fn verify_file(path: impl AsRef<Path>) -> Result<Self> {
        let file = LocalFile::open(path.as_ref().to_owned())?;
        let header = file.read(std::slice::from_ref(&(0..HEADER_LEN)))?.concat();
        let body = wire::unseal(&header, 0).and_then(|body| body.strip_prefix(&MAGIC));
        let mut cursor = Cursor(body.ok_or_else(|| damaged("an attached file's header fails its checksum"))?);
        cursor.version()?;
        let descriptor = Descriptor::parse(&mut cursor)?;
        let len = descriptor.offset_of(descriptor.pages());
        let stored = StoredFile::new(descriptor.file_name(), len, Contents::Ranged(Box::new(file)))?;
        let attached = Self { descriptor, stored: Arc::new(stored) };
        attached.verify().map(|()| attached)
    }

    /// Whether a catalog would store an attached file under this name.
    pub fn is_file_name(name: &str) -> bool {
        FileId::parse(name, ATTACHED_EXTENSION).is_some()
    }

    /// The name that it has in the catalog's storage.
    pub fn file_name(&self) -> String {
        self.descriptor.file_name()
    }

    /// How many bytes were attached.
    pub fn len(&self) -> u64 {
        self.descriptor.len
    }

    /// Whether no bytes were attached.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The bytes that it takes in the storage, with its checksums.
    pub fn size(&self) -> u64 {
        self.stored.len
    }

    /// The bytes of each range. The ranges may overlap and come in any order.
    ///
    /// It fetches and checks the pages of 4 KiB that they touch, in one round of requests that joins
    /// neighbours. It fails if one of those is damaged, or if a range is not within [`len`](Self::len).
    pub fn read(&self, ranges: &[Range<u64>]) -> Result<Vec<Vec<u8>>> {
        if let Some(range) = ranges.iter().find(|range| range.start > range.end || range.end > self.len()) {
            let len = self.len();
            return Err(Error::Invalid(format!("{range:?} is not within an attached file of {len} bytes")));
        }
        let mut order: Vec<_> = (0..ranges.len()).filter(|&index| !ranges[index].is_empty()).collect();
        order.sort_unstable_by_key(|&index| ranges[index].start);
        let pages_of = |index: usize| ranges[index].start / PAGE_LEN..ranges[index].end.div_ceil(PAGE_LEN);
        let mut parts = vec![Vec::new(); ranges.len()];
        let mut copy = || {
            let pieces =
                self.stored.fetch(order.iter().map(|&index| self.descriptor.bytes_of(&pages_of(index))))?;
            // The ranges ascend, so a page before this one that is wanted again has been checked.
            let mut unchecked = 0;
            for &index in &order {
                let Range { start, end } = ranges[index];
                // A file that is shorter than its manifest says is damaged, however much memory it would take.
                pieces.get(self.descriptor.bytes_of(&pages_of(index)))?;
                reserve(&mut parts[index], end - start)?;
                for number in pages_of(index) {
                    let page = self.page(&pieces, number, number >= unchecked)?;
                    unchecked = unchecked.max(number + 1);
                    let within = |at: u64| at.saturating_sub(number * PAGE_LEN).min(PAGE_LEN) as usize;
                    parts[index].extend_from_slice(&page[within(start)..within(end)]);
                }
            }
            Ok(())
        };
        if !order.is_empty() {
            copy().map_err(|error| self.stored.named(error))?;
        }
        Ok(parts)
    }

    pub(super) fn verify(&self) -> Result<()> {
        self.all_pages(|_| true).map(drop).map_err(|error| self.stored.named(error))
    }

    /// Whether it is whole and holds exactly these bytes.
    pub(super) fn holds(&self, bytes: &[u8]) -> bool {
        let mut pages = bytes.chunks(PAGE_LEN as usize);
        self.len() == bytes.len() as u64 && self.all_pages(|page| pages.next() == Some(page)).unwrap_or(false)
    }

    /// Checks the header and each page in turn, for as long as `accept` returns true.
    fn all_pages(&self, mut accept: impl FnMut(&[u8]) -> bool) -> Result<bool> {
        if self.stored.fetch(Some(0..HEADER_LEN))?.get(0..HEADER_LEN)? != self.descriptor.header() {
            return Err(damaged("it is not the attached file that the manifest names"));
        }
        for first in (0..self.descriptor.pages()).step_by(PAGES_AT_ONCE as usize) {
            let pages = first..self.descriptor.pages().min(first + PAGES_AT_ONCE);
            let pieces = self.stored.fetch([self.descriptor.bytes_of(&pages)])?;
            for number in pages {
                if !accept(self.page(&pieces, number, true)?) {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    fn page<'a>(&self, pieces: &'a Pieces, number: u64, check: bool) -> Result<&'a [u8]> {
        let sealed = pieces.get(self.descriptor.bytes_of(&(number..number + 1)))?;
        if check && wire::unseal(sealed, self.descriptor.file.seed(number)).is_none() {
            return Err(damaged(format!("page {number} fails its checksum")));
        }
        Ok(&sealed[..sealed.len() - CHECKSUM_LEN])
    }
}

impl fmt::Debug for AttachedFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AttachedFile")
            .field("file_name", &self.file_name())
            .field("len", &self.len())
            .finish()
    }
}
