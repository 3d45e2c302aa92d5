//! A block of the main key space: the pairs of one range of prefixes, in Elias-Fano code.
//!
//! A pair is the one number `prefix * slots + slot`, so no part of a bit is lost to a count of slots
//! that is not a power of two.

use super::geometry::{Geometry, Space};
use super::rice;
use crate::catalog::wire::CHECKSUM_LEN;
use crate::elias_fano::{List, OVERREAD, mask};
use crate::kernel::{Lanes, for_each_hoisted};

/// Only a popular key gives a block this many values, and then a counting sort takes too much memory.
const SWOLLEN_BLOCK: usize = 1 << 16;

/// Whatever its bytes are, no method panics or gives a slot out of range. `None` means nonsense.
#[derive(Clone, Copy)]
pub(super) struct Block<'a> {
    geometry: &'a Geometry,
    /// From the block's start to `OVERREAD` past its end. The directory follows the last block, so
    /// those bytes exist.
    pub bytes: &'a [u8],
    room: u64,
}

impl<'a> Block<'a> {
    #[inline(always)]
    pub fn new(geometry: &'a Geometry, bytes: &'a [u8]) -> Option<Self> {
        let len = (bytes.len() as u64).wrapping_sub(CHECKSUM_LEN as u64 + OVERREAD);
        Some(Self { geometry, bytes, room: geometry.room(len)? })
    }

    #[inline(always)]
    fn list(&self) -> List<'a> {
        List { layout: &self.geometry.layout, bytes: self.bytes, room: self.room }
    }

    /// Asks for the lines that `find` is likely to read.
    #[inline(always)]
    pub fn prefetch(&self, first: u64) {
        self.list().prefetch(first);
    }

    /// Calls `found` with the slot of each pair whose prefix gave `first` in [`Geometry::place`].
    #[inline(always)]
    pub fn find(&self, lanes: impl Lanes, first: u64, mut found: impl FnMut(u32)) -> Option<()> {
        let (list, slots, low_bits) =
            (self.list(), u64::from(self.geometry.slots), self.geometry.layout.low_bits);
        let (mut bit, index) = list.start_of(lanes, first >> low_bits)?;
        let mut low_at = list.low_at(index);
        // From the first value wanted to the first of the current bucket.
        let mut distance = (first & mask(low_bits)).wrapping_neg();
        loop {
            if list.bits_from(bit)? & 1 == 1 {
                let slot = distance.wrapping_add(list.bits_from(low_at)? & mask(low_bits));
                if slot < slots {
                    found(slot as u32);
                }
                low_at += u64::from(low_bits);
            } else {
                distance = distance.wrapping_add(1 << low_bits);
                if distance >= slots {
                    return Some(());
                }
            }
            bit += 1;
        }
    }

    /// Calls `visit` with every pair's hash and slot.
    #[inline]
    pub fn decode(&self, number: u64, mut visit: impl FnMut(u64, u32)) -> Option<()> {
        let (list, layout) = (self.list(), &self.geometry.layout);
        let unary_len = layout.buckets + self.room;
        let end = self.geometry.values();
        let mut index = 0;
        for start in (0..unary_len).step_by(64) {
            let past_end = (start + 64).saturating_sub(unary_len);
            let mut ones = list.bits_from(list.unary_at() + start)? & u64::MAX >> past_end;
            while ones != 0 {
                let bucket = start + u64::from(ones.trailing_zeros()) - index;
                let low = list.bits_from(list.low_at(index))? & mask(layout.low_bits);
                let value = bucket << layout.low_bits | low;
                if bucket >= layout.buckets || index >= self.room || value >= end {
                    return None;
                }
                let (hash, slot) = self.geometry.pair(number, value);
                visit(hash, slot);
                (ones, index) = (ones & (ones - 1), index + 1);
            }
        }
        Some(())
    }
}

/// Scratch space for writing blocks of either key space.
#[derive(Default)]
pub(super) struct Encoder {
    next_in_bucket: Vec<u32>,
    places: Vec<u32>,
    sorted: Vec<u64>,
}

impl Encoder {
    /// Appends a block without its checksum.
    pub fn encode(&mut self, geometry: &Geometry, values: &[u64], out: &mut Vec<u8>) {
        match geometry.space {
            Space::Main => self.encode_elias_fano(geometry, values, out),
            Space::Coarse => rice::encode(self.sort(geometry, values), out),
        }
    }

    /// A counting sort. It leaves in `next_in_bucket` the count of values up to the end of each bucket.
    fn sort_by_bucket(&mut self, values: &[u64], buckets: u64, low_bits: u32) {
        self.next_in_bucket.clear();
        self.next_in_bucket.resize(buckets as usize, 0);
        self.sorted.resize(values.len(), 0);
        self.places.resize(values.len(), 0);
        let (next_in_bucket, places, sorted) =
            (&mut self.next_in_bucket[..], &mut self.places[..], &mut self.sorted[..]);
        let bucket = move |value: u64| (value >> low_bits) as usize;
        for_each_hoisted(values, |_, value| next_in_bucket[bucket(value)] += 1);
        next_in_bucket.iter_mut().fold(0, |before, count| before + std::mem::replace(count, before));
        for_each_hoisted(values, |index, value| {
            let next = &mut next_in_bucket[bucket(value)];
            places[index] = std::mem::replace(next, *next + 1);
        });
        for_each_hoisted(places, |index, place| sorted[place as usize] = values[index]);
    }

    /// With two to four buckets for each value, few values are left for an insertion sort to move.
    fn sort(&mut self, geometry: &Geometry, values: &[u64]) -> &[u64] {
        if values.len() > SWOLLEN_BLOCK {
            values.clone_into(&mut self.sorted);
            self.sorted.sort_unstable();
            return &self.sorted;
        }
        let low_bits = (geometry.values() / (2 * values.len() as u64 + 1)).max(1).ilog2();
        self.sort_by_bucket(values, geometry.values().div_ceil(1 << low_bits), low_bits);
        let sorted = &mut self.sorted[..];
        for mut at in 1..sorted.len() {
            while at > 0 && sorted[at - 1] > sorted[at] {
                sorted.swap(at - 1, at);
                at -= 1;
            }
        }
        sorted
    }

    /// A bucket's values may stay in any order, so one counting pass is all the sorting there is.
    fn encode_elias_fano(&mut self, geometry: &Geometry, values: &[u64], out: &mut Vec<u8>) {
        let layout = &geometry.layout;
        let room = geometry.room(layout.len(values.len() as u64)).unwrap_or(0);
        self.sort_by_bucket(values, layout.buckets, layout.low_bits);
        let before =
            |bucket: usize| bucket.checked_sub(1).map_or(0, |last| self.next_in_bucket[last] as usize);
        layout.encode(&self.sorted, room, before, out);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::catalog::run::MAX_SLOTS;
    use crate::kernel::Portable;
    use crate::key::mix::noise;

    #[test]
    fn every_geometry_finds_and_decodes_what_a_list_holds() {
        for seed in 0..3000 {
            let draw = |index: u64, range: u64| noise(seed << 20 | index) % range;
            let prefix_bits = 8 + draw(0, 49) as u32;
            let slots = 1 + (draw(1, MAX_SLOTS.into()) >> draw(2, 29)) as u32;
            let count = draw(3, 1024) >> draw(4, 10);
            let geometry = Geometry::for_pairs(Space::Main, prefix_bits, slots, count).unwrap();
            let in_first_block = |hash: u64| (hash & !mask(64 - prefix_bits)) >> geometry.blocks().ilog2();
            let hash = |index| {
                in_first_block([0, u64::MAX, noise(draw(index, 400))][draw(index, 40).min(2) as usize])
            };
            let kept = |hash: u64| hash & !mask(64 - prefix_bits);
            let mut pairs: Vec<_> = (10..10 + count)
                .map(|index| (kept(hash(index)), draw(index + 999, slots.into()) as u32))
                .collect();
            let values: Vec<_> =
                pairs.iter().map(|&(hash, slot)| geometry.place(hash).1 + u64::from(slot)).collect();
            let mut bytes = Vec::new();
            Encoder::default().encode(&geometry, &values, &mut bytes);
            bytes.extend([0xFF; CHECKSUM_LEN + OVERREAD as usize]);
            let block = Block::new(&geometry, &bytes).unwrap();

            let mut decoded = Vec::new();
            block.decode(0, |hash, slot| decoded.push((hash, slot))).unwrap();
            decoded.sort_unstable();
            pairs.sort_unstable();
            assert_eq!(decoded, pairs, "{geometry:?}");
            for probe in (10..60).map(hash) {
                let mut found = Vec::new();
                block.find(Portable, geometry.place(probe).1, |slot| found.push(slot)).unwrap();
                found.sort_unstable();
                let expected = pairs.iter().filter(|pair| pair.0 == kept(probe)).map(|pair| pair.1);
                assert_eq!(found, expected.collect::<Vec<_>>(), "{geometry:?}");
            }
        }
    }
}
