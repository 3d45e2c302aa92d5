//! Fingerprints of substrings, by winnowing (Schleimer, Wilkerson and Aiken, 2003).
//!
//! Every run of a few bytes, a gram, is hashed, and each window of neighbouring grams keeps its least hash.
//! A window lies within any text that is long enough, so a value has all the fingerprints of its substrings.

use std::ops::RangeInclusive;

use crate::kernel::{Kernel, Lanes, Task};

/// The lengths that the shortest substring to be found may have.
pub const LENGTHS: RangeInclusive<usize> = 3..=64;
pub const DEFAULT_LENGTH: usize = 16;

/// A gram is read as two 32-bit words.
const MAX_GRAM_LEN: usize = 8;
/// The bytes that are hashed at a time. With their hashes they stay in the first-level cache.
const BLOCK_LEN: usize = 2048;
/// Odd multipliers with well-spread bits. `formats/parquet-index.md` has the hash.
const FIRST_WORD: u32 = 0x9E37_79B1;
const SECOND_WORD: u32 = 0x85EB_CA77;
const FINAL: u32 = 0xC2B2_AE3D;
/// Without it, runs of zero bytes would have the least hash, and so stand for all the text around them.
const OFFSET: u32 = 0x27D4_EB2F;

/// Fingerprints text, with buffers that it uses again.
pub struct Winnower {
    /// The length of a window in bytes: the shortest substring that has a fingerprint.
    length: usize,
    gram_len: usize,
    /// Pieces of text, end to end.
    block: Vec<u8>,
    ends: Vec<usize>,
    hashes: [Vec<u32>; 2],
}

impl Winnower {
    pub fn new(length: usize) -> Self {
        // Short grams are in too many values, and long ones leave a narrow window, which keeps more of them.
        let gram_len = (length.div_ceil(2) + 1).min(MAX_GRAM_LEN).min(length);
        Self { length, gram_len, block: Vec::new(), ends: Vec::new(), hashes: Default::default() }
    }

    /// Appends the fingerprints of each text, some perhaps more than once.
    pub fn add<'a>(&mut self, texts: impl IntoIterator<Item = &'a [u8]>, out: &mut Vec<u32>) {
        for mut text in texts {
            while text.len() >= self.length {
                let piece = &text[..text.len().min(BLOCK_LEN)];
                self.block.extend_from_slice(piece);
                self.ends.push(self.block.len());
                // The next piece starts with the first window that this one lacks.
                text = &text[piece.len() - self.length + 1..];
                if self.block.len() >= BLOCK_LEN {
                    Kernel::default().run(Block { winnower: self, out });
                }
            }
        }
        Kernel::default().run(Block { winnower: self, out });
    }
}

/// Empties a winnower's block. The loops are plain, and the compiler vectorises them for each kernel.
struct Block<'a> {
    winnower: &'a mut Winnower,
    out: &'a mut Vec<u32>,
}

impl Task for Block<'_> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self, _: L) {
        let Winnower {
            length,
            gram_len,
            ref mut block,
            ref mut ends,
            hashes: [ref mut least, ref mut spare],
        } = *self.winnower;
        let len = block.len();
        block.extend([0; MAX_GRAM_LEN + 3]);

        spare.clear();
        let (b0, b1, b2, b3) = (&block[..], &block[1..], &block[2..], &block[3..]);
        let bytes = b0.iter().zip(b1).zip(b2.iter().zip(b3));
        spare.extend(bytes.map(|((&b0, &b1), (&b2, &b3))| {
            u32::from(b0) | u32::from(b1) << 8 | u32::from(b2) << 16 | u32::from(b3) << 24
        }));
        let mask = u64::MAX >> (8 * (MAX_GRAM_LEN - gram_len));
        least.clear();
        least.extend(spare[..len].iter().zip(&spare[4..]).map(|(first, second)| {
            let first = (first & mask as u32).wrapping_add(OFFSET).wrapping_mul(FIRST_WORD);
            let second = (second & (mask >> 32) as u32).wrapping_mul(SECOND_WORD);
            let sum = (first ^ first >> 15).wrapping_add(second);
            (sum ^ sum >> 16).wrapping_mul(FINAL)
        }));

        // Each pass nearly doubles the number of grams of which `least[n]` is the least.
        let (window, mut covered) = (length - gram_len + 1, 1);
        while covered < window && len > 0 {
            let step = covered.min(window - covered);
            spare.clear();
            spare.extend(least.iter().zip(&least[step..]).map(|(&one, &other)| one.min(other)));
            std::mem::swap(least, spare);
            covered += step;
        }

        // A window that reaches into the next piece repeats the last true one, and so adds nothing.
        least.resize(len, 0);
        for end in ends.drain(..) {
            let last = least[end - length];
            least[end - length..end].fill(last);
        }
        self.out.extend(least.first());
        // Neighbouring windows mostly share their least hash. Finding the changes as bits of a word, and
        // visiting only those, takes far fewer steps than a test for each byte.
        least.resize(len.next_multiple_of(64) + 1, least.last().copied().unwrap_or(0));
        for (before, after) in least.as_chunks::<64>().0.iter().zip(least[1..].as_chunks::<64>().0) {
            let mut changes =
                (0..64).fold(0_u64, |changes, at| changes | u64::from(before[at] != after[at]) << at);
            self.out.extend((0..changes.count_ones()).map(|_| {
                let hash = after[changes.trailing_zeros() as usize % 64];
                changes &= changes - 1;
                hash
            }));
        }
        block.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::key::mix::noise;

    fn fingerprints(length: usize, texts: &[&[u8]]) -> Vec<u32> {
        let mut out = Vec::new();
        Winnower::new(length).add(texts.iter().copied(), &mut out);
        out
    }

    #[test]
    fn a_value_has_the_fingerprints_of_each_of_its_substrings() {
        for length in LENGTHS {
            let letters = [2, 16, 256][length % 3];
            let text: Vec<u8> =
                (0..5000).map(|at| (noise(at + length as u64 * 5000) % letters) as u8).collect();
            let mut all = fingerprints(length, &[b"the value before", &text, b"and the one after it"]);
            all.sort_unstable();
            for start in (0..text.len() - length).step_by(7).chain(BLOCK_LEN - 70..BLOCK_LEN + 2) {
                let own = fingerprints(length, &[&text[start..text.len().min(start + length + start % 5)]]);
                assert!(!own.is_empty() && own.iter().all(|hash| all.binary_search(hash).is_ok()));
            }
            assert!(fingerprints(length, &[&text[..length - 1]]).is_empty());
        }
    }

    #[test]
    fn a_window_keeps_the_hash_in_the_specification() {
        let text = b"0123456789abcdef";
        let hash = |gram: &[u8]| {
            let word = |at: usize| u32::from_le_bytes(gram[at..at + 4].try_into().unwrap());
            let first = word(0).wrapping_add(0x27D4_EB2F).wrapping_mul(0x9E37_79B1);
            let sum = (first ^ first >> 15).wrapping_add(word(4).wrapping_mul(0x85EB_CA77));
            (sum ^ sum >> 16).wrapping_mul(0xC2B2_AE3D)
        };
        assert_eq!(fingerprints(16, &[text]), [text.windows(8).map(hash).min().unwrap()]);
    }
}
