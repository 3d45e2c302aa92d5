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
        let terms = std::array::from_fn(|lane| noise(!self.0 - lane as u64));
        let (mut sums, mut positions) =
            (std::array::from_fn(|lane| words[lane] ^ terms[lane]), [1000; LANES]);
        let moved = lanes.advance(&mut sums, terms, &mut positions);
        for (lane, word) in words.into_iter().enumerate() {
            let skip = word.trailing_zeros() % 64;
            assert_eq!((sums[lane], positions[lane]), (word >> skip, 1000 + skip), "{words:x?}");
            assert_eq!(moved.stopped >> lane & 1 == 1, skip == 0);
        }
        assert_eq!(moved.saw_zero, words.contains(&0));

        for word in words.into_iter().chain([u64::MAX]) {
            for (place, rank) in (0..64).filter(|place| word >> place & 1 == 1).zip(0..) {
                assert_eq!(lanes.nth_one(word, rank), place);
            }
        }

        let halves = words.map(|word| (word >> 32) as u32);
        let parities = lanes.parity_on_top(lanes.set(halves));
        for (lane, half) in halves.into_iter().enumerate() {
            let only = |word| lanes.set(std::array::from_fn(|other| if other == lane { word } else { 0 }));
            assert_eq!(lanes.tops_disjoint(parities, only(u32::MAX)), half.count_ones() % 2 == 0);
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
