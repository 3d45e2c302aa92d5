//! Bit stores of the user's own.

use std::collections::BTreeSet;

use segfilter::mutable::{BitStore, Bloom, KeyBits, Shape, StoredBloom};
use segfilter::scheme::Bytes;
use segfilter::{Error, Result};

use super::*;

#[derive(Default)]
struct Sparse {
    bits: u64,
    set: BTreeSet<u64>,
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
