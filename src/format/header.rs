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

/// The part of the header whose meaning each kind defines.
pub(crate) type Geometry = [u8; CHECKSUM_AT - GEOMETRY_AT];

/// A header's fields as they are stored, which may make no sense until [`Header::parse`] passes them.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Header {
    pub version: u16,
    flags: u8,
    pub kind: u8,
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
    pub fn new(kind: u8, scheme: SchemeId, segment: Option<u64>, keyed: bool) -> Self {
        Self {
            version: VERSION,
            flags: if segment.is_some() { BOUND } else { 0 } | if keyed { KEYED } else { 0 },
            kind,
            scheme: scheme as u8,
            segment: segment.unwrap_or(0),
            ..Self::default()
        }
    }

    pub fn segment(&self) -> Option<u64> {
        (self.flags & BOUND != 0).then_some(self.segment)
    }

    pub fn is_keyed(&self) -> bool {
        self.flags & KEYED != 0
    }

    pub fn is_compressed(&self) -> bool {
        self.codec == ZSTD
    }

    pub fn set_compressed(&mut self) {
        self.codec = ZSTD;
    }

    pub fn scheme(&self) -> Result<SchemeId> {
        SchemeId::from_code(self.scheme)
            .ok_or_else(|| Error::NewerVersion(format!("key scheme {}", self.scheme)))
    }

    pub fn encode(&self) -> [u8; HEADER_LEN] {
        let mut bytes: [u8; HEADER_LEN] = record(&[
            (u32::from_le_bytes(MAGIC).into(), 4),
            (self.version.into(), 2),
            (self.flags.into(), 1),
            (self.kind.into(), 1),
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
        if !block.starts_with(&MAGIC) && !MAGIC.starts_with(block) {
            return Err(Error::NotAFilter);
        }
        let Some(bytes) = block.first_chunk::<HEADER_LEN>() else {
            return Err(Error::Damaged(format!(
                "cut short: {} bytes of a {HEADER_LEN}-byte header",
                block.len()
            )));
        };
        let mut fields = Fields(&bytes[MAGIC.len()..]);
        let header = Self {
            version: fields.take(2) as u16,
            flags: fields.take(1) as u8,
            kind: fields.take(1) as u8,
            scheme: fields.take(1) as u8,
            codec: fields.take(1) as u8,
            notation: fields.take(2) as u16,
            payload_checksum: fields.take(4) as u32,
            segment: fields.take(8),
            keys: fields.take(6),
            stored_len: fields.take(6),
            plain_len: fields.take(6),
            geometry: *bytemuck::from_bytes(&bytes[GEOMETRY_AT..CHECKSUM_AT]),
        };
        Ok((header, crc32fast::hash(bytes) == CRC_RESIDUE))
    }

    /// Reads a header that is whole and that this version understands.
    #[inline]
    pub fn parse(block: &[u8]) -> Result<Self> {
        let (header, intact) = Self::decode(block)?;
        // Every version keeps this checksum in its place, so damage is never taken for a new format.
        if !intact {
            return Err(Error::Damaged("the header's checksum does not match".into()));
        }
        if header.version != VERSION {
            return Err(Error::NewerVersion(format!("format version {}", header.version)));
        }
        if header.flags & !(BOUND | KEYED) != 0 {
            return Err(Error::NewerVersion(format!("flags {:#04x}", header.flags)));
        }
        if header.codec > ZSTD {
            return Err(Error::NewerVersion(format!("codec {}", header.codec)));
        }
        if header.codec == PLAIN && header.plain_len != header.stored_len {
            return Err(Error::Damaged("an uncompressed payload has two lengths".into()));
        }
        Ok(header)
    }

    /// Fails unless a block of `len` bytes is exactly this header and its payload.
    pub fn check_block_len(&self, len: u64) -> Result<()> {
        let expected = HEADER_LEN as u64 + self.stored_len;
        if len == expected {
            return Ok(());
        }
        let fault = if len < expected { "cut short" } else { "bytes follow the block" };
        Err(Error::Damaged(format!("{fault}: expected {expected} bytes, found {len}")))
    }

    pub fn check_payload(&self, stored: &[u8]) -> Result<()> {
        if crc32fast::hash(stored) == self.payload_checksum {
            return Ok(());
        }
        Err(Error::Damaged("the payload's checksum does not match".into()))
    }
}
