//! What cannot be provoked through RocksDB: corrupted memory, and blocks that pass its checksum.

use super::block::{self, Block};
use super::callbacks::contain;
use super::collector::Collector;
use super::faults::{Fault, faults};
use crate::key::mix::noise;
use crate::{Error, Kind, Policy};

fn keys(count: u32) -> impl Iterator<Item = [u8; 4]> {
    (0..count).map(u32::to_be_bytes)
}

fn built(policy: Policy, count: u32) -> (Collector, Vec<u8>) {
    let mut collector = Collector::new(policy, true);
    keys(count).for_each(|key| collector.add(&key));
    let bytes = collector.build().unwrap().to_vec();
    collector.reset();
    (collector, bytes)
}

fn policies() -> impl Iterator<Item = Policy> {
    Kind::ALL.iter().map(|&kind| Policy::with_rate(kind, 0.01).unwrap())
}

#[test]
fn verification_finds_a_bit_flipped_after_solving() {
    let (collector, mut bytes) = built(Policy::default(), 5000);
    collector.verify(&bytes).unwrap();
    bytes[1000] ^= 1;
    assert!(matches!(collector.verify(&bytes), Err(Error::KeysLost { .. })));
}

#[test]
fn a_key_that_was_not_added_fails_its_block_alone() {
    let mut collector = Collector::new(Policy::default(), false);
    collector.mark_incomplete();
    assert!(collector.len() > 0 && collector.build().is_err());
    collector.reset();
    collector.add(b"key");
    assert!(Block::open(collector.build().unwrap()).unwrap().unwrap().may_contain(b"key"));
}

#[test]
fn a_panic_is_stopped_and_counted() {
    let before = faults().unreadable;
    assert_eq!(contain(Fault::Unreadable, || -> bool { panic!("on purpose") }), None);
    assert!(faults().unreadable > before);
}

#[test]
fn partitions_fit_the_size_asked_for() {
    for (policy, size) in policies().flat_map(|policy| [(policy, 512), (policy, 4096)]) {
        let (_, bytes) = built(policy, block::keys_for(&policy, size) as u32);
        assert!((size * 3 / 4..=size).contains(&(bytes.len() as u64)), "{policy}: {} bytes", bytes.len());
    }
}

#[test]
fn the_bytes_are_as_the_format_says() {
    for policy in policies() {
        let mut builder = crate::Builder::new(policy);
        builder.extend(keys(300));
        let filter = builder.finish().unwrap();
        let (header, payload) = filter.as_bytes().split_at(64);
        let fields = [&header[42..60], &header[24..28], b"\0SG\x01", &header[7..8]].concat();
        let len = (payload.len() as u32 + 31).to_le_bytes();
        let checksum = crc32fast::hash(&[&len[..], &fields].concat()).to_le_bytes();
        assert_eq!(built(policy, 300).1, [payload, &checksum, &fields].concat());
    }
}

#[test]
fn a_cut_or_mutated_block_never_panics() {
    for policy in policies() {
        let (_, whole) = built(policy, 300);
        for len in 0..whole.len() {
            assert!(Block::open(&whole[whole.len() - len..]).is_err(), "{policy}: the last {len} bytes");
        }
        for bit in 0..31 * 8 {
            let mut bytes = whole.clone();
            bytes[whole.len() - 1 - bit / 8] ^= 1 << (bit % 8);
            assert!(!matches!(Block::open(&bytes), Ok(Some(_))), "{policy}: bit {bit} of the footer");
        }
        let mut opened = 0;
        for random in (0..5000).map(noise) {
            let mut bytes = whole.clone();
            let reach = if random & 1 == 0 { 27 } else { whole.len() };
            bytes[whole.len() - 1 - (random >> 32) as usize % reach] = (random >> 8) as u8;
            block::seal(&mut bytes);
            if let Ok(Some(block)) = Block::open(&bytes) {
                opened += 1;
                std::hint::black_box(keys(50).filter(|key| block.may_contain(key)).count());
            }
        }
        assert!((1000..5000).contains(&opened), "{policy}: {opened}");
    }
}
