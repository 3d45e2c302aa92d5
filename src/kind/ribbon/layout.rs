//! Where everything is in a ribbon's payload: the solution's words, then a table of its buckets.

use crate::error::{Error, Result};
use crate::format::fields::{Fields, record};
use crate::format::header::Geometry;
use crate::kernel::LANES;
use crate::kind::Stored;

/// Slots are stored in groups, as one 32-bit word for each column.
pub(super) const GROUP_SLOTS: usize = 32;
pub(super) const ROW_SLOTS: usize = 64;
/// A row touches three groups.
pub(super) const MIN_GROUPS: usize = 3;
pub(super) const MAX_COLUMNS: u32 = 24;
/// Enough for the most keys, and few enough that a slot plus any shift fits a signed 32-bit integer.
pub(super) const MAX_SHIFTED_GROUPS: u32 = 67_000_000;
/// One step of a bucket's shift, in slots. Finer steps would not span the shifts of a large set.
pub(super) const SHIFT_STEP: i32 = 8;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Layout {
    pub buckets: u32,
    pub groups: u32,
    /// The groups before this one have one column fewer, which gives fractional widths.
    pub first_wide: u32,
    /// Of the wide groups.
    pub columns: u32,
    /// How many slots the hashes are spread over before their buckets are shifted. A stretched ribbon has 0.
    pub homes: u32,
}

impl Layout {
    pub fn encode(&self) -> Geometry {
        let Self { buckets, groups, first_wide, columns, homes } = *self;
        let fields = [(buckets, 4), (groups, 4), (first_wide, 4), (columns, 1), (homes, 4)];
        record(&fields.map(|(value, width)| (value.into(), width)))
    }

    /// The fields as they are stored, which may make no sense.
    #[inline(always)]
    pub fn read(geometry: &Geometry) -> Self {
        let mut fields = Fields(geometry);
        let mut take = |width| fields.take(width) as u32;
        Self { buckets: take(4), groups: take(4), first_wide: take(4), columns: take(1), homes: take(4) }
    }

    /// Whether this, read from `stored`, is a sound layout of at least one key. `table_len` gives the bytes
    /// of the family's table, or nothing if the family has no such layout.
    #[inline(always)]
    pub fn holds_keys_of(&self, stored: Stored<'_>, table_len: impl Fn(&Self) -> Option<u64>) -> bool {
        stored.keys > 0
            && self.buckets > 0
            && (MIN_GROUPS as u32..1 << 27).contains(&self.groups)
            && (1..=MAX_COLUMNS).contains(&self.columns)
            && self.first_wide < self.groups
            && (self.columns > 1 || self.first_wide == 0)
            && stored.geometry.last() == Some(&0)
            && table_len(self).is_some_and(|len| self.payload_len(len) == stored.payload.len() as u64)
    }

    pub fn decode(stored: Stored<'_>, table_len: impl Fn(&Self) -> Option<u64>) -> Result<Self> {
        let (layout, Stored { keys, geometry, payload }) = (Self::read(stored.geometry), stored);
        if layout.holds_keys_of(stored, table_len)
            || (keys, geometry, payload) == (0, &Geometry::default(), &[])
        {
            return Ok(layout);
        }
        Err(Error::Damaged(format!(
            "a ribbon of {keys} keys in {} bytes cannot have {layout:?}",
            payload.len()
        )))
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

    #[inline(always)]
    pub fn words_len(&self) -> u64 {
        4 * (u64::from(self.groups) * u64::from(self.columns) - u64::from(self.first_wide))
    }

    #[inline(always)]
    pub fn payload_len(&self, table_len: u64) -> u64 {
        // Probes read whole vectors, so the last group is followed by at least the rest of one.
        let overhang = 4 * (self.columns.wrapping_neg() % LANES as u32);
        self.words_len() + table_len.max(overhang.into())
    }

    #[inline(always)]
    pub fn slots(&self) -> u32 {
        self.groups * GROUP_SLOTS as u32
    }

    /// A row that starts here lies in the last three groups.
    #[inline(always)]
    pub fn last_start(&self) -> u32 {
        self.slots() - ROW_SLOTS as u32 - 1
    }

    /// The share of probes that start in a narrow group.
    fn narrow_share(&self) -> f64 {
        let spread_over = self.homes.max(self.last_start() + 1);
        (f64::from(self.first_wide) * GROUP_SLOTS as f64 / f64::from(spread_over)).min(1.0)
    }

    pub fn rate(&self) -> f64 {
        if self.groups == 0 { 0.0 } else { (1.0 + self.narrow_share()) / f64::from(1 << self.columns) }
    }

    pub fn describe(&self) -> String {
        let columns = f64::from(self.columns) - self.narrow_share();
        let buckets = if self.homes == 0 { "stretched buckets" } else { "buckets" };
        format!("{columns:.2} columns, {} slots, {} {buckets}", self.slots(), self.buckets)
    }
}

/// Maps a hash evenly and in order onto `0..range`, and returns what is left as a fraction of 2^32.
/// It uses the hash's top half alone, because vectors can multiply only 32 bits by 32.
#[inline(always)]
pub(super) fn scale_top(hash: u64, range: u32) -> (u32, u32) {
    let product = (hash >> 32) * u64::from(range);
    ((product >> 32) as u32, product as u32)
}

/// Where a row starts, unless that is before slot 0 or past the last start.
#[inline(always)]
pub(super) fn shifted_slot(home: u32, shift: u8) -> u32 {
    home.wrapping_add_signed(SHIFT_STEP * i32::from(shift.cast_signed()))
}

/// The nearest slot where a row can start. `slot` is taken as signed.
#[inline(always)]
pub(super) fn nearest_start(slot: u32, last_start: u32) -> u32 {
    slot.cast_signed().max(0).cast_unsigned().min(last_start)
}
