//! Integer arithmetic on hashes that several kinds share.

/// 2^64 over the golden ratio.
pub(crate) const GOLDEN: u64 = 0x9E37_79B9_7F4A_7C15;

/// SplitMix64's finaliser: a bijection in which every bit in affects every bit out.
#[inline(always)]
pub(crate) const fn mix(x: u64) -> u64 {
    let x = (x ^ x >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    let x = (x ^ x >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
    x ^ x >> 31
}

/// The inverse of [`mix`].
#[inline(always)]
pub(crate) const fn unmix(x: u64) -> u64 {
    let x = (x ^ x >> 31 ^ x >> 62).wrapping_mul(0x3196_42B2_D24D_8EC3);
    let x = (x ^ x >> 27 ^ x >> 54).wrapping_mul(0x96DE_1B17_3F11_9089);
    x ^ x >> 30 ^ x >> 60
}

/// The `index`th number of a fixed pseudo-random series.
#[inline(always)]
pub(crate) const fn noise(index: u64) -> u64 {
    mix(index.wrapping_add(1).wrapping_mul(GOLDEN))
}

/// Maps a hash evenly and in order onto `0..range`, and returns what is left of it as a fraction.
#[inline(always)]
pub(crate) const fn scale(hash: u64, range: u64) -> (u64, u64) {
    let product = hash as u128 * range as u128;
    ((product >> 64) as u64, product as u64)
}
