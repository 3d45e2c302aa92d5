//! A block: the pairs of one range of prefixes, in Elias-Fano code.
//!
//! A pair is the one number `prefix * slots + slot`, so no part of a bit is lost to a count of slots
//! that is not a power of two. Its high part, the bucket, is stored in unary, and its low bits as they are.

use std::hint::select_unpredictable;

use super::header::MAX_SLOTS;
use crate::catalog::sizing::PREFIX_BITS;
use crate::catalog::wire::CHECKSUM_LEN;
use crate::kernel::prefetch;

/// Blocks average from this many pairs to twice as many, which share 9 bytes of offset and checksum.
const LEAST_MEAN_PAIRS: u64 = 256;
/// What one unaligned 8-byte load always holds.
const MAX_LOW_BITS: u32 = 56;
/// Loads may reach this far past a block. The directory follows the last one, so the bytes exist.
pub(super) const OVERREAD: u64 = 8;

/// How a run cuts hashes up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::catalog) struct Shape {
    /// The top bits of a hash that are kept.
    pub prefix_bits: u32,
    /// The last bits of the prefix, which are stored in the block that the others choose.
    pub inner_bits: u32,
    pub low_bits: u32,
    pub slots: u32,
    /// In each block.
    pub buckets: u64,
}

impl Shape {
    pub fn for_pairs(prefix_bits: u32, slots: u32, pairs: u64) -> Option<Self> {
        let wanted = (pairs / LEAST_MEAN_PAIRS).max(1).ilog2();
        let inner_bits = prefix_bits.saturating_sub(wanted).min(62 - slots.checked_ilog2()?);
        let mean_gap = (u128::from(slots) << prefix_bits) / u128::from(pairs.max(1));
        Self::checked(prefix_bits, inner_bits, mean_gap.max(1).ilog2().min(MAX_LOW_BITS), slots)
    }

    pub fn checked(prefix_bits: u32, inner_bits: u32, low_bits: u32, slots: u32) -> Option<Self> {
        let valid = PREFIX_BITS.contains(&prefix_bits)
            && (1..=MAX_SLOTS).contains(&slots)
            && inner_bits <= prefix_bits.min(62 - slots.ilog2())
            && low_bits <= MAX_LOW_BITS;
        valid.then(|| {
            let buckets = (u64::from(slots) << inner_bits).div_ceil(1 << low_bits);
            Self { prefix_bits, inner_bits, low_bits, slots, buckets }
        })
    }

    pub fn blocks(&self) -> u64 {
        1 << (self.prefix_bits - self.inner_bits)
    }

    /// A hash's block, and the value that it has there with slot 0.
    #[inline(always)]
    pub fn place(&self, hash: u64) -> (u64, u64) {
        let prefix = hash >> (64 - self.prefix_bits);
        (prefix >> self.inner_bits, (prefix & mask(self.inner_bits)) * u64::from(self.slots))
    }

    /// The reverse of `place`: a stored value's hash, as far as it is kept, and its slot.
    #[inline(always)]
    fn pair(&self, block: u64, value: u64) -> (u64, u32) {
        let slots = u64::from(self.slots);
        (((block << self.inner_bits) | (value / slots)) << (64 - self.prefix_bits), (value % slots) as u32)
    }

    /// How many pairs a block of `len` bytes has room for. Its low bits start after that many ones.
    #[inline(always)]
    fn room(&self, len: u64) -> Option<u64> {
        Some((8 * len).checked_sub(self.buckets)? / u64::from(self.low_bits + 1))
    }
}

#[inline(always)]
const fn mask(bits: u32) -> u64 {
    (1 << bits) - 1
}

/// Whatever its bytes are, no method panics or gives a slot out of range. `None` means nonsense.
pub(super) struct Block<'a> {
    shape: &'a Shape,
    /// From the block's start to `OVERREAD` past its end, at least.
    bytes: &'a [u8],
    room: u64,
}

impl<'a> Block<'a> {
    /// `len` includes the checksum.
    #[inline(always)]
    pub fn new(shape: &'a Shape, bytes: &'a [u8], len: u64) -> Option<Self> {
        Some(Self { shape, bytes, room: shape.room(len.checked_sub(CHECKSUM_LEN as u64)?)? })
    }

    #[inline(always)]
    fn word(&self, byte: u64) -> Option<u64> {
        Some(u64::from_le_bytes(*self.bytes.get(byte as usize..)?.first_chunk()?))
    }

    #[inline(always)]
    fn bits_from(&self, bit: u64) -> Option<u64> {
        Some(self.word(bit / 8)? >> (bit % 8))
    }

    #[inline(always)]
    fn low_at(&self, index: u64) -> u64 {
        self.shape.buckets + self.room + index * u64::from(self.shape.low_bits)
    }

    #[inline(always)]
    fn value(&self, bucket: u64, index: u64) -> Option<u64> {
        let low = self.bits_from(self.low_at(index))? & mask(self.shape.low_bits);
        (index < self.room).then_some(bucket << self.shape.low_bits | low)
    }

    /// Asks at once for every line that finding `hash` is likely to read, so that the misses overlap.
    /// Hashes are even, so a pair's place among the block's follows from its prefix.
    #[inline(always)]
    pub fn prefetch(&self, hash: u64) {
        let fraction = hash << (self.shape.prefix_bits - self.shape.inner_bits) >> 48;
        let index = (fraction * self.room) >> 16;
        let unary = ((((fraction * self.shape.buckets) >> 16) + index) / 8) as usize;
        let low = (self.low_at(index) / 8) as usize;
        for byte in [0, unary / 2, unary + 8, low.wrapping_sub(28), low + 36] {
            prefetch(self.bytes, byte);
        }
    }

    /// Calls `found` with the slot of each pair whose prefix gave `first` in [`Shape::place`].
    #[inline(always)]
    pub fn find(&self, first: u64, mut found: impl FnMut(u32)) -> Option<()> {
        let slots = u64::from(self.shape.slots);
        let mut bucket = first >> self.shape.low_bits;
        let last_bucket = (first + slots - 1) >> self.shape.low_bits;
        let mut bit = self.start_of(bucket)?;
        loop {
            if self.bits_from(bit)? & 1 == 1 {
                let slot = self.value(bucket, bit - bucket)?.wrapping_sub(first);
                if slot < slots {
                    found(slot as u32);
                }
            } else if bucket == last_bucket {
                return Some(());
            } else {
                bucket += 1;
            }
            bit += 1;
        }
    }

    /// The place after the zeros that end the buckets before this one.
    #[inline(always)]
    fn start_of(&self, bucket: u64) -> Option<u64> {
        let Some(mut skip) = bucket.checked_sub(1) else { return Some(0) };
        let mut byte = 0;
        loop {
            let zeros = !self.word(byte)?;
            match skip.checked_sub(zeros.count_ones().into()) {
                Some(rest) => (skip, byte) = (rest, byte + 8),
                None => return Some(8 * byte + u64::from(select(zeros, skip as u32)) + 1),
            }
        }
    }

    /// Calls `visit` with every pair's hash and slot.
    #[inline]
    pub fn decode(&self, number: u64, mut visit: impl FnMut(u64, u32)) -> Option<()> {
        let unary_len = self.shape.buckets + self.room;
        let end = u64::from(self.shape.slots) << self.shape.inner_bits;
        let mut index = 0;
        for start in (0..unary_len).step_by(64) {
            let mut ones = self.word(start / 8)? & u64::MAX >> (start + 64).saturating_sub(unary_len);
            while ones != 0 {
                let bucket = start + u64::from(ones.trailing_zeros()) - index;
                let value =
                    self.value(bucket, index).filter(|&value| bucket < self.shape.buckets && value < end)?;
                let (hash, slot) = self.shape.pair(number, value);
                visit(hash, slot);
                (ones, index) = (ones & (ones - 1), index + 1);
            }
        }
        Some(())
    }
}

/// The place of the one that has `rank` ones below it.
#[inline(always)]
fn select(word: u64, mut rank: u32) -> u32 {
    let mut place = 0;
    for width in [32, 16, 8, 4, 2, 1] {
        let below = (word >> place & mask(width)).count_ones();
        (place, rank) =
            select_unpredictable(rank >= below, (place + width, rank.wrapping_sub(below)), (place, rank));
    }
    place
}

/// Scratch space for writing blocks.
#[derive(Default)]
pub(super) struct Encoder {
    next_in_bucket: Vec<u32>,
    sorted: Vec<u64>,
}

impl Encoder {
    /// Appends a block without its checksum. A bucket's values may stay in any order, so one counting
    /// pass is all the sorting there is.
    pub fn encode(&mut self, shape: &Shape, values: &[u64], out: &mut Vec<u8>) {
        let bucket = |value: u64| (value >> shape.low_bits) as usize;
        self.next_in_bucket.clear();
        self.next_in_bucket.resize(shape.buckets as usize, 0);
        values.iter().for_each(|&value| self.next_in_bucket[bucket(value)] += 1);
        self.next_in_bucket.iter_mut().fold(0, |before, count| before + std::mem::replace(count, before));
        self.sorted.resize(values.len(), 0);
        for &value in values {
            let next = &mut self.next_in_bucket[bucket(value)];
            self.sorted[*next as usize] = value;
            *next += 1;
        }

        let len = (shape.buckets + values.len() as u64 * u64::from(shape.low_bits + 1)).div_ceil(8);
        let start = out.len();
        out.resize(start + (len + OVERREAD) as usize, 0);
        let bytes = &mut out[start..];
        let (mut word_at, mut word) = (0, 0_u64);
        for (index, &value) in self.sorted.iter().enumerate() {
            let bit = bucket(value) + index;
            word = select_unpredictable(bit / 64 == word_at, word, 0) | 1 << (bit % 64);
            word_at = bit / 64;
            bytes[8 * word_at..][..8].copy_from_slice(&word.to_le_bytes());
        }
        let lows_at = shape.buckets + shape.room(len).unwrap_or(0);
        let (mut byte, mut used) = ((lows_at / 8) as usize, (lows_at % 8) as u32);
        let mut word = u64::from(bytes[byte]);
        for &value in &self.sorted {
            word |= (value & mask(shape.low_bits)) << used;
            bytes[byte..][..8].copy_from_slice(&word.to_le_bytes());
            used += shape.low_bits;
            (byte, word, used) = (byte + used as usize / 8, word >> (used & !7), used % 8);
        }
        out.truncate(start + len as usize);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::key::mix::noise;

    #[test]
    fn every_shape_finds_and_decodes_what_a_list_holds() {
        for seed in 0..3000 {
            let draw = |index: u64, range: u64| noise(seed << 20 | index) % range;
            let prefix_bits = 8 + draw(0, 49) as u32;
            let slots = 1 + (draw(1, MAX_SLOTS.into()) >> draw(2, 29)) as u32;
            let count = draw(3, 512) >> draw(4, 10);
            let shape = Shape::for_pairs(prefix_bits, slots, count).unwrap();
            let in_first_block = |hash: u64| (hash & !mask(64 - prefix_bits)) >> shape.blocks().ilog2();
            let hash = |index| {
                in_first_block([0, u64::MAX, noise(draw(index, 400))][draw(index, 40).min(2) as usize])
            };
            let kept = |hash: u64| hash & !mask(64 - prefix_bits);
            let mut pairs: Vec<_> = (10..10 + count)
                .map(|index| (kept(hash(index)), draw(index + 999, slots.into()) as u32))
                .collect();
            let values: Vec<_> =
                pairs.iter().map(|&(hash, slot)| shape.place(hash).1 + u64::from(slot)).collect();
            let mut bytes = Vec::new();
            Encoder::default().encode(&shape, &values, &mut bytes);
            let len = (bytes.len() + CHECKSUM_LEN) as u64;
            bytes.extend([0xFF; CHECKSUM_LEN + OVERREAD as usize]);
            let block = Block::new(&shape, &bytes, len).unwrap();

            let mut decoded = Vec::new();
            block.decode(0, |hash, slot| decoded.push((hash, slot))).unwrap();
            decoded.sort_unstable();
            pairs.sort_unstable();
            assert_eq!(decoded, pairs, "{shape:?}");
            for probe in (10..60).map(hash) {
                let mut found = Vec::new();
                block.find(shape.place(probe).1, |slot| found.push(slot)).unwrap();
                found.sort_unstable();
                let expected = pairs.iter().filter(|pair| pair.0 == kept(probe)).map(|pair| pair.1);
                assert_eq!(found, expected.collect::<Vec<_>>(), "{shape:?}");
            }
        }
    }
}
