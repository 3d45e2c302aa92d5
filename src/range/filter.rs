//! A range filter, and the questions that it answers.

use std::fmt;
use std::io::Write;
use std::ops::Bound;
use std::path::Path;

use super::key::sealed::{Ordered, Value};
use super::key::{KeyRange, RangeKey};
use super::read::Reader;
use crate::error::{Error, Result};
use crate::filter::Pinned;
use crate::format::atomic::{self, Access};
use crate::format::header::Header;
use crate::key::Key;
use crate::key::scheme::{Scheme, SchemeId};

/// An immutable range filter. `false` means that no key is in the range, and `true` that one may be.
///
/// The lifetime is that of borrowed bytes, and `'static` for a filter that is built, loaded or mapped.
/// Clones share the bytes. A question about keys of another [`scheme`](Self::scheme) is answered "maybe".
///
/// ```
/// use segfilter::range::RangeBuilder;
///
/// let mut builder = RangeBuilder::new(12.0)?;
/// builder.extend([-40_i64, 7, 1200]);
/// let filter = builder.finish()?;
///
/// assert!(filter.may_contain_range(0..10));
/// assert!(!filter.may_contain_range(100..=1000));
/// assert!(!filter.may_contain_range(..-40));
/// # Ok::<(), segfilter::Error>(())
/// ```
#[derive(Clone)]
pub struct RangeFilter<'a> {
    /// Points into `block`, so it comes before it and is dropped first.
    pub(super) reader: Reader<'a>,
    pub(super) header: Header,
    pub(super) block: Pinned<'a>,
}

impl RangeFilter<'_> {
    /// Whether any key may be in the range. One whose bounds are the wrong way round holds none.
    #[inline]
    pub fn may_contain_range<R: KeyRange>(&self, range: R) -> bool {
        let (lower, upper) = range.bounds();
        let (lower, upper) = (lower.map(Ordered::ordered), upper.map(Ordered::ordered));
        match <R::Key as Key>::Scheme::ID {
            scheme if scheme != self.reader.scheme => true,
            SchemeId::Integers => {
                let included = |bound: Bound<Value<'_>>, inward: i128, end: i128| match bound {
                    Bound::Included(key) => key.integer(),
                    Bound::Excluded(key) => key.integer() + inward,
                    Bound::Unbounded => end,
                };
                self.reader.may_contain_integers(
                    included(lower, 1, i64::MIN.into()),
                    included(upper, -1, u64::MAX.into()),
                )
            }
            _ => self.reader.may_contain_bytes(lower.map(Value::bytes), upper.map(Value::bytes)),
        }
    }

    /// Whether any key may start with these bytes.
    pub fn may_contain_prefix(&self, prefix: impl AsRef<[u8]>) -> bool {
        self.reader.scheme != SchemeId::Bytes || self.reader.may_contain_prefix(prefix.as_ref())
    }

    /// Whether the key may be present. A point [`Filter`](crate::Filter) answers this in less time and space.
    #[inline]
    pub fn may_contain<K: RangeKey>(&self, key: K) -> bool {
        self.may_contain_range(&key..=&key)
    }

    /// Fails unless the filter is of the keys' scheme and answers "maybe" for every one of them.
    pub fn verify_keys<K: RangeKey>(&self, keys: impl IntoIterator<Item = K>) -> Result<()> {
        let (ours, theirs) = (self.scheme(), K::Scheme::ID);
        if ours != theirs {
            return Err(Error::Mismatch(format!("the filter's keys are {ours}, and these are {theirs}")));
        }
        match keys.into_iter().filter(|key| !self.may_contain(key)).count() as u64 {
            0 => Ok(()),
            count => Err(Error::KeysLost { count }),
        }
    }

    /// Writes the block to a file, atomically and durably.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        atomic::replace(path.as_ref(), Access::Ordinary, |file| file.write_all(self.as_bytes()))
    }

    /// The block as it is stored.
    pub fn as_bytes(&self) -> &[u8] {
        self.block.get()
    }

    /// What its keys are: bytes or integers.
    pub fn scheme(&self) -> SchemeId {
        self.reader.scheme
    }

    /// The segment that it is bound to.
    pub fn segment(&self) -> Option<u64> {
        self.header.segment()
    }

    /// What [`RangeBuilder::notation`](super::RangeBuilder::notation) recorded.
    pub fn notation(&self) -> u16 {
        self.header.notation
    }

    /// How many distinct keys it holds.
    pub fn key_count(&self) -> u64 {
        self.header.keys
    }

    /// The share of its keys that would still pass if each were held out in turn, as its builder measured.
    ///
    /// That is the false-positive rate of empty ranges at absent keys that are like the present ones.
    /// Ranges just beside a key pass far more often.
    pub fn measured_rate(&self) -> f64 {
        self.reader.summary.passed as f64 / self.key_count().max(1) as f64
    }

    /// Whether it holds only its least and greatest key, since more would not have paid.
    pub fn is_bounds_only(&self) -> bool {
        self.reader.summary.partitions == 0
    }

    /// How it stores its keys, in a few words for people.
    pub fn describe(&self) -> String {
        if self.is_bounds_only() {
            return "bounds only".into();
        }
        let forms = ["of cells", "of cells in groups", "of key prefixes", "of bounds only"];
        let counts = self.reader.census().into_iter().zip(forms).filter(|&(count, _)| count > 0);
        let counts: Vec<_> = counts.map(|(count, form)| format!("{count} {form}")).collect();
        format!("partitions: {}", counts.join(", "))
    }
}

impl fmt::Debug for RangeFilter<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("RangeFilter");
        fields.field("scheme", &self.scheme()).field("keys", &self.key_count());
        fields
            .field("bytes", &self.as_bytes().len())
            .field("segment", &self.segment())
            .finish_non_exhaustive()
    }
}
