//! Key schemes: what a filter's keys are, and so how they are hashed.
//!
//! A builder takes one scheme, which the compiler enforces. A filter records it, and answers "maybe"
//! to every probe in another.

use std::fmt;
use std::hash::Hash;

/// A key scheme as a type.
pub trait Scheme: sealed::Sealed + Copy + Default + Ord + Hash + fmt::Debug + Send + Sync + 'static {
    /// The same scheme as a value.
    const ID: SchemeId;
}

/// Stands for a scheme that is chosen at run time: see [`Builder::with_scheme`](crate::Builder::with_scheme).
#[derive(Clone, Copy, Debug)]
pub enum Dynamic {}

mod sealed {
    pub trait Sealed {}
}

macro_rules! schemes {
    ($($(#[$doc:meta])* $name:ident = $code:literal, $text:literal;)*) => {
        /// A key scheme as a value, as a block's header records it.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum SchemeId {
            $($(#[$doc])* $name = $code,)*
        }

        impl SchemeId {
            #[inline]
            pub(crate) fn from_code(code: u8) -> Option<Self> {
                match code {
                    $($code => Some(Self::$name),)*
                    _ => None,
                }
            }
        }

        impl fmt::Display for SchemeId {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(match self {
                    $(Self::$name => $text,)*
                })
            }
        }

        $(
            $(#[$doc])*
            #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
            pub struct $name;

            impl sealed::Sealed for $name {}

            impl Scheme for $name {
                const ID: SchemeId = SchemeId::$name;
            }
        )*
    };
}

schemes! {
    /// Byte strings and text.
    Bytes = 1, "bytes";
    /// Integers of up to 64 bits.
    Integers = 2, "integers";
    /// The caller's own 64-bit hashes.
    Prehashed = 3, "prehashed";
    /// The XXH64 hashes of Parquet's own Bloom filters.
    ParquetHashes = 4, "parquet-xxh64";
    /// A Parquet column's values, in a form that does not depend on how the file stores them.
    ColumnValues = 5, "column-values";
    /// The values of all the columns of a Parquet index, which only the index can make keys for.
    IndexedColumns = 6, "parquet-index";
}
