//! Opening a block: every check between stored bytes and the first probe.
#![allow(unsafe_code, reason = "mapping")]

use std::path::Path;

use super::Filter;
use super::pinned::Pinned;
use crate::error::{Error, Result};
use crate::format::header::{self, HEADER_LEN, Header};
use crate::format::{codec, file};
use crate::kernel::Kernel;
use crate::key::Secret;
use crate::kind::{Family, Stored};

/// How to open a filter, from [`Filter::options`].
///
/// ```
/// use segfilter::{Builder, Filter, Policy};
///
/// let mut builder = Builder::new(Policy::default());
/// builder.segment(42).add("apple");
/// let mut block = Vec::new();
/// builder.finish_into(&mut block)?;
///
/// assert!(Filter::options().segment(42).new_filter(&block)?.may_contain("apple"));
/// assert!(Filter::options().segment(43).new_filter(&block).is_err());
/// assert!(Filter::new(&block).is_err());
/// # Ok::<(), segfilter::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct OpenOptions {
    pub(super) segment: Option<u64>,
    pub(super) kernel: Kernel,
    inflate_limit: u64,
}

impl Default for OpenOptions {
    #[inline]
    fn default() -> Self {
        Self { segment: None, kernel: Kernel::default(), inflate_limit: codec::MAX_INFLATED_LEN }
    }
}

impl OpenOptions {
    /// Opens only a block that is bound to this segment. Without it, only one that is bound to none.
    pub fn segment(self, id: impl Into<Option<u64>>) -> Self {
        Self { segment: id.into(), ..self }
    }

    /// Refuses a compressed block that would inflate past this many bytes. The default is 4 GiB.
    pub fn inflate_limit(self, bytes: u64) -> Self {
        Self { inflate_limit: bytes, ..self }
    }

    /// Forces a kernel.
    pub fn kernel(self, kernel: Kernel) -> Self {
        Self { kernel, ..self }
    }

    /// [`Filter::new`] with these options.
    pub fn new_filter<'a>(&self, block: impl AsRef<[u8]> + Send + Sync + 'a) -> Result<Filter<'a>> {
        self.open(Pinned::new(block), true)
    }

    /// [`Filter::new_prechecked`] with these options.
    pub fn new_prechecked<'a>(&self, block: impl AsRef<[u8]> + Send + Sync + 'a) -> Result<Filter<'a>> {
        self.open(Pinned::new(block), false)
    }

    /// [`Filter::load`] with these options.
    pub fn load(&self, path: impl AsRef<Path>) -> Result<Filter<'static>> {
        self.new_filter(file::load(path.as_ref())?)
    }

    /// [`Filter::map`] with these options.
    ///
    /// # Safety
    /// As for [`Filter::map`].
    pub unsafe fn map(&self, path: impl AsRef<Path>) -> Result<Filter<'static>> {
        // SAFETY: the caller promises that the file does not change.
        self.new_filter(unsafe { file::map(path.as_ref()) }?)
    }

    fn open<'a>(&self, block: Pinned<'a>, check_payload: bool) -> Result<Filter<'a>> {
        let header = Header::parse(block.get())?;
        let (family, scheme) = (Family::from_code(header.family)?, header.scheme()?);
        header.check_block_len(block.get().len() as u64)?;
        // SAFETY: only the reader keeps this slice, and the filter drops the reader before the block.
        let mut payload = &unsafe { block.detached() }[HEADER_LEN..];
        if check_payload {
            header.check_payload(payload)?;
        }
        header.check_segment(self.segment)?;
        let mut inflated = None;
        if header.is_compressed() {
            let plain =
                inflated.insert(Pinned::new(codec::inflate(payload, header.plain_len, self.inflate_limit)?));
            // SAFETY: as above.
            payload = unsafe { plain.detached() };
        }
        let mut secret = None;
        if header.is_keyed() {
            let missing = || Error::Damaged("a keyed filter has no room for its secret".into());
            let (bytes, rest) = payload.split_first_chunk().ok_or_else(missing)?;
            (secret, payload) = (Some(Secret::new(*bytes)), rest);
        }
        // SAFETY: as above.
        let geometry = header::geometry_of(unsafe { block.detached() });
        let reader = family.open(Stored { keys: header.keys, geometry, payload }, self.kernel)?;
        let hashed_as = secret.is_none().then_some(scheme);
        Ok(Filter { reader, hashed_as, scheme, kind: family.kind(), secret, header, block, inflated })
    }
}

impl Filter<'static> {
    /// Maps a file, verifies it, and probes it in place.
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

    /// For a filter that is bound to a segment, and other less usual ways to open.
    #[inline]
    pub fn options() -> OpenOptions {
        OpenOptions::default()
    }
}

impl<'a> Filter<'a> {
    /// Verifies a block and probes it in place. It may be owned or borrowed, at any alignment, and must
    /// be exactly one block.
    pub fn new(block: impl AsRef<[u8]> + Send + Sync + 'a) -> Result<Self> {
        Filter::options().new_filter(block)
    }

    /// Opens in O(1) a block that **you have already checksummed**: only its header and geometry are
    /// checked. A damaged payload is never read out of bounds, but it can answer "absent" wrongly. A
    /// compressed block is still inflated.
    pub fn new_prechecked(block: impl AsRef<[u8]> + Send + Sync + 'a) -> Result<Self> {
        Filter::options().new_prechecked(block)
    }
}
