//! Safe forms of the functions in `shim/formats.cc`.
#![allow(unsafe_code, reason = "FFI")]

use std::ffi::c_int;

use crate::error::Result;
use crate::rocksdb::ffi::{self, Span};

#[allow(improper_ctypes, reason = "the shim only hands the vectors back")]
unsafe extern "C" {
    safe fn segfilter_checksum(algorithm: u8, bytes: Span<'_>) -> u32;
    safe fn segfilter_unique_id(
        database: Span<'_>,
        session: Span<'_>,
        file_number: u64,
        id: &mut u64,
        errors: &mut Vec<String>,
    ) -> bool;
    safe fn segfilter_bloom_rate(keys: usize, bytes: usize, probes: c_int, legacy: bool) -> f64;
    fn segfilter_builtin_probe(
        filter: Span<'_>,
        keys: *const Span<'_>,
        count: usize,
        answers: *mut bool,
        errors: &mut Vec<String>,
    );
}

/// The value of RocksDB's `ChecksumType` for the masked CRC-32C, which also guards a manifest's records.
pub(super) const CRC32C: u8 = 1;

pub(super) fn checksum(algorithm: u8, bytes: &[u8]) -> u32 {
    segfilter_checksum(algorithm, Span::of(bytes))
}

/// The first 64 bits of the unique id of a table with these properties, if they give one.
pub(super) fn unique_id(database: &[u8], session: &[u8], file_number: u64) -> Result<Option<u64>> {
    let (database, session, mut id) = (Span::of(database), Span::of(session), 0);
    Ok(ffi::call(|errors| segfilter_unique_id(database, session, file_number, &mut id, errors))?
        .then_some(id))
}

/// RocksDB's own estimate of the false-positive rate of one of its Bloom filters.
pub(super) fn bloom_rate(keys: u64, bytes: u64, probes: u8, legacy: bool) -> f64 {
    segfilter_bloom_rate(keys.max(1) as usize, bytes as usize, probes.into(), legacy).clamp(0.0, 1.0)
}

/// Asks one of RocksDB's own filters about each key.
pub(super) fn probe_builtin(filter: &[u8], keys: &[&[u8]]) -> Result<Vec<bool>> {
    let keys: Vec<_> = keys.iter().map(|key| Span::of(key)).collect();
    let mut answers = vec![true; keys.len()];
    // SAFETY: both arrays have the length that is passed.
    ffi::call(|errors| unsafe {
        segfilter_builtin_probe(Span::of(filter), keys.as_ptr(), keys.len(), answers.as_mut_ptr(), errors);
    })?;
    Ok(answers)
}
