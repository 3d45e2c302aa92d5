//! Lists of numbers in Elias-Fano code, which the catalog and range filters share.
//!
//! A number's high part, its bucket, is stored in unary, and its low bits as they are. A byte for every 32
//! buckets marks where they start. That keeps a lookup so short that the CPU reaches the next one while
//! this one waits for memory. A list is its marks, then the unary part, then the low bits.

use std::hint::select_unpredictable;

use crate::kernel::{Lanes, for_each_hoisted, prefetch};

/// The bits that one unaligned 8-byte load always holds.
pub(crate) const WINDOW: u32 = 56;
/// Loads may reach this far past a list, so some bytes must follow it.
pub(crate) const OVERREAD: u64 = 8;
const BUCKETS_PER_MARK: u64 = 32;
/// Crowding has moved these buckets further from their expected place than a mark can say.
const NO_MARK: i8 = i8::MIN;

#[inline(always)]
pub(crate) const fn mask(bits: u32) -> u64 {
    !(u64::MAX << bits)
}

/// All that there is to know about a list but how many numbers it has room for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Layout {
    pub low_bits: u32,
    pub buckets: u64,
    marks: u64,
    /// The length of a list that holds no number.
    pub empty_bits: u64,
    /// The share of the buckets that a mark stands for, in units of 2^-32.
    mark_share: u64,
}

impl Layout {
    /// `low_bits` is at most `WINDOW`, and there are from 1 to 2^32 buckets.
    #[inline(always)]
    pub fn new(low_bits: u32, buckets: u64) -> Self {
        let marks = buckets.div_ceil(BUCKETS_PER_MARK);
        let mark_share = (BUCKETS_PER_MARK << 32) / buckets;
        Self { low_bits, buckets, marks, empty_bits: 8 * marks + buckets, mark_share }
    }

    /// The bytes that a list of `count` numbers takes.
    #[inline(always)]
    pub fn len(&self, count: u64) -> u64 {
        (self.empty_bits + count * u64::from(self.low_bits + 1)).div_ceil(8)
    }

    /// How many numbers would come before a mark's buckets if all were spread evenly.
    #[inline(always)]
    fn expected_before(&self, mark: u64, room: u64) -> u64 {
        (mark * self.mark_share).wrapping_mul(room) >> 32
    }

    /// Appends a list of `values`, which are in the order of their buckets. `before` counts those in the
    /// buckets before a given one. There may be `room` for more values, if they would take no more bytes.
    #[inline(always)]
    pub fn encode(&self, values: &[u64], room: u64, before: impl Fn(usize) -> usize, out: &mut Vec<u8>) {
        let Self { low_bits, buckets, .. } = *self;
        let (start, len) = (out.len(), self.len(values.len() as u64));
        out.resize(start + (len + OVERREAD) as usize, 0);
        let (marks, bits) = out[start..].split_at_mut(self.marks as usize);
        for (number, mark) in marks.iter_mut().enumerate() {
            let before = before(number * BUCKETS_PER_MARK as usize) as i64;
            let offset = before - self.expected_before(number as u64, room) as i64;
            *mark = i8::try_from(offset).unwrap_or(NO_MARK) as u8;
        }

        let (mut word_at, mut word) = (0, 0_u64);
        for_each_hoisted(
            values,
            #[inline(always)]
            |index, value| {
                let bit = (value >> low_bits) as usize + index;
                word = select_unpredictable(bit / 64 == word_at, word, 0) | 1 << (bit % 64);
                word_at = bit / 64;
                bits[8 * word_at..8 * word_at + 8].copy_from_slice(&word.to_le_bytes());
            },
        );
        let (mut byte, mut used) = (((buckets + room) / 8) as usize, ((buckets + room) % 8) as u32);
        let mut word = u64::from(bits[byte]);
        let mut put = |lows: u64, len: u32| {
            word |= lows << used;
            bits[byte..][..8].copy_from_slice(&word.to_le_bytes());
            used += len;
            (byte, word, used) = (byte + used as usize / 8, word >> (used & !7), used % 8);
        };
        // Each store waits for the one before, so four numbers share one where they fit.
        let (fours, rest) = if 4 * low_bits <= WINDOW { values.as_chunks::<4>() } else { (&[][..], values) };
        for four in fours {
            put(
                four.iter().rev().fold(0, |lows, value| lows << low_bits | value & mask(low_bits)),
                4 * low_bits,
            );
        }
        rest.iter().for_each(|value| put(value & mask(low_bits), low_bits));
        out.truncate(start + len as usize);
    }
}

/// A stored list. Whatever its bytes are, no method panics. `None` means nonsense.
#[derive(Clone, Copy)]
pub(crate) struct List<'a> {
    pub layout: &'a Layout,
    /// From the list's start to at least `OVERREAD` past its end.
    pub bytes: &'a [u8],
    /// The low bits start after this many ones.
    pub room: u64,
}

impl List<'_> {
    /// At least `WINDOW` bits.
    #[inline(always)]
    pub fn bits_from(&self, bit: u64) -> Option<u64> {
        let byte = usize::try_from(bit / 8).ok()?;
        Some(u64::from_le_bytes(*self.bytes.get(byte..byte.wrapping_add(8))?.first_chunk()?) >> (bit % 8))
    }

    /// The bit at which the unary part starts.
    #[inline(always)]
    pub fn unary_at(&self) -> u64 {
        8 * self.layout.marks
    }

    /// The bit at which a number's low bits start.
    #[inline(always)]
    pub fn low_at(&self, index: u64) -> u64 {
        (self.layout.empty_bits + self.room).wrapping_add(index.wrapping_mul(self.layout.low_bits.into()))
    }

    /// Asks at once for every line that a search from `value` is likely to read, so that the misses overlap.
    #[inline(always)]
    pub fn prefetch(&self, value: u64) {
        let bucket = value >> self.layout.low_bits;
        let mark = bucket / BUCKETS_PER_MARK;
        let index = self.layout.expected_before(mark, self.room) + bucket % BUCKETS_PER_MARK;
        let unary = self.layout.marks + (mark * BUCKETS_PER_MARK + index) / 8;
        let low = self.low_at(index) / 8;
        for byte in [mark, unary + 1, low.wrapping_sub(64), low, low + 64] {
            prefetch(self.bytes, byte as usize);
        }
    }

    /// The bit at which a bucket starts in the unary part, and how many numbers come before it.
    #[inline(always)]
    pub fn start_of(&self, lanes: impl Lanes, bucket: u64) -> Option<(u64, u64)> {
        let mark = bucket / BUCKETS_PER_MARK;
        let (mut bit, mut skip) = (self.unary_at(), bucket);
        let expected = bit + mark * BUCKETS_PER_MARK + self.layout.expected_before(mark, self.room);
        match *self.bytes.get(mark as usize)? as i8 {
            NO_MARK => std::hint::cold_path(),
            offset => (bit, skip) = (expected.wrapping_add_signed(offset.into()), bucket % BUCKETS_PER_MARK),
        }
        loop {
            // A zero ends a bucket, so these are the places at which one starts.
            let starts = (!self.bits_from(bit)? & mask(WINDOW)) << 1 | 1;
            let count = u64::from(starts.count_ones());
            if skip < count {
                let start = bit + u64::from(lanes.nth_one(starts, skip as u32));
                return Some((start, start.wrapping_sub(self.unary_at() + bucket)));
            }
            std::hint::cold_path();
            (bit, skip) = (bit + u64::from(WINDOW), skip - (count - 1));
        }
    }
}
