//! The parameters that end every shard's value, so that they and the bits cannot part ways.
//!
//! They follow the bits so that a value that is cut short loses them first. `formats/bloom.md` has the
//! layout, and the scripts rely on its lengths.

use super::shard::OVERHEAD;
use crate::error::{Error, Result};
use crate::format::fields::{Fields, record};
use crate::key::Secret;
use crate::key::scheme::SchemeId;
use crate::kind::bloom::Shape;
use crate::mutable::parameters::fingerprint;

pub(super) const TRAILER_LEN: usize = 72;
/// Every operation sends the bytes up to the secret, for the server to compare.
pub(super) const GUARD_LEN: usize = 48;
/// The count is big-endian, as `BITFIELD` has it.
pub(super) const COUNT_AT: usize = 64;
const GEOMETRY_AT: usize = 26;
const CHECKSUM_AT: usize = 44;
const MAGIC: [u8; 4] = *b"SEGS";
const VERSION: u64 = 2;
/// The runs of a catalog start with this too, so it marks a shard only together with a good checksum.
const MAGIC_OF_VERSION_1: [u8; 4] = *b"SEGR";
/// The fields from here to the checksum are the same in both versions.
const READY_AT: usize = 5;

/// What all shards of one filter have in common.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Identity {
    /// Random, so that a filter that is made again under its name is another filter.
    pub id: u64,
    pub shape: Shape,
    pub scheme: SchemeId,
    pub secret: Option<Secret>,
}

#[derive(Clone, Copy)]
pub(super) struct Trailer {
    pub identity: Identity,
    pub index: u32,
    /// Shard 0 is not ready until all the others exist.
    pub ready: bool,
    pub count: u64,
    /// The shard is of version 1, which has no receipts and no stamp.
    pub needs_upgrade: bool,
}

impl Identity {
    pub fn shard_bytes(&self) -> u64 {
        self.shape.bytes() / u64::from(self.shape.shards())
    }

    /// The trailer of an empty shard.
    pub fn trailer(&self, index: u32) -> Trailer {
        Trailer { identity: *self, index, ready: true, count: 0, needs_upgrade: false }
    }
}

impl Trailer {
    /// Always in the current version.
    pub fn encode(&self) -> [u8; TRAILER_LEN] {
        let Identity { id, shape, scheme, secret } = self.identity;
        let mut bytes: [u8; TRAILER_LEN] = record(&[
            (u32::from_le_bytes(MAGIC).into(), 4),
            (VERSION, 1),
            (self.ready.into(), 1),
            (self.index.into(), 2),
            (id, 8),
            (shape.bytes(), 8),
            (scheme as u64, 1),
            (secret.is_some().into(), 1),
        ]);
        bytes[GEOMETRY_AT..CHECKSUM_AT].copy_from_slice(&shape.encode());
        if let Some(secret) = secret {
            bytes[GUARD_LEN..COUNT_AT].copy_from_slice(secret.expose());
        }
        let checksum = checksum(&bytes);
        bytes[CHECKSUM_AT..GUARD_LEN].copy_from_slice(&checksum);
        bytes[COUNT_AT..].copy_from_slice(&self.count.to_be_bytes());
        bytes
    }

    /// Whether a value that ends with these bytes is ours to judge and to delete.
    pub fn is_marked(end: &[u8; TRAILER_LEN]) -> bool {
        end.starts_with(&MAGIC) || is_version_1(end)
    }

    /// Reads the marked end of a value of `value_len` bytes.
    pub fn decode(end: &[u8; TRAILER_LEN], value_len: u64) -> Result<Self> {
        let damaged = |fault: &str| Err(Error::Damaged(format!("a filter's shard in Redis: {fault}")));
        let needs_upgrade = is_version_1(end);
        if !needs_upgrade && checksum(end) != field(end, CHECKSUM_AT) {
            return damaged("the checksum of its parameters does not match");
        }
        let mut fields = Fields(&end[MAGIC.len()..]);
        let [version, ready, index, id, bytes, scheme, keyed] =
            [1, 1, 2, 8, 8, 1, 1].map(|width| fields.take(width));
        if version != if needs_upgrade { 1 } else { VERSION } {
            return Err(Error::NewerVersion(format!("Redis shard version {version}")));
        }
        let scheme = SchemeId::from_code(scheme as u8)
            .ok_or_else(|| Error::NewerVersion(format!("key scheme {scheme}")))?;
        let shape = Shape::decode(&field(end, GEOMETRY_AT), bytes)?;
        let identity =
            Identity { id, shape, scheme, secret: (keyed != 0).then(|| Secret::new(field(end, GUARD_LEN))) };
        let count = u64::from_be_bytes(field(end, COUNT_AT));
        let trailer = Self { identity, index: index as u32, ready: ready != 0, count, needs_upgrade };
        let encoded = trailer.encode();
        let fields = [READY_AT..CHECKSUM_AT, GUARD_LEN..COUNT_AT];
        if fields.into_iter().any(|range| encoded[range.clone()] != end[range])
            || trailer.index >= shape.shards()
        {
            return damaged("its parameters contradict each other");
        }
        let overhead = if needs_upgrade { TRAILER_LEN } else { OVERHEAD };
        if value_len != identity.shard_bytes() + overhead as u64 {
            return damaged("its length is not the one that its parameters give");
        }
        Ok(trailer)
    }
}

pub(super) fn field<const LEN: usize>(bytes: &[u8], at: usize) -> [u8; LEN] {
    std::array::from_fn(|index| bytes[at + index])
}

/// The checksum is part of every command. A CRC of the secret itself would give 32 bits of it away.
fn checksum(bytes: &[u8; TRAILER_LEN]) -> [u8; 4] {
    checksum_with(bytes, &fingerprint(Secret::new(field(bytes, GUARD_LEN))).to_le_bytes())
}

fn is_version_1(end: &[u8; TRAILER_LEN]) -> bool {
    end.starts_with(&MAGIC_OF_VERSION_1)
        && checksum_with(end, &end[GUARD_LEN..COUNT_AT]) == field(end, CHECKSUM_AT)
}

fn checksum_with(bytes: &[u8; TRAILER_LEN], for_secret: &[u8]) -> [u8; 4] {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(&bytes[..CHECKSUM_AT]);
    hasher.update(for_secret);
    hasher.finalize().to_le_bytes()
}
