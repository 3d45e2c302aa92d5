//! The secret of keyed hashing.

use std::fmt;

use siphasher::sip::SipHasher24;

use crate::error::{Error, Result};

/// A SipHash-2-4 key. Without it, nobody can choose keys that collide in a filter. It never prints.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Secret([u8; Self::LEN]);

impl Secret {
    pub(crate) const LEN: usize = 16;

    /// Uses your own 16 bytes.
    pub const fn new(bytes: [u8; 16]) -> Self {
        Self(bytes)
    }

    /// Draws a secret from the operating system.
    pub fn random() -> Result<Self> {
        let mut bytes = [0; Self::LEN];
        getrandom::fill(&mut bytes).map_err(|cause| Error::external("random source", cause.to_string()))?;
        Ok(Self(bytes))
    }

    pub(crate) fn expose(&self) -> &[u8; Self::LEN] {
        &self.0
    }

    #[inline]
    pub(crate) fn hash(&self, bytes: &[u8]) -> u64 {
        SipHasher24::new_with_key(&self.0).hash(bytes)
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret(..)")
    }
}
