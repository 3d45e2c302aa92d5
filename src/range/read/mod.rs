//! Answers questions from a filter's stored bytes, in place.

mod cells;
mod directory;
mod groups;
mod partition;
mod span;

use std::ops::{Bound, RangeBounds};

use directory::Directory;
use span::Span;

use super::bytes::{compare_start, shared_len, word_at};
use super::layout::{SIGN, Summary};
use crate::elias_fano::OVERREAD;
use crate::error::{Error, Result};
use crate::format::header::Header;
use crate::kernel::{Kernel, Lanes, Portable, Task};
use crate::key::scheme::SchemeId;

/// A payload whose outline is sound. Nonsense within a partition answers "maybe".
#[derive(Clone, Copy)]
pub(crate) struct Reader<'a> {
    kernel: Kernel,
    directory: Directory<'a>,
    /// The least and the greatest key, unless there are no keys.
    pub bounds: Option<(&'a [u8], &'a [u8])>,
    /// What all byte keys start with.
    prefix: &'a [u8],
    pub scheme: SchemeId,
    pub(super) summary: Summary,
}

impl<'a> Reader<'a> {
    /// Takes the same time for any number of keys, and allocates nothing.
    #[inline]
    pub fn new(header: &Header, payload: &'a [u8], kernel: Kernel) -> Result<Self> {
        let scheme = header.scheme()?;
        let is_plain = !header.is_keyed() && !header.is_compressed();
        let summary = Summary::decode(&header.geometry)
            .filter(|_| is_plain && matches!(scheme, SchemeId::Bytes | SchemeId::Integers))
            .ok_or_else(|| {
                Error::NewerVersion("a range filter with an unknown flag, codec or key scheme".into())
            })?;
        Self::outline(header.keys, scheme, summary, payload, kernel).ok_or_else(|| {
            Error::Damaged("the range filter's bounds and directory do not fit its header".into())
        })
    }

    #[inline]
    fn outline(
        keys: u64,
        scheme: SchemeId,
        summary: Summary,
        payload: &'a [u8],
        kernel: Kernel,
    ) -> Option<Self> {
        let take_key = |bytes: &'a [u8]| {
            let (len, rest) = bytes.split_first_chunk()?;
            rest.split_at_checked(u32::from_le_bytes(*len) as usize)
        };
        let (first, rest) = take_key(payload)?;
        let (last, rest) = take_key(rest)?;
        let is_integers = scheme == SchemeId::Integers;
        let prefix = if is_integers { &[] } else { &first[..shared_len(first, last)] };
        let directory =
            Directory::new(&summary, word_at(first, prefix.len()), word_at(last, prefix.len()), rest)?;
        let is_sound = match keys {
            0 => first.is_empty() && last.is_empty() && summary.partitions == 0,
            _ => first <= last && (!is_integers || (first.len(), last.len()) == (8, 8)),
        };
        (is_sound && summary.passed <= keys && rest.len() >= OVERREAD as usize).then(|| Self {
            kernel,
            directory,
            bounds: (keys > 0).then_some((first, last)),
            prefix,
            scheme,
            summary,
        })
    }

    /// For a filter of integers. Both ends are included.
    #[inline(always)]
    pub fn may_contain_integers(&self, low: i128, high: i128) -> bool {
        let shift = if self.summary.signed { i128::from(SIGN) } else { 0 };
        let (low, high) = ((low + shift).max(0), (high + shift).min(u64::MAX.into()));
        low <= high && self.kernel.run(Integers { reader: self, low: low as u64, high: high as u64 })
    }

    /// For a filter of byte strings.
    #[inline(always)]
    pub fn may_contain_bytes(&self, lower: Bound<&[u8]>, upper: Bound<&[u8]>) -> bool {
        self.kernel.run(Bytes { reader: self, lower, upper })
    }

    /// For a filter of byte strings.
    pub fn may_contain_prefix(&self, prefix: &[u8]) -> bool {
        self.kernel.run(Prefix { reader: self, prefix })
    }

    /// `holds` says exactly whether a key is in the range that `span` was made from.
    #[inline(always)]
    fn search(&self, lanes: impl Lanes, span: Span<'_>, holds: impl Fn(&[u8]) -> bool) -> Option<bool> {
        let (skipped, scale) = (self.prefix.len(), self.directory.scale);
        let (low_word, mut high_word) = (word_at(span.low, skipped), word_at(span.high, skipped));
        if span.fill != 0 {
            high_word |= u64::MAX.unbounded_shr(8 * span.high.len().saturating_sub(skipped).min(8) as u32);
        }
        let is_well_inside = low_word > scale.base
            && high_word < scale.base + scale.last
            && span.shared >= skipped
            && shared_len(span.low, self.prefix) == skipped;
        if !is_well_inside {
            let Some((first, last)) = self.bounds else { return Some(false) };
            if holds(first) || holds(last) {
                return Some(true);
            }
            // A range that holds neither bound lies below both, between them, or above both.
            if span.low < first || span.low >= last {
                return Some(false);
            }
        }
        let mut index = self.directory.by_key(span.low, low_word)?;
        self.directory.prefetch(index);
        let mut partition = self.directory.partition(index)?;
        while !partition.may_contain(lanes, span)? {
            index += 1;
            if self.directory.word(index).is_none_or(|word| word > high_word) {
                return Some(false);
            }
            partition = self.directory.partition(index)?;
            if compare_start(span.high, span.fill, partition.fence).1.is_lt() {
                return Some(false);
            }
        }
        Some(true)
    }

    #[inline(always)]
    fn search_integers(&self, lanes: impl Lanes, low: u64, high: u64) -> Option<bool> {
        let (first, last) =
            (self.directory.scale.base, self.directory.scale.base + self.directory.scale.last);
        if low <= first || high >= last {
            return Some(self.bounds.is_some() && low <= last && high >= first);
        }
        let index = self.directory.by_word(low)?;
        // An integer partition's word is its first key.
        if self.directory.word(index + 1).is_some_and(|next| next <= high) {
            return Some(true);
        }
        let partition = self.directory.partition(index)?;
        if partition.is_linear() {
            partition.may_contain_integers(lanes, low, high)
        } else {
            self.search_integers_as_bytes(index, low, high)
        }
    }

    #[inline(never)]
    fn search_integers_as_bytes(&self, index: usize, low: u64, high: u64) -> Option<bool> {
        let (low, high) = (low.to_be_bytes(), high.to_be_bytes());
        let span = Span::new(Bound::Included(&low), Bound::Included(&high))?;
        self.directory.partition(index)?.may_contain(Portable, span)
    }

    /// How many partitions have cells alone, groups and cells, groups alone, and neither.
    pub(super) fn census(&self) -> [usize; 4] {
        let mut counts = [0; 4];
        for partition in (0..self.directory.len()).filter_map(|index| self.directory.partition(index)) {
            counts[match (partition.header.taken, partition.header.groups) {
                (1.., 0) => 0,
                (1.., 1..) => 1,
                (0, 1..) => 2,
                (0, 0) => 3,
            }] += 1;
        }
        counts
    }
}

struct Integers<'a> {
    reader: &'a Reader<'a>,
    low: u64,
    high: u64,
}

impl Task for Integers<'_> {
    type Output = bool;

    #[inline(always)]
    fn run<L: Lanes>(self, lanes: L) -> bool {
        self.reader.search_integers(lanes, self.low, self.high).unwrap_or(true)
    }
}

struct Bytes<'a> {
    reader: &'a Reader<'a>,
    lower: Bound<&'a [u8]>,
    upper: Bound<&'a [u8]>,
}

impl Task for Bytes<'_> {
    type Output = bool;

    #[inline(always)]
    fn run<L: Lanes>(self, lanes: L) -> bool {
        let Some(span) = Span::new(self.lower, self.upper) else { return false };
        let holds = |key: &[u8]| RangeBounds::<[u8]>::contains(&(self.lower, self.upper), key);
        self.reader.search(lanes, span, holds).unwrap_or(true)
    }
}

struct Prefix<'a> {
    reader: &'a Reader<'a>,
    prefix: &'a [u8],
}

impl Task for Prefix<'_> {
    type Output = bool;

    #[inline(always)]
    fn run<L: Lanes>(self, lanes: L) -> bool {
        self.reader
            .search(lanes, Span::prefix(self.prefix), |key| key.starts_with(self.prefix))
            .unwrap_or(true)
    }
}
