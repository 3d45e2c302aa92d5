//! Bit stores of the user's own.

use std::assert_matches;
use std::collections::BTreeSet;

use segfilter::mutable::{BitStore, Bloom, KeyBits, PARAMETERS_LEN, Shape, StoredBloom};
use segfilter::scheme::{Bytes, Integers};
use segfilter::{Error, KeyHash, Result};

use super::*;

#[derive(Clone, Default)]
struct Sparse {
    bits: u64,
    set: BTreeSet<u64>,
    parameters: Option<[u8; PARAMETERS_LEN]>,
    calls: usize,
    offline: bool,
    drops_an_answer: bool,
}

impl Sparse {
    fn of(shape: Shape) -> Self {
        Self { bits: shape.bits(), ..Self::default() }
    }

    fn answer(
        &mut self,
        keys: KeyBits<'_>,
        each: fn(&mut BTreeSet<u64>, &[u64]) -> bool,
    ) -> Result<Vec<bool>> {
        self.calls += 1;
        if self.offline {
            return Err(Error::external("sparse store", "offline"));
        }
        Ok(keys.skip(self.drops_an_answer.into()).map(|key| each(&mut self.set, key)).collect())
    }
}

impl BitStore for Sparse {
    fn bits(&self) -> u64 {
        self.bits
    }
    fn keep_parameters(&mut self, proposed: [u8; PARAMETERS_LEN]) -> Result<[u8; PARAMETERS_LEN]> {
        Ok(*self.parameters.get_or_insert(proposed))
    }
    fn set(&mut self, keys: KeyBits<'_>) -> Result<Vec<bool>> {
        self.answer(keys, |set, key| key.iter().filter(|&&bit| set.insert(bit)).count() > 0)
    }
    fn test(&mut self, keys: KeyBits<'_>) -> Result<Vec<bool>> {
        self.answer(keys, |set, key| key.iter().all(|bit| set.contains(bit)))
    }
    fn clear(&mut self) -> Result<()> {
        self.set.clear();
        Ok(())
    }
    fn read(&mut self, bytes: &mut [u8]) -> Result<()> {
        bytes.fill(0);
        self.set.iter().for_each(|bit| bytes[(bit / 8) as usize] |= 1 << (bit % 8));
        Ok(())
    }
}

#[test]
fn a_store_gets_the_bits_of_a_filter_in_memory_in_few_calls() {
    let shape = Shape::new(70_000, 0.1).unwrap();
    let mut stored = StoredBloom::keyed(shape, Sparse::of(shape), SECRET).unwrap();
    let mut model = Bloom::keyed(shape, SECRET).unwrap();
    assert_eq!(stored.insert_batch(0..70_000_u64).unwrap(), model.insert_batch(0..70_000_u64));
    assert_eq!(
        stored.may_contain_batch(69_000..72_000_u64).unwrap(),
        model.may_contain_batch(69_000..72_000_u64)
    );
    assert_eq!(stored.store().calls, 3);
    assert_eq!(stored.snapshot().unwrap(), model);
    stored.clear().unwrap();
    assert!(!stored.may_contain(1_u64).unwrap() && stored.insert(1_u64).unwrap());
}

#[test]
fn a_batch_may_be_of_hashes_unless_the_filter_is_keyed() {
    let (shape, hashes) = (Shape::new(100, 0.001).unwrap(), ["a", "b"].map(KeyHash::of));
    let mut stored = StoredBloom::new(shape, Sparse::of(shape)).unwrap();
    stored.insert("a").unwrap();
    assert_eq!(stored.may_contain_batch(hashes).unwrap(), [true, false]);
    let mut keyed = StoredBloom::keyed(shape, Sparse::of(shape), SECRET).unwrap();
    assert_fails(keyed.may_contain_batch(hashes), "needs the key itself");
}

#[test]
fn a_faulty_store_is_an_error() {
    let shape = Shape::new(100, 0.01).unwrap();
    let over = |store| StoredBloom::<_, Bytes>::new(shape, store);
    assert_fails(over(Sparse { bits: 64, ..Sparse::default() }), "64 bits");
    assert_fails(over(Sparse { offline: true, ..Sparse::of(shape) }).unwrap().may_contain("a"), "offline");
    assert_fails(
        over(Sparse { drops_an_answer: true, ..Sparse::of(shape) }).unwrap().insert("a"),
        "0 answers",
    );
}

#[test]
fn positions_cover_a_filter_of_more_than_32_bits_evenly() {
    let shape = Shape::with_size(1 << 33, 8).unwrap();
    let mut stored = StoredBloom::new(shape, Sparse::of(shape)).unwrap();
    stored.insert_batch(0..10_000_u64).unwrap();
    let set = stored.into_store().set;
    for shift in [0, 15, 30] {
        for eighth in 0..8 {
            let found = set.iter().filter(|&bit| bit >> shift & 7 == eighth).count();
            assert!(found.abs_diff(10_000) < 400, "{found}");
        }
    }
}

#[test]
fn a_store_opens_only_under_the_parameters_of_its_bits() {
    let shape = Shape::with_size(128_000, 7).unwrap();
    let open = |shape, store: &Sparse, secret| match secret {
        None => StoredBloom::<_, Integers>::new(shape, store.clone()),
        Some(secret) => StoredBloom::keyed(shape, store.clone(), secret),
    };
    for (secret, without, with_another) in
        [(None, None, "not keyed"), (Some(SECRET), Some("is keyed"), "another secret")]
    {
        let mut filter = open(shape, &Sparse::of(shape), secret).unwrap();
        filter.insert_batch(0..1000_u64).unwrap();
        let store = filter.into_store();
        assert_eq!(
            open(shape, &store, secret).unwrap().may_contain_batch(0..1000_u64).unwrap(),
            [true; 1000]
        );

        assert_fails(open(Shape::with_size(128_000, 8).unwrap(), &store, secret), "7 hashes");
        assert_fails(open(shape, &store, Some(segfilter::Secret::new([7; 16]))), with_another);
        without.into_iter().for_each(|cause| assert_fails(open(shape, &store, None), cause));
        assert_fails(StoredBloom::<_, Bytes>::new(shape, store.clone()), "opened for bytes");
        // A store that takes its size from the caller, as the example's does.
        let larger = Shape::with_size(256_000, 7).unwrap();
        assert_fails(open(larger, &Sparse { bits: larger.bits(), ..store }, secret), "128000 bits");
    }
}

#[test]
fn bits_without_parameters_open_whole_and_get_the_golden_ones() {
    let golden =
        |name| std::fs::read(format!("{}/formats/golden/bloom/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap();
    // The block has a header and the secret, and then the bits that a store of version 1 has.
    let (block, shape) = (golden("keyed.segf"), Shape::new(100, 0.01).unwrap());
    let set = (0..shape.bits()).filter(|bit| block[80 + *bit as usize / 8] >> (bit % 8) & 1 == 1).collect();
    let secret = segfilter::Secret::new(*b"sixteen  secrets");
    let mut filter = StoredBloom::keyed(shape, Sparse { set, ..Sparse::of(shape) }, secret).unwrap();
    assert_eq!(filter.may_contain_batch((0..100).map(|key| format!("key-{key}"))).unwrap(), [true; 100]);
    assert_eq!(filter.store().parameters.unwrap()[..], golden("keyed.parameters.bin"));
}

#[test]
fn changed_parameters_are_refused_unless_they_give_the_same_bits() {
    let shape = Shape::new(100, 0.01).unwrap();
    let open = |parameters| {
        StoredBloom::<_, Bytes>::keyed(shape, Sparse { parameters, ..Sparse::of(shape) }, SECRET)
    };
    let whole = open(None).unwrap().store().parameters.unwrap();
    for bit in 0..PARAMETERS_LEN * 8 {
        let mut changed = whole;
        changed[bit / 8] ^= 1 << (bit % 8);
        assert_matches!(open(Some(changed)), Err(Error::Damaged(_)), "bit {bit}");
        let checksum = crc32fast::hash(&changed[..44]);
        changed[44..].copy_from_slice(&checksum.to_le_bytes());
        // Capacity and rate, from byte 30 on, move no bit.
        assert!(open(Some(changed)).is_err() || bit / 8 >= 30, "bit {bit}");
    }
}
