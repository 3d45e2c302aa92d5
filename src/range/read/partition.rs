//! One partition. Whatever its bytes are, nothing here panics, and `None` means nonsense.

use super::cells::any_taken;
use super::groups::{Found, Groups};
use super::span::Span;
use crate::elias_fano::{Layout, List, WINDOW};
use crate::kernel::Lanes;
use crate::range::alphabet::{Alphabet, number};
use crate::range::layout::PartitionHeader;

pub(super) struct Partition<'a> {
    pub header: PartitionHeader,
    pub fence: &'a [u8],
    alphabets: &'a [Alphabet],
    /// From its cells to the end of the filter.
    rest: &'a [u8],
}

impl<'a> Partition<'a> {
    #[inline(always)]
    pub fn new(bytes: &'a [u8]) -> Option<Self> {
        let (header, rest) = bytes.split_first_chunk()?;
        let header = PartitionHeader::decode(header);
        let (fence, rest) = rest.split_at_checked(header.fence_len as usize)?;
        let (alphabets, rest) =
            rest.split_at_checked(size_of::<Alphabet>() * usize::from(header.positions))?;
        Some(Self { header, fence, alphabets: alphabets.as_chunks().0, rest })
    }

    /// Whether its keys are integers that are spread over the cells as they are.
    #[inline(always)]
    pub fn is_linear(&self) -> bool {
        self.header.positions == 0 && self.header.taken > 0
    }

    /// For a linear partition.
    #[inline(always)]
    pub fn may_contain_integers(&self, lanes: impl Lanes, low: u64, high: u64) -> Option<bool> {
        let Some((first, last)) = self.header.scale.cells_between(low, high) else { return Some(false) };
        self.any_taken(lanes, &self.layout()?, first, last)
    }

    /// For any other.
    #[inline(always)]
    pub fn may_contain(&self, lanes: impl Lanes, span: Span<'_>) -> Option<bool> {
        let Some(mut span) = span.within(self.fence.get(..self.header.prefix_len as usize)?) else {
            return Some(false);
        };
        let layout = if self.header.taken > 0 { Some(self.layout()?) } else { None };
        let (mut scale, mut cells_before) = (self.header.scale, 0);
        if self.header.groups > 0 {
            let cells_len = layout.map_or(0, |layout| layout.len(self.header.taken.into()));
            match Groups::new(&self.header, self.rest.get(cells_len as usize..)?)?.find(span)? {
                Found::Nothing => return Some(false),
                Found::Maybe => return Some(true),
                Found::Within { tails, rows_before, weight } => {
                    (span, cells_before) = (tails, rows_before.wrapping_mul(scale.cells()));
                    scale = scale.widened(weight);
                }
            }
        }
        let Some(layout) = layout else { return Some(true) };
        let (low, _) = number(self.alphabets, span.low, 0);
        let (high, spelled) = number(self.alphabets, span.high, span.fill);
        let high = high.checked_sub(u64::from(!spelled));
        let Some((first, last)) = high.and_then(|high| scale.cells_between(low, high)) else {
            return Some(false);
        };
        self.any_taken(lanes, &layout, cells_before.checked_add(first)?, cells_before.checked_add(last)?)
    }

    #[inline(always)]
    fn layout(&self) -> Option<Layout> {
        let (low_bits, buckets) = (u32::from(self.header.low_bits), u64::from(self.header.buckets));
        (low_bits <= WINDOW && buckets > 0).then(|| Layout::new(low_bits, buckets))
    }

    #[inline(always)]
    fn any_taken(&self, lanes: impl Lanes, layout: &Layout, first: u64, last: u64) -> Option<bool> {
        (last >> layout.low_bits < layout.buckets).then_some(())?;
        any_taken(lanes, List { layout, bytes: self.rest, room: self.header.taken.into() }, first, last)
    }
}
