//! The ribbon against a naive oracle, and rates too small to sample.

use super::buckets::{self, Table};
use super::layout::{GROUP_SLOTS, Layout};
use super::row_of;
use crate::key::mix::noise;
use crate::{Builder, Filter, Kernel, KeyHash, Kind, Policy};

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
        Self {
            layout: Layout::decode(&stored.geometry, stored.keys, stored.payload.len()).unwrap(),
            payload: stored.payload,
        }
    }

    fn start(&self, hash: u64) -> usize {
        let table = Table::new(&self.payload[self.layout.words_len() as usize..], self.layout.buckets.into());
        table.start_slot(hash).min(self.layout.starts() - 1) as usize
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
        (0.003, 700),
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
                for hash in keys.iter().copied().take(40).chain(hashes(0, 10)).chain([0, u64::MAX]) {
                    assert_eq!(
                        spoilt.may_contain_hash(KeyHash::from_xxh64(hash)),
                        Naive::of(&spoilt).may_contain(hash)
                    );
                }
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
        for rate in [0.5, 0.3, 0.06, 0.01, 1.0 / 128.0, 1.0 / 256.0, 1e-3, 1.0 / 65_536.0, 1e-6, 1e-7] {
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
    // All in one bucket, one record and one window; and at the very end.
    for (shift, offset) in [(40, 0), (5, 0), (2, 0), (30, u64::MAX << 34)] {
        let mut keys: Vec<_> = hashes(7, 150_000).into_iter().map(|hash| (hash >> shift) | offset).collect();
        let filter = build(0.01, Kernel::default(), &keys);
        filter.verify_hashes(keys.iter().copied().map(KeyHash::from_xxh64)).unwrap();
        keys.reverse();
        assert!(build(0.01, Kernel::PORTABLE, &keys).as_bytes() == filter.as_bytes());
    }
}

#[test]
fn a_record_keeps_any_edges_in_order_and_within_their_range() {
    for round in 0..2_000 {
        let widest = 1 << (round % 13);
        let mut edges = vec![noise(round) as u32 % 1_000];
        for bucket in 0..=round % 32 {
            let width =
                noise(round << 8 | bucket) as u32 % widest * u32::from(noise(round + bucket) > u64::MAX / 4);
            edges.push(edges[bucket as usize] + width);
        }
        let (mut record, buckets) = ([0; buckets::RECORD_LEN], edges.len() - 1);
        buckets::write_record(&edges, &mut record);
        for bucket in 0..buckets {
            let (first, len) = buckets::extent(&record, bucket);
            assert!(
                first >= edges[0] && u64::from(first) + u64::from(len) <= edges[buckets].into(),
                "{edges:?}"
            );
            assert!(widest > 16 || (first, first + len) == (edges[bucket], edges[bucket + 1]));
        }
    }
}
