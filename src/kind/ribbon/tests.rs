//! The ribbon against a naive oracle, and rates too small to sample.

use super::layout::{GROUP_SLOTS, Layout, SHIFT_STEP};
use super::placement::place_windows;
use super::row_of;
use super::size::{Width, windows_for};
use crate::key::mix::noise;
use crate::kind::Sizing;
use crate::{Builder, Filter, FilterView, Kernel, KeyHash, Kind, Policy};

fn hashes(set: u64, count: u64) -> Vec<u64> {
    (0..count).map(|index| noise(set << 32 | index)).collect()
}

fn build(rate: f64, kernel: Kernel, hashes: &[u64]) -> Filter<'static> {
    let mut builder = Builder::new(Policy::with_rate(Kind::Ribbon, rate).unwrap());
    builder.kernel(kernel).extend(hashes.iter().copied().map(KeyHash::from_xxh64));
    builder.finish().unwrap()
}

/// A built filter, read one bit at a time.
struct Naive<'a> {
    layout: Layout,
    payload: &'a [u8],
}

impl<'a> Naive<'a> {
    fn of(filter: &'a Filter<'_>) -> Self {
        let stored = filter.stored();
        Self { layout: Layout::read(stored.geometry), payload: stored.payload }
    }

    fn start(&self, hash: u64) -> usize {
        let scaled = |range: u32| (((hash >> 32) * u64::from(range)) >> 32) as usize;
        let shift =
            self.payload[self.layout.words_len() as usize + scaled(self.layout.buckets)].cast_signed();
        let start = scaled(self.layout.homes) as i64 + i64::from(SHIFT_STEP) * i64::from(shift);
        start.clamp(0, self.layout.last_start().into()) as usize
    }

    /// The slot's bit in each of the first `columns` columns.
    fn value(&self, slot: usize, columns: usize) -> u32 {
        let at = self.layout.group_at(slot / GROUP_SLOTS) + slot % GROUP_SLOTS / 8;
        (0..columns).map(|column| u32::from(self.payload[at + 4 * column] >> (slot % 8) & 1) << column).sum()
    }

    fn columns_at(&self, slot: usize) -> usize {
        self.layout.columns_of(slot / GROUP_SLOTS)
    }

    fn may_contain(&self, hash: u64) -> bool {
        let start = self.start(hash);
        let picked = (0..64).filter(|bit| row_of(hash) >> bit & 1 == 1);
        picked.fold(0, |sum, bit| sum ^ self.value(start + bit, self.columns_at(start))) == 0
    }

    /// A random row passes with probability 2^-rank of the 64 values under it.
    fn exact_rate(&self, samples: u64) -> f64 {
        let slots = self.layout.groups as usize * GROUP_SLOTS;
        let values: Vec<_> = (0..slots).map(|slot| self.value(slot, self.columns_at(slot))).collect();
        let rate_at = |start: usize| {
            let mut basis = [0_u32; 32];
            for value in &values[start..start + 64] {
                let mut value = value & ((1 << self.columns_at(start)) - 1);
                while value != 0 && basis[value.ilog2() as usize] != 0 {
                    value ^= basis[value.ilog2() as usize];
                }
                if value != 0 {
                    basis[value.ilog2() as usize] = value;
                }
            }
            0.5_f64.powi(basis.iter().filter(|&&value| value != 0).count() as i32)
        };
        let evenly = (0..samples).map(|index| u64::MAX / samples * index + u64::MAX / samples / 2);
        evenly.map(|hash| rate_at(self.start(hash))).sum::<f64>() / samples as f64
    }
}

/// Textbook elimination and back-substitution over the whole filter, with no windows or lanes.
fn naive_solution(naive: &Naive<'_>, hashes: &[u64]) -> Vec<u32> {
    let mut rows = vec![0; naive.layout.groups as usize * GROUP_SLOTS];
    for &hash in hashes {
        let (mut slot, mut row) = (naive.start(hash), row_of(hash));
        while row != 0 && rows[slot] != 0 {
            row ^= rows[slot];
            while row != 0 && row & 1 == 0 {
                (slot, row) = (slot + 1, row >> 1);
            }
        }
        if row != 0 {
            rows[slot] = row;
        }
    }
    let mut values = vec![0; rows.len()];
    for (slot, &row) in rows.iter().enumerate().rev() {
        let sum = (1..64).filter(|bit| row >> bit & 1 == 1).fold(0, |sum, bit| sum ^ values[slot + bit]);
        values[slot] = if row == 0 { noise(slot as u64) as u32 } else { sum };
    }
    values
}

#[test]
fn every_kernel_builds_and_probes_as_the_oracle_does() {
    for (rate, count) in [
        (0.5, 40),
        (0.01, 1_000),
        (1.0 / 256.0, 34_000),
        (0.01, 5_000),
        (0.003, 700),
        (0.003, 2_500),
        (2e-5, 900),
        (1e-5, 800),
        (1e-7, 3_000),
    ] {
        let keys = hashes(count, count);
        for kernel in Kernel::available() {
            let filter = build(rate, kernel, &keys);
            let naive = Naive::of(&filter);
            for (slot, value) in naive_solution(&naive, &keys).into_iter().enumerate() {
                let columns = naive.columns_at(slot);
                assert_eq!(
                    naive.value(slot, columns),
                    value & ((1 << columns) - 1),
                    "{kernel}, {rate}, slot {slot}"
                );
            }
            // With one column spoilt, only the lane that holds it can reject a key.
            for column in 0..naive.layout.columns as usize {
                let mut block = filter.as_bytes().to_vec();
                for group in
                    (0..naive.layout.groups as usize).filter(|&group| column < naive.layout.columns_of(group))
                {
                    block[64 + naive.layout.group_at(group) + 4 * column + group % 4] ^= 1;
                }
                let spoilt = Filter::options().kernel(kernel).new_prechecked(&block).unwrap();
                let view = Filter::options().kernel(kernel).view_prechecked(&block).unwrap();
                let asked: Vec<_> =
                    keys.iter().copied().take(40).chain(hashes(0, 30)).chain([0, u64::MAX]).collect();
                let expected: Vec<_> =
                    asked.iter().map(|&hash| Naive::of(&spoilt).may_contain(hash)).collect();
                let asked = || asked.iter().copied().map(KeyHash::from_xxh64);
                assert!(asked().map(|hash| spoilt.may_contain_hash(hash)).eq(expected.iter().copied()));
                assert!(asked().map(|hash| view.may_contain_hash(hash)).eq(expected.iter().copied()));
                assert!(spoilt.may_contain_each(asked()).eq(expected));
            }
        }
    }
}

#[test]
fn the_mean_rate_is_within_5_percent_of_that_asked_at_every_size_and_width() {
    let mut misses = Vec::new();
    for count in
        [1, 20, 50, 71, 100, 128, 129, 200, 231, 300, 487, 999, 1_000, 2_000, 4_090, 10_000, 33_000, 100_000]
    {
        for rate in [
            0.5,
            0.3,
            0.06,
            0.01,
            1.0 / 128.0,
            1.0 / 256.0,
            1e-3,
            1.0 / 65_536.0,
            1e-6,
            1e-7,
            0.5_f64.powi(24),
        ] {
            let sets = (100_000 / count).clamp(3, 200);
            let rate_of = |set| {
                Naive::of(&build(rate, Kernel::default(), &hashes(set, count))).exact_rate(count / 32 + 8)
            };
            let ratio = (0..sets).map(rate_of).sum::<f64>() / sets as f64 / rate;
            if ratio > 1.05 {
                misses.push((count, rate, ratio));
            }
        }
    }
    assert_eq!(misses, []);
}

#[test]
fn crowded_keys_are_all_kept_in_the_same_bytes_in_any_order() {
    // All in one bucket, a few buckets and one window; and at the very end.
    for (shift, offset) in [(40, 0), (5, 0), (2, 0), (30, u64::MAX << 34)] {
        let mut keys: Vec<_> = hashes(7, 150_000).into_iter().map(|hash| (hash >> shift) | offset).collect();
        let filter = build(0.01, Kernel::default(), &keys);
        filter.verify_hashes(keys.iter().copied().map(KeyHash::from_xxh64)).unwrap();
        keys.reverse();
        assert!(build(0.01, Kernel::PORTABLE, &keys).as_bytes() == filter.as_bytes());
    }
}

#[test]
fn every_way_to_probe_finds_every_key_on_both_sides_of_the_border() {
    // From no narrow groups to nearly all, and with narrow groups that leave a vector empty.
    for rate in [0.5, 0.26, 0.49, 0.01, 0.0155, 0.003, 0.0039, 2e-5, 1e-5] {
        for count in [1_900, 2_100, 40_000] {
            let keys = hashes(count, count);
            let filter = build(rate, Kernel::default(), &keys);
            let view = FilterView::new_prechecked(filter.as_bytes()).unwrap();
            let keys = keys.into_iter().map(KeyHash::from_xxh64);
            assert!(keys.clone().all(|key| filter.may_contain_hash(key) && view.may_contain_hash(key)));
            filter.verify_hashes(keys).unwrap();
        }
    }
}

#[test]
fn a_crowd_of_chosen_keys_raises_the_rate_only_around_itself() {
    for crowd in [100, 2_000, 20_000] {
        let chosen = hashes(8, crowd).into_iter().map(|hash| hash >> 24 | 1 << 62);
        let keys: Vec<_> = hashes(9, 500_000).into_iter().chain(chosen).collect();
        let filter = build(0.01, Kernel::default(), &keys);
        filter.verify_hashes(keys.into_iter().map(KeyHash::from_xxh64)).unwrap();
        let rate = Naive::of(&filter).exact_rate(50_000);
        assert!(rate < 0.0115, "{crowd} chosen keys: {rate}");
    }
}

#[test]
fn the_windows_of_the_largest_sets_all_get_their_room() {
    for (round, rate) in (0..12).zip([0.5, 0.01, 1.0 / 65_536.0, 1e-7].into_iter().cycle()) {
        // Counts as chance gives them: the sum of twelve even draws is nearly normal.
        let (windows, deviation) = (60_000, 32_768_f64.sqrt());
        let draw = |index: u64| noise(round << 32 | index) as f64 / u64::MAX as f64;
        let normal = |window: u64| (0..12).map(|index| draw(12 * window + index)).sum::<f64>() - 6.0;
        let mut counts: Vec<_> =
            (0..windows).map(|window| (32_767.5 + deviation * normal(window)) as usize).collect();
        // The total must give this number of windows.
        let (total, wanted) = (counts.iter().sum::<usize>(), 32_768 * counts.len());
        (0..total.abs_diff(wanted)).for_each(|index| {
            let count = &mut counts[index * 7_919 % windows as usize];
            *count = if total > wanted { *count - 1 } else { *count + 1 };
        });
        assert_eq!(windows_for(wanted), counts.len());
        let (width, mut borders) = (Width::of(Sizing::Rate(rate)), vec![0; counts.len() + 1]);
        place_windows(&width.layout(wanted as u64), width.tail(), |window| counts[window], &mut borders);
        for (pair, &count) in borders.windows(2).zip(&counts) {
            assert!((pair[1] - pair[0]) as usize * GROUP_SLOTS >= count + 64, "{rate}: {pair:?} for {count}");
        }
    }
}

#[test]
fn no_block_is_larger_than_a_stretched_ribbon_up_to_16_columns() {
    // The fewest bytes that a stretched ribbon took: each window of 256 buckets had its own spare slots.
    let stretched = |layout: Layout, keys: u64| {
        let (buckets, columns) = (keys.div_ceil(128), u64::from(layout.columns));
        let windows = buckets.div_ceil(256);
        let spare = (keys / 128).saturating_sub(7 * windows + windows - 1) + windows * (columns + 17);
        let groups = (keys + spare).div_ceil(32).max(3) as u32;
        Layout { groups, ..layout }.payload_len(buckets + 6 * buckets.div_ceil(32))
    };
    for rate in [0.5, 0.01, 1.0 / 256.0, 1e-3, 1.0 / 65_536.0] {
        for keys in
            (1..100_000).chain((17..31).flat_map(|power| [1 << power, (1 << power) + 1, 3 << (power - 1)]))
        {
            let layout = Width::of(Sizing::Rate(rate)).layout(keys);
            assert!(
                layout.payload_len(layout.buckets.into()) <= stretched(layout, keys),
                "{rate}, {keys} keys"
            );
        }
    }
}
