//! Tries the ways to store a partition, the quickest first, and keeps the one that passes the fewest keys.

use super::draft::Draft;
use super::grouping::{Grouping, MAX_HEAD, Split};
use super::keys::{Keys, Row};

/// A group takes at least its branch.
const LEAST_GROUP_LEN: usize = 2;
/// Heads get a byte more than tells them apart, which helps ranges of heads, if cells keep this many bits a key.
const AMPLE_BITS: usize = 10;
/// Groups that pass less than one key in this many end the search, since the other ways take long to try.
const GOOD_ENOUGH: usize = 32;
/// Groups that take more than one part in this many of the room do not end it. Fewer groups would leave
/// more for cells, and each bit a key halves the false positives.
const GROUPS_SHARE: usize = 3;

#[derive(Default)]
pub(super) struct Planner {
    /// Means nothing unless `found`.
    pub best: Draft,
    found: bool,
    trial: Draft,
    rows: Vec<Row>,
}

impl Planner {
    /// Starts on a new partition.
    pub fn reset(&mut self) {
        self.found = false;
    }

    /// How many keys the best draft passes, if there is one.
    pub fn passed(&self) -> Option<usize> {
        self.found.then_some(self.best.passed)
    }

    /// Keeps the trial if it is the best so far, and says whether it is.
    fn judge(&mut self) -> bool {
        let is_best = self.passed().is_none_or(|passed| self.trial.passed < passed);
        if is_best {
            std::mem::swap(&mut self.best, &mut self.trial);
            self.found = true;
        }
        is_best
    }

    /// Whether the integers are spread so evenly that there is no need to try them as bytes.
    #[inline(always)]
    pub fn try_integers(&mut self, keys: &[u64], room: usize) -> bool {
        self.trial.clear();
        self.trial.spread_integers(keys, room).is_some() && self.judge() && self.best.is_even(room)
    }

    /// Plans the first `count` keys, which share `prefix_len` bytes, in `room` bytes.
    #[inline(always)]
    pub fn try_bytes(&mut self, keys: &Keys, count: usize, prefix_len: usize, room: usize) {
        self.rows.resize(count, Row::default());
        for (index, row) in self.rows.iter_mut().enumerate() {
            *row = keys.row(index, prefix_len);
        }
        self.trial.clear();
        if self.trial.spread_rows(&mut self.rows, &[(count, 1)], room).is_some()
            && self.judge()
            && self.best.is_even(room)
        {
            return;
        }
        let mut grouping = Grouping::new(keys, count, prefix_len);
        for split in grouping.splits((room / LEAST_GROUP_LEN).min(count / 2)) {
            if self.try_split(keys, &mut grouping, split, prefix_len, room) == Some(true) {
                break;
            }
        }
        // With room to spare, even a few false positives can be avoided.
        let tolerated = if room > 8 * count { 0 } else { count / GOOD_ENOUGH };
        if self.passed().is_none_or(|passed| passed > tolerated) {
            self.try_truncated(&mut grouping, room);
        }
    }

    /// Whether it did so well that there is no need to try other splits.
    #[inline(always)]
    fn try_split(
        &mut self,
        keys: &Keys,
        grouping: &mut Grouping<'_>,
        split: Split,
        prefix_len: usize,
        room: usize,
    ) -> Option<bool> {
        grouping.split(split);
        let weights = grouping.weighed();
        self.trial.clear();
        grouping.write(1, &weights, &mut self.trial);
        if 8 * self.trial.groups.len() + AMPLE_BITS * self.rows.len() > 8 * room {
            grouping.write(0, &weights, &mut self.trial);
        }
        let is_lean = self.trial.groups.len() <= room / GROUPS_SHARE;
        let room = room.checked_sub(self.trial.groups.len())?;
        for group in &grouping.groups {
            for (row, index) in self.rows[group.first..][..group.count].iter_mut().zip(group.first..) {
                *row = keys.row(index, prefix_len + group.head_len);
            }
        }
        self.trial.spread_rows(&mut self.rows, &weights, room)?;
        let is_good =
            self.judge() && self.best.is_even(room) && self.best.passed <= self.rows.len() / GOOD_ENOUGH;
        Some(is_good && is_lean)
    }

    /// Stores as much of each key as fits, and no cells. That suits text with no fields.
    fn try_truncated(&mut self, grouping: &mut Grouping<'_>, room: usize) {
        let (mut fits, mut too_much) = (0, 2 * MAX_HEAD);
        while fits + 1 < too_much {
            let detail = (fits + too_much) / 2;
            grouping.truncate(detail);
            *(if grouping.truncated_len() <= room { &mut fits } else { &mut too_much }) = detail;
        }
        if fits > 0 {
            grouping.truncate(fits);
            self.trial.clear();
            self.trial.passed = grouping.truncated_passes(fits);
            grouping.write(MAX_HEAD, &[], &mut self.trial);
            self.judge();
        }
    }
}
