//! Sorts integers in time that follows their count, if they are spread at all evenly.

use crate::error::Result;
use crate::kernel::for_each_hoisted;
use crate::memory::reserve;

/// A run of about this many keys is sorted within the first cache.
const RUN: usize = 2048;
/// One pass deals keys into at most 2^this piles. With more, each pile's next line would not stay cached.
const MAX_PILE_BITS: u32 = 11;
/// Fewer keys than this are left to a comparison sort.
const FEW: usize = 256;

/// Calls `take` with sorted runs that together are all the keys, in order. `keys` is left in any order.
pub(super) fn in_sorted_runs(keys: &mut [u64], take: &mut dyn FnMut(&[u64]) -> Result<()>) -> Result<()> {
    if keys.is_sorted() {
        return take(keys);
    }
    let mut spare = Vec::new();
    reserve(&mut spare, keys.len() as u64)?;
    spare.resize(keys.len(), 0);
    sort(keys, &mut spare, take)
}

fn sort(keys: &mut [u64], spare: &mut [u64], take: &mut dyn FnMut(&[u64]) -> Result<()>) -> Result<()> {
    let (least, greatest) = keys.iter().fold((u64::MAX, 0), |(min, max), &key| (key.min(min), key.max(max)));
    if keys.len() < FEW || least == greatest {
        keys.sort_unstable();
        return take(keys);
    }
    let pile_bits = (keys.len() / RUN).next_power_of_two().ilog2().clamp(1, MAX_PILE_BITS);
    let shift = ((greatest - least).ilog2() + 1).saturating_sub(pile_bits);
    let mut ends = vec![0; 1 << pile_bits];
    deal(keys, spare, &mut ends, |key| ((key - least) >> shift) as usize);
    let mut start = 0;
    for (number, end) in ends.into_iter().enumerate() {
        // Every pile uses the same spare room, which so stays in the cache.
        let (pile, spare) = (&mut spare[start..end], &mut keys[..end - start]);
        if (FEW..=4 * RUN).contains(&pile.len()) {
            sort_run(pile, spare, least + ((number as u64) << shift), shift);
            take(pile)?;
        } else {
            sort(pile, spare, take)?;
        }
        start = end;
    }
    Ok(())
}

/// The keys exceed `least` by under 2^`bits`. Two passes order them by the top 16 of those bits,
/// which leaves few for an insertion sort to move.
fn sort_run(keys: &mut [u64], spare: &mut [u64], least: u64, bits: u32) {
    let shift = bits.saturating_sub(16);
    deal(keys, spare, &mut [0; 256], |key| usize::from(((key - least) >> shift) as u8));
    deal(spare, keys, &mut [0; 256], |key| usize::from(((key - least) >> shift >> 8) as u8));
    let mut moves_left = 4 * keys.len();
    for mut at in 1..keys.len() {
        while at > 0 && keys[at - 1] > keys[at] {
            if moves_left == 0 {
                return keys.sort_unstable();
            }
            keys.swap(at - 1, at);
            (at, moves_left) = (at - 1, moves_left - 1);
        }
    }
}

/// A stable counting sort. `ends` starts as zeros, and ends as where each pile does.
#[inline(always)]
fn deal(from: &[u64], to: &mut [u64], ends: &mut [usize], pile: impl Fn(u64) -> usize) {
    for_each_hoisted(from, |_, key| ends[pile(key)] += 1);
    ends.iter_mut().fold(0, |before, count| before + std::mem::replace(count, before));
    for_each_hoisted(from, |_, key| {
        let next = &mut ends[pile(key)];
        to[std::mem::replace(next, *next + 1)] = key;
    });
}
