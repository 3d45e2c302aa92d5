//! Keys that have an order, and ranges of them.

use std::borrow::Cow;
use std::ops::{Bound, Range, RangeBounds, RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive};

use crate::key::Key;

/// A [`Key`] for a range filter. Byte strings are in bytewise order, and integers in the order of their
/// values, whatever their types.
pub trait RangeKey: Key + sealed::Ordered {}

impl<K: Key + sealed::Ordered + ?Sized> RangeKey for K {}

pub(super) mod sealed {
    #[derive(Clone, Copy, Debug)]
    pub enum Value<'a> {
        Bytes(&'a [u8]),
        Integer(i128),
    }

    impl<'a> Value<'a> {
        #[inline(always)]
        pub(in crate::range) fn bytes(self) -> &'a [u8] {
            if let Self::Bytes(bytes) = self { bytes } else { unreachable!("the scheme was checked") }
        }

        #[inline(always)]
        pub(in crate::range) fn integer(self) -> i128 {
            if let Self::Integer(integer) = self { integer } else { unreachable!("the scheme was checked") }
        }
    }

    pub trait Ordered {
        #[doc(hidden)]
        fn ordered(&self) -> Value<'_>;
    }
}
use sealed::{Ordered, Value};

macro_rules! byte_keys {
    ($([$($generics:tt)*] $type:ty),*) => {$(
        impl<$($generics)*> Ordered for $type {
            #[inline(always)]
            fn ordered(&self) -> Value<'_> {
                Value::Bytes(self.as_ref())
            }
        }
    )*};
}
byte_keys!([] [u8], [const N: usize] [u8; N], [] Vec<u8>, [] Box<[u8]>, [] Cow<'_, [u8]>, [] str, [] String);

macro_rules! integer_keys {
    ($($type:ty),*) => {$(
        impl Ordered for $type {
            #[inline(always)]
            fn ordered(&self) -> Value<'_> {
                Value::Integer(*self as i128)
            }
        }
    )*};
}
integer_keys!(u16, u32, u64, usize, i16, i32, i64, isize);

impl<K: Ordered + ?Sized> Ordered for &K {
    #[inline(always)]
    fn ordered(&self) -> Value<'_> {
        K::ordered(self)
    }
}

/// A range of keys: `a..b`, `a..=b`, `a..`, `..b`, `..=b`, `..`, or a pair of [`Bound`]s.
///
/// It stands in for [`RangeBounds`], from which the compiler cannot tell the key's type in `&a..&b`. Any
/// other `RangeBounds` is `(range.start_bound(), range.end_bound())`.
pub trait KeyRange {
    /// What its bounds are.
    type Key: RangeKey;

    /// The lower bound and the upper bound.
    fn bounds(&self) -> (Bound<&Self::Key>, Bound<&Self::Key>);
}

macro_rules! key_ranges {
    ($([$($generics:tt)*] $range:ty => $key:ty),*) => {$(
        impl<$($generics)*> KeyRange for $range {
            type Key = $key;

            #[inline(always)]
            fn bounds(&self) -> (Bound<&$key>, Bound<&$key>) {
                (self.start_bound(), self.end_bound())
            }
        }
    )*};
}
key_ranges!(
    [K: RangeKey] Range<K> => K,
    [K: RangeKey] RangeInclusive<K> => K,
    [K: RangeKey] RangeFrom<K> => K,
    [K: RangeKey] RangeTo<K> => K,
    [K: RangeKey] RangeToInclusive<K> => K,
    [K: RangeKey] (Bound<K>, Bound<K>) => K,
    [] RangeFull => Vec<u8>
);
