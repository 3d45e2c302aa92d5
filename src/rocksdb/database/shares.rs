//! Estimates the share of lookups that fall within each table's key range.
//!
//! RocksDB asks a table only about keys in its range. Tables that were written in key order overlap no
//! others, and a level may have gaps, so a lookup does not always meet one table of each sorted run.

use super::live_table::LiveTable;

/// The tables' bounds cut the keys into intervals. Each table's keys are spread over its intervals by their
/// widths, and lookups are taken to fall where the keys are.
pub(super) fn from_ranges(tables: &mut [LiveTable]) {
    let mut bounds: Vec<&[u8]> =
        tables.iter().flat_map(|table| [&table.first_key[..], &table.last_key]).collect();
    bounds.sort_unstable();
    bounds.dedup();
    let widths = widths(&bounds);
    let place = |key: &[u8]| bounds.partition_point(|&bound| bound < key);
    let spans: Vec<_> = tables
        .iter()
        .map(|table| (place(&table.first_key), place(&table.last_key)))
        // Under a reversed order the first key is the greater.
        .map(|(first, last)| first.min(last)..first.max(last))
        .collect();

    // The keys in each interval, and then the keys before each bound.
    let mut keys = vec![0.0; bounds.len()];
    for (table, span) in tables.iter().zip(&spans) {
        let width: f64 = widths[span.clone()].iter().sum();
        for (keys, part) in keys[span.clone()].iter_mut().zip(&widths[span.clone()]) {
            *keys += table.size.keys as f64 * (part / width);
        }
    }
    let mut total = 0.0;
    for keys in &mut keys {
        (*keys, total) = (total, total + *keys);
    }
    for (table, span) in tables.iter_mut().zip(spans) {
        table.lookup_share = if total > 0.0 { (keys[span.end] - keys[span.start]) / total } else { 0.0 };
    }
}

/// The distance from each of some sorted keys to the next. A key is read as a fraction whose digits are
/// the bytes that the keys use, so that decimal text has no gap between `199` and `200`.
fn widths(keys: &[&[u8]]) -> Vec<f64> {
    /// Later digits add nothing that an `f64` holds, unless the keys use very few bytes.
    const DIGITS: usize = 16;
    let shared =
        |one: &[u8], other: &[u8]| one.iter().zip(other).take_while(|(one, other)| one == other).count();
    let skipped = keys.first().zip(keys.last()).map_or(0, |(first, last)| shared(first, last));
    let (mut digit, mut base) = ([0.0; 256], 0.0_f64);
    keys.iter().flat_map(|key| &key[skipped..]).for_each(|&byte| digit[usize::from(byte)] = 1.0);
    for digit in &mut digit {
        (*digit, base) = (base, base + *digit);
    }
    let base = base.max(2.0);
    let fraction = |bytes: &[u8]| {
        bytes.iter().take(DIGITS).rfold(0.0, |rest, &byte| (digit[usize::from(byte)] + rest) / base)
    };
    let width = |pair: &[&[u8]]| {
        let len = shared(pair[0], pair[1]);
        let distance = fraction(&pair[1][len..]) - fraction(&pair[0][len..]);
        (distance * base.powf(skipped as f64 - len as f64)).max(f64::MIN_POSITIVE)
    };
    keys.windows(2).map(width).collect()
}

/// Where keys cannot be compared: a lookup meets every table of level 0, and one of each other level.
pub(super) fn from_levels(tables: &mut [LiveTable]) {
    for run in tables.chunk_by_mut(|one, other| one.level == other.level && one.level > 0) {
        let keys: f64 = run.iter().map(|table| table.size.keys as f64).sum();
        run.iter_mut().for_each(|table| table.lookup_share = table.size.keys as f64 / keys.max(1.0));
    }
}
