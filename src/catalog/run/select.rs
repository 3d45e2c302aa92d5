//! Finding a word's nth one, with the CPU's own instruction where it has one.
#![allow(unsafe_code, reason = "kernels")]

use std::hint::select_unpredictable;

pub(in crate::catalog) trait Select: Copy {
    /// The place of the one that has `rank` ones below it. There must be such a one.
    fn select(self, word: u64, rank: u32) -> u32;
}

/// Work to compile for each [`Select`]. `run` and all that it calls must be `#[inline(always)]`.
pub(in crate::catalog) trait Search {
    type Output;
    fn run(self, select: impl Select) -> Self::Output;
}

#[derive(Clone, Copy)]
pub(in crate::catalog) struct Portable;

impl Select for Portable {
    #[inline(always)]
    fn select(self, word: u64, mut rank: u32) -> u32 {
        let mut place = 0;
        for width in [32, 16, 8, 4, 2, 1] {
            let below = (word >> place << (64 - width)).count_ones();
            let above = (place + width, rank.wrapping_sub(below));
            (place, rank) = select_unpredictable(rank >= below, above, (place, rank));
        }
        place
    }
}

/// The best [`Select`] that this CPU has.
#[derive(Clone, Copy)]
pub(in crate::catalog) struct Fastest {
    #[cfg(target_arch = "x86_64")]
    bmi2: Option<x86::Bmi2>,
}

impl Fastest {
    pub fn detect() -> Self {
        Self {
            #[cfg(target_arch = "x86_64")]
            bmi2: x86::Bmi2::detect(),
        }
    }

    #[inline(always)]
    pub fn run<S: Search>(self, search: S) -> S::Output {
        #[inline(never)]
        fn portable<S: Search>(search: S) -> S::Output {
            search.run(Portable)
        }
        #[cfg(target_arch = "x86_64")]
        if let Some(bmi2) = self.bmi2 {
            return bmi2.run(search);
        }
        portable(search)
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use super::{Search, Select};

    /// Only `detect` makes one, so holding it proves that the CPU has the instructions.
    #[derive(Clone, Copy)]
    pub struct Bmi2(());

    impl Bmi2 {
        pub fn detect() -> Option<Self> {
            let bmi = is_x86_feature_detected!("bmi1") && is_x86_feature_detected!("bmi2");
            (bmi && is_x86_feature_detected!("popcnt")).then_some(Self(()))
        }

        #[inline(always)]
        pub fn run<S: Search>(self, search: S) -> S::Output {
            #[target_feature(enable = "bmi1,bmi2,popcnt")]
            fn compiled<S: Search>(proof: Bmi2, search: S) -> S::Output {
                search.run(proof)
            }
            // SAFETY: `self` proves that the CPU has these features.
            unsafe { compiled(self, search) }
        }
    }

    impl Select for Bmi2 {
        #[inline(always)]
        fn select(self, word: u64, rank: u32) -> u32 {
            // SAFETY: `self` proves BMI2.
            unsafe { std::arch::x86_64::_pdep_u64(1 << rank, word) }.trailing_zeros()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::key::mix::noise;

    struct EveryRank;

    impl Search for EveryRank {
        type Output = ();

        fn run(self, select: impl Select) {
            for word in (0..1000).map(noise).chain([1, 1 << 63, u64::MAX]) {
                for (place, rank) in (0..64).filter(|place| word >> place & 1 == 1).zip(0..) {
                    assert_eq!(select.select(word, rank), place);
                }
            }
        }
    }

    #[test]
    fn both_ways_agree_with_counting() {
        EveryRank.run(Portable);
        Fastest::detect().run(EveryRank);
    }
}
