//! A partition's groups: a sorted list of the heads of its keys, such as the ids of (id, time) keys.
//!
//! A head is stored only as far as tells it from its neighbours, and without what it shares with the one
//! before. A check byte stands for the part that is not stored.

use std::cmp::Ordering;

use super::span::Span;
use crate::range::bytes::{NEAR, after, byte_at, check_byte, compare_start};
use crate::range::layout::{COLUMNS, PartitionHeader, branch};

/// A byte for each group, or one for all.
#[derive(Clone, Copy, Default)]
struct Column<'a>(&'a [u8]);

impl Column<'_> {
    #[inline(always)]
    fn get(self, group: usize) -> usize {
        self.0[group.min(self.0.len() - 1)].into()
    }

    #[inline(always)]
    fn sum_before(self, group: usize) -> usize {
        match self.0 {
            [all] => usize::from(*all) * group,
            each => each[..group].iter().map(|&byte| u32::from(byte)).sum::<u32>() as usize,
        }
    }
}

pub(super) struct Groups<'a> {
    branches: &'a [[u8; 2]],
    rest_lens: Column<'a>,
    head_lens: Column<'a>,
    checks: Column<'a>,
    weights: Column<'a>,
    rests: &'a [u8],
}

/// What the heads say about a span.
pub(super) enum Found<'a> {
    Nothing,
    /// It may take in a whole group, or an end of one.
    Maybe,
    /// It lies within one group, which has `weight` rows of cells after those of the groups before it.
    Within {
        tails: Span<'a>,
        rows_before: u64,
        weight: u64,
    },
}

impl<'a> Groups<'a> {
    /// There must be groups.
    #[inline(always)]
    pub fn new(header: &PartitionHeader, bytes: &'a [u8]) -> Option<Self> {
        let count = usize::from(header.groups);
        let (branches, mut rests) = bytes.split_at_checked(2 * count)?;
        let mut columns = [Column::default(); COLUMNS];
        for (index, column) in columns.iter_mut().enumerate() {
            (column.0, rests) =
                rests.split_at_checked(if header.varying >> index & 1 == 1 { count } else { 1 })?;
        }
        let [rest_lens, head_lens, checks, weights] = columns;
        Some(Self { branches: branches.as_chunks().0, rest_lens, head_lens, checks, weights, rests })
    }

    /// Looks for the first head that is not below the span. `None` means nonsense.
    #[inline(always)]
    pub fn find<'s>(&self, span: Span<'s>) -> Option<Found<'s>> {
        // The heads before `group` are below the span, and the last of them shares `depth` bytes with its start.
        let (mut group, mut depth) = (0, 0);
        loop {
            let wanted = branch(depth, byte_at(span.low, depth, 0));
            let Some(skipped) =
                self.branches[group..].iter().position(|&at| u16::from_le_bytes(at) >= wanted)
            else {
                return Some(Found::Nothing);
            };
            group += skipped;
            let rest =
                self.rests.get(self.rest_lens.sum_before(group)..)?.get(..self.rest_lens.get(group))?;
            let [byte, flipped_depth] = self.branches[group];
            let reached = |yes| Some(if yes { Found::Maybe } else { Found::Nothing });
            if u16::from_le_bytes(self.branches[group]) > wanted {
                return reached(span.reaches((!flipped_depth).into(), byte, rest));
            }
            let (matched, order) = compare_start(after(span.low, depth + 1), 0, rest);
            depth += 1 + matched;
            match order {
                Ordering::Greater => group += 1,
                Ordering::Less => return reached(span.reaches(depth, rest[matched], &rest[matched + 1..])),
                Ordering::Equal => return Some(self.enter(group, depth, span)),
            }
        }
    }

    /// The span starts in a group of whose head `stored` bytes are stored.
    #[inline(always)]
    fn enter<'s>(&self, group: usize, stored: usize, span: Span<'s>) -> Found<'s> {
        let head = self.head_lens.get(group).max(stored);
        let wrong = check_byte(span.low, stored, head) ^ self.checks.get(group) as u8;
        if span.shared < head {
            return if span.shared >= stored + NEAR && wrong >> 4 != 0 {
                Found::Nothing
            } else {
                Found::Maybe
            };
        }
        if wrong != 0 {
            return Found::Nothing;
        }
        let (rows_before, weight) = (self.weights.sum_before(group) as u64, self.weights.get(group) as u64);
        Found::Within { tails: span.after(head), rows_before, weight }
    }
}
