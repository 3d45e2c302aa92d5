//! Between mutable filters and filter blocks.

use super::hashing::Hashing;
use crate::error::{Error, Result};
use crate::filter::Filter;
use crate::format::header::Header;
use crate::format::writer::{AlignedBytes, BlockWriter, Destination};
use crate::key::scheme::Scheme;
use crate::kind::bloom::Layout;
use crate::kind::{Family, Kind};

/// How a mutable filter is written as a block.
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct BlockOptions {
    segment: Option<u64>,
    zstd: bool,
}

impl BlockOptions {
    /// Binds the block to a segment, as [`Builder::segment`](crate::Builder::segment) does.
    pub fn segment(self, id: u64) -> Self {
        Self { segment: Some(id), ..self }
    }

    /// Compresses the block where that saves space, as it does while a filter is far from full. Such a
    /// block is inflated when it is opened. Writing fails without the `zstd` feature.
    pub fn zstd(self) -> Self {
        Self { zstd: true, ..self }
    }
}

pub(super) fn write<S: Scheme>(
    layout: &Layout<'_>,
    hashing: &Hashing<S>,
    options: BlockOptions,
) -> Result<Filter<'static>> {
    let mut block = AlignedBytes::default();
    let mut out = BlockWriter::new(Destination::Fresh(&mut block), hashing.secret.as_ref());
    let mut header = Header::new(Family::Bloom as u8, S::ID, options.segment, hashing.secret.is_some());
    header.geometry = layout.write(&mut out)?;
    header.keys = layout.stages().iter().map(|stage| stage.keys).sum();
    header.notation = hashing.notation;
    out.seal(header, options.zstd)?;
    Filter::options().segment(options.segment).new_prechecked(block)
}

pub(super) fn layout_of<'a>(filter: &'a Filter<'_>) -> Result<Layout<'a>> {
    match filter.kind() {
        Kind::Bloom => Layout::decode(filter.stored()),
        kind => Err(Error::Mismatch(format!("this needs a bloom filter, and the filter's kind is {kind}"))),
    }
}

pub(super) fn hashing_of<S: Scheme>(filter: &Filter<'_>) -> Result<Hashing<S>> {
    let mut hashing = Hashing::of_stored(filter.scheme(), filter.secret().copied())?;
    hashing.notation = filter.notation();
    Ok(hashing)
}

/// Gives a type with `to_filter_with` and `from_filter` the rest of saving and loading.
macro_rules! saved_as_block {
    ($type:ident) => {
        impl<S: $crate::scheme::Scheme> $type<S> {
            /// A copy as an immutable filter, whose block can be stored anywhere.
            pub fn to_filter(&self) -> $crate::Result<$crate::Filter<'static>> {
                self.to_filter_with(Default::default())
            }

            /// Writes its block to a file, as [`Filter::save`](crate::Filter::save) does.
            pub fn save(&self, path: impl AsRef<std::path::Path>) -> $crate::Result<()> {
                self.to_filter()?.save(path)
            }

            /// Reads and verifies a file, to take more keys.
            pub fn load(path: impl AsRef<std::path::Path>) -> $crate::Result<Self> {
                Self::from_filter(&$crate::Filter::load(path)?)
            }
        }

        /// As its block: see [`Filter`](crate::Filter). A keyed filter's block holds its secret.
        #[cfg(feature = "serde")]
        impl<S: $crate::scheme::Scheme> serde::Serialize for $type<S> {
            fn serialize<T: serde::Serializer>(&self, serializer: T) -> Result<T::Ok, T::Error> {
                self.to_filter().map_err(serde::ser::Error::custom)?.serialize(serializer)
            }
        }

        #[cfg(feature = "serde")]
        impl<'de, S: $crate::scheme::Scheme> serde::Deserialize<'de> for $type<S> {
            fn deserialize<T: serde::Deserializer<'de>>(deserializer: T) -> Result<Self, T::Error> {
                Self::from_filter(&$crate::Filter::deserialize(deserializer)?)
                    .map_err(serde::de::Error::custom)
            }
        }
    };
}
pub(super) use saved_as_block;
