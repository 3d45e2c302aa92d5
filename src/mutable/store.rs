//! A Bloom filter whose bits are kept by somebody else.

use std::fmt;
use std::slice::ChunksExact;

use super::bloom::Bloom;
use super::hashing::Hashing;
use super::parameters::{PARAMETERS_LEN, Parameters};
use super::table::Table;
use crate::error::{Error, Result};
use crate::key::scheme::{Bytes, Scheme};
use crate::key::{Key, Query, Secret};
use crate::kind::bloom::Shape;

/// The most keys in one call to a store, which bounds the memory that their positions take.
const MOST_KEYS_IN_A_CALL: usize = 1 << 16;

/// A batch of keys, each as the positions of its bits. Positions may repeat, within a key too.
pub type KeyBits<'a> = ChunksExact<'a, u64>;

/// Where a [`StoredBloom`] keeps its bits. `examples/bit_store.rs` keeps them in a file.
///
/// Bits that cannot be reached, or that are lost, must be an error: see [`Error::external`]. A store
/// that reports them as clear makes the filter answer "absent" wrongly.
pub trait BitStore {
    /// How many bits it holds.
    fn bits(&self) -> u64;

    /// Gives the filter's parameters that are kept with the bits. If there are none yet, it first keeps
    /// `proposed`, as durably as it does bits. Where clients share the store, that must be one atomic step.
    fn keep_parameters(&mut self, proposed: [u8; PARAMETERS_LEN]) -> Result<[u8; PARAMETERS_LEN]>;

    /// Sets the bits of each key in order, and says for each key whether any of them was clear.
    fn set(&mut self, keys: KeyBits<'_>) -> Result<Vec<bool>>;

    /// Says for each key whether all of its bits are set.
    fn test(&mut self, keys: KeyBits<'_>) -> Result<Vec<bool>>;

    /// Clears every bit. The parameters stay, since other clients may go on under them.
    fn clear(&mut self) -> Result<()>;

    /// Copies all bits out. Bit `i` is `bytes[i / 8] >> (i % 8) & 1`.
    fn read(&mut self, bytes: &mut [u8]) -> Result<()>;
}

/// A Bloom filter of a fixed size over a [`BitStore`]. It sets the same bits as a [`Bloom`] does.
///
/// An insert that fails may have set some of its bits, and can be repeated.
#[derive(Clone)]
pub struct StoredBloom<B, S = Bytes> {
    pub(super) store: B,
    pub(super) shape: Shape,
    pub(super) hashing: Hashing<S>,
}

impl<B, S: Scheme> StoredBloom<B, S> {
    /// Its parameters.
    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// Whether it hashes under a [`Secret`].
    pub fn is_keyed(&self) -> bool {
        self.hashing.secret.is_some()
    }

    /// Its store.
    pub fn store(&self) -> &B {
        &self.store
    }

    /// Gives the store back.
    pub fn into_store(self) -> B {
        self.store
    }
}

impl<B: BitStore, S: Scheme> StoredBloom<B, S> {
    /// A filter over a store of exactly [`Shape::bits`] bits.
    ///
    /// The store keeps the shape, key scheme and keying that it is first opened with, and any others are
    /// an [`Error::Mismatch`] from then on.
    pub fn new(shape: Shape, store: B) -> Result<Self> {
        Self::open_store(shape, store, None)
    }

    /// Like [`new`](Self::new), but hashing with SipHash under `secret`, which the store never sees.
    pub fn keyed(shape: Shape, store: B, secret: Secret) -> Result<Self> {
        Self::open_store(shape, store, Some(secret))
    }

    fn open_store(shape: Shape, mut store: B, secret: Option<Secret>) -> Result<Self> {
        if store.bits() != shape.bits() {
            let (found, needed) = (store.bits(), shape.bits());
            return Err(Error::Mismatch(format!(
                "the store holds {found} bits, and the filter has {needed}"
            )));
        }
        let parameters = Parameters::new(shape, S::ID, secret);
        parameters.check(&Parameters::decode(&store.keep_parameters(parameters.encode())?)?)?;
        Ok(Self { store, shape, hashing: Hashing::new(secret) })
    }

    /// Adds a key, and says whether it was new. A false positive passes for an old key.
    pub fn insert(&mut self, key: impl Key<Scheme = S>) -> Result<bool> {
        Ok(self.insert_batch([key])?[0])
    }

    /// [`insert`](Self::insert) for each key in order, in one call to the store for each 65,536 keys.
    pub fn insert_batch(&mut self, keys: impl IntoIterator<Item: Key<Scheme = S>>) -> Result<Vec<bool>> {
        let hashing = self.hashing;
        self.ask(keys.into_iter().map(|key| Ok(hashing.hash(key))), B::set)
    }

    /// Whether the key may be present.
    pub fn may_contain(&mut self, key: impl Key<Scheme = S>) -> Result<bool> {
        Ok(self.may_contain_batch([key])?[0])
    }

    /// An answer for each key or hash, in one call to the store for each 65,536. A keyed filter refuses hashes.
    pub fn may_contain_batch(
        &mut self,
        queries: impl IntoIterator<Item: Query<Scheme = S>>,
    ) -> Result<Vec<bool>> {
        let hashing = self.hashing;
        self.ask(queries.into_iter().map(|query| hashing.require(query)), B::test)
    }

    fn ask(
        &mut self,
        hashes: impl IntoIterator<Item = Result<u64>>,
        call: fn(&mut B, KeyBits<'_>) -> Result<Vec<bool>>,
    ) -> Result<Vec<bool>> {
        let (mut hashes, mut positions, mut answers) = (hashes.into_iter().fuse(), Vec::new(), Vec::new());
        loop {
            positions.clear();
            for hash in hashes.by_ref().take(MOST_KEYS_IN_A_CALL) {
                positions.extend(self.shape.positions(hash?));
            }
            let batch = positions.chunks_exact(self.shape.hashes() as usize);
            let asked = batch.len();
            if asked == 0 {
                return Ok(answers);
            }
            let heard = call(&mut self.store, batch)?;
            if heard.len() != asked {
                return Err(Error::Mismatch(format!(
                    "the bit store gave {} answers for {asked} keys",
                    heard.len()
                )));
            }
            answers.extend(heard);
        }
    }

    /// Forgets every key.
    pub fn clear(&mut self) -> Result<()> {
        self.store.clear()
    }

    /// A copy in memory, which can be measured, combined and saved.
    pub fn snapshot(&mut self) -> Result<Bloom<S>> {
        let mut words = Table::new(self.shape)?.words;
        self.store.read(words.as_flattened_mut())?;
        Ok(Bloom { table: Table::from_words(self.shape, words, None), hashing: self.hashing })
    }
}

impl<B, S: Scheme> fmt::Debug for StoredBloom<B, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.hashing.debug(f, "StoredBloom").field("shape", &self.shape).finish_non_exhaustive()
    }
}
