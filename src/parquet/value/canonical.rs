//! The one hash of each value, however a file stores it. `formats/parquet-index.md` specifies it.

use xxhash_rust::xxh3::xxh3_64;

use crate::key::KeyHash;
use crate::key::mix::{GOLDEN, mix, noise};
use crate::key::scheme::IndexedColumns;

/// Stands, in an index of version 1, for a null and for every row of a file that lacks the column.
pub const NULL: u64 = 0x6E75_6C6C_6E75_6C6C;

const SCALE_STEP: u64 = 0xD1B5_4A32_D192_ED03;
const QUIET_NAN: u64 = 0x7FF8_0000_0000_0000;

/// Integers, booleans, days, and times in nanoseconds.
#[inline]
pub fn integer(value: i128) -> u64 {
    scaled(value, 0)
}

/// `unscaled` × 10^−`scale`.
#[inline]
pub fn decimal(unscaled: i128, scale: u32) -> u64 {
    let (unscaled, scale) = without_trailing_zeros(unscaled, scale);
    scaled(unscaled, scale)
}

#[inline]
fn without_trailing_zeros(mut unscaled: i128, mut scale: u32) -> (i128, u32) {
    if unscaled == 0 {
        return (0, 0);
    }
    // Dividing 128 bits is a library call, and most decimals fit 64.
    while scale > 0 && i64::try_from(unscaled).map_or_else(|_| unscaled % 10 == 0, |small| small % 10 == 0) {
        unscaled = i64::try_from(unscaled).map_or_else(|_| unscaled / 10, |small| (small / 10).into());
        scale -= 1;
    }
    (unscaled, scale)
}

#[inline]
fn scaled(unscaled: i128, scale: u32) -> u64 {
    let high = ((unscaled >> 64) as u64).wrapping_mul(GOLDEN);
    mix((unscaled as u64).wrapping_add(high).wrapping_add(u64::from(scale).wrapping_mul(SCALE_STEP)))
}

/// Both zeros are one value, and so are all NaNs, as in SQL.
#[inline]
pub fn float(value: f64) -> u64 {
    mix(if value.is_nan() { QUIET_NAN } else { (value + 0.0).to_bits() })
}

/// Text, binary and UUIDs.
#[inline]
pub fn bytes(value: &[u8]) -> u64 {
    xxh3_64(value)
}

/// A map's entry, from the hashes of its key and its value.
#[inline]
pub fn entry(key: u64, value: u64) -> u64 {
    mix(mix(key ^ GOLDEN).wrapping_add(value))
}

/// A substring, from its [fingerprint](super::winnow).
#[inline]
pub fn substring(fingerprint: u32) -> u64 {
    mix(fingerprint.into())
}

/// Turns a hash into its key in the catalog that all indexed columns share.
pub fn keys_of_column(position: usize) -> impl Fn(u64) -> KeyHash<IndexedColumns> + Copy {
    let salt = noise(position as u64);
    move |hash| KeyHash::from_bits(hash ^ salt)
}
