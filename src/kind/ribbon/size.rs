//! How many columns, slots, buckets and windows a set of keys gets. Only their number matters.

use super::layout::{GROUP_SLOTS, Layout, MAX_COLUMNS, MIN_GROUPS};
use crate::error::{Error, Result};
use crate::kind::Sizing;

/// A window is solved apart from the others. The rows of this many keys fit the second-level cache.
pub(super) const WINDOW_KEYS: usize = 1 << 15;
pub(super) const MAX_WINDOW_BUCKETS: usize = PRECISE.window_buckets;

/// An absent key's rate doubles where the keys around it leave only as many free slots as there are
/// columns. Chance crowding uses up free slots, so a filter ends with this many more than that.
const CROWDING_MARGIN: usize = 17;
/// A window ends with this many free slots beyond the margin if it can, and then crowding never shows.
const COMFORT: usize = 8;
/// The rows of a filter too small for that start up to this much earlier, which costs only time.
pub(super) const MAX_PULL: usize = 2 * COMFORT;
/// The margin is itself enough spare room for about this many keys.
const KEYS_WITHOUT_SPARE: usize = 896;
/// A small set has fewer spare slots, and makes up for that with this many more buckets.
const EXTRA_BUCKETS: usize = 6;

pub(super) fn windows_for(keys: usize) -> usize {
    keys.div_ceil(WINDOW_KEYS)
}

/// How much space goes on keeping keys from crowding. What crowding is left passes absent keys at any width.
#[derive(Clone, Copy)]
struct Overhead {
    /// For a full window.
    window_buckets: usize,
    keys_per_spare_slot: usize,
}

const COMPACT: Overhead = Overhead { window_buckets: 304, keys_per_spare_slot: 128 };
const PRECISE: Overhead = Overhead { window_buckets: 512, keys_per_spare_slot: 96 };
/// Past this width, the keys that crowding passes in a compact filter would show in its rate.
const MAX_COMPACT_COLUMNS: u32 = 16;

impl Overhead {
    /// The columns that a budget leaves on a large set, after the table and the spare slots.
    fn columns_in(self, bits_per_key: f64) -> f64 {
        // A window's end takes under two groups of free slots.
        let spare = 1.0 / self.keys_per_spare_slot as f64 + (2 * GROUP_SLOTS) as f64 / WINDOW_KEYS as f64;
        (bits_per_key - 8.0 * self.window_buckets as f64 / WINDOW_KEYS as f64) / (1.0 + spare)
    }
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
            Sizing::BitsPerKey(bits) if COMPACT.columns_in(bits) < 1.0 => {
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
                let compact = COMPACT.columns_in(bits).min(MAX_COMPACT_COLUMNS.into());
                let columns = PRECISE.columns_in(bits).clamp(compact, MAX_COLUMNS.into());
                Self { columns: columns.ceil() as u32, narrow_share: columns.ceil() - columns }
            }
        }
    }

    fn overhead(self) -> Overhead {
        if self.columns <= MAX_COMPACT_COLUMNS { COMPACT } else { PRECISE }
    }

    /// The free slots that a window should end with.
    pub fn tail(self) -> usize {
        self.columns as usize + CROWDING_MARGIN + COMFORT
    }

    pub fn layout(self, keys: u64) -> Layout {
        if keys == 0 {
            return Layout::default();
        }
        let (keys, Overhead { window_buckets, keys_per_spare_slot }) = (keys as usize, self.overhead());
        let (windows, margin) = (windows_for(keys), self.columns as usize + CROWDING_MARGIN);
        // Each further window brings part of its own tail, and takes the rest from the spare slots.
        let tails = margin + (windows - 1) * (margin - COMFORT);
        let spare = keys.saturating_sub(KEYS_WITHOUT_SPARE) / keys_per_spare_slot;
        let groups = (keys + spare + tails).div_ceil(GROUP_SLOTS).max(MIN_GROUPS);

        let for_large_set = (keys as u64 * window_buckets as u64 / WINDOW_KEYS as u64) as usize;
        let for_small_set =
            (keys / COMPACT.keys_per_spare_slot + EXTRA_BUCKETS).min(keys.div_ceil(GROUP_SLOTS));
        let buckets = for_large_set.max(for_small_set) / windows * windows;

        // Too many narrow slots would raise the rate. So take the share of the keys, which are fewer than
        // the slots, and allow for the rows that are pulled forward into the narrow groups.
        let narrow_slots = ((self.narrow_share * keys as f64) as usize).saturating_sub(MAX_PULL);
        Layout {
            buckets: buckets as u32,
            groups: groups as u32,
            first_wide: (narrow_slots / GROUP_SLOTS).min(groups - 1) as u32,
            columns: self.columns,
            homes: (groups * GROUP_SLOTS - self.tail()).max(keys) as u32,
        }
    }
}
