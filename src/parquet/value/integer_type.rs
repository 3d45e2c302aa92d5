//! The values of an integer type, and what becomes of others that are read as it.
//!
//! Spark and ClickHouse read every file as the first one's type, and keep only the low bits of an integer that
//! does not fit.

use super::column_type::ColumnType;
use super::stored_type::StoredType;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct IntegerType {
    pub least: i128,
    pub greatest: i128,
}

impl IntegerType {
    /// `None` for a decimal, and for whatever is no number.
    pub fn of(stored: StoredType) -> Option<Self> {
        let bits = match stored.column_type {
            _ if stored.decimal => return None,
            ColumnType::Number { whole: ..=3, .. } => 8,
            ColumnType::Number { whole: ..=5, .. } => 16,
            ColumnType::Number { whole: ..=10, .. } => 32,
            ColumnType::Number { .. } => 64,
            _ => return None,
        };
        let least = if stored.unsigned { 0 } else { -(1 << (bits - 1)) };
        Some(Self { least, greatest: least + (1 << bits) - 1 })
    }

    pub fn holds(self, other: Self) -> bool {
        self.least <= other.least && other.greatest <= self.greatest
    }

    /// What those of the numbers from `least` to `greatest` that do not fit are read as, as up to four stretches.
    pub fn wrapped(self, least: i128, greatest: i128) -> impl Iterator<Item = (i128, i128)> {
        let count = self.greatest - self.least + 1;
        let outside = [(least, greatest.min(self.least - 1)), (least.max(self.greatest + 1), greatest)];
        let is_stretch = |(first, last): &(i128, i128)| first <= last;
        let wrap = move |(first, last): (i128, i128)| {
            let start = self.least + (first.rem_euclid(count) - self.least) % count;
            let end = start + last.saturating_sub(first).min(count - 1);
            [(start, end.min(self.greatest)), (self.least, end - count)]
        };
        outside.into_iter().filter(is_stretch).flat_map(wrap).filter(is_stretch)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn stretches_wrap_as_casts_do() {
        type Cast = fn(i128) -> i128;
        let casts: [(_, Cast); 2] = [(-128, |n| (n as i8).into()), (0, |n| (n as u8).into())];
        for (least, cast) in casts {
            let own = IntegerType { least, greatest: least + 255 };
            for (first, len) in (-600..600).step_by(8).flat_map(|n| [0, 1, 100, 255, 700].map(|len| (n, len)))
            {
                let found = own.wrapped(first, first + len).flat_map(|(start, end)| start..=end);
                let wanted = (first..=first + len).filter(|&n| cast(n) != n).map(cast);
                assert_eq!(BTreeSet::from_iter(found), BTreeSet::from_iter(wanted), "{own:?} {first} {len}");
            }
        }
    }
}
