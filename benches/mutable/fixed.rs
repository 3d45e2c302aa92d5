//! `Bloom` beside fastbloom at one rate. Both are given the same XXH3 hashes, made beforehand.

use std::hint::black_box;

use fastbloom::BloomFilter;
use segfilter::KeyHash;
use segfilter::mutable::Bloom;

use crate::common::{at_least, race};
use crate::{PROBES, RATE, SIZES, keys, passing};

fn hashes(seed: u64, count: usize) -> Vec<KeyHash> {
    keys(seed, count).iter().map(KeyHash::of).collect()
}

pub fn run() {
    let absent = hashes(1, PROBES);
    for size in SIZES {
        let present = hashes(2, size);
        let mut ours = Bloom::new(size as u64, RATE).unwrap();
        let mut theirs = BloomFilter::with_false_pos(RATE).expected_items(size);
        // A batch of inserts takes keys, so this one's time includes hashing them.
        let (mut batched, present_keys) = (Bloom::new(size as u64, RATE).unwrap(), keys(2, size));
        let inserts = race(
            (20_000_000 / size).clamp(5, 200),
            &mut [
                &mut || {
                    ours.clear();
                    passing(&present, |&hash| ours.insert_hash(hash).unwrap());
                },
                &mut || {
                    batched.clear();
                    black_box(batched.insert_batch(&present_keys));
                },
                &mut || {
                    theirs.clear();
                    passing(&present, |hash| theirs.insert_hash(hash.to_bits()));
                },
            ],
        );
        assert!(ours == batched && passing(&present, |&hash| ours.may_contain_hash(hash)) == size);

        let (mut our_passes, mut their_passes) = (0, 0);
        let probes = race(
            7,
            &mut [
                &mut || our_passes = passing(&absent, |&hash| ours.may_contain_hash(hash)),
                &mut || drop(black_box(ours.may_contain_batch(&absent))),
                &mut || their_passes = passing(&absent, |hash| theirs.contains_hash(hash.to_bits())),
            ],
        );

        println!("{size} keys: ours, ours in a batch, fastbloom");
        let each =
            |times: &[f64], count: usize| times.iter().map(|time| time / count as f64).collect::<Vec<_>>();
        println!("  insert ns {:.1?}, absent probe ns {:.1?}", each(&inserts, size), each(&probes, PROBES));
        println!(
            "  bits/key {:.2?}, false positives % {:.2?}",
            each(&[ours.shape().bits() as f64, theirs.num_bits() as f64], size),
            each(&[our_passes as f64, their_passes as f64], PROBES / 100),
        );
        at_least(format_args!("absent probe over fastbloom, {size} keys"), probes[2] / probes[0], 1.7);
        at_least(format_args!("insert over fastbloom, {size} keys"), inserts[2] / inserts[0], 1.2);
    }
}
