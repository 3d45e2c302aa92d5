//! Reading a filter of any kind.

mod inspection;
mod open;
mod pinned;
mod view;

use std::fmt;
use std::io::Write;
use std::path::Path;

pub use inspection::{Checksum, Inspection};
pub use open::OpenOptions;
pub(crate) use pinned::Pinned;
pub use view::FilterView;

use crate::error::{Error, Result};
use crate::format::atomic::{self, Access};
use crate::format::header::{HEADER_LEN, Header};
use crate::key::scheme::{Bytes, Scheme, SchemeId};
use crate::key::{Key, KeyHash, Query, Secret, answer_each, mix};
use crate::kind::{Kind, Stored};
use crate::reader::AnyReader;

/// An immutable filter of any kind. `false` means that the key is absent, and `true` that it may be present.
///
/// The lifetime is that of borrowed bytes, and `'static` for a filter that is built, loaded or mapped.
/// Clones share the bytes.
///
/// ```
/// use segfilter::{Builder, Filter, KeyHash, Policy};
///
/// let mut segment = b"the segment's data".to_vec();
/// let start = segment.len();
/// let mut builder = Builder::new(Policy::default());
/// builder.extend(["apple", "pear"]);
/// builder.finish_into(&mut segment)?;
///
/// let filter = Filter::new(&segment[start..])?;
/// assert!(filter.may_contain("apple"));
///
/// let mut answers = [false; 2];
/// filter.may_contain_batch(&["pear", "plum"].map(KeyHash::of), &mut answers);
/// assert_eq!(answers, [true, false]);
/// # Ok::<(), segfilter::Error>(())
/// ```
#[derive(Clone)]
#[repr(C)] // Keeps all that a probe reads at the front.
pub struct Filter<'a> {
    /// The scheme whose [`KeyHash`]es it holds. A keyed filter has none.
    hashed_as: Option<SchemeId>,
    /// Points into `block` or `inflated`, so it comes before them and is dropped first.
    reader: AnyReader<'a>,
    scheme: SchemeId,
    kind: Kind,
    secret: Option<Secret>,
    header: Header,
    block: Pinned<'a>,
    inflated: Option<Pinned<'a>>,
}

impl Filter<'_> {
    /// Whether the key may be present. A key of another [`scheme`](Self::scheme) always may.
    #[inline]
    pub fn may_contain<K: Key>(&self, key: K) -> bool {
        if self.hashed_as == Some(K::Scheme::ID) {
            return self.reader.may_contain(key.plain_hash());
        }
        match &self.secret {
            Some(secret) if self.scheme == K::Scheme::ID => self.reader.may_contain(key.keyed_hash(secret)),
            _ => true,
        }
    }

    /// Whether the key with this hash may be present. It always may if the filter has another
    /// [`scheme`](Self::scheme) or [is keyed](Self::is_keyed).
    #[inline]
    pub fn may_contain_hash<S: Scheme>(&self, hash: KeyHash<S>) -> bool {
        self.hashed_as != Some(S::ID) || self.reader.may_contain(hash.to_bits())
    }

    /// An answer for each key or hash, in order. It takes them in batches, which overlaps the cache misses.
    #[inline]
    pub fn may_contain_each<Q: Query>(
        &self,
        queries: impl IntoIterator<Item = Q>,
    ) -> impl Iterator<Item = bool> {
        answer_each(queries, self.secret, |hashes, answers| {
            if self.scheme == Q::Scheme::ID {
                self.reader.may_contain_batch(hashes, answers)
            } else {
                answers.fill(true)
            }
        })
    }

    /// [`may_contain_each`](Self::may_contain_each) for hashes that lie in a slice, which saves copying them.
    ///
    /// # Panics
    /// If the slices differ in length.
    #[inline]
    pub fn may_contain_batch<S: Scheme>(&self, hashes: &[KeyHash<S>], answers: &mut [bool]) {
        assert_eq!(hashes.len(), answers.len(), "each hash needs one answer");
        if self.hashed_as == Some(S::ID) {
            self.reader.may_contain_batch(KeyHash::as_bits(hashes), answers);
        } else {
            answers.fill(true);
        }
    }

    /// Fails unless the filter is of the keys' scheme and answers "maybe" for every one of them.
    pub fn verify_keys<K: Key>(&self, keys: impl IntoIterator<Item = K>) -> Result<()> {
        let hash =
            |key: K| self.secret.as_ref().map_or_else(|| key.plain_hash(), |secret| key.keyed_hash(secret));
        self.verify_bits(K::Scheme::ID, keys.into_iter().map(hash))
    }

    /// [`verify_keys`](Self::verify_keys) for hashes.
    pub fn verify_hashes<S: Scheme>(&self, hashes: impl IntoIterator<Item = KeyHash<S>>) -> Result<()> {
        if self.is_keyed() {
            return Err(Error::Mismatch("a keyed filter needs the keys themselves, not their hashes".into()));
        }
        self.verify_bits(S::ID, hashes.into_iter().map(KeyHash::to_bits))
    }

    pub(crate) fn verify_bits(&self, scheme: SchemeId, hashes: impl Iterator<Item = u64>) -> Result<()> {
        if scheme != self.scheme {
            return Err(Error::Mismatch(format!(
                "the filter's keys are {}, and these are {scheme}",
                self.scheme
            )));
        }
        match self.count_absent(hashes) {
            0 => Ok(()),
            count => Err(Error::KeysLost { count }),
        }
    }

    fn count_absent(&self, hashes: impl Iterator<Item = u64>) -> u64 {
        // The bits are final, whatever the scheme and the secret.
        let hashes = hashes.map(KeyHash::<Bytes>::from_bits);
        let answers =
            answer_each(hashes, None, |hashes, answers| self.reader.may_contain_batch(hashes, answers));
        answers.fold(0, |absent, maybe| absent + u64::from(!maybe))
    }

    /// Writes the block to a file, atomically and durably. A keyed filter's file is its owner's alone.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let access = if self.is_keyed() { Access::OwnerOnly } else { Access::Ordinary };
        atomic::replace(path.as_ref(), access, |file| file.write_all(self.as_bytes()))
    }

    /// The block as it is stored.
    pub fn as_bytes(&self) -> &[u8] {
        self.block.get()
    }

    /// The bytes of memory that it uses, for a cache to charge: its block, whether owned, borrowed or mapped,
    /// any inflated copy, and itself. Clones share all but the last.
    pub fn memory_usage(&self) -> usize {
        size_of::<Self>()
            + self.as_bytes().len()
            + self.inflated.as_ref().map_or(0, |plain| plain.get().len())
    }

    /// Its algorithm.
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// What its keys are.
    pub fn scheme(&self) -> SchemeId {
        self.scheme
    }

    /// Whether it hashes keys under a [`Secret`], and so must be asked with keys and not with hashes.
    pub fn is_keyed(&self) -> bool {
        self.secret.is_some()
    }

    /// The segment that it is bound to.
    pub fn segment(&self) -> Option<u64> {
        self.header.segment()
    }

    /// What [`Builder::notation`](crate::Builder::notation) recorded.
    pub fn notation(&self) -> u16 {
        self.header.notation
    }

    /// How many distinct keys it holds: exact for the ribbon, fuse and xor filters that we build, and
    /// an estimate for Bloom and imported filters.
    pub fn key_count(&self) -> u64 {
        self.header.keys
    }

    /// The false-positive rate that its geometry gives.
    pub fn expected_rate(&self) -> f64 {
        self.reader.expected_rate()
    }

    /// The share of `probes` pseudo-random hashes that pass, which measures the false-positive rate.
    pub fn sample_rate(&self, probes: u64) -> f64 {
        // Far along the series, where no caller's test keys are.
        let absent = self.count_absent((0..probes).map(|index| mix::noise(index ^ 0x5E6F_11E7_0000_0000)));
        (probes - absent) as f64 / probes.max(1) as f64
    }

    /// Its geometry in a few words, for people.
    pub fn describe(&self) -> String {
        self.reader.describe()
    }

    pub(crate) fn secret(&self) -> Option<&Secret> {
        self.secret.as_ref()
    }

    pub(crate) fn stored(&self) -> Stored<'_> {
        let plain = self.inflated.as_ref().map_or(&self.as_bytes()[HEADER_LEN..], Pinned::get);
        let payload = &plain[if self.is_keyed() { Secret::LEN } else { 0 }..];
        Stored { keys: self.header.keys, geometry: &self.header.geometry, payload }
    }
}

impl fmt::Debug for Filter<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Filter");
        fields.field("kind", &self.kind).field("scheme", &self.scheme).field("keys", &self.key_count());
        fields
            .field("bytes", &self.as_bytes().len())
            .field("segment", &self.segment())
            .finish_non_exhaustive()
    }
}
