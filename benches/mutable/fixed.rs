//! `Bloom` beside fastbloom at one rate, key hashing included.

use std::hint::black_box;

use fastbloom::BloomFilter;
use segfilter::KeyHash;
use segfilter::mutable::Bloom;

use crate::common::{at_least, race};
use crate::{PROBES, RATE, SIZES, keys, passing};

pub fn run() {
    let absent = keys(1, PROBES);
    for size in SIZES {
        let present = keys(2, size);
        let mut ours = Bloom::new(size as u64, RATE).unwrap();
        let mut batched = Bloom::new(size as u64, RATE).unwrap();
        let mut theirs = BloomFilter::with_false_pos(RATE).expected_items(size);
        // fastbloom hashes with SipHash by default. Handing it our hashes shows what is left without that.
        let mut same_hash = theirs.clone();
        let inserts = race(
            (20_000_000 / size).clamp(3, 200),
            &mut [
                &mut || {
                    ours.clear();
                    passing(&present, |key| ours.insert(key));
                },
                &mut || {
                    batched.clear();
                    black_box(batched.insert_batch(&present));
                },
                &mut || {
                    theirs.clear();
                    // As a number, which SipHash takes faster than bytes after their length.
                    passing(&present, |key| theirs.insert(&u128::from_le_bytes(*key)));
                },
                &mut || {
                    same_hash.clear();
                    passing(&present, |key| same_hash.insert_hash(KeyHash::of(key).to_bits()));
                },
            ],
        );
        assert!(ours == batched && passing(&present, |key| ours.may_contain(key)) == size);

        let (mut our_passes, mut their_passes) = (0, 0);
        let probes = race(
            7,
            &mut [
                &mut || our_passes = passing(&absent, |key| ours.may_contain(key)),
                &mut || drop(black_box(ours.may_contain_batch(&absent))),
                &mut || their_passes = passing(&absent, |key| theirs.contains(&u128::from_le_bytes(*key))),
                &mut || _ = passing(&absent, |key| same_hash.contains_hash(KeyHash::of(key).to_bits())),
            ],
        );

        println!("{size} keys: ours, ours in a batch, fastbloom, fastbloom given XXH3 hashes");
        let each =
            |times: &[f64], count: usize| times.iter().map(|time| time / count as f64).collect::<Vec<_>>();
        println!("  insert ns {:.1?}, absent probe ns {:.1?}", each(&inserts, size), each(&probes, PROBES));
        println!(
            "  bits/key {:.2?}, false positives % {:.2?}",
            each(&[ours.shape().bits() as f64, theirs.num_bits() as f64], size),
            each(&[our_passes as f64, their_passes as f64], PROBES / 100),
        );
        at_least(format_args!("absent probe over fastbloom, {size} keys"), probes[2] / probes[0], 1.5);
        at_least(format_args!("insert over fastbloom, {size} keys"), inserts[2] / inserts[0], 1.0);
        if size == 10_000_000 {
            at_least(format_args!("batched probe over fastbloom, {size} keys"), probes[2] / probes[1], 2.0);
            at_least(
                format_args!("batched insert over fastbloom, {size} keys"),
                inserts[2] / inserts[1],
                2.0,
            );
        }
    }
}
