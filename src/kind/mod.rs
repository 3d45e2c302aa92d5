//! The kinds of filter. A [`Kind`] is what a policy asks for, and an [`Algorithm`] builds it. A [`Family`]
//! is how the result is stored and read. Each is one line in a list: here, and in `family.rs`.

mod algorithm;
pub(crate) mod bloom;
mod empty;
mod family;
pub(crate) mod peeling;
mod ribbon;
mod split_block;

use std::fmt;
use std::marker::PhantomData;
use std::str::FromStr;

pub(crate) use algorithm::{Algorithm, Estimate, Job, OwnScratch, Scratch, Sizing, check_rate};
pub(crate) use family::{Family, Stored};
pub(crate) use ribbon::NarrowRibbon;

use crate::error::{Error, Result};

macro_rules! kinds {
    ($($(#[$doc:meta])* $variant:ident, $name:literal, $algorithm:expr, $family:ident;)*) => {
        /// A filter algorithm. `docs/choosing.md` compares them.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Kind {
            $($(#[$doc])* $variant,)*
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

            pub(crate) fn algorithm(self) -> &'static dyn Algorithm {
                match self {
                    $(Self::$variant => &$algorithm,)*
                }
            }

            /// The family that its algorithm writes.
            pub(crate) fn family(self) -> Family {
                match self {
                    $(Self::$variant => Family::$family,)*
                }
            }
        }
    };
}

kinds! {
    /// A ribbon with measured buckets: the smallest, at any rate. The default.
    Ribbon, "ribbon", ribbon::Ribbon, ShiftedRibbon;
    /// A binary fuse filter of 8, 16 or 32 bits: larger than a ribbon and slower to build, but quicker to probe.
    Fuse, "fuse", peeling::Peeled::<peeling::Fuse>(PhantomData), Fuse;
    /// An xor filter of 8 or 16 bits, which is smaller than a fuse filter on small sets.
    Xor, "xor", peeling::Peeled::<peeling::Xor>(PhantomData), Xor;
    /// Parquet's split-block Bloom filter: the largest, and the quickest to build and probe.
    SplitBlock, "split-block", split_block::SplitBlock, SplitBlock;
    /// A classic Bloom filter, which can be loaded to take more keys: see [`mutable`](crate::mutable).
    Bloom, "bloom", bloom::Bloom, Bloom;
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
