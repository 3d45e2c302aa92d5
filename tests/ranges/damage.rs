//! Damaged blocks are refused, and never read out of bounds if their checksum is skipped.

use std::assert_matches;

use segfilter::range::RangeFilter;
use segfilter::{Builder, Error, Policy};

use crate::build;
use crate::common::random;
use crate::shapes::{DECIMALS, Key, NAMES, name};

fn samples() -> Vec<(RangeFilter<'static>, Vec<Key>)> {
    let words: Vec<Key> = (0..100).map(|seed| name(seed, 1).into()).collect();
    let sets = [(12.0, DECIMALS.present(1100)), (16.0, NAMES.present(300)), (100.0, words)];
    let integers = (build(12.0, random(1).take(1100)), Vec::new());
    sets.into_iter().map(|(bits, keys)| (build(bits, &keys), keys)).chain([integers]).collect()
}

#[test]
fn every_flipped_bit_and_every_cut_is_an_error() {
    for (filter, _) in samples() {
        let mut block = filter.as_bytes().to_vec();
        for bit in 0..8 * block.len() {
            block[bit / 8] ^= 1 << (bit % 8);
            assert!(RangeFilter::new(&block).is_err(), "bit {bit}");
            block[bit / 8] ^= 1 << (bit % 8);
        }
        assert!((0..block.len()).all(|len| RangeFilter::new_prechecked(&block[..len]).is_err()));
    }
}

#[test]
fn nonsense_in_a_payload_that_is_not_checked_never_panics() {
    for (filter, keys) in samples() {
        let (mut opened, len) = (0, filter.as_bytes().len());
        for (at, pick) in (64..len).cycle().zip(random(2)).take(4 * len) {
            let mut block = filter.as_bytes().to_vec();
            let run = &mut block[at..len.min(at + [1, 1, 2, 9][pick as usize % 4])];
            run.fill([0, 0xFF, (pick >> 8) as u8][(pick >> 16) as usize % 3]);
            let Ok(damaged) = RangeFilter::new_prechecked(&block) else { continue };
            opened += 1;
            for pair in keys.windows(2).step_by(keys.len() / 12 + 1) {
                damaged.may_contain_range(&pair[0]..&pair[1]);
                damaged.may_contain_prefix(&pair[0]);
            }
            random(pick).take(12).for_each(|low| _ = damaged.may_contain_range(low..=low | pick >> 12));
            damaged.describe();
        }
        assert!(opened > 3 * len);
    }
}

#[test]
fn a_block_answers_the_same_at_any_alignment() {
    let (filter, keys) = &samples()[1];
    for offset in 0..64 {
        let shifted = [&vec![0; offset], filter.as_bytes()].concat();
        RangeFilter::new(&shifted[offset..]).unwrap().verify_keys(keys).unwrap();
    }
}

#[test]
fn point_and_range_filters_do_not_open_as_each_other() {
    let mut builder = Builder::new(Policy::default());
    builder.add("key");
    let (point, range) = (builder.finish().unwrap(), build(12.0, ["key"]));
    assert_matches!(
        RangeFilter::new(point.as_bytes()),
        Err(Error::Mismatch(why)) if why.contains("point filter")
    );
    assert_matches!(
        segfilter::Filter::new(range.as_bytes()),
        Err(Error::Mismatch(why)) if why.contains("range")
    );
    assert!(RangeFilter::is_range_block(range.as_bytes()) && !RangeFilter::is_range_block(point.as_bytes()));
}
