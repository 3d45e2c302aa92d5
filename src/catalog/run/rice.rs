//! A block of coarse keys: the gaps between its ascending values, in Rice code.
//!
//! It must be decoded from its start, and in return is nearly as small as a block can be. Each group of
//! gaps has a parameter of its own, so a hash that is in most segments costs about a bit in each.

use super::geometry::Geometry;
use crate::catalog::wire::{self, Cursor};
use crate::elias_fano::{WINDOW, mask};

const GROUP_LEN: usize = 64;
const PARAMETER_BITS: u32 = 6;

/// Appends a block without its checksum. The values must ascend, with none repeated.
pub(super) fn encode(values: &[u64], out: &mut Vec<u8>) {
    wire::put(out, values.len() as u64);
    let mut writer = BitWriter { byte: out.len(), out, word: 0, used: 0 };
    let (mut gaps, mut least) = ([0; GROUP_LEN], 0);
    for group in values.chunks(GROUP_LEN) {
        let gaps = &mut gaps[..group.len()];
        for (gap, &value) in gaps.iter_mut().zip(group) {
            (*gap, least) = (value - least, value + 1);
        }
        let (bits, low_bits) = best_parameter(gaps);
        writer.make_room(bits + u64::from(PARAMETER_BITS));
        writer.put(low_bits.into(), PARAMETER_BITS);
        for &gap in &*gaps {
            let (mut zeros, rest) = (gap >> low_bits, (gap & mask(low_bits)) << 1 | 1);
            while zeros + u64::from(low_bits) >= WINDOW.into() {
                let some = zeros.min(WINDOW.into());
                writer.put(0, some as u32);
                zeros -= some;
            }
            writer.put(rest << zeros, zeros as u32 + 1 + low_bits);
        }
    }
    let len = writer.byte + usize::from(writer.used > 0);
    out.truncate(len);
}

/// The fewest bits that these gaps can take, and the count of low bits that gives it.
fn best_parameter(gaps: &[u64]) -> (u64, u32) {
    let count = gaps.len() as u64;
    let near = (gaps.iter().sum::<u64>() / count).max(1).ilog2().min(WINDOW - 1);
    let cost = |low_bits: u32| {
        (gaps.iter().map(|gap| gap >> low_bits).sum::<u64>() + count * u64::from(low_bits + 1), low_bits)
    };
    cost(near).min(cost(near.saturating_sub(1)))
}

struct BitWriter<'a> {
    out: &'a mut Vec<u8>,
    byte: usize,
    /// The bits of that byte so far, and their count.
    word: u64,
    used: u32,
}

impl BitWriter<'_> {
    /// With room for the whole word that each `put` stores.
    fn make_room(&mut self, bits: u64) {
        self.out.resize(self.byte + bits.div_ceil(8) as usize + 1 + size_of::<u64>(), 0);
    }

    /// Up to `WINDOW` bits.
    #[inline(always)]
    fn put(&mut self, bits: u64, count: u32) {
        let (word, used) = (self.word | bits << self.used, self.used + count);
        self.out[self.byte..][..8].copy_from_slice(&word.to_le_bytes());
        (self.byte, self.word, self.used) = (self.byte + used as usize / 8, word >> (used & !7), used % 8);
    }
}

/// Replaces `values` with those of a block. `None` means nonsense.
///
/// `bytes` go on for at least 8 past the code, and what they hold there does not matter.
pub(super) fn decode(geometry: &Geometry, bytes: &[u8], values: &mut Vec<u64>) -> Option<()> {
    let mut cursor = Cursor(bytes);
    let (count, code) = (cursor.number().ok()?, cursor.0);
    let bits_from = |bit: u64| {
        let word = u64::from_le_bytes(*code.get((bit / 8) as usize..)?.first_chunk()?);
        Some(word >> (bit % 8) & mask(WINDOW))
    };
    let (mut bit, mut least, mut low_bits) = (0, 0, 0);
    values.clear();
    for index in 0..count {
        if index % GROUP_LEN as u64 == 0 {
            low_bits = Some((bits_from(bit)? & mask(PARAMETER_BITS)) as u32).filter(|&bits| bits < WINDOW)?;
            bit += u64::from(PARAMETER_BITS);
        }
        let start = bit;
        while bits_from(bit)? == 0 {
            bit += u64::from(WINDOW);
        }
        bit += u64::from(bits_from(bit)?.trailing_zeros());
        let gap = (bit - start).checked_mul(1 << low_bits)? | bits_from(bit + 1)? & mask(low_bits);
        bit += u64::from(1 + low_bits);
        let value = gap.checked_add(least).filter(|&value| value < geometry.values())?;
        values.push(value);
        least = value + 1;
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::catalog::run::{MAX_SLOTS, Space};
    use crate::key::mix::noise;

    #[test]
    fn gaps_of_every_size_come_back() {
        let geometry = Geometry::checked(Space::Coarse, 56, 34, 0, MAX_SLOTS).unwrap();
        for seed in 0..3000 {
            let draw = |index: u64, range: u64| noise(seed << 20 | index) % range;
            // Mostly small gaps, and now and then one that dwarfs the rest of its group.
            let widest = |index| if draw(index + 999, 50) == 0 { 62 } else { draw(0, 63) };
            let mut values: Vec<_> =
                (2..2 + draw(1, 300)).map(|index| draw(index, 1 << widest(index))).collect();
            values.sort_unstable();
            values.dedup();
            let (mut bytes, mut decoded) = (Vec::new(), Vec::new());
            encode(&values, &mut bytes);
            bytes.extend([0xFF; 8]);
            decode(&geometry, &bytes, &mut decoded).unwrap();
            assert_eq!(decoded, values);
        }
    }
}
