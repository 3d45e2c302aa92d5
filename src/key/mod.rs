//! Keys, and the 64-bit hashes that stand for them in every filter.

pub(crate) mod mix;
mod query;
pub mod scheme;
mod secret;

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;

pub use query::Query;
pub(crate) use query::{answer_each, sealed::Askable};
use scheme::{Bytes, Integers, ParquetHashes, Prehashed, Scheme};
pub use secret::Secret;
use xxhash_rust::{xxh3::xxh3_64, xxh64::xxh64};

/// A key's hash. Compute it once and probe any number of filters, of any kind, with it.
///
/// The type parameter is the key [`scheme`], so hashes of bytes and of integers cannot be confused.
///
/// ```
/// use segfilter::KeyHash;
///
/// assert_eq!(KeyHash::of("user:17"), KeyHash::of(b"user:17"));
/// assert_eq!(KeyHash::of(17_u32), KeyHash::of(17_i64));
/// ```
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(transparent)]
pub struct KeyHash<S = Bytes>(u64, PhantomData<S>);

impl<S: Scheme> KeyHash<S> {
    /// Hashes a byte string or an integer.
    #[inline]
    pub fn of(key: impl Key<Scheme = S>) -> Self {
        Self::from_bits(key.plain_hash())
    }

    /// The hash as `formats/filter-block.md` defines it.
    #[inline]
    pub fn to_bits(self) -> u64 {
        self.0
    }

    /// The inverse of [`to_bits`](Self::to_bits), for an engine that already has a key's hash. For bytes
    /// that is XXH3-64 with the seed 0.
    ///
    /// **The bits must be exactly that hash,** or the key will seem absent to whoever hashes it properly.
    /// For any other hash of your own, use [`prehashed`](KeyHash::prehashed).
    ///
    /// ```
    /// use segfilter::KeyHash;
    ///
    /// let hash: KeyHash = KeyHash::from_bits(xxhash_rust::xxh3::xxh3_64(b"user:17"));
    /// assert_eq!(hash, KeyHash::of("user:17"));
    /// ```
    #[inline]
    pub fn from_bits(bits: u64) -> Self {
        Self(bits, PhantomData)
    }

    #[inline]
    #[allow(unsafe_code, reason = "hands a batch to the kernels without a copy")]
    pub(crate) fn as_bits(hashes: &[Self]) -> &[u64] {
        // SAFETY: `KeyHash` is a transparent `u64`.
        unsafe { std::slice::from_raw_parts(hashes.as_ptr().cast(), hashes.len()) }
    }
}

impl KeyHash<Prehashed> {
    /// Takes a hash of your own. It is mixed, so it may be weak or even sequential, but it must be
    /// the same in every process that uses the filter, which `std::hash::Hash` does not promise.
    #[inline]
    pub fn prehashed(hash: u64) -> Self {
        Self::from_bits(mix::mix(hash))
    }
}

impl KeyHash<ParquetHashes> {
    /// Hashes a value's plain encoding as Parquet's Bloom filters do.
    #[inline]
    pub fn parquet(plain_encoding: &[u8]) -> Self {
        Self::from_xxh64(xxh64(plain_encoding, 0))
    }

    /// Takes an XXH64 hash that a Parquet library computed, unchanged.
    #[inline]
    pub fn from_xxh64(hash: u64) -> Self {
        Self::from_bits(hash)
    }
}

impl<S: Scheme> fmt::Debug for KeyHash<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "KeyHash({}, {:#018x})", S::ID, self.0)
    }
}

/// A byte string (`[u8]`, `str` and their owners) or an integer of 16 to 64 bits.
///
/// Text equals its UTF-8 bytes, and integers are equal by value whatever their width.
pub trait Key: sealed::Hashable {
    /// [`Bytes`] or [`Integers`].
    type Scheme: Scheme;
}

pub(crate) mod sealed {
    pub trait Hashable {
        #[doc(hidden)]
        fn plain_hash(&self) -> u64;
        #[doc(hidden)]
        fn keyed_hash(&self, secret: &super::Secret) -> u64;
    }
}

macro_rules! byte_keys {
    ($([$($generics:tt)*] $type:ty),*) => {$(
        impl<$($generics)*> Key for $type {
            type Scheme = Bytes;
        }
        impl<$($generics)*> sealed::Hashable for $type {
            #[inline]
            fn plain_hash(&self) -> u64 {
                xxh3_64(self.as_ref())
            }
            #[inline]
            fn keyed_hash(&self, secret: &Secret) -> u64 {
                secret.hash(self.as_ref())
            }
        }
    )*};
}
byte_keys!([] [u8], [const N: usize] [u8; N], [] Vec<u8>, [] Box<[u8]>, [] Cow<'_, [u8]>, [] str, [] String);

macro_rules! integer_keys {
    ($($type:ty),*) => {$(
        impl Key for $type {
            type Scheme = Integers;
        }
        impl sealed::Hashable for $type {
            #[inline]
            fn plain_hash(&self) -> u64 {
                mix::mix(*self as u64)
            }
            #[inline]
            fn keyed_hash(&self, secret: &Secret) -> u64 {
                secret.hash(&(*self as u64).to_le_bytes())
            }
        }
    )*};
}
// Not `u8`: `builder.extend(b"key")` would compile, and add three integers.
integer_keys!(u16, u32, u64, usize, i16, i32, i64, isize);

impl<K: Key + ?Sized> Key for &K {
    type Scheme = K::Scheme;
}

impl<K: Key + ?Sized> sealed::Hashable for &K {
    #[inline]
    fn plain_hash(&self) -> u64 {
        K::plain_hash(self)
    }
    #[inline]
    fn keyed_hash(&self, secret: &Secret) -> u64 {
        K::keyed_hash(self, secret)
    }
}
