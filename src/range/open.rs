//! Opening a range filter's block: every check between stored bytes and the first question.
#![allow(unsafe_code, reason = "mapping")]

use std::path::Path;

use super::read::Reader;
use super::{FAMILY, RangeFilter};
use crate::error::{Error, Result};
use crate::filter::Pinned;
use crate::format::file;
use crate::format::header::{HEADER_LEN, Header};
use crate::kernel::Kernel;

/// How to open a range filter, from [`RangeFilter::options`].
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct RangeOptions {
    segment: Option<u64>,
    kernel: Kernel,
}

impl RangeOptions {
    /// Opens only a block that is bound to this segment. Without it, only one that is bound to none.
    pub fn segment(self, id: impl Into<Option<u64>>) -> Self {
        Self { segment: id.into(), ..self }
    }

    /// Forces a kernel.
    pub fn kernel(self, kernel: Kernel) -> Self {
        Self { kernel, ..self }
    }

    /// [`RangeFilter::new`] with these options.
    pub fn new_filter<'a>(&self, block: impl AsRef<[u8]> + Send + Sync + 'a) -> Result<RangeFilter<'a>> {
        self.open(Pinned::new(block), true)
    }

    /// [`RangeFilter::new_prechecked`] with these options.
    pub fn new_prechecked<'a>(&self, block: impl AsRef<[u8]> + Send + Sync + 'a) -> Result<RangeFilter<'a>> {
        self.open(Pinned::new(block), false)
    }

    /// [`RangeFilter::load`] with these options.
    pub fn load(&self, path: impl AsRef<Path>) -> Result<RangeFilter<'static>> {
        self.new_filter(file::load(path.as_ref())?)
    }

    /// [`RangeFilter::map`] with these options.
    ///
    /// # Safety
    /// As for [`RangeFilter::map`].
    pub unsafe fn map(&self, path: impl AsRef<Path>) -> Result<RangeFilter<'static>> {
        // SAFETY: the caller promises that the file does not change.
        self.new_filter(unsafe { file::map(path.as_ref()) }?)
    }

    fn open<'a>(&self, block: Pinned<'a>, verify: bool) -> Result<RangeFilter<'a>> {
        // SAFETY: only the reader keeps this slice, and the filter drops the reader before the block.
        let (header, reader) = self.read(unsafe { block.detached() }, verify)?;
        Ok(RangeFilter { reader, header, block })
    }

    /// Opens borrowed bytes without allocating.
    #[inline]
    pub(crate) fn read<'a>(&self, block: &'a [u8], verify: bool) -> Result<(Header, Reader<'a>)> {
        let header = if verify { Header::parse(block) } else { Header::parse_prechecked(block) }?;
        if header.family != FAMILY {
            return Err(Error::Mismatch(
                "not a range filter: a point filter cannot answer for a range".into(),
            ));
        }
        header.check_block_len(block.len() as u64)?;
        let payload = &block[HEADER_LEN..];
        if verify {
            header.check_payload(payload)?;
        }
        header.check_segment(self.segment)?;
        Ok((header, Reader::new(&header, payload, self.kernel)?))
    }
}

impl RangeFilter<'static> {
    /// Maps a file, verifies it, and reads it in place.
    ///
    /// # Safety
    /// Nobody may write to or truncate the file while the filter or a clone of it lives. Replacing it
    /// with [`save`](Self::save), renaming it and deleting it are all fine.
    pub unsafe fn map(path: impl AsRef<Path>) -> Result<Self> {
        // SAFETY: the caller makes the same promise.
        unsafe { Self::options().map(path) }
    }

    /// Reads a file into memory and verifies it.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::options().load(path)
    }

    /// For a filter that is bound to a segment.
    pub fn options() -> RangeOptions {
        RangeOptions::default()
    }

    /// Whether a block's header says that it is a range filter and not a point [`Filter`](crate::Filter).
    /// Nothing is verified.
    pub fn is_range_block(block: &[u8]) -> bool {
        Header::decode(block).is_ok_and(|(header, _)| header.family == FAMILY)
    }
}

impl<'a> RangeFilter<'a> {
    /// Verifies a block and reads it in place. It may be owned or borrowed, at any alignment, and must be
    /// exactly one block.
    pub fn new(block: impl AsRef<[u8]> + Send + Sync + 'a) -> Result<Self> {
        RangeFilter::options().new_filter(block)
    }

    /// Opens in O(1) a block that **you have already checksummed**. A damaged payload is never read out of
    /// bounds, but it can answer "absent" wrongly.
    pub fn new_prechecked(block: impl AsRef<[u8]> + Send + Sync + 'a) -> Result<Self> {
        RangeFilter::options().new_prechecked(block)
    }
}
