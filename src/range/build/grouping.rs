//! Parts a partition's keys into groups that each share a head, with no knowledge of their fields.
//!
//! Neighbouring (id, time) keys first differ either early, in the id, or late, in the time, and seldom
//! between. Such a gap shows where a field ends.

use super::draft::Draft;
use super::keys::Keys;
use crate::range::bytes::{after, byte_at, check_byte, shared_len};
use crate::range::layout::{COLUMNS, branch};

/// Heads end within this many bytes after the partition's prefix.
pub(super) const MAX_HEAD: usize = u8::MAX as usize;
/// At most this many bytes that all heads end with are moved to the tails.
const MAX_MOVED: usize = 16;

/// Where heads end.
#[derive(Clone, Copy)]
pub(super) enum Split {
    /// This many bytes before the end of the key, as in `name/time`.
    TailLen(usize),
    /// This many bytes after the partition's prefix, as in (id, name).
    HeadLen(usize),
}

/// Lengths are in bytes after the partition's prefix.
#[derive(Clone, Copy)]
pub(super) struct Group {
    pub first: usize,
    pub count: usize,
    pub head_len: usize,
    /// How much of the head tells it from both its neighbours.
    distinct_len: usize,
}

/// The first keys of `keys`, without their common prefix.
pub(super) struct Grouping<'a> {
    keys: &'a Keys,
    prefix_len: usize,
    /// How many bytes each key shares with the one before, if both are filled with zeros. It starts and
    /// ends with a 0 for the neighbours that the first and last key lack.
    depths: Vec<usize>,
    pub groups: Vec<Group>,
}

impl<'a> Grouping<'a> {
    pub fn new(keys: &'a Keys, count: usize, prefix_len: usize) -> Self {
        let depth = |index: usize| {
            let (before, key) = (keys.get(index - 1), keys.get(index));
            let mut shared = shared_len(before, key);
            if shared == before.len() {
                shared += key[shared..].iter().position(|&byte| byte != 0).unwrap_or(MAX_HEAD);
            }
            MAX_HEAD.min(shared - prefix_len)
        };
        let depths = [0].into_iter().chain((1..count).map(depth)).chain([0]).collect();
        Self { keys, prefix_len, depths, groups: Vec::new() }
    }

    fn count(&self) -> usize {
        self.depths.len() - 1
    }

    #[inline(always)]
    fn key(&self, index: usize) -> &'a [u8] {
        after(self.keys.get(index), self.prefix_len)
    }

    /// The places at which a field seems to end, that leave at most `most` groups. The likeliest come first.
    pub fn splits(&self, most: usize) -> Vec<Split> {
        const TRIED: usize = 3;
        // How many keys first differ from the one before at each distance from their end, and from their start.
        let (mut from_end, mut from_start) = ([0_usize; MAX_HEAD + 2], [0_usize; MAX_HEAD + 2]);
        let mut lengths_vary = false;
        for index in 1..self.count() {
            let (len, depth) = (self.key(index).len(), self.depths[index]);
            from_end[len.saturating_sub(depth).min(MAX_HEAD)] += 1;
            from_start[MAX_HEAD - depth] += 1;
            lengths_vary |= len != self.key(0).len();
        }
        let gaps = |counts: [usize; MAX_HEAD + 2]| {
            let mut groups = self.count();
            let is_gap = |&at: &usize| {
                groups -= counts[at];
                counts[at] > 8 * counts[at + 1] && (2..=most).contains(&groups)
            };
            let mut gaps: Vec<_> = (0..MAX_HEAD).filter(is_gap).take(TRIED).collect();
            // A few differences just before a gap are likely the carries of the same field.
            gaps.sort_by_key(|&at| counts[at + 1] > 0);
            gaps.into_iter()
        };
        let by_head = gaps(from_start).filter(|_| lengths_vary).map(|at| Split::HeadLen(MAX_HEAD - at));
        gaps(from_end).map(Split::TailLen).chain(by_head).collect()
    }

    pub fn split(&mut self, split: Split) {
        self.group(|this, index| match split {
            Split::TailLen(len) => this.key(index).len().saturating_sub(len),
            Split::HeadLen(len) => len,
        });
        // The bytes that all heads end with belong to the next field, and a scan for an id does not give
        // them. Heads of varying length keep one, their delimiter, so that none is a prefix of another.
        let byte_before_end = |group: &Group, back: usize| {
            let at = group.head_len.checked_sub(back).filter(|&at| at >= group.distinct_len);
            at.map(|at| byte_at(self.key(group.first), at, 0))
        };
        let moved = (1..=MAX_MOVED).take_while(|&back| {
            let byte = byte_before_end(&self.groups[0], back);
            byte.is_some() && self.groups.iter().all(|group| byte_before_end(group, back) == byte)
        });
        let lengths_vary = self.groups.iter().any(|group| group.head_len != self.groups[0].head_len);
        let moved = moved.count().saturating_sub(lengths_vary.into());
        self.groups.iter_mut().for_each(|group| group.head_len -= moved);
    }

    /// How much to keep of a key that shares `depth` bytes with a neighbour. Up to `MAX_HEAD`, `detail` is a
    /// limit on the length. Past that it counts bytes beyond those that tell the two apart.
    #[inline(always)]
    fn kept(&self, index: usize, depth: usize, detail: usize) -> usize {
        let (limit, extra) = (detail.min(MAX_HEAD), detail.saturating_sub(MAX_HEAD));
        // One zero after a key's end tells it from longer keys, and more would add nothing.
        (depth + 1 + extra).min(self.key(index).len().max(depth) + 1).min(limit)
    }

    /// Makes a head of the start of each key.
    pub fn truncate(&mut self, detail: usize) {
        self.group(|this, index| this.kept(index, this.depths[index].max(this.depths[index + 1]), detail));
    }

    /// At least the bytes that the heads take when they are stored whole.
    pub fn truncated_len(&self) -> usize {
        let new_bytes = self.groups.iter().map(|group| group.head_len - self.depths[group.first]);
        new_bytes.sum::<usize>() + 2 * self.groups.len() + COLUMNS
    }

    /// A key that is held out passes if it starts with what a neighbour would then keep.
    pub fn truncated_passes(&self, detail: usize) -> usize {
        let depths = &self.depths;
        let passes = |&index: &usize| {
            let (before, after) = (depths[index], depths[index + 1]);
            let across = before.min(after);
            (index > 0 && before >= self.kept(index - 1, depths[index - 1].max(across), detail))
                || (index + 1 < self.count()
                    && after >= self.kept(index + 1, depths[index + 2].max(across), detail))
        };
        (0..self.count()).filter(passes).count()
    }

    /// A head is as long as `wanted` says for its first key, or longer if it would take in an earlier key.
    #[inline(always)]
    fn group(&mut self, wanted: impl Fn(&Self, usize) -> usize) {
        self.groups.clear();
        let mut first = 0;
        while first < self.count() {
            let head_len = wanted(self, first).clamp(self.depths[first] + 1, MAX_HEAD);
            let count = 1 + self.depths[first + 1..].iter().take_while(|&&depth| depth >= head_len).count();
            let distinct_len = self.depths[first].max(self.depths[first + count]) + 1;
            self.groups.push(Group { first, count, head_len, distinct_len });
            first += count;
        }
    }

    /// Each group's count of keys and its weight. Weights cost a byte each, so they are all 1 unless
    /// uneven groups would cost more.
    pub fn weighed(&self) -> Vec<(usize, u8)> {
        let counts = || self.groups.iter().map(|group| group.count);
        let (keys, groups) = (self.count(), self.groups.len());
        let crowding =
            (groups * counts().map(|count| count * count).sum::<usize>()) as f64 / (keys * keys) as f64;
        let pays = crowding > 1.5 + (12 * groups) as f64 / keys as f64;
        let unit = if pays { counts().max().unwrap_or(1).div_ceil(u8::MAX.into()) } else { keys };
        counts().map(|count| (count, count.div_ceil(unit) as u8)).collect()
    }

    /// Stores the groups in a draft, each head with `extra` bytes beyond those that tell it from its
    /// neighbours. Groups without cells have no `weights`.
    pub fn write(&self, extra: usize, weights: &[(usize, u8)], draft: &mut Draft) {
        let (mut columns, mut rests) = (<[Vec<u8>; COLUMNS]>::default(), Vec::new());
        draft.groups.clear();
        for (index, group) in self.groups.iter().enumerate() {
            let (key, depth) = (self.key(group.first), self.depths[group.first]);
            let stored = group.head_len.min(group.distinct_len + extra);
            draft.groups.extend(branch(depth, byte_at(key, depth, 0)).to_le_bytes());
            rests.extend((depth + 1..stored).map(|at| byte_at(key, at, 0)));
            // A head that is stored whole may give any lesser length, and 0 makes the column constant.
            let head_len = if weights.is_empty() { 0 } else { group.head_len as u8 };
            let weight = weights.get(index).map_or(0, |&(_, weight)| weight);
            let bytes =
                [(stored - depth - 1) as u8, head_len, check_byte(key, stored, group.head_len), weight];
            columns.iter_mut().zip(bytes).for_each(|(column, byte)| column.push(byte));
        }
        (draft.header.groups, draft.header.varying) = (self.groups.len() as u16, 0);
        for (index, column) in columns.iter().enumerate() {
            let varies = column.iter().any(|&byte| byte != column[0]);
            draft.header.varying |= u8::from(varies) << index;
            draft.groups.extend_from_slice(if varies { column } else { &column[..1] });
        }
        draft.groups.append(&mut rests);
    }
}
