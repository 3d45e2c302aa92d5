//! Finds the partition that a key belongs in.
//!
//! Each partition has a word: the eight bytes of its fence that follow the prefix of all the keys. A hint
//! says where to start in the words, which for evenly spread keys leaves two steps of binary search.

use std::hint::select_unpredictable;

use super::partition::Partition;
use crate::kernel::prefetch;
use crate::range::layout::Summary;
use crate::range::scale::Scale;

#[derive(Clone, Copy)]
pub(super) struct Directory<'a> {
    words: &'a [[u8; 8]],
    offsets: &'a [[u8; 4]],
    hints: &'a [[u8; 4]],
    window: usize,
    /// From the word of the first key to that of the last, onto the hints.
    pub scale: Scale,
    partitions: &'a [u8],
}

impl<'a> Directory<'a> {
    /// `bytes` are the directory and the partitions.
    #[inline]
    pub fn new(summary: &Summary, first_word: u64, last_word: u64, bytes: &'a [u8]) -> Option<Self> {
        let (count, window) = (summary.partitions as usize, summary.window as usize);
        let (words, rest) = bytes.split_at_checked(count.checked_mul(8)?)?;
        let (offsets, rest) = rest.split_at_checked(4 * count)?;
        let (hints, partitions) = rest.split_at_checked(4 * count)?;
        ((count.min(1)..=count).contains(&window) && first_word <= last_word).then(|| Self {
            words: words.as_chunks().0,
            offsets: offsets.as_chunks().0,
            hints: hints.as_chunks().0,
            window,
            scale: Scale::new(first_word, last_word, count.max(1) as u64),
            partitions,
        })
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.words.len()
    }

    #[inline(always)]
    pub fn word(&self, index: usize) -> Option<u64> {
        self.words.get(index).copied().map(u64::from_le_bytes)
    }

    #[inline(always)]
    pub fn partition(&self, index: usize) -> Option<Partition<'a>> {
        Partition::new(self.partitions.get(u32::from_le_bytes(*self.offsets.get(index)?) as usize..)?)
    }

    /// Asks for a whole partition of the usual size at once, so that its cells do not wait for its header.
    #[inline(always)]
    pub fn prefetch(&self, index: usize) {
        const USUAL_LINES: usize = 14;
        let start = self.offsets.get(index).map_or(0, |&offset| u32::from_le_bytes(offset) as usize);
        (0..USUAL_LINES).for_each(|line| prefetch(self.partitions, start + 64 * line));
    }

    /// The last partition whose word is at most `word`, which lies between those of the first and last key.
    #[inline(always)]
    pub fn by_word(&self, word: u64) -> Option<usize> {
        let share = self.scale.cell(word) as usize;
        // If the keys are spread evenly, the hint will point about here.
        prefetch(self.words, share);
        prefetch(self.offsets, share);
        let mut index = u32::from_le_bytes(*self.hints.get(share)?) as usize;
        let mut left = self.window;
        while left > 1 {
            let half = left / 2;
            index = select_unpredictable(self.word(index + half)? <= word, index + half, index);
            left -= half;
        }
        Some(index)
    }

    /// The last partition whose fence is at most `key`, which lies between the first and last key.
    #[inline(always)]
    pub fn by_key(&self, key: &[u8], word: u64) -> Option<usize> {
        let index = self.by_word(word)?;
        if self.word(index)? == word { self.among_equal_words(key, word, index) } else { Some(index) }
    }

    fn among_equal_words(&self, key: &[u8], word: u64, mut last: usize) -> Option<usize> {
        let lesser = self.words[..last].partition_point(|&other| u64::from_le_bytes(other) < word);
        let mut first = lesser.saturating_sub(1);
        while first < last {
            let middle = (first + last).div_ceil(2);
            if self.partition(middle)?.fence <= key {
                first = middle;
            } else {
                last = middle - 1;
            }
        }
        Some(first)
    }
}
