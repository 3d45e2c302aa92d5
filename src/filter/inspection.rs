//! What can be told about a block that may be damaged.

use std::fmt;

use super::Filter;
use crate::error::Result;
use crate::format::header::{HEADER_LEN, Header};
use crate::key::scheme::SchemeId;
use crate::kind::{Family, Kind};

/// The state of one checksum.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Checksum {
    /// It matches.
    Good,
    /// It does not match.
    Bad,
    /// The bytes that it covers are not all there.
    Incomplete,
}

impl fmt::Display for Checksum {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Good => "good",
            Self::Bad => "bad",
            Self::Incomplete => "incomplete",
        })
    }
}

/// A block's header as it stands, for tools. Under a bad header checksum any field may be wrong.
#[derive(Debug)]
#[non_exhaustive]
pub struct Inspection<'a> {
    /// The format version.
    pub version: u16,
    /// The kind, if this version knows it.
    pub kind: Option<Kind>,
    /// The key scheme, if this version knows it.
    pub scheme: Option<SchemeId>,
    /// See [`Filter::key_count`].
    pub keys: u64,
    /// The segment that the block is bound to.
    pub segment: Option<u64>,
    /// The payload's length once inflated, if it is compressed.
    pub inflated_len: Option<u64>,
    /// The state of the header's checksum.
    pub header_checksum: Checksum,
    /// The state of the payload's checksum.
    pub payload_checksum: Checksum,
    /// The filter, opened for whatever segment it names itself, or why it does not open. Engines must
    /// name the segment that they expect, with [`Filter::options`].
    pub filter: Result<Filter<'a>>,
}

impl<'a> Inspection<'a> {
    /// Looks at a block. Fails only if there is no header to look at.
    pub fn of(block: &'a [u8]) -> Result<Self> {
        let (header, intact) = Header::decode(block)?;
        let state = |good| if good { Checksum::Good } else { Checksum::Bad };
        let filter = Filter::options().segment(header.segment()).new_filter(block);
        let payload = usize::try_from(header.stored_len).ok().and_then(|len| block[HEADER_LEN..].get(..len));
        Ok(Self {
            version: header.version,
            kind: Family::from_code(header.family).ok().map(Family::kind),
            scheme: header.scheme().ok(),
            keys: header.keys,
            segment: header.segment(),
            inflated_len: header.is_compressed().then_some(header.plain_len),
            header_checksum: state(intact),
            payload_checksum: payload.map_or(Checksum::Incomplete, |payload| {
                state(filter.is_ok() || header.check_payload(payload).is_ok())
            }),
            filter,
        })
    }
}
