//! Every answer is compared with a sorted list of the keys.

use std::collections::BTreeSet;
use std::ops::Bound::{self, Excluded, Included, Unbounded};
use std::ops::RangeBounds;

use segfilter::Kernel;
use segfilter::range::{RangeBuilder, RangeFilter};

use crate::build;
use crate::common::random;
use crate::shapes::{DECIMALS, DENSE_IDS, Key, NAMES, SPARSE_IDS, UUIDS};

struct Dice<I>(I);

impl<I: Iterator<Item = u64>> Dice<I> {
    fn word(&mut self) -> u64 {
        self.0.next().unwrap()
    }

    fn below(&mut self, limit: usize) -> usize {
        self.word() as usize % limit
    }

    fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())].clone()
    }

    fn text(&mut self, letters: &[u8], longest: usize) -> Key {
        (0..self.below(longest + 1)).map(|_| self.pick(letters)).collect()
    }

    fn bound<T>(&mut self, key: T) -> Bound<T> {
        match self.below(21) {
            0 => Unbounded,
            1..=10 => Included(key),
            _ => Excluded(key),
        }
    }

    fn key_count(&mut self) -> usize {
        let most = self.pick(&[3, 40, 1100, 4000]);
        self.below(most)
    }

    fn byte_keys(&mut self) -> Vec<Key> {
        let count = self.key_count();
        let letters =
            self.pick(&[&b"\x00\xFF"[..], b"\x00\x01\xFE\xFF", b"\x00/09?@az\xFF", b"0123456789", b"\x00"]);
        let longest = self.pick(&[0, 2, 9, 300]);
        let common = self.text(letters, longest);
        let longest = self.pick(&[3, 12, 40, 400]);
        let heads: Vec<_> =
            (0..=count / self.pick(&[3, 10, 300])).map(|_| self.text(letters, longest)).collect();
        let (form, shape) = (self.below(6), self.pick(&[&DECIMALS, &UUIDS, &DENSE_IDS, &SPARSE_IDS, &NAMES]));
        let mut key = || match form {
            0 => self.text(letters, longest),
            1 => [self.pick(&heads), self.text(letters, 6)].concat(),
            2 => [&self.pick(&heads), &b"//"[..], &self.word().to_be_bytes()[..3]].concat(),
            3 => [self.pick(&heads), (self.below(70_000) as u32).to_be_bytes().into()].concat(),
            _ => (shape.key)(self.word() % (shape.universe)(count as u64)),
        };
        (0..count).map(|_| [common.clone(), key()].concat()).collect()
    }

    /// The key itself, or a string just beside it.
    fn near(&mut self, key: &[u8]) -> Key {
        let mut key = key.to_vec();
        let longest = self.pick(&[2, 9, key.len()]);
        let at = key.len().saturating_sub(self.below(longest + 1));
        match (self.below(8), key.get_mut(at)) {
            (0, _) => key.truncate(at),
            (1, _) => key.extend(self.text(b"\x00\xFF5", 3)),
            (2, Some(byte)) => *byte = byte.wrapping_add(1),
            (3, Some(byte)) => *byte = byte.wrapping_sub(1),
            (4, Some(byte)) => *byte = self.word() as u8,
            (5, Some(byte)) => {
                *byte = byte.wrapping_add(1);
                key.truncate(at + 1);
            }
            _ => {}
        }
        key
    }

    fn reopened(&mut self, filter: &RangeFilter<'_>) -> RangeFilter<'static> {
        let kernel = self.pick(&Kernel::available().collect::<Vec<_>>());
        RangeFilter::options().kernel(kernel).new_filter(filter.as_bytes().to_vec()).unwrap()
    }
}

const BITS: [f64; 7] = [6.0, 9.5, 12.0, 16.0, 30.0, 70.0, 1024.0];

fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("SEGFILTER_SEEDS").map_or(400, |count| count.parse().unwrap())
}

fn holds<K: Ord>(sorted: &[K], range: &(Bound<K>, Bound<K>)) -> bool {
    let below = sorted.partition_point(|key| !(range.0.as_ref(), Unbounded).contains(key));
    sorted.get(below).is_some_and(|key| range.contains(key))
}

/// The size that `RangeBuilder::new` promises.
fn assert_fits(filter: &RangeFilter<'_>, bits: f64, longest: usize, seed: u64) {
    let allowed = (bits * filter.key_count() as f64 / 8.0) as usize;
    let is_short = filter.key_count() >= 1024 && longest < 64;
    let extra = if is_short { 0 } else { 200 + 3 * longest };
    assert!(filter.as_bytes().len() <= allowed + extra, "seed {seed}: {filter:?} at {bits} bits");
}

#[test]
fn no_range_or_prefix_that_holds_a_byte_key_is_absent() {
    let (mut empty, mut refused, mut forms) = (0, 0, BTreeSet::new());
    for seed in seeds() {
        let mut dice = Dice(random(seed));
        let (mut keys, bits) = (dice.byte_keys(), dice.pick(&BITS));
        let filter = dice.reopened(&build(bits, &keys));
        keys.sort_unstable();
        let mut streaming = RangeBuilder::sorted(bits).unwrap();
        streaming.extend(&keys);
        assert!(streaming.finish().unwrap().as_bytes() == filter.as_bytes(), "seed {seed}");
        keys.dedup();
        assert_eq!(filter.key_count(), keys.len() as u64);
        assert_fits(&filter, bits, keys.iter().map(Vec::len).max().unwrap_or(0), seed);
        filter.verify_keys(&keys).unwrap_or_else(|error| panic!("seed {seed}: {error}"));
        assert_eq!(filter.may_contain_range(..), !keys.is_empty());
        forms.extend(
            filter.describe().split(" of ").skip(1).map(|form| form.split(',').next().unwrap().to_owned()),
        );

        for _ in 0..2000 {
            let at = dice.below(keys.len() + 1);
            let key = |index: usize| keys.get(index).map_or(&[][..], |key| key);
            let (low, apart) = (dice.near(key(at)), dice.pick(&[0, 0, 0, 1, 2, 600]));
            let high = dice.near(key(at + apart));
            let range = (dice.bound(low.clone()), dice.bound(high));
            let answer = filter.may_contain_range(range.clone());
            let is_held = holds(&keys, &range);
            assert!(answer || !is_held, "seed {seed}: {range:?}");
            (empty, refused) = (empty + u32::from(!is_held), refused + u32::from(!answer));

            let next = keys.get(keys.partition_point(|key| *key < low));
            let is_held = next.is_some_and(|key| key.starts_with(&low));
            assert!(filter.may_contain_prefix(&low) || !is_held, "seed {seed}: the prefix {low:?}");
        }
    }
    assert!(refused > empty / 2, "{refused} of {empty} empty ranges were refused");
    assert_eq!(forms.len(), 4, "{forms:?}");
}

#[test]
fn no_range_that_holds_an_integer_is_absent() {
    let (mut empty, mut refused) = (0, 0);
    for seed in seeds() {
        let mut dice = Dice(random(seed));
        let (count, bits, spread) =
            (dice.key_count() * dice.pick(&[1, 1, 10]), dice.pick(&BITS), dice.below(64));
        let (form, base) = (dice.below(4), dice.pick(&[0, 1 << 63, u64::MAX - 1000, 1 << 32]));
        let mut key = || match form {
            0 => dice.word() >> spread,
            1 => dice.word() >> dice.below(64),
            2 => (dice.below(count / 10 + 1) as u64) << spread | dice.word() >> 44,
            _ => dice.pick(&[0, u64::MAX, 1 << 63]).wrapping_add(dice.word() >> 53).wrapping_sub(1024),
        };
        let words: Vec<_> = (0..count).map(|_| base.wrapping_add(key())).collect();
        let is_signed = seed % 2 == 0;
        let filter =
            if is_signed { build(bits, words.iter().map(|&word| word as i64)) } else { build(bits, &words) };
        let filter = dice.reopened(&filter);
        let value = |word: u64| if is_signed { i128::from(word as i64) } else { word.into() };
        let mut keys: Vec<_> = words.iter().map(|&word| value(word)).collect();
        keys.sort_unstable();
        let mut streaming = RangeBuilder::sorted(bits).unwrap();
        for &key in &keys {
            if key < 0 { streaming.add(key as i64) } else { streaming.add(key as u64) }
        }
        assert!(streaming.finish().unwrap().as_bytes() == filter.as_bytes(), "seed {seed}");
        keys.dedup();
        assert_eq!(filter.key_count(), keys.len() as u64);
        assert_fits(&filter, bits, 8, seed);
        let is_found = |&key: &i128| {
            if key < 0 { filter.may_contain(key as i64) } else { filter.may_contain(key as u64) }
        };
        assert!(keys.iter().all(is_found), "seed {seed}");

        for _ in 0..2000 {
            let key = keys.get(dice.below(keys.len() + 1)).map_or(0, |&key| key as u64);
            let low = key.wrapping_sub(dice.word() >> dice.below(64)).wrapping_add(1);
            let high = dice.pick(&[low, key]).wrapping_add(dice.word() >> dice.below(64)).wrapping_sub(1);
            let (low, high) = (dice.bound(low), dice.bound(high));
            // Either type may ask, whichever the keys are.
            let signed = (low.map(|word| word as i64), high.map(|word| word as i64));
            for (answer, range) in [
                (filter.may_contain_range((low, high)), (low.map(i128::from), high.map(i128::from))),
                (filter.may_contain_range(signed), (signed.0.map(i128::from), signed.1.map(i128::from))),
            ] {
                let is_held = holds(&keys, &range);
                assert!(answer || !is_held, "seed {seed}: {range:?}");
                (empty, refused) = (empty + u32::from(!is_held), refused + u32::from(!answer));
            }
        }
    }
    assert!(refused > empty / 2, "{refused} of {empty} empty ranges were refused");
}
