//! Byte keys that wait in one buffer.

use crate::error::Result;
use crate::memory::reserve;
use crate::range::alphabet::MAX_POSITIONS;
use crate::range::bytes::{after, shared_len, word_at};

/// The bytes of a key that a number is made from, filled with zeros.
pub(super) type Row = [u8; MAX_POSITIONS];

#[derive(Default)]
pub(super) struct Keys {
    bytes: Vec<u8>,
    /// Where each key ends in `bytes`.
    ends: Vec<usize>,
}

impl Keys {
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    #[inline(always)]
    fn start(&self, index: usize) -> usize {
        index.checked_sub(1).map_or(0, |before| self.ends[before])
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> &[u8] {
        &self.bytes[self.start(index)..self.ends[index]]
    }

    #[inline(always)]
    pub fn last(&self) -> Option<&[u8]> {
        self.len().checked_sub(1).map(|index| self.get(index))
    }

    /// The row that starts `skipped` bytes into a key.
    #[inline(always)]
    pub fn row(&self, index: usize, skipped: usize) -> Row {
        /// A window into this keeps the first bytes of a row and clears the rest.
        static KEEP: [Row; 2] = [[0xFF; MAX_POSITIONS], [0; MAX_POSITIONS]];
        let end = self.ends[index];
        let start = end.min(self.start(index) + skipped);
        let len = MAX_POSITIONS.min(end - start);
        // Reading on into the next keys is quicker than a copy of varying length.
        if let Some(&(mut row)) = self.bytes[start..].first_chunk::<MAX_POSITIONS>() {
            let keep = &KEEP.as_flattened()[MAX_POSITIONS - len..][..MAX_POSITIONS];
            for at in 0..MAX_POSITIONS {
                row[at] &= keep[at];
            }
            return row;
        }
        let mut row = Row::default();
        row[..len].copy_from_slice(&self.bytes[start..start + len]);
        row
    }

    #[inline(always)]
    pub fn push(&mut self, key: &[u8]) -> Result<()> {
        if self.bytes.capacity() - self.bytes.len() < key.len() || self.ends.capacity() == self.ends.len() {
            reserve(&mut self.bytes, key.len() as u64)?;
            reserve(&mut self.ends, 1)?;
        }
        self.bytes.extend_from_slice(key);
        self.ends.push(self.bytes.len());
        Ok(())
    }

    pub fn remove_first(&mut self, count: usize) {
        let removed = self.start(count);
        self.bytes.drain(..removed);
        self.ends.drain(..count);
        self.ends.iter_mut().for_each(|end| *end -= removed);
    }

    /// The keys in bytewise order.
    pub fn sorted(&self) -> Result<impl Iterator<Item = &[u8]>> {
        let mut order = Vec::new();
        reserve(&mut order, self.len() as u64)?;
        order.extend((0..self.len()).map(|index| (0, index)));
        // Eight bytes at a time, held beside each index, so that comparisons do not wait for the keys.
        let mut unsorted = vec![(0..order.len(), 0)];
        while let Some((range, sorted_len)) = unsorted.pop() {
            let (mut start, run) = (range.start, &mut order[range]);
            let rest = |index: usize| after(self.get(index), sorted_len);
            let Some(sample) = run.first().map(|&(_, index)| rest(index)) else { continue };
            let shared =
                run.iter().fold(sample.len(), |len, &(_, index)| shared_len(&sample[..len], rest(index)));
            if run.iter().all(|&(_, index)| rest(index).len() == shared) {
                continue;
            }
            run.iter_mut().for_each(|(word, index)| *word = word_at(rest(*index), shared));
            run.sort_unstable_by_key(|&(word, _)| word);
            let whole = run.len();
            for equal in run.chunk_by_mut(|a, b| a.0 == b.0) {
                // Keys that end within the word differ only in their trailing zeros.
                if equal.len() == whole || equal.len() < 16 || equal[0].0 & 0xFF == 0 {
                    equal.sort_unstable_by_key(|&(_, index)| rest(index));
                } else {
                    unsorted.push((start..start + equal.len(), sorted_len + shared + 8));
                }
                start += equal.len();
            }
        }
        Ok(order.into_iter().map(|(_, index)| self.get(index)))
    }
}
