//! Stored families: how to read a block, whichever policy or release wrote it.

use super::peeling::{self, Fuse, Xor};
use super::{Kind, bloom, ribbon, split_block};
use crate::error::{Error, Result};
use crate::format::header::{Geometry, newer};
use crate::kernel::Kernel;
use crate::reader::AnyReader;

/// What a block holds for its family: inflated, and without any secret.
#[derive(Clone, Copy)]
pub(crate) struct Stored<'a> {
    pub keys: u64,
    pub geometry: &'a Geometry,
    pub payload: &'a [u8],
}

#[cold]
fn unknown(code: u8) -> Error {
    match code {
        crate::range::FAMILY => Error::Mismatch("a range filter, which opens only as a `RangeFilter`".into()),
        _ => newer("filter kind", code.into()),
    }
}

macro_rules! families {
    ($($(#[$doc:meta])* $variant:ident = $code:literal, $kind:ident, $open:path;)*) => {
        /// A layout of stored bytes, by its code in a block's header. A family keeps its code and its
        /// reader for good, even once its kind writes another.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Family {
            $($(#[$doc])* $variant = $code,)*
        }

        impl Family {
            #[inline]
            pub fn from_code(code: u8) -> Result<Self> {
                match code {
                    $($code => Ok(Self::$variant),)*
                    _ => Err(unknown(code)),
                }
            }

            pub fn kind(self) -> Kind {
                match self {
                    $(Self::$variant => Kind::$kind,)*
                }
            }

            /// Checks in O(1) that no probe can read out of bounds, whatever the payload holds.
            pub fn open(self, stored: Stored<'_>, kernel: Kernel) -> Result<AnyReader<'_>> {
                match self {
                    $(Self::$variant => $open(stored, kernel),)*
                }
            }
        }
    };
}

families! {
    /// Nothing writes this any more.
    StretchedRibbon = 1, Ribbon, ribbon::open_stretched;
    Fuse = 2, Fuse, peeling::open::<Fuse>;
    Xor = 3, Xor, peeling::open::<Xor>;
    SplitBlock = 4, SplitBlock, split_block::open;
    Bloom = 5, Bloom, bloom::open;
    ShiftedRibbon = 6, Ribbon, ribbon::open_shifted;
    // 7 is the range filter, which has a type of its own and does not open as a `Filter`.
}
