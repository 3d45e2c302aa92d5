//! The partitions written so far, the space left for the next, and the block that they become.

use super::keys::Keys;
use super::planner::Planner;
use crate::elias_fano::OVERREAD;
use crate::error::{Error, Result};
use crate::format::header::HEADER_LEN;
use crate::format::writer::BlockWriter;
use crate::kernel::{Kernel, Lanes, Task};
use crate::memory::reserve;
use crate::range::bytes::{shared_len, word_at};
use crate::range::layout::{DIRECTORY_ENTRY_LEN, PartitionHeader, Summary};
use crate::range::scale::Scale;

/// The block's header, the lengths of the two bounds, and the bytes that loads may reach past the end.
const FIXED_LEN: usize = HEADER_LEN + 8 + OVERREAD as usize;
/// The only partition of a small filter gets at least its keys' bits, and this much for its alphabets.
const SMALL_FILTER_ALLOWANCE: usize = 32;

/// A partition's keys.
#[derive(Clone, Copy)]
pub(super) enum Source<'a> {
    Integers(&'a [u64]),
    /// The first `count` keys. The first of them shares `shared` bytes with the key before it.
    Bytes {
        keys: &'a Keys,
        count: usize,
        shared: usize,
    },
}

#[derive(Default)]
pub(super) struct Partitions {
    bits_per_key: f64,
    bytes: Vec<u8>,
    offsets: Vec<u32>,
    first: Vec<u8>,
    last: Vec<u8>,
    pub keys: u64,
    passed: u64,
    /// Whether the latest partition has only its bounds, so that the next such can be merged into it.
    ends_in_bounds: bool,
    planner: Planner,
    integers_as_bytes: Keys,
}

impl Partitions {
    pub fn new(bits_per_key: f64) -> Self {
        Self { bits_per_key, ..Self::default() }
    }

    pub fn push(&mut self, source: Source<'_>, is_last: bool) -> Result<()> {
        Kernel::default().run(Push { partitions: self, source, is_last })
    }

    /// The bytes for the alphabets, cells and groups of the next `count` keys. What a partition leaves
    /// unused, or a long fence overdraws, is carried to the next.
    fn room(&self, count: usize, fence_len: usize, is_last: bool) -> usize {
        let share = |keys: u64| (self.bits_per_key * keys as f64 / 8.0) as usize;
        if self.keys == 0 && is_last {
            return share(count as u64) + SMALL_FILTER_ALLOWANCE;
        }
        let spent = FIXED_LEN + self.first.len() + self.last.len() + self.bytes.len();
        let overhead = DIRECTORY_ENTRY_LEN * (self.offsets.len() + 1) + PartitionHeader::LEN + fence_len;
        share(self.keys + count as u64).saturating_sub(spent + overhead).min(2 * share(count as u64))
    }

    fn extend_bounds(&mut self, first: &[u8], last: &[u8]) {
        if self.keys == 0 {
            first.clone_into(&mut self.first);
        }
        last.clone_into(&mut self.last);
    }

    #[inline(always)]
    fn push_integers(&mut self, keys: &[u64], is_last: bool) -> Result<()> {
        let (first, last) = (keys[0].to_be_bytes(), keys[keys.len() - 1].to_be_bytes());
        self.extend_bounds(&first, &last);
        let (room, prefix_len) = (self.room(keys.len(), first.len(), is_last), shared_len(&first, &last));
        if !self.planner.try_integers(keys, room) {
            let bytes = &mut self.integers_as_bytes;
            bytes.remove_first(bytes.len());
            keys.iter().try_for_each(|key| bytes.push(&key.to_be_bytes()))?;
            self.planner.try_bytes(bytes, keys.len(), prefix_len, room);
        }
        self.write(&first, prefix_len, keys.len(), room)
    }

    #[inline(always)]
    fn push_bytes(&mut self, keys: &Keys, count: usize, shared: usize, is_last: bool) -> Result<()> {
        let (first, last) = (keys.get(0), keys.get(count - 1));
        self.extend_bounds(first, last);
        let prefix_len = shared_len(first, last);
        let fence = &first[..prefix_len.max(shared + 1).min(first.len())];
        let room = self.room(count, fence.len(), is_last);
        self.planner.try_bytes(keys, count, prefix_len, room);
        self.write(fence, prefix_len, count, room)
    }

    #[inline(always)]
    fn write(&mut self, fence: &[u8], mut prefix_len: usize, count: usize, room: usize) -> Result<()> {
        // A filter that passes more than three keys in four saves too little to be worth its space and time.
        let passed = self.planner.passed().filter(|&passed| 4 * passed <= 3 * count);
        self.planner.reset();
        self.keys += count as u64;
        self.passed += passed.unwrap_or(count) as u64;
        if std::mem::replace(&mut self.ends_in_bounds, passed.is_none()) && passed.is_none() {
            return Ok(());
        }
        if passed.is_none() {
            self.planner.best.clear();
            prefix_len = 0;
        }
        let offset = u32::try_from(self.bytes.len());
        reserve(&mut self.offsets, 1)?;
        self.offsets.push(offset.map_err(|_| Error::Limit("a range filter holds at most 4 GiB".into()))?);
        reserve(&mut self.bytes, (PartitionHeader::LEN + fence.len() + room) as u64 + OVERREAD)?;
        self.planner.best.write(fence, prefix_len, &mut self.bytes);
        Ok(())
    }

    /// Writes the payload.
    pub fn finish(&mut self, is_integers: bool, out: &mut BlockWriter<'_>) -> Result<Summary> {
        if self.ends_in_bounds && self.offsets.len() == 1 {
            self.offsets.clear();
            self.bytes.clear();
        }
        let skipped = if is_integers { 0 } else { shared_len(&self.first, &self.last) };
        let word = |&offset: &u32| {
            let (header, rest) = self.bytes[offset as usize..].split_first_chunk().expect("it was written");
            word_at(&rest[..PartitionHeader::decode(header).fence_len as usize], skipped)
        };
        let mut words: Vec<_> = self.offsets.iter().map(word).collect();
        words.first_mut().into_iter().for_each(|word| *word = word_at(&self.first, skipped));
        let (hints, window) = hints(&words, word_at(&self.last, skipped));

        let mut directory = Vec::new();
        for key in [&self.first, &self.last] {
            directory.extend((key.len() as u32).to_le_bytes());
            directory.extend_from_slice(key);
        }
        directory.extend(words.iter().flat_map(|word| word.to_le_bytes()));
        directory.extend(self.offsets.iter().chain(&hints).flat_map(|number| number.to_le_bytes()));
        let payload = out.payload((directory.len() + self.bytes.len()) as u64 + OVERREAD)?;
        let (start, rest) = payload.split_at_mut(directory.len());
        start.copy_from_slice(&directory);
        rest[..self.bytes.len()].copy_from_slice(&self.bytes);
        Ok(Summary { partitions: words.len() as u32, window, passed: self.passed, signed: false })
    }
}

/// For each equal share of the words from the first key's to `last_word`, the partition at which a search
/// starts. Also the most partitions that a search must look at.
fn hints(words: &[u64], last_word: u64) -> (Vec<u32>, u32) {
    let Some(&first_word) = words.first() else { return (Vec::new(), 0) };
    let scale = Scale::new(first_word, last_word, words.len() as u64);
    let mut before = 0;
    let last_before = |share: u64| {
        before += words[before..].iter().take_while(|&&word| scale.cell(word) < share).count();
        before.saturating_sub(1) as u32
    };
    let mut hints: Vec<_> = (0..=words.len() as u64).map(last_before).collect();
    let window = hints.array_windows().map(|[hint, next]| next - hint + 1).max().unwrap_or(1);
    hints.pop();
    hints.iter_mut().for_each(|hint| *hint = (*hint).min(words.len() as u32 - window));
    (hints, window)
}

struct Push<'a> {
    partitions: &'a mut Partitions,
    source: Source<'a>,
    is_last: bool,
}

impl Task for Push<'_> {
    type Output = Result<()>;

    #[inline(always)]
    fn run<L: Lanes>(self, _: L) -> Result<()> {
        match self.source {
            Source::Integers(keys) => self.partitions.push_integers(keys, self.is_last),
            Source::Bytes { keys, count, shared } => {
                self.partitions.push_bytes(keys, count, shared, self.is_last)
            }
        }
    }
}
