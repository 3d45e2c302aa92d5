//! The time to build and ask a filter of random integers.

use std::hint::black_box;

use crate::common::{at_least, race, random};
use crate::shapes::{is_empty, rate};
use crate::{NARROW, SIZES, build};

const BITS: u8 = 12;
const QUESTIONS: usize = 200_000;

pub fn sorted_keys(count: usize) -> Vec<u64> {
    let mut keys: Vec<_> = random(1).take(count).collect();
    keys.sort_unstable();
    keys
}

/// Both ends are included, and they are up to `width` mean gaps apart.
pub fn empty_ranges(keys: &[u64], width: f64, count: usize) -> Vec<(u64, u64)> {
    let widest = ((u64::MAX / keys.len() as u64) as f64 * width) as u64;
    let ranges = random(2).zip(random(3)).map(|(low, span)| (low, low.saturating_add(span % widest)));
    ranges.filter(|(low, high)| is_empty(keys, low, high)).take(count).collect()
}

/// Gives the share of some ranges that pass.
type Built = Box<dyn Fn(&[(u64, u64)]) -> f64>;

struct Contestant {
    name: &'static str,
    most_keys: usize,
    build: fn(&[u64]) -> Built,
}

const CONTESTANTS: &[Contestant] = &[
    Contestant {
        name: "segfilter",
        most_keys: usize::MAX,
        build: |keys| {
            let filter = build(BITS.into(), keys);
            Box::new(move |ranges| rate(ranges, |(low, high)| filter.may_contain_range(low..=high)))
        },
    },
    // In this space it cannot tell ranges this wide apart, and it loses keys on them. It is here for its speed.
    #[cfg(integer_peers)]
    Contestant {
        name: "grafite",
        most_keys: usize::MAX,
        build: |keys| {
            let hasher =
                grafite::PairwiseIndependentHasher::new_with_reduced((keys.len() as u64) << (BITS - 2));
            let filter = grafite::RangeFilter::new(keys.iter().copied(), hasher);
            // A range that it can serve, so that every question reaches its search.
            Box::new(move |ranges| rate(ranges, |&&(low, _)| filter.query(low..=low + 1)))
        },
    },
    // Its build takes time that grows with the square of the keys.
    #[cfg(integer_peers)]
    Contestant {
        name: "range-filters",
        most_keys: 100_000,
        build: |keys| {
            let filter = range_filters::diva::Diva::new_with_keys(keys, 1024, 0.01);
            Box::new(move |ranges| rate(ranges, |&&(low, high)| filter.range_query(low, high)))
        },
    },
];

pub fn run() {
    println!("{:14} {:>9}  build ns/key: shuffled  sorted  query ns  percent passed", "", "keys");
    for count in SIZES {
        let (shuffled, sorted) = (random(1).take(count).collect::<Vec<_>>(), sorted_keys(count));
        let ranges = empty_ranges(&sorted, NARROW, QUESTIONS);
        let contestants: Vec<_> =
            CONTESTANTS.iter().filter(|contestant| count <= contestant.most_keys).collect();
        let built: Vec<_> = contestants.iter().map(|contestant| (contestant.build)(&sorted)).collect();
        let time = |rounds: usize, items: usize, work: &dyn Fn(usize)| -> Vec<f64> {
            let mut jobs: Vec<_> = (0..contestants.len()).map(|index| move || work(index)).collect();
            let mut jobs: Vec<_> = jobs.iter_mut().map(|job| job as &mut dyn FnMut()).collect();
            race(rounds, &mut jobs).into_iter().map(|time| time / items as f64).collect()
        };
        let rounds = (3_000_000 / count).clamp(3, 20);
        let times = [
            time(rounds, count, &|index| drop(black_box((contestants[index].build)(&shuffled)))),
            time(rounds, count, &|index| drop(black_box((contestants[index].build)(&sorted)))),
            time(7, QUESTIONS, &|index| _ = black_box(built[index](&ranges))),
        ];
        for (index, Contestant { name, .. }) in contestants.iter().enumerate() {
            let ([shuffled, sorted, query], passed) =
                (times.each_ref().map(|all| all[index]), built[index](&ranges));
            println!("{name:14} {count:9} {shuffled:23.1} {sorted:7.1} {query:9.1} {:15.2}", 100.0 * passed);
        }
        for (work, times) in ["build of shuffled keys", "build of sorted keys", "query"].iter().zip(times) {
            if let Some(fastest) = times[1..].iter().copied().reduce(f64::min) {
                at_least(
                    format!("{count} integers, {work}, speed over the fastest peer"),
                    fastest / times[0],
                    2.0,
                );
            }
        }
    }
    if CONTESTANTS.len() == 1 {
        println!("for the peers and the goals, set RUSTFLAGS='--cfg integer_peers'");
    }
}
