//! zstd, the codec for shipping and cold storage.

use super::writer::AlignedBytes;
use crate::error::{Error, Result};

/// Larger payloads are stored as they are, so every block that we write opens by default.
pub(crate) const MAX_INFLATED_LEN: u64 = 1 << 32;

pub(crate) fn check_available() -> Result<()> {
    if cfg!(feature = "zstd") { Ok(()) } else { Err(missing()) }
}

fn missing() -> Error {
    Error::Unsupported("zstd compression needs segfilter's `zstd` feature".into())
}

/// The compressed payload, if it is smaller.
#[cfg(feature = "zstd")]
pub(crate) fn compress(plain: &[u8]) -> Result<Option<Vec<u8>>> {
    // Fingerprints have no repeats to find, so higher levels only cost time.
    const LEVEL: i32 = 1;
    if plain.len() as u64 > MAX_INFLATED_LEN {
        return Ok(None);
    }
    Ok(Some(zstd::bulk::compress(plain, LEVEL)?).filter(|stored| stored.len() < plain.len()))
}

#[cfg(feature = "zstd")]
pub(crate) fn inflate(stored: &[u8], plain_len: u64, limit: u64) -> Result<AlignedBytes> {
    if plain_len > limit {
        return Err(Error::Limit(format!(
            "the block inflates to {plain_len} bytes, and {limit} are allowed"
        )));
    }
    let damaged = |cause: &dyn std::fmt::Display| Error::Damaged(format!("the zstd payload: {cause}"));
    if !matches!(zstd::zstd_safe::get_frame_content_size(stored), Ok(Some(len)) if len == plain_len) {
        return Err(damaged(&"its frame does not have the length that the header gives"));
    }
    let mut plain = AlignedBytes::with_capacity(plain_len)?;
    let mut end = std::io::Cursor::new(plain.buffer());
    end.set_position(end.get_ref().len() as u64);
    let len =
        zstd::bulk::Decompressor::new()?.decompress_to_buffer(stored, &mut end).map_err(|e| damaged(&e))?;
    if len as u64 != plain_len {
        return Err(damaged(&format!("expected {plain_len} bytes, found {len}")));
    }
    Ok(plain)
}

#[cfg(not(feature = "zstd"))]
pub(crate) fn compress(_plain: &[u8]) -> Result<Option<Vec<u8>>> {
    Err(missing())
}

#[cfg(not(feature = "zstd"))]
pub(crate) fn inflate(_stored: &[u8], _plain_len: u64, _limit: u64) -> Result<AlignedBytes> {
    Err(missing())
}
