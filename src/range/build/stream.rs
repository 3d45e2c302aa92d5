//! Cuts sorted keys into partitions as they arrive.

use super::keys::Keys;
use super::partitions::{Partitions, Source};
use crate::error::{Error, Result};
use crate::range::bytes::shared_len;

/// A partition's own description takes about 100 bytes, and this many keys share it.
const LEAST_KEYS: usize = 512;
/// Partitions of byte keys end where neighbours share least, between `LEAST_KEYS` and this many keys.
const MOST_KEYS: usize = 768;
/// Keys wait until there are this many, so that enough are left for a last partition.
const WAITING: usize = 1024;

#[derive(Default)]
pub(super) struct Stream {
    pub partitions: Partitions,
    integers: Vec<u64>,
    keys: Keys,
    /// How many bytes each of `keys` shares with the key before it.
    shared: Vec<usize>,
}

impl Stream {
    pub fn new(bits_per_key: f64) -> Self {
        Self { partitions: Partitions::new(bits_per_key), ..Self::default() }
    }

    #[cold]
    pub fn out_of_order(&self) -> Error {
        let before = self.partitions.keys + (self.keys.len() + self.integers.len()) as u64;
        Error::Invalid(format!("the keys are not sorted: after {before} distinct keys comes a lesser one"))
    }

    #[inline]
    pub fn push_bytes(&mut self, key: &[u8]) -> Result<()> {
        let mut shared = 0;
        if let Some(before) = self.keys.last() {
            shared = shared_len(before, key);
            match key.get(shared).cmp(&before.get(shared)) {
                std::cmp::Ordering::Less => return Err(self.out_of_order()),
                std::cmp::Ordering::Equal => return Ok(()),
                std::cmp::Ordering::Greater => {}
            }
        }
        if u32::try_from(key.len()).is_err() {
            return Err(Error::Limit("a range filter's keys are shorter than 4 GiB".into()));
        }
        self.keys.push(key)?;
        self.shared.push(shared);
        if self.keys.len() == WAITING { self.cut_bytes() } else { Ok(()) }
    }

    fn cut_bytes(&mut self) -> Result<()> {
        let count = (LEAST_KEYS..=MOST_KEYS).min_by_key(|&index| self.shared[index]).unwrap_or(MOST_KEYS);
        self.partitions.push(Source::Bytes { keys: &self.keys, count, shared: self.shared[0] }, false)?;
        self.keys.remove_first(count);
        self.shared.drain(..count);
        Ok(())
    }

    /// `keys` are sorted.
    #[inline]
    pub fn push_integers(&mut self, keys: &[u64]) -> Result<()> {
        for keys in keys.chunks(LEAST_KEYS) {
            let before = self.integers.last().copied();
            if before > Some(keys[0]) {
                return Err(self.out_of_order());
            }
            if before == Some(keys[0]) || keys.array_windows().any(|[key, next]| key == next) {
                let distinct = keys.chunk_by(|a, b| a == b).map(|equal| equal[0]);
                self.integers.extend(distinct.filter(|&key| Some(key) != before));
            } else {
                self.integers.extend_from_slice(keys);
            }
            if self.integers.len() >= WAITING {
                self.partitions.push(Source::Integers(&self.integers[..LEAST_KEYS]), false)?;
                self.integers.drain(..LEAST_KEYS);
            }
        }
        Ok(())
    }

    /// Makes a last partition of the keys that wait.
    pub fn flush(&mut self) -> Result<()> {
        match (self.shared.first(), self.integers.is_empty()) {
            (Some(&shared), _) => {
                self.partitions.push(Source::Bytes { keys: &self.keys, count: self.keys.len(), shared }, true)
            }
            (None, false) => self.partitions.push(Source::Integers(&self.integers), true),
            (None, true) => Ok(()),
        }
    }
}
