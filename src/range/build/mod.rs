//! Builds range filters.

mod draft;
mod grouping;
mod keys;
mod partitions;
mod planner;
mod sort;
mod stream;

use std::fmt;
use std::marker::PhantomData;
use std::ops::RangeInclusive;

use keys::Keys;
use stream::Stream;

use super::key::RangeKey;
use super::key::sealed::{Ordered, Value};
use super::layout::{SIGN, Summary};
use super::{FAMILY, RangeFilter};
use crate::error::{Error, Result};
use crate::format::header::Header;
use crate::format::writer::{AlignedBytes, BlockWriter, Destination};
use crate::key::scheme::{Bytes, Scheme, SchemeId};
use crate::memory::reserve;

/// With fewer bits, a partition's description and its code leave no cells free.
const BITS_PER_KEY: RangeInclusive<f64> = 6.0..=1024.0;

/// Sorted integers go to the stream this many at a time.
const BATCH: usize = 1024;

/// Builds a [`RangeFilter`] of byte strings or of integers. Duplicates are welcome.
///
/// Adding a key never fails. Whatever goes wrong is reported when the filter is finished, which also
/// empties the builder for the next one.
///
/// ```
/// use segfilter::range::RangeBuilder;
///
/// let mut builder = RangeBuilder::sorted(12.0)?;
/// builder.extend((0..100_000_u64).map(|index| index * index));
/// let filter = builder.finish()?;
/// assert!(filter.as_bytes().len() <= 100_000 * 12 / 8);
/// assert!(filter.measured_rate() < 0.01);
/// # Ok::<(), segfilter::Error>(())
/// ```
pub struct RangeBuilder<S = Bytes> {
    bits_per_key: f64,
    is_sorted: bool,
    segment: Option<u64>,
    notation: u16,
    added: Added,
    /// Whether a filter has been finished, and no key added since.
    is_spent: bool,
    scheme: PhantomData<S>,
}

/// What is known of the keys of one filter.
#[derive(Default)]
struct Added {
    stream: Stream,
    /// Keys in any order wait here until the end.
    bytes: Keys,
    /// So do integers, and sorted ones until there is a batch.
    integers: Vec<u64>,
    has_negative: bool,
    /// Whether any integer is past `i64::MAX`.
    has_large: bool,
    streamed_as_signed: Option<bool>,
    error: Option<Error>,
}

impl<S: Scheme> RangeBuilder<S> {
    /// For keys in any order, which it holds until it is finished.
    ///
    /// The filter takes at most `bits_per_key`, from 6 to 1,024, for each distinct key. Twelve give about
    /// 0.3% false positives on evenly spread keys, and each further bit halves that. A filter of under 1,024
    /// keys, or of keys of 64 bytes or more, may take 200 bytes and three keys more.
    pub fn new(bits_per_key: f64) -> Result<Self> {
        if !BITS_PER_KEY.contains(&bits_per_key) {
            let (least, most) = BITS_PER_KEY.into_inner();
            return Err(Error::Invalid(format!(
                "a range filter takes from {least} to {most} bits a key, not {bits_per_key}"
            )));
        }
        Ok(Self {
            bits_per_key,
            is_sorted: false,
            segment: None,
            notation: 0,
            added: Added::new(bits_per_key),
            is_spent: false,
            scheme: PhantomData,
        })
    }

    /// For keys in ascending order. It holds only the filter and the latest thousand keys, and writes the
    /// same bytes as [`new`](Self::new). A key out of order fails the build.
    pub fn sorted(bits_per_key: f64) -> Result<Self> {
        Ok(Self { is_sorted: true, ..Self::new(bits_per_key)? })
    }

    /// Binds the filters finished from now on to a segment, so that they open only for that id.
    pub fn segment(&mut self, id: u64) -> &mut Self {
        self.segment = Some(id);
        self
    }

    /// Records how people write the keys, as [`Builder::notation`](crate::Builder::notation) does.
    pub fn notation(&mut self, notation: u16) -> &mut Self {
        self.notation = notation;
        self
    }

    /// Adds a key. One filter cannot hold both negative integers and integers past `i64::MAX`.
    #[inline]
    pub fn add(&mut self, key: impl RangeKey<Scheme = S>) {
        self.is_spent = false;
        let added = &mut self.added;
        let result = match key.ordered() {
            _ if added.error.is_some() => Ok(()),
            Value::Bytes(key) if self.is_sorted => added.stream.push_bytes(key),
            Value::Bytes(key) => added.bytes.push(key),
            Value::Integer(key) => added.push_integer(key, self.is_sorted),
        };
        if let Err(error) = result {
            added.error = Some(error);
        }
    }

    /// Forgets the keys added so far. A filter of no keys can then be finished.
    pub fn clear(&mut self) {
        (self.added, self.is_spent) = (Added::new(self.bits_per_key), false);
    }

    /// Builds the filter.
    pub fn finish(&mut self) -> Result<RangeFilter<'static>> {
        let (mut block, segment) = (AlignedBytes::default(), self.segment);
        self.write(Destination::Fresh(&mut block))?;
        RangeFilter::options().segment(segment).new_prechecked(block)
    }

    /// Appends the filter's block to `buffer`, and returns its length.
    pub fn finish_into(&mut self, buffer: &mut Vec<u8>) -> Result<usize> {
        let start = buffer.len();
        self.write(Destination::Append(buffer)).map(|()| buffer.len() - start)
    }

    fn write(&mut self, destination: Destination<'_>) -> Result<()> {
        // A second call would give a filter that answers "absent" for all the keys of the first.
        if std::mem::replace(&mut self.is_spent, true) {
            return Err(Error::Invalid(
                "no key was added since the builder was last finished: call `clear` for an empty filter"
                    .into(),
            ));
        }
        let mut added = std::mem::replace(&mut self.added, Added::new(self.bits_per_key));
        let mut header = Header::new(FAMILY, S::ID, self.segment, false);
        if !matches!(S::ID, SchemeId::Bytes | SchemeId::Integers) {
            return Err(Error::Unsupported(format!("keys of the scheme {} have no order", S::ID)));
        }
        added.flush(self.is_sorted)?;
        let mut out = BlockWriter::new(destination, None);
        let partitions = &mut added.stream.partitions;
        let summary = partitions.finish(S::ID == SchemeId::Integers, &mut out)?;
        header.geometry = Summary { signed: added.has_negative, ..summary }.encode();
        (header.keys, header.notation) = (partitions.keys, self.notation);
        out.seal(header, false)
    }
}

impl Added {
    fn new(bits_per_key: f64) -> Self {
        Self { stream: Stream::new(bits_per_key), ..Self::default() }
    }

    #[inline(always)]
    fn push_integer(&mut self, key: i128, is_sorted: bool) -> Result<()> {
        self.has_negative |= key < 0;
        self.has_large |= key > i64::MAX.into();
        if self.integers.len() == self.integers.capacity() {
            if is_sorted && self.integers.len() >= BATCH {
                self.stream_integers(true)?;
            }
            reserve(&mut self.integers, 1)?;
        }
        self.integers.push(key as u64);
        Ok(())
    }

    /// `push_integer` for many keys, in a loop that the compiler can give to vectors.
    fn extend_integers(&mut self, keys: impl Iterator<Item: RangeKey>) -> Result<()> {
        reserve(&mut self.integers, keys.size_hint().0 as u64)?;
        let (mut negative, mut large) = (false, false);
        self.integers.extend(keys.map(|key| {
            let key = key.ordered().integer();
            (negative, large) = (negative | (key < 0), large | (key > i64::MAX.into()));
            key as u64
        }));
        (self.has_negative, self.has_large) = (self.has_negative | negative, self.has_large | large);
        Ok(())
    }

    fn stream_integers(&mut self, is_sorted: bool) -> Result<()> {
        if self.has_negative && self.has_large {
            return Err(Error::Invalid(
                "one range filter cannot hold both negative integers and integers past 2^63 - 1".into(),
            ));
        }
        let (keys, stream) = (&mut self.integers, &mut self.stream);
        // Among sorted keys, only the first batch can have the first negative one.
        if *self.streamed_as_signed.get_or_insert(self.has_negative) != self.has_negative {
            return Err(stream.out_of_order());
        }
        if self.has_negative {
            keys.iter_mut().for_each(|key| *key ^= SIGN);
        }
        if is_sorted {
            let in_order = 1 + keys.array_windows().take_while(|[key, next]| key <= next).count();
            stream.push_integers(&keys[..in_order.min(keys.len())])?;
            if in_order < keys.len() {
                return Err(stream.out_of_order());
            }
        } else {
            sort::in_sorted_runs(keys, &mut |run| stream.push_integers(run))?;
        }
        keys.clear();
        Ok(())
    }

    fn flush(&mut self, is_sorted: bool) -> Result<()> {
        self.error.take().map_or(Ok(()), Err)?;
        self.stream_integers(is_sorted)?;
        self.bytes.sorted()?.try_for_each(|key| self.stream.push_bytes(key))?;
        self.stream.flush()
    }
}

impl<K: RangeKey> Extend<K> for RangeBuilder<K::Scheme> {
    fn extend<I: IntoIterator<Item = K>>(&mut self, keys: I) {
        let keys = keys.into_iter();
        let (least, most) = keys.size_hint();
        if K::Scheme::ID != SchemeId::Integers || self.is_sorted || most != Some(least) || least == 0 {
            return keys.for_each(|key| self.add(key));
        }
        self.is_spent = false;
        if let Err(error) = self.added.extend_integers(keys) {
            self.added.error = Some(error);
        }
    }
}

impl<S: Scheme> fmt::Debug for RangeBuilder<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("RangeBuilder");
        fields.field("scheme", &S::ID).field("bits_per_key", &self.bits_per_key);
        fields.field("sorted", &self.is_sorted).finish_non_exhaustive()
    }
}
