//! One array of bits in memory, with its tallies.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::error::Result;
use crate::kind::bloom::{Shape, Stage, Word, count_ones};
use crate::memory::reserve;

#[derive(Clone)]
pub(super) struct Table {
    pub shape: Shape,
    pub words: Vec<Word>,
    ones: Ones,
    /// How many inserts found their key new.
    pub inserted: u64,
}

/// How many bits are set. Keeping count slows inserts, so it starts only when someone first asks.
struct Ones(AtomicU64);

impl Ones {
    const UNKNOWN: u64 = u64::MAX;

    fn unknown() -> Self {
        Self(Self::UNKNOWN.into())
    }

    #[inline(always)]
    fn if_known(&mut self) -> Option<&mut u64> {
        Some(self.0.get_mut()).filter(|ones| **ones != Self::UNKNOWN)
    }
}

impl Clone for Ones {
    fn clone(&self) -> Self {
        Self(self.0.load(Relaxed).into())
    }
}

impl Table {
    pub fn new(shape: Shape) -> Result<Self> {
        let (mut words, len) = (Vec::new(), shape.bytes() / size_of::<Word>() as u64);
        reserve(&mut words, len)?;
        words.resize(len as usize, Word::default());
        Ok(Self { shape, words, ones: Ones::unknown(), inserted: 0 })
    }

    /// Without a count of inserts, the bits give one.
    pub fn from_words(shape: Shape, words: Vec<Word>, inserted: Option<u64>) -> Self {
        let inserted = inserted.unwrap_or_else(|| shape.keys_behind(count_ones(&words)));
        Self { shape, words, ones: Ones::unknown(), inserted }
    }

    pub fn copy_of(stage: &Stage<'_>) -> Result<Self> {
        let mut words = Vec::new();
        reserve(&mut words, stage.words.len() as u64)?;
        words.extend_from_slice(stage.words);
        // No history gives more keys than this, and the tally must go on fitting a header.
        Ok(Self::from_words(stage.shape, words, Some(stage.keys.min(Shape::MAX_CAPACITY << 4))))
    }

    pub fn stage(&self) -> Stage<'_> {
        Stage { shape: self.shape, keys: self.count(), words: &self.words }
    }

    #[inline(always)]
    pub fn contains(&self, hash: u64) -> bool {
        self.shape.contains(&self.words[..], hash)
    }

    pub fn mark_present(&self, hashes: &[u64], answers: &mut [bool]) {
        self.shape.mark_present(&self.words[..], hashes, answers);
    }

    #[inline(always)]
    pub fn insert(&mut self, hash: u64) -> bool {
        let is_new = match self.ones.if_known() {
            None => self.shape.insert_uncounted(&mut self.words, hash),
            Some(ones) => {
                let were_clear = self.shape.insert(&mut self.words, hash);
                *ones += were_clear;
                were_clear > 0
            }
        };
        self.inserted += u64::from(is_new);
        is_new
    }

    #[inline]
    pub fn insert_each(&mut self, hashes: &[u64], mut report_new: impl FnMut(bool)) {
        let mut uncounted = 0;
        let ones = self.ones.if_known().unwrap_or(&mut uncounted);
        self.shape.insert_each(&mut self.words, hashes, |were_clear| {
            *ones += were_clear;
            self.inserted += u64::from(were_clear > 0);
            report_new(were_clear > 0);
        });
    }

    pub fn clear(&mut self) {
        self.words.fill(Word::default());
        (self.ones, self.inserted) = (Ones::unknown(), 0);
    }

    /// `other` must probe alike.
    pub fn merge(&mut self, other: &Self, operation: impl Fn(u8, u8) -> u8) {
        let mut words = std::mem::take(&mut self.words);
        for (byte, &theirs) in words.as_flattened_mut().iter_mut().zip(other.words.as_flattened()) {
            *byte = operation(*byte, theirs);
        }
        *self = Self::from_words(self.shape, words, None);
    }

    /// How many bits are set. Only the first call reads them all.
    pub fn ones(&self) -> u64 {
        if self.ones.0.load(Relaxed) == Ones::UNKNOWN {
            // No bit changes while the table is shared, so threads that race here store the same number.
            self.ones.0.store(count_ones(&self.words), Relaxed);
        }
        self.ones.0.load(Relaxed)
    }

    pub fn count(&self) -> u64 {
        // An overfull filter takes many new keys for old ones, and then the bits know better.
        if self.inserted > self.shape.capacity() {
            return self.inserted.max(self.shape.keys_behind(self.ones()));
        }
        self.inserted
    }

    pub fn fill_ratio(&self) -> f64 {
        self.ones() as f64 / self.shape.bits() as f64
    }

    pub fn expected_rate(&self) -> f64 {
        self.shape.rate_at(self.fill_ratio(), self.inserted)
    }
}

impl PartialEq for Table {
    fn eq(&self, other: &Self) -> bool {
        self.shape.probes_like(&other.shape) && self.words == other.words
    }
}
