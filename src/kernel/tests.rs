//! Each kernel's operations against plain arithmetic.

use super::*;
use crate::key::mix::noise;

struct Compare(u64);

impl Task for Compare {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self, lanes: L) {
        // Every count of trailing zeros, and zero itself, in every lane.
        let words: [u64; LANES] = std::array::from_fn(|lane| {
            let random = noise(8 * self.0 + lane as u64);
            let rare_shift = if self.0.is_multiple_of(3) { (random >> 40) % 66 } else { 0 };
            random.unbounded_shl(rare_shift as u32)
        });
        // Every length of list, with rows that meet what leaves each of those words as their sum.
        let (mut rows, mut expected) = (Rows::new(), Vec::new());
        rows.len = self.0 as usize % (Rows::CAPACITY + 1);
        for index in 0..rows.len {
            let (sum, slot) = (words[index % LANES], 101 * index as u32);
            (rows.words[index], rows.slots[index]) = (noise(!self.0 - index as u64) | 1, slot);
            if sum != 0 && sum % 2 == 0 {
                expected.push((sum >> sum.trailing_zeros(), slot + sum.trailing_zeros()));
            }
        }
        let saw_zero = words[..rows.len.min(LANES)].contains(&0);
        lanes.step_rows(&mut rows, |slot, row| row ^ words[slot / 101 % LANES]);
        assert_eq!(rows.words.into_iter().zip(rows.slots).take(rows.len).collect::<Vec<_>>(), expected);
        assert_eq!(rows.saw_zero, saw_zero);

        for word in words.into_iter().chain([u64::MAX]) {
            for (place, rank) in (0..64).filter(|place| word >> place & 1 == 1).zip(0..) {
                assert_eq!(lanes.nth_one(word, rank), place);
            }
        }

        let halves = words.map(|word| (word >> 32) as u32);
        let masks = std::array::from_fn(|bit| noise(!self.0 ^ bit as u64));
        let parities =
            words.map(|word| (0..8).map(|bit| ((word & masks[bit]).count_ones() % 2) << bit).sum());
        let found = lanes.parities([lanes.set(words.map(|word| word as u32)), lanes.set(halves)], &masks);
        assert_eq!(lanes.to_bytes(found), lanes.to_bytes(lanes.set(parities)));
        for (lane, half) in halves.into_iter().enumerate() {
            let only = |word| lanes.set(std::array::from_fn(|other| if other == lane { word } else { 0 }));
            assert_eq!(lanes.all_even(lanes.set(halves), only(u32::MAX)), half.count_ones() % 2 == 0);
            assert_eq!(lanes.covers(lanes.set(halves), only(0b101)), half & 0b101 == 0b101);
        }
    }
}

#[test]
fn every_kernel_agrees_with_plain_arithmetic() {
    for kernel in Kernel::available() {
        (0..5_000).for_each(|round| kernel.run(Compare(round)));
    }
}

/// Lets a run under an emulator prove which kernels it covered.
#[test]
fn the_expected_kernels_are_available() {
    let expected = std::env::var("SEGFILTER_EXPECT_KERNEL").unwrap_or_else(|_| "portable".into());
    assert!(Kernel::available().any(|kernel| kernel.name() == expected), "this CPU has no {expected}");
    assert_eq!(Kernel::available().next(), Some(Kernel::default()));
}
