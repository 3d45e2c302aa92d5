//! The hashes that a builder has collected.

use crate::error::{Error, Result};
use crate::memory;
use crate::policy::MAX_KEYS;

#[derive(Default)]
pub(super) struct Hashes {
    kept: Vec<u64>,
    /// How many found no room. A filter without them would lose data.
    dropped: usize,
}

impl Hashes {
    #[inline]
    pub fn len(&self) -> usize {
        self.kept.len() + self.dropped
    }

    pub fn kept(&self) -> &[u64] {
        &self.kept
    }

    /// Fails unless every hash was kept.
    pub fn all(&mut self) -> Result<&mut Vec<u64>> {
        check_count(self.len())?;
        if self.dropped > 0 {
            return Err(Error::OutOfMemory(format!("a builder had room for only {} keys", self.kept.len())));
        }
        Ok(&mut self.kept)
    }

    pub fn memory_usage(&self) -> usize {
        memory::held_by(&self.kept)
    }

    pub fn clear(&mut self) {
        self.kept.clear();
        self.dropped = 0;
    }

    pub fn reserve(&mut self, more: usize) -> Result<()> {
        check_count(self.len().saturating_add(more))?;
        memory::reserve(&mut self.kept, more as u64)
    }

    /// Engines add each version of a key in a row, and these repeats cost nothing.
    #[inline]
    pub fn push(&mut self, hash: u64) {
        if self.kept.last() != Some(&hash) {
            self.append(hash);
        }
    }

    #[inline]
    pub fn extend(&mut self, hashes: impl Iterator<Item = u64>) {
        // Only a hint: a long run of one key needs no room.
        let _ = self.reserve(hashes.size_hint().0);
        // A local lets the compiler keep the length in a register.
        let mut local = Unwinding { own: std::mem::take(self), home: self };
        let mut last = local.own.kept.last().copied();
        for hash in hashes {
            if last.replace(hash) != Some(hash) {
                local.own.append(hash);
            }
        }
    }

    #[inline(always)]
    fn append(&mut self, hash: u64) {
        if self.kept.len() < self.kept.capacity() {
            self.kept.push(hash);
        } else {
            *self = std::mem::take(self).grown_with(hash);
        }
    }

    #[cold]
    fn grown_with(mut self, hash: u64) -> Self {
        if self.dropped == 0 && self.reserve(1).is_ok() {
            self.kept.push(hash);
        } else {
            self.dropped += 1;
        }
        self
    }
}

fn check_count(keys: usize) -> Result<()> {
    if keys as u64 <= MAX_KEYS {
        return Ok(());
    }
    Err(Error::Limit(format!("{keys} keys, and one filter takes {MAX_KEYS}")))
}

/// Puts the hashes back, even if the caller's iterator panics.
struct Unwinding<'a> {
    own: Hashes,
    home: &'a mut Hashes,
}

impl Drop for Unwinding<'_> {
    #[inline]
    fn drop(&mut self) {
        std::mem::swap(self.home, &mut self.own);
    }
}
