//! Damaged and hostile blocks.

use std::assert_matches;
use std::sync::atomic::{AtomicBool, Ordering};

use segfilter::{Checksum, Error, Filter, Inspection, Kernel, KeyHash, Policy};

use crate::support::{HEADER_LEN, build, each_kind, edited, policies, random, reseal};

fn with_and_without_zstd(policies: impl Iterator<Item = Policy>) -> Vec<Vec<u8>> {
    let policies = policies.flat_map(|policy| [Some(policy), policy.with_zstd().ok()]).flatten();
    policies.map(|policy| build(policy, 0..200_u64).as_bytes().to_vec()).collect()
}

#[test]
fn every_flipped_bit_and_every_cut_is_reported_as_damage() {
    for block in with_and_without_zstd(each_kind()) {
        for bit in 0..8 * block.len() {
            let mut damaged = block.clone();
            damaged[bit / 8] ^= 1 << (bit % 8);
            assert_matches!(Filter::new(damaged), Err(Error::Damaged(_) | Error::NotAFilter), "bit {bit}");
        }
        for len in 0..block.len() {
            assert_matches!(Filter::new_prechecked(&block[..len]), Err(Error::Damaged(_)), "{len} bytes");
        }
        assert_matches!(Filter::new([&block[..], &[0]].concat()), Err(Error::Damaged(_)));
    }
}

#[test]
fn whatever_opens_after_a_mutation_can_be_probed() {
    let hashes: Vec<_> = (0..64).map(random).chain([0, u64::MAX]).map(KeyHash::from_xxh64).collect();
    let (mut opened, mut refused) = (0, 0);
    // A larger ribbon is probed in another way, and so is a stretched one.
    let larger = build(Policy::default(), 0..2_100_u64).as_bytes().to_vec();
    let stretched = std::fs::read("formats/golden/filters/valid/ribbon-fractional.1000.segf").unwrap();
    for (which, block) in with_and_without_zstd(policies()).into_iter().chain([larger, stretched]).enumerate()
    {
        for round in 0..1_500 {
            let mut block = edited(&block, 8, &[4]);
            for change in 0..=round % 3 {
                let pick = random((which as u64) << 32 | round << 2 | change);
                // The header, or the end, where the ribbon's table is.
                let at = if pick & 1 == 0 {
                    4 + (pick >> 8) as usize % 56
                } else {
                    block.len() - 1 - (pick >> 8) as usize % 24
                };
                block[at] =
                    [0, 1, 0xFF, block[at].wrapping_add(1), (pick >> 40) as u8][(pick >> 32) as usize % 5];
            }
            reseal(&mut block);
            for kernel in Kernel::available() {
                let view = Filter::options().kernel(kernel).view_prechecked(&block);
                let Ok(filter) = Filter::options().kernel(kernel).new_filter(&block) else {
                    assert!(view.is_err());
                    refused += 1;
                    continue;
                };
                let mut answers = vec![false; hashes.len()];
                filter.may_contain_batch(&hashes, &mut answers);
                match view {
                    Ok(view) => {
                        assert!(hashes.iter().map(|&hash| view.may_contain_hash(hash)).eq(answers.clone()))
                    }
                    Err(error) => assert_matches!(error, Error::Unsupported(_)),
                }
                assert!(hashes.iter().map(|&hash| filter.may_contain_hash(hash)).eq(answers));
                assert!((0.0..=1.0).contains(&filter.expected_rate()), "{}", filter.describe());
                opened += 1;
            }
        }
    }
    assert!(opened > 10_000 && refused > 5_000, "{opened} opened, {refused} refused");
}

#[test]
fn bytes_that_change_between_calls_are_read_once() {
    struct Fickle(Vec<u8>, AtomicBool);
    impl AsRef<[u8]> for Fickle {
        fn as_ref(&self) -> &[u8] {
            if self.1.swap(true, Ordering::Relaxed) { &[] } else { &self.0 }
        }
    }
    let block = build(Policy::default(), 0..1_000_u64).as_bytes().to_vec();
    Filter::new(Fickle(block, AtomicBool::new(false))).unwrap().verify_keys(0..1_000_u64).unwrap();
}

#[cfg(feature = "zstd")]
#[test]
fn the_inflated_size_is_bounded_before_anything_is_allocated() {
    let filter = build("fuse:zstd".parse().unwrap(), 0..1_000_u64);
    assert_matches!(
        Filter::options().inflate_limit(1_000).new_filter(filter.as_bytes()),
        Err(Error::Limit(_))
    );
    assert_matches!(Filter::new(edited(filter.as_bytes(), 41, &[1])), Err(Error::Limit(_)));
    assert_matches!(Filter::new(edited(filter.as_bytes(), 39, &[1])), Err(Error::Damaged(_)));
}

#[test]
fn inspection_tells_which_part_is_damaged() {
    use Checksum::{Bad, Good, Incomplete};
    let block = build(Policy::default(), 0..100_u64).as_bytes().to_vec();
    let flipped = |at: usize| [&block[..at], &[!block[at]], &block[at + 1..]].concat();
    for (damaged, states) in [
        (flipped(50), (Bad, Good)),
        (flipped(HEADER_LEN), (Good, Bad)),
        (block[..70].to_vec(), (Good, Incomplete)),
    ] {
        let found = Inspection::of(&damaged).unwrap();
        assert_eq!(((found.header_checksum, found.payload_checksum), found.keys), (states, 100));
        assert!(found.filter.is_err());
    }
}
