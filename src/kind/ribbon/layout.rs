//! Where everything is in a ribbon's payload: the solution's words, then the bucket table.

use super::buckets;
use crate::error::{Error, Result};
use crate::format::fields::{Fields, record};
use crate::format::header::Geometry;
use crate::kernel::LANES;

/// Slots are stored in groups, as one 32-bit word for each column.
pub(super) const GROUP_SLOTS: usize = 32;
pub(super) const ROW_SLOTS: usize = 64;
/// A row touches three groups.
pub(super) const MIN_GROUPS: usize = 3;
pub(super) const MAX_COLUMNS: u32 = 24;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Layout {
    pub buckets: u32,
    pub groups: u32,
    /// The groups before this one have one column fewer, which gives fractional widths.
    pub first_wide: u32,
    /// Of the wide groups.
    pub columns: u32,
}

impl Layout {
    pub fn encode(&self) -> Geometry {
        let Self { buckets, groups, first_wide, columns } = *self;
        record(&[(buckets.into(), 4), (groups.into(), 4), (first_wide.into(), 4), (columns.into(), 1)])
    }

    #[inline]
    pub fn decode(geometry: &Geometry, keys: u64, payload_len: usize) -> Result<Self> {
        let mut fields = Fields(geometry);
        let [buckets, groups, first_wide] =
            [fields.take(4), fields.take(4), fields.take(4)].map(|field| field as u32);
        let columns = fields.take(1) as u32;
        let layout = Self { buckets, groups, first_wide, columns };
        let sound = if keys == 0 {
            layout == Self::default()
        } else {
            buckets > 0
                && (MIN_GROUPS as u32..1 << 27).contains(&groups)
                && (1..=MAX_COLUMNS).contains(&columns)
                && first_wide < groups
                && (columns > 1 || first_wide == 0)
        };
        if sound && fields.rest_is_zero() && layout.payload_len() == payload_len as u64 {
            return Ok(layout);
        }
        Err(Error::Damaged(format!("a ribbon of {keys} keys in {payload_len} bytes cannot have {layout:?}")))
    }

    /// Where a group's words start, in bytes.
    #[inline(always)]
    pub fn group_at(&self, group: usize) -> usize {
        4 * (group * self.columns as usize - group.min(self.first_wide as usize))
    }

    #[inline(always)]
    pub fn columns_of(&self, group: usize) -> usize {
        self.columns as usize - usize::from(group < self.first_wide as usize)
    }

    pub fn words_len(&self) -> u64 {
        4 * (u64::from(self.groups) * u64::from(self.columns) - u64::from(self.first_wide))
    }

    pub fn payload_len(&self) -> u64 {
        // Probes read whole vectors, so the last group is followed by at least the rest of one.
        let overhang = 4 * (self.columns.next_multiple_of(LANES as u32) - self.columns);
        self.words_len() + buckets::table_len(self.buckets.into()).max(overhang.into())
    }

    /// How many slots a row can start at.
    pub fn starts(&self) -> u32 {
        (self.groups * GROUP_SLOTS as u32).saturating_sub(ROW_SLOTS as u32)
    }

    pub fn narrow_share(&self) -> f64 {
        (f64::from(self.first_wide) * GROUP_SLOTS as f64 / f64::from(self.starts())).min(1.0)
    }

    pub fn rate(&self) -> f64 {
        if self.groups == 0 { 0.0 } else { (1.0 + self.narrow_share()) / f64::from(1 << self.columns) }
    }
}
