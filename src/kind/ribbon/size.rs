//! How many columns, buckets and slots a set of keys gets.

use super::buckets::{self, RECORD_BUCKETS};
use super::layout::{GROUP_SLOTS, Layout, MAX_COLUMNS, MIN_GROUPS, ROW_SLOTS};
use crate::error::{Error, Result};
use crate::kind::Sizing;

const BUCKET_KEYS: u64 = 128;
/// A window is solved apart from the others. Its rows fit the second-level cache.
pub(super) const WINDOW_BUCKETS: usize = 8 * RECORD_BUCKETS;
const WINDOW_KEYS: u64 = WINDOW_BUCKETS as u64 * BUCKET_KEYS;
/// Only repeated or chosen keys fill a window twice over.
pub(super) const CROWDED_WINDOW: usize = 2 * WINDOW_KEYS as usize;
/// One spare slot for this many keys stops crowding in one bucket from adding to that in far ones.
const KEYS_PER_SPARE_SLOT: usize = 128;

pub(super) fn buckets_for(keys: u64) -> usize {
    keys.div_ceil(BUCKET_KEYS) as usize
}

/// A number of columns that may be fractional.
#[derive(Clone, Copy, Debug)]
pub(super) struct Width {
    columns: u32,
    /// The share of the slots that have one column fewer.
    narrow_share: f64,
}

impl Width {
    pub fn check(sizing: Sizing) -> Result<()> {
        let lowest = 1.0 / f64::from(1 << MAX_COLUMNS);
        match sizing {
            Sizing::Rate(rate) if rate < lowest => Err(Error::Invalid(format!(
                "a ribbon's lowest false-positive rate is {lowest:.1e}, not {rate:e}: a fuse filter goes lower"
            ))),
            Sizing::BitsPerKey(bits) if columns_in(bits) < 1.0 => {
                Err(Error::Invalid(format!("a ribbon needs at least 1.1 bits per key, not {bits}")))
            }
            _ => Ok(()),
        }
    }

    pub fn of(sizing: Sizing) -> Self {
        match sizing {
            Sizing::Rate(rate) if rate >= 0.5 => Self { columns: 1, narrow_share: 0.0 },
            Sizing::Rate(rate) => {
                // rate = (1 + narrow_share) / 2^columns
                let (fraction, exponent) = libm::frexp(rate);
                Self { columns: (1 - exponent) as u32, narrow_share: 2.0 * fraction - 1.0 }
            }
            Sizing::BitsPerKey(bits) => {
                let columns = columns_in(bits).min(MAX_COLUMNS.into());
                Self { columns: columns.ceil() as u32, narrow_share: columns.ceil() - columns }
            }
        }
    }

    pub fn layout(self, keys: u64, groups: usize) -> Layout {
        if keys == 0 {
            return Layout::default();
        }
        // Counting keys and not slots, less the most that a small filter is pulled forward, errs on the
        // safe side.
        let narrow_slots = (self.narrow_share * keys as f64) as usize;
        let first_wide = (narrow_slots.saturating_sub(Spread::MAX_PULL) / GROUP_SLOTS).min(groups - 1);
        let buckets = buckets_for(keys) as u32;
        Layout { buckets, groups: groups as u32, first_wide: first_wide as u32, columns: self.columns }
    }

    /// A query's rate doubles once the keys around it leave as few free slots as there are columns.
    fn least_spare(self) -> usize {
        self.columns as usize + 17
    }

    pub fn groups_in_window(self, keys: usize) -> usize {
        // A window's table could not reach more slots.
        let keys = keys.min(CROWDED_WINDOW);
        let spare = self.least_spare() + (keys / KEYS_PER_SPARE_SLOT).saturating_sub(7);
        (keys + spare).div_ceil(GROUP_SLOTS).max(MIN_GROUPS)
    }

    /// The most groups that so many keys take, however they fall among the windows.
    pub fn most_groups(self, keys: u64) -> usize {
        let (windows, keys) = (keys.div_ceil(WINDOW_KEYS) as usize, keys as usize);
        if windows <= 1 {
            return self.groups_in_window(keys);
        }
        let rounding = GROUP_SLOTS - 1;
        (keys + keys / KEYS_PER_SPARE_SLOT + windows * (self.least_spare() + rounding)) / GROUP_SLOTS
            + MIN_GROUPS
    }

    pub fn spread(self, keys: usize, groups: usize) -> Spread {
        let slots = groups * GROUP_SLOTS;
        // With this many free slots at the end, no bucket's chance crowding shows in the rate.
        let wanted_tail = self.least_spare() + Spread::MAX_PULL / 2;
        let spare = slots.saturating_sub(keys);
        Spread {
            keys: keys.max(1),
            filled: slots - wanted_tail.min(spare),
            pull: (2 * wanted_tail.saturating_sub(spare)).min(Spread::MAX_PULL),
            starts: slots - ROW_SLOTS,
        }
    }
}

/// The columns that a budget leaves on a large set, after the table and the spare slots.
fn columns_in(bits_per_key: f64) -> f64 {
    let table_bits = 8.0 * buckets::table_len(WINDOW_BUCKETS as u64) as f64 / WINDOW_KEYS as f64;
    let spare = 1.0 / KEYS_PER_SPARE_SLOT as f64 + 64.0 / WINDOW_KEYS as f64;
    (bits_per_key - table_bits) / (1.0 + spare)
}

/// How one window's keys are laid over its slots.
pub(super) struct Spread {
    keys: usize,
    filled: usize,
    /// A window too small for a full tail starts its rows this much earlier, which costs only time.
    pull: usize,
    starts: usize,
}

impl Spread {
    const MAX_PULL: usize = 16;

    /// The first slot of a bucket that follows so many keys.
    pub fn slot_after(&self, keys: usize) -> usize {
        let slot = (keys as u64 * self.filled as u64 / self.keys as u64) as usize;
        slot.saturating_sub(self.pull).min(self.starts - 1)
    }

    /// Where the last bucket ends. In a filter's last window it runs past the last start, where probes
    /// stop, so that its final keys all start there. That wastes none of a small filter's few spare slots.
    pub fn end(&self, is_last_window: bool) -> usize {
        if is_last_window { self.starts.max(self.filled - self.pull) } else { self.starts }
    }
}
