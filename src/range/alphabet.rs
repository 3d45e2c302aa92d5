//! Reads bytes as the digits of a number, each position in its own alphabet.
//!
//! Read as plain bytes, decimal keys would use ten values in 256 at each position, and crowd into a few
//! cells. An alphabet is two runs of bytes, one on each side of `SPLIT`, which lies between the digits and
//! the letters. So decimal, hexadecimal and base 36 text waste nothing, and nor do binary numbers.

use super::bytes::byte_at;

pub(super) const SPLIT: u8 = 0x40;
/// A number has at most this many digits.
pub(super) const MAX_POSITIONS: usize = 32;

/// The first byte and the length of the lower run, and then those of the upper run.
pub(super) type Alphabet = [u8; 4];

#[inline(always)]
pub(super) fn radix([_, lower_len, _, upper_len]: Alphabet) -> u64 {
    u64::from(lower_len) + u64::from(upper_len)
}

/// How many bytes of the alphabet are less than `byte`, and whether it is one of them.
#[inline(always)]
pub(super) fn digit(alphabet: Alphabet, byte: u8) -> (u64, bool) {
    let [lower, lower_len, upper, upper_len] = alphabet.map(u32::from);
    let byte = u32::from(byte);
    let below = byte.saturating_sub(lower).min(lower_len) + byte.saturating_sub(upper).min(upper_len);
    (below.into(), (byte.wrapping_sub(lower) < lower_len) | (byte.wrapping_sub(upper) < upper_len))
}

/// How many of the strings that the alphabets spell are less than the start of `key`, and whether that
/// start is itself one of them.
#[inline(always)]
pub(super) fn number(alphabets: &[Alphabet], key: &[u8], fill: u8) -> (u64, bool) {
    let (mut number, mut spelled) = (0_u64, true);
    for (at, &alphabet) in alphabets.iter().enumerate() {
        let (digit, known) = digit(alphabet, byte_at(key, at, fill));
        number = number.wrapping_mul(radix(alphabet)).wrapping_add(if spelled { digit } else { 0 });
        spelled &= known;
    }
    (number, spelled)
}
