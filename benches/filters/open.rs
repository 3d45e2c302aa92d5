//! The cost of opening a block.

use std::hint::black_box;

use segfilter::{Filter, Kernel, Kind};

use crate::common::{at_most, race};
use crate::contestants::{build, keys, policy};

/// Nanoseconds for one call of each.
fn time_each<const N: usize>(bytes: usize, calls: [&dyn Fn(); N]) -> Vec<f64> {
    let repeats = (4_000_000 / bytes).max(1);
    let mut loops = calls.map(|call| move || (0..repeats).for_each(|_| call()));
    let times = race(15, &mut loops.each_mut().map(|run| run as &mut dyn FnMut()));
    times.into_iter().map(|time| time / repeats as f64).collect()
}

fn open(block: &[u8]) {
    black_box(Filter::new(black_box(block)).unwrap());
}

pub fn verified() {
    for count in crate::key_counts() {
        let filter = build(policy(Kind::Ribbon), Kernel::default(), &keys(count));
        let block = filter.as_bytes();
        let checksum = || _ = black_box(crc32fast::hash(black_box(block)));
        let prechecked = || drop(black_box(Filter::new_prechecked(black_box(block)).unwrap()));
        let times = time_each(block.len(), [&|| open(block), &checksum, &prechecked]);
        println!(
            "{count} keys, ns: verified {:.0}, crc32fast {:.0}, prechecked {:.0}",
            times[0], times[1], times[2]
        );
        at_most(format_args!("verified open, of crc32fast's time, {count} keys"), times[0] / times[1], 1.2);
    }
}

pub fn compressed() {
    for count in [10_000, 1_000_000] {
        for &kind in Kind::ALL {
            let [plain, packed] = [policy(kind), policy(kind).with_zstd().unwrap()]
                .map(|policy| build(policy, Kernel::default(), &keys(count)));
            let (plain, packed) = (plain.as_bytes(), packed.as_bytes());
            let times = time_each(plain.len(), [&|| open(plain), &|| open(packed)]);
            let saved = 100.0 * (1.0 - packed.len() as f64 / plain.len() as f64);
            let (plain_us, packed_us) = (times[0] / 1e3, times[1] / 1e3);
            println!(
                "{kind}, {count} keys: zstd saves {saved:.1}%; opens in {packed_us:.1} us, plain in {plain_us:.1}"
            );
        }
    }
}
