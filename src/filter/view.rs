//! A borrowed block that is opened for a probe or two.

use std::fmt;

use super::{Filter, OpenOptions};
use crate::error::{Error, Result};
use crate::format::header::{self, HEADER_LEN, Header};
use crate::kernel::Kernel;
use crate::key::scheme::{Scheme, SchemeId};
use crate::key::{Key, KeyHash, Query, answer_each};
use crate::kind::{Family, NarrowRibbon, Stored, bloom};
use crate::reader::AnyReader;

/// A filter in borrowed bytes that opens in a few nanoseconds and never allocates, for an engine that
/// takes a block from its cache for each lookup. To keep a filter open, use a [`Filter`].
///
/// ```
/// use segfilter::{Builder, FilterView, Policy};
///
/// let mut builder = Builder::new(Policy::default());
/// builder.add("apple");
/// let mut cached = Vec::new();
/// builder.finish_into(&mut cached)?;
///
/// assert!(FilterView::new_prechecked(&cached)?.may_contain("apple"));
/// # Ok::<(), segfilter::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct FilterView<'a> {
    scheme: SchemeId,
    kernel: Kernel,
    family: Family,
    block: &'a [u8],
    /// The usual filter, ready to probe. Any other reader is too large to move around cheaply, so each
    /// probe opens it again.
    ribbon: Option<NarrowRibbon<'a>>,
}

impl OpenOptions {
    /// [`FilterView::new_prechecked`] with these options.
    #[inline(always)]
    pub fn view_prechecked<'a>(&self, block: &'a [u8]) -> Result<FilterView<'a>> {
        let (kernel, quick) = (self.kernel, Header::plain(block, Family::ShiftedRibbon as u8, self.segment));
        if let Some((scheme, keys)) = quick
            && let Some(ribbon) = NarrowRibbon::open(stored(block, keys))
        {
            return Ok(FilterView {
                scheme,
                kernel,
                family: Family::ShiftedRibbon,
                block,
                ribbon: Some(ribbon),
            });
        }
        let (family, scheme) = check(block, self.segment, kernel)?;
        Ok(FilterView { scheme, kernel, family, block, ribbon: None })
    }
}

/// For a block whose header has been read, and that is neither compressed nor keyed.
#[inline(always)]
fn stored(block: &[u8], keys: u64) -> Stored<'_> {
    Stored { keys, geometry: header::geometry_of(block), payload: &block[HEADER_LEN..] }
}

fn check(block: &[u8], segment: Option<u64>, kernel: Kernel) -> Result<(Family, SchemeId)> {
    let header = Header::parse_prechecked(block)?;
    let (family, scheme) = (Family::from_code(header.family)?, header.scheme()?);
    header.check_block_len(block.len() as u64)?;
    header.check_segment(segment)?;
    let is_scalable = family == Family::Bloom && bloom::Layout::is_scalable(&header.geometry);
    if header.is_compressed() || header.is_keyed() || is_scalable {
        let why = "a view of a compressed, keyed or scalable filter: open it as a Filter";
        return Err(Error::Unsupported(why.into()));
    }
    family.open(stored(block, header.keys), kernel).map(|_| (family, scheme))
}

impl<'a> FilterView<'a> {
    /// Opens a block that **you have already checksummed**, header included: neither of its own checksums
    /// is read. A damaged block is never read out of bounds, but it can answer "absent" wrongly.
    ///
    /// A compressed, keyed or scalable filter is [`Unsupported`](Error::Unsupported). For a block that
    /// is bound to a segment, use [`OpenOptions::view_prechecked`].
    #[inline(always)]
    pub fn new_prechecked(block: &'a [u8]) -> Result<Self> {
        Filter::options().view_prechecked(block)
    }

    /// Whether the key may be present. A key of another [`scheme`](Self::scheme) always may.
    #[inline]
    pub fn may_contain(&self, key: impl Key) -> bool {
        self.may_contain_hash(KeyHash::of(key))
    }

    /// Whether the key with this hash may be present. It always may if the filter has another
    /// [`scheme`](Self::scheme).
    #[inline(always)]
    pub fn may_contain_hash<S: Scheme>(&self, hash: KeyHash<S>) -> bool {
        if self.scheme != S::ID {
            return true;
        }
        match self.ribbon {
            Some(ribbon) => self.kernel.compile()(&ribbon, hash.to_bits()),
            None => reader(self.family, self.block, self.kernel)
                .as_ref()
                .is_none_or(|reader| reader.may_contain(hash.to_bits())),
        }
    }

    /// An answer for each key or hash, in order. It takes them in batches, which overlaps the cache misses.
    pub fn may_contain_each<Q: Query>(
        self,
        queries: impl IntoIterator<Item = Q>,
    ) -> impl Iterator<Item = bool> {
        let reader = reader(self.family, self.block, self.kernel).filter(|_| self.scheme == Q::Scheme::ID);
        answer_each(queries, None, move |hashes, answers| match &reader {
            Some(reader) => reader.may_contain_batch(hashes, answers),
            None => answers.fill(true),
        })
    }

    /// What its keys are.
    pub fn scheme(&self) -> SchemeId {
        self.scheme
    }
}

/// For a block that has passed [`check`].
fn reader(family: Family, block: &[u8], kernel: Kernel) -> Option<AnyReader<'_>> {
    family.open(stored(block, Header::read(block).ok()?.keys), kernel).ok()
}

impl fmt::Debug for FilterView<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FilterView").field("scheme", &self.scheme).finish_non_exhaustive()
    }
}
