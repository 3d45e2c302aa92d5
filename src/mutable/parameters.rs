//! The record that a [`BitStore`](super::BitStore) keeps beside its bits. `formats/bloom.md` has the layout.

use crate::error::{Error, Result};
use crate::format::fields::{Fields, record};
use crate::key::Secret;
use crate::key::scheme::SchemeId;
use crate::kind::bloom::Shape;

/// How many bytes a [`BitStore`](super::BitStore) keeps for its filter's parameters.
pub const PARAMETERS_LEN: usize = 48;
const MAGIC: [u8; 4] = *b"SEGP";
const VERSION: u64 = 1;
const GEOMETRY_AT: usize = 26;
const CHECKSUM_AT: usize = 44;

/// All that decides which bits a key has.
#[derive(Clone, Copy)]
pub(super) struct Parameters {
    shape: Shape,
    scheme: SchemeId,
    secret_fingerprint: Option<u64>,
}

/// Tells secrets apart, and gives away nothing of them.
pub(super) fn fingerprint(secret: Secret) -> u64 {
    secret.hash(b"segfilter fingerprint")
}

impl Parameters {
    pub fn new(shape: Shape, scheme: SchemeId, secret: Option<Secret>) -> Self {
        Self { shape, scheme, secret_fingerprint: secret.map(fingerprint) }
    }

    pub fn encode(&self) -> [u8; PARAMETERS_LEN] {
        let mut bytes: [u8; PARAMETERS_LEN] = record(&[
            (u32::from_le_bytes(MAGIC).into(), 4),
            (VERSION, 2),
            (self.scheme as u64, 2),
            (self.secret_fingerprint.is_some().into(), 2),
            (self.secret_fingerprint.unwrap_or(0), 8),
            (self.shape.bytes(), 8),
        ]);
        bytes[GEOMETRY_AT..CHECKSUM_AT].copy_from_slice(&self.shape.encode());
        let checksum = crc32fast::hash(&bytes[..CHECKSUM_AT]);
        bytes[CHECKSUM_AT..].copy_from_slice(&checksum.to_le_bytes());
        bytes
    }

    pub fn decode(bytes: &[u8; PARAMETERS_LEN]) -> Result<Self> {
        let checksum = crc32fast::hash(&bytes[..CHECKSUM_AT]).to_le_bytes();
        if !bytes.starts_with(&MAGIC) || !bytes.ends_with(&checksum) {
            return Err(Error::Damaged("the parameters that the bit store keeps".into()));
        }
        let mut fields = Fields(&bytes[MAGIC.len()..]);
        let [version, scheme, keyed, fingerprint, len] = [2, 2, 2, 8, 8].map(|width| fields.take(width));
        if version != VERSION {
            return Err(Error::NewerVersion(format!("bit store parameters of version {version}")));
        }
        if keyed > 1 {
            return Err(Error::NewerVersion(format!("bit store parameters with keying {keyed}")));
        }
        Ok(Self {
            shape: Shape::decode(&std::array::from_fn(|at| bytes[GEOMETRY_AT + at]), len)?,
            scheme: (u8::try_from(scheme).ok().and_then(SchemeId::from_code))
                .ok_or_else(|| Error::NewerVersion(format!("key scheme {scheme}")))?,
            secret_fingerprint: (keyed != 0).then_some(fingerprint),
        })
    }

    /// Fails unless every key has the same bits under `stored`.
    pub fn check(&self, stored: &Self) -> Result<()> {
        let difference = match (stored.secret_fingerprint, self.secret_fingerprint) {
            _ if !stored.shape.probes_like(&self.shape) => {
                format!("has {}, but was opened with {}", stored.shape, self.shape)
            }
            _ if stored.scheme != self.scheme => {
                format!("holds {}, but was opened for {}", stored.scheme, self.scheme)
            }
            (Some(_), None) => "is keyed, but was opened without a secret".into(),
            (None, Some(_)) => "is not keyed, but was opened with a secret".into(),
            (theirs, ours) if theirs != ours => "has another secret".into(),
            _ => return Ok(()),
        };
        Err(Error::Mismatch(format!("the filter in the bit store {difference}")))
    }
}
