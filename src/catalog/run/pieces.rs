//! Parts of a file, fetched in few requests.

use std::borrow::Cow;
use std::ops::Range;

use crate::catalog::storage::ReadRanges;
use crate::catalog::wire::damaged;
use crate::error::Result;

/// Reading this much that is not wanted costs less than another request.
const GAP: u64 = 32 << 10;

/// Each piece with its offset, ascending.
pub(super) struct Pieces<'a>(Vec<(u64, Cow<'a, [u8]>)>);

impl<'a> Pieces<'a> {
    pub fn whole(file: &'a [u8]) -> Self {
        Self(vec![(0, file.into())])
    }

    /// The ranges must start in ascending order.
    pub fn fetch(file: &dyn ReadRanges, ranges: impl Iterator<Item = Range<u64>>) -> Result<Self> {
        let mut joined = Vec::<Range<u64>>::new();
        for range in ranges {
            match joined.last_mut() {
                Some(last) if range.start <= last.end + GAP => last.end = last.end.max(range.end),
                _ => joined.push(range),
            }
        }
        let pieces = file.read(&joined)?;
        Ok(Self(joined.iter().zip(pieces).map(|(range, bytes)| (range.start, bytes.into())).collect()))
    }

    pub fn get(&self, range: Range<u64>) -> Result<&[u8]> {
        let piece = self.0[..self.0.partition_point(|(start, _)| *start <= range.start)].last();
        piece
            .and_then(|(start, bytes)| {
                bytes.get((range.start - start) as usize..(range.end - start) as usize)
            })
            .ok_or_else(|| damaged(format!("cut short before byte {}", range.end)))
    }
}
