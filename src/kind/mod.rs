//! The kinds of filter. Each has its own module, implements [`Family`], and is one line in the list below.

pub(crate) mod bloom;
mod empty;
mod family;
pub(crate) mod fuse;
pub(crate) mod peeling;
mod ribbon;
mod split_block;
mod xor;

use std::fmt;
use std::marker::PhantomData;
use std::str::FromStr;

pub(crate) use family::{Estimate, Family, Job, Scratch, Sizing, Stored, check_rate};

use crate::error::{Error, Result};

macro_rules! kinds {
    ($($(#[$doc:meta])* $variant:ident = $code:literal, $name:literal, $family:expr;)*) => {
        /// A filter algorithm. `docs/choosing.md` compares them.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Kind {
            $($(#[$doc])* $variant = $code,)*
        }

        impl Kind {
            /// Every kind.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// Its name in policy strings and on the command line.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            pub(crate) fn family(self) -> &'static dyn Family {
                match self {
                    $(Self::$variant => &$family,)*
                }
            }
        }
    };
}

kinds! {
    /// A ribbon with measured buckets: the smallest, at any rate. The default.
    Ribbon = 1, "ribbon", ribbon::Ribbon;
    /// A binary fuse filter of 8, 16 or 32 bits: larger than a ribbon and slower to build, but quicker to probe.
    Fuse = 2, "fuse", peeling::Peeled::<fuse::Fuse>(PhantomData);
    /// An xor filter of 8 or 16 bits, which is smaller than a fuse filter on small sets.
    Xor = 3, "xor", peeling::Peeled::<xor::Xor>(PhantomData);
    /// Parquet's split-block Bloom filter: the largest, and the quickest to build and probe.
    SplitBlock = 4, "split-block", split_block::SplitBlock;
    /// A classic Bloom filter, which can be loaded to take more keys: see [`mutable`](crate::mutable).
    Bloom = 5, "bloom", bloom::Bloom;
}

impl Kind {
    pub(crate) fn from_code(code: u8) -> Result<Self> {
        let known = Self::ALL.iter().find(|&&kind| kind as u8 == code);
        known.copied().ok_or_else(|| Error::NewerVersion(format!("filter kind {code}")))
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Kind {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Self::ALL.iter().copied().find(|kind| kind.name().eq_ignore_ascii_case(name)).ok_or_else(|| {
            let names: Vec<_> = Self::ALL.iter().map(|kind| kind.name()).collect();
            Error::Invalid(format!("unknown filter kind {name:?}: expected one of {}", names.join(", ")))
        })
    }
}
