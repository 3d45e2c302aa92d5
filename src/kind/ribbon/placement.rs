//! Placement: gives each window, and then each bucket, room for its keys near to their homes.
//!
//! It works in integers alone, so that every CPU writes the same bytes.

use super::layout::{GROUP_SLOTS, Layout, ROW_SLOTS, SHIFT_STEP};
use super::size::MAX_PULL;

/// Within a window, places are counted in this many parts of a slot.
const PARTS: i64 = 1 << 20;
/// Spare slots keep the crowding in one bucket from adding to that in far ones, so every window has one for
/// this many keys. The other spare slots go to the windows where they keep the shifts small.
const KEYS_PER_SURE_SPARE: i64 = 512;

/// Chance does not give a window this many keys more than it has homes, nor a bucket more than
/// `MAX_BUCKET_KEYS`. Chosen keys can. They get no room, so they crowd only their own neighbours.
const MAX_WINDOW_SURPLUS: i64 = 1024;
const MAX_BUCKET_KEYS: i64 = 256;
/// How many groups a window may start from its first home, so that a shift can still reach both its ends.
const MAX_WINDOW_DRIFT: i64 = 29;

/// The free slots that a window ends with. Its rows must not reach into the next window, so none starts in
/// its last 64 slots. In the last window a probe moves such rows back to the last start, so it needs fewer.
fn tail_of(is_last: bool, last_tail: usize) -> i64 {
    (if is_last { last_tail } else { ROW_SLOTS }) as i64
}

/// Writes each window's first group, and then the number of groups, to `borders`.
///
/// One way to give every window the room that it needs is to start each as early as can be, but not before
/// its first home. Another is as late as can be, but not after it. Halfway between the two, every window
/// still has its room, and they stray half as far.
pub(super) fn place_windows(
    layout: &Layout,
    last_tail: usize,
    keys_in: impl Fn(usize) -> usize,
    borders: &mut [i64],
) {
    let (windows, homes) = (borders.len() - 1, i64::from(layout.homes));
    // A window's tail pulls its last rows back by two groups, so starting it one later centres its shifts.
    let home_of = |window: usize| window as i64 * homes / windows as i64 / GROUP_SLOTS as i64 + 1;
    let need_of = |window: usize| {
        let keys = (keys_in(window) as i64).min(homes / windows as i64 + MAX_WINDOW_SURPLUS);
        let slots = keys + keys / KEYS_PER_SURE_SPARE + tail_of(window == windows - 1, last_tail);
        (slots as usize).div_ceil(GROUP_SLOTS) as i64
    };
    let mut earliest = 0;
    borders[0] = 0;
    for window in 0..windows {
        let need = need_of(window);
        borders[window + 1] = (borders[window] + need).max(home_of(window + 1));
        earliest += need;
    }
    borders[windows] = layout.groups.into();
    let (mut late, mut latest) = (borders[windows], borders[windows]);
    for window in (1..windows).rev() {
        let (need, home) = (need_of(window), home_of(window));
        (late, earliest, latest) = ((late - need).min(home), earliest - need, latest - need);
        // The filter's two ends are fixed, so leave the windows before and after this border their room.
        let halfway = ((borders[window] + late) >> 1).max(earliest).min(latest);
        borders[window] = halfway.clamp(home - MAX_WINDOW_DRIFT, home + MAX_WINDOW_DRIFT);
    }
}

/// How many keys a bucket has, and the sum of where in it they lie. One addition counts a key.
#[derive(Clone, Copy, Default)]
pub(super) struct Tally(u64);

impl Tally {
    /// The count lies above this many bits of the sum. Only 65,536 chosen keys in one bucket overflow them,
    /// which gives it a poor shift and nothing worse.
    const SUM_BITS: u32 = 48;

    /// `fraction`, of 2^32, says where in the bucket the key lies.
    #[inline(always)]
    pub fn add(&mut self, fraction: u32) {
        self.0 = self.0.wrapping_add(1 << Self::SUM_BITS | u64::from(fraction));
    }

    fn keys(self) -> i64 {
        (self.0 >> Self::SUM_BITS) as i64
    }

    /// The keys' mean place in a bucket that is `width` wide.
    fn mean(self, width: i64) -> i64 {
        // The top 16 bits of the fractions are enough, and a short division is quicker.
        let mean = (self.0 >> 16) as u32 / self.keys().max(1) as u32;
        (i64::from(mean) * width) >> 16
    }
}

/// One window of a layout.
#[derive(Clone, Copy)]
pub(super) struct Span {
    pub first_bucket: usize,
    pub first_group: usize,
    pub groups: usize,
}

/// Writes the shifts that centre each bucket's keys on the slots where they will settle. No row that they
/// give reaches into another window.
#[inline(always)]
pub(super) fn place_buckets(
    layout: &Layout,
    last_tail: usize,
    span: Span,
    tallies: &[Tally],
    shifts: &mut [u8],
) {
    let (is_first, is_last) =
        (span.first_group == 0, span.first_group + span.groups == layout.groups as usize);
    let (slots, tail) = ((span.groups * GROUP_SLOTS) as i64, tail_of(is_last, last_tail));
    let keys_of = |tally: &Tally| tally.keys().min(MAX_BUCKET_KEYS);
    let keys: i64 = tallies.iter().map(keys_of).sum();

    // Where each bucket's homes start, from the window's first slot. Rounding makes that too low, by under
    // a part for each bucket so far.
    let homes_before = |bucket: usize| {
        (u128::from(layout.homes) * (bucket as u128 * PARTS as u128) / u128::from(layout.buckets)) as i64
    };
    let (width, rounding) = (homes_before(1), tallies.len() as i64 + 2);
    let first_home = homes_before(span.first_bucket) - (span.first_group * GROUP_SLOTS) as i64 * PARTS;
    let home_of = |bucket: usize| first_home + bucket as i64 * width;

    // The shifts that keep a bucket's rows in the window. At the filter's own ends a probe moves a row that
    // would lie outside to the nearest start, which wastes none of a small filter's few spare slots.
    let (step, starts) = (i64::from(SHIFT_STEP) * PARTS, (slots - ROW_SLOTS as i64) * PARTS);
    let least = |bucket| if is_first { i8::MIN.into() } else { -home_of(bucket).div_euclid(step) };
    let most = |bucket| {
        if is_last { i8::MAX.into() } else { (starts - home_of(bucket + 1) - rounding).div_euclid(step) }
    };
    let centre = |bucket: usize, shift: i64| home_of(bucket) + tallies[bucket].mean(width) + shift * step;

    // The keys settle evenly over all but the tail, and a filter too small for a whole tail pulls them forward.
    // The first and last buckets cannot move out of the window, so if they have few keys they leave slots unused.
    let (last, missing_tail) = (tallies.len() - 1, (tail - (slots - keys)).clamp(0, MAX_PULL as i64 / 2));
    let half = |bucket: usize| keys_of(&tallies[bucket]) * PARTS / 2;
    let from = (centre(0, least(0)) - half(0)).max(0);
    let to = (centre(last, most(last)) + half(last)).min((slots - tail + missing_tail) * PARTS);
    let room_per_key = (to - from) / keys.max(1);
    let mut settled = from - 2 * missing_tail * PARTS;
    for (bucket, shift) in shifts.iter_mut().enumerate() {
        let room = keys_of(&tallies[bucket]) * room_per_key;
        let wanted = (settled + room / 2 - centre(bucket, 0) + step / 2).div_euclid(step);
        *shift = wanted.min(most(bucket)).max(least(bucket)).clamp(i8::MIN.into(), i8::MAX.into()) as u8;
        settled += room;
    }
}
