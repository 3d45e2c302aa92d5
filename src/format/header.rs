//! The 64 bytes at the start of every filter block.

use super::fields::{Fields, record};
use crate::error::{Error, Result};
use crate::key::scheme::SchemeId;

pub(crate) const HEADER_LEN: usize = 64;
pub(crate) const MAGIC: [u8; 4] = *b"SEGF";
const VERSION: u16 = 1;
const GEOMETRY_AT: usize = 42;
const CHECKSUM_AT: usize = 60;
/// The CRC-32 of any bytes followed by their own. Whole vectors are quicker to check than 60 bytes.
const CRC_RESIDUE: u32 = 0x2144_DF1C;

/// The block is bound to the segment id in its header.
const BOUND: u8 = 1;
/// Keys are hashed with SipHash, under the secret that starts the payload.
const KEYED: u8 = 2;

const PLAIN: u8 = 0;
const ZSTD: u8 = 1;

/// The part of the header whose meaning each family defines.
pub(crate) type Geometry = [u8; CHECKSUM_AT - GEOMETRY_AT];

/// The geometry in place, in a block whose header has been read.
#[inline(always)]
pub(crate) fn geometry_of(block: &[u8]) -> &Geometry {
    bytemuck::from_bytes(&block[GEOMETRY_AT..CHECKSUM_AT])
}

/// A header's fields as they are stored, which may make no sense until [`Header::parse`] passes them.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Header {
    pub version: u16,
    flags: u8,
    pub family: u8,
    pub scheme: u8,
    pub notation: u16,
    codec: u8,
    pub keys: u64,
    pub stored_len: u64,
    pub plain_len: u64,
    segment: u64,
    pub payload_checksum: u32,
    pub geometry: Geometry,
}

impl Header {
    pub fn new(family: u8, scheme: SchemeId, segment: Option<u64>, keyed: bool) -> Self {
        Self {
            version: VERSION,
            flags: if segment.is_some() { BOUND } else { 0 } | if keyed { KEYED } else { 0 },
            family,
            scheme: scheme as u8,
            segment: segment.unwrap_or(0),
            ..Self::default()
        }
    }

    #[inline]
    pub fn segment(&self) -> Option<u64> {
        (self.flags & BOUND != 0).then_some(self.segment)
    }

    #[inline]
    pub fn is_keyed(&self) -> bool {
        self.flags & KEYED != 0
    }

    #[inline]
    pub fn is_compressed(&self) -> bool {
        self.codec == ZSTD
    }

    pub fn set_compressed(&mut self) {
        self.codec = ZSTD;
    }

    #[inline]
    pub fn scheme(&self) -> Result<SchemeId> {
        SchemeId::from_code(self.scheme).ok_or_else(|| newer("key scheme", self.scheme.into()))
    }

    pub fn encode(&self) -> [u8; HEADER_LEN] {
        let mut bytes: [u8; HEADER_LEN] = record(&[
            (u32::from_le_bytes(MAGIC).into(), 4),
            (self.version.into(), 2),
            (self.flags.into(), 1),
            (self.family.into(), 1),
            (self.scheme.into(), 1),
            (self.codec.into(), 1),
            (self.notation.into(), 2),
            (self.payload_checksum.into(), 4),
            (self.segment, 8),
            (self.keys, 6),
            (self.stored_len, 6),
            (self.plain_len, 6),
        ]);
        bytes[GEOMETRY_AT..CHECKSUM_AT].copy_from_slice(&self.geometry);
        let checksum = crc32fast::hash(&bytes[..CHECKSUM_AT]);
        bytes[CHECKSUM_AT..].copy_from_slice(&checksum.to_le_bytes());
        bytes
    }

    /// Reads the fields without judging them, and says whether their checksum holds.
    #[inline(always)]
    pub fn decode(block: &[u8]) -> Result<(Self, bool)> {
        Ok((Self::read(block)?, crc32fast::hash(&block[..HEADER_LEN]) == CRC_RESIDUE))
    }

    /// Reads the fields without judging them.
    #[inline(always)]
    pub fn read(block: &[u8]) -> Result<Self> {
        let bytes = block.first_chunk().filter(|bytes| bytes.starts_with(&MAGIC));
        bytes.map(Self::fields_of).ok_or_else(|| no_header(block))
    }

    #[inline(always)]
    fn fields_of(bytes: &[u8; HEADER_LEN]) -> Self {
        let mut fields = Fields(&bytes[MAGIC.len()..]);
        Self {
            version: fields.take(2) as u16,
            flags: fields.take(1) as u8,
            family: fields.take(1) as u8,
            scheme: fields.take(1) as u8,
            codec: fields.take(1) as u8,
            notation: fields.take(2) as u16,
            payload_checksum: fields.take(4) as u32,
            segment: fields.take(8),
            keys: fields.take(6),
            stored_len: fields.take(6),
            plain_len: fields.take(6),
            geometry: *geometry_of(bytes),
        }
    }

    /// Reads a header that is whole and that this version understands.
    #[inline]
    pub fn parse(block: &[u8]) -> Result<Self> {
        let (header, intact) = Self::decode(block)?;
        // Every version keeps this checksum in its place, so damage is never taken for a new format.
        if !intact {
            return Err(Error::Damaged("the header's checksum does not match".into()));
        }
        header.check_known().map(|()| header)
    }

    /// [`parse`](Self::parse) for a block that the caller has checksummed.
    #[inline(always)]
    pub fn parse_prechecked(block: &[u8]) -> Result<Self> {
        let header = Self::read(block)?;
        header.check_known().map(|()| header)
    }

    /// The scheme and the count of keys, if this is a whole block of that family and segment that is neither
    /// compressed nor keyed. It is the short way through the checks here, less the checksums, and names no fault.
    #[inline(always)]
    pub fn plain(block: &[u8], family: u8, segment: Option<u64>) -> Option<(SchemeId, u64)> {
        let (bytes, payload) = block.split_first_chunk()?;
        let (header, len) = (Self::fields_of(bytes), payload.len() as u64);
        let flags = if segment.is_some() { BOUND } else { 0 };
        let start: [u8; 8] = record(&[
            (u32::from_le_bytes(MAGIC).into(), 4),
            (VERSION.into(), 2),
            (flags.into(), 1),
            (family.into(), 1),
        ]);
        let is_plain = bytes.starts_with(&start)
            && header.codec == PLAIN
            && (header.stored_len, header.plain_len) == (len, len)
            && segment.is_none_or(|id| id == header.segment);
        Some((SchemeId::from_code(header.scheme).filter(|_| is_plain)?, header.keys))
    }

    #[inline(always)]
    fn check_known(&self) -> Result<()> {
        if self.version != VERSION {
            return Err(newer("format version", self.version));
        }
        if self.flags & !(BOUND | KEYED) != 0 {
            return Err(newer("flags", self.flags.into()));
        }
        if self.codec > ZSTD {
            return Err(newer("codec", self.codec.into()));
        }
        if self.codec == PLAIN && self.plain_len != self.stored_len {
            return Err(Error::Damaged("an uncompressed payload has two lengths".into()));
        }
        Ok(())
    }

    /// Fails unless a block of `len` bytes is exactly this header and its payload.
    #[inline(always)]
    pub fn check_block_len(&self, len: u64) -> Result<()> {
        let expected = HEADER_LEN as u64 + self.stored_len;
        if len == expected { Ok(()) } else { Err(wrong_len(expected, len)) }
    }

    /// Fails unless the block is bound to this segment, or to none if there is none.
    #[inline(always)]
    pub fn check_segment(&self, expected: Option<u64>) -> Result<()> {
        let found = self.segment();
        if found == expected { Ok(()) } else { Err(Error::WrongSegment { expected, found }) }
    }

    pub fn check_payload(&self, stored: &[u8]) -> Result<()> {
        if crc32fast::hash(stored) == self.payload_checksum {
            return Ok(());
        }
        Err(Error::Damaged("the payload's checksum does not match".into()))
    }
}

// The errors are made out of line, so that the checks above are short enough to inline.

#[cold]
fn no_header(block: &[u8]) -> Error {
    if !block.starts_with(&MAGIC) && !MAGIC.starts_with(block) {
        return Error::NotAFilter;
    }
    Error::Damaged(format!("cut short: {} bytes of a {HEADER_LEN}-byte header", block.len()))
}

#[cold]
pub(crate) fn newer(field: &str, value: u16) -> Error {
    Error::NewerVersion(format!("{field} {value}"))
}

#[cold]
fn wrong_len(expected: u64, len: u64) -> Error {
    let fault = if len < expected { "cut short" } else { "bytes follow the block" };
    Error::Damaged(format!("{fault}: expected {expected} bytes, found {len}"))
}
