//! From one comparison to the stored values that may satisfy it in some engine.

use std::ops::Bound;

use super::report::shown;
use super::together::Together;
use crate::parquet::index::bounds::Bounds;
use crate::parquet::value::canonical;
use crate::parquet::value::column_type::ColumnType;
use crate::parquet::value::integer_type::IntegerType;
use crate::parquet::value::intervals::{Interval, Intervals, Point};
use crate::parquet::value::literal::Literal;
use crate::parquet::value::notation;
use crate::parquet::value::ordinal::float_ordinal;
use crate::parquet::value::reading::{Context, Reading, readings};
use crate::parquet::value::stored_type::{Layout, StoredType};

/// A stretch of up to this many values is looked up value by value, which is far more precise than bounds.
/// It covers the microseconds that can round to one millisecond.
const MAX_LOOKUPS_A_STRETCH: i128 = 2048;
/// Past this many hashes, stretches are left to the bounds, so that a long list cannot multiply without end.
const MAX_LOOKUPS_OF_STRETCHES: usize = 1 << 22;

/// A comparison, without its column.
#[derive(Clone, Copy)]
pub enum Test<'a> {
    In(&'a [Literal]),
    Range(Bound<&'a Literal>, Bound<&'a Literal>),
    IsNull,
    IsNotNull,
    Like { prefix: &'a str, parts: &'a [String] },
    Contains(&'a [Literal]),
    Entry(&'a Literal, &'a [Literal]),
}

/// Why a comparison cannot prune.
pub type Reason = String;

/// The values of one stored type that may satisfy a comparison.
#[derive(Default)]
pub struct Wanted {
    /// The hashes of the values that can be looked up one by one, ascending.
    pub hashes: Vec<u64>,
    /// Where those values lie.
    pub hashed: Intervals,
    /// The other values, which only bounds can rule out.
    pub unhashed: Intervals,
    /// If there are any, a value must also have in it every part of one of these.
    pub substrings: Vec<Vec<Vec<u8>>>,
    /// Other files' types that hold a wanted value, to which one that does not fit them may wrap round.
    pub narrower: Vec<IntegerType>,
    pub null: bool,
    pub nan: bool,
}

impl Wanted {
    /// For the files that have the column in `layout`.
    pub fn new(test: Test, layout: Layout, together: &Together) -> Result<Self, Reason> {
        let mut wanted = Self::default();
        let is_empty = |value: &Literal| *value == Literal::from("") || *value == Literal::Bytes(Vec::new());
        let stored = match (layout, test) {
            (Layout::List(_) | Layout::Map(..), Test::Contains(values))
                if values.len() == 1 && is_empty(&values[0]) =>
            {
                return Err("DuckDB 1 finds the empty string in every list and map".into());
            }
            (Layout::Generated, _) => {
                wanted.unhashed.add(Interval::default());
                return Ok(wanted);
            }
            (Layout::Flat(_), Test::IsNull) if together.values_may_be_null => {
                return Err(
                    "files disagree on its type, and some engines read what they cannot convert as null"
                        .into(),
                );
            }
            (Layout::Flat(_), Test::IsNull) => return Ok(Self { null: true, ..wanted }),
            (Layout::Flat(_), Test::IsNotNull) => {
                wanted.unhashed.add(Interval::default());
                return Ok(Self { null: together.nulls_may_be_zero, nan: true, ..wanted });
            }
            (Layout::Flat(stored), Test::In(values))
            | (Layout::List(stored), Test::Contains(values) | Test::Entry(Literal::Integer(_), values)) => {
                wanted.add_values(stored, together.values.clone()?, values)?;
                stored
            }
            (Layout::Flat(stored), Test::Range(low, high)) if !together.has_own_order => {
                wanted.add_range(stored, together.values.clone()?, low, high)?;
                stored
            }
            (Layout::Flat(_), Test::Range(..)) => return Err("engines sort its values differently".into()),
            (Layout::Flat(stored), Test::Like { prefix, parts }) => {
                let parts = [prefix].into_iter().chain(parts.iter().map(String::as_str)).map(Literal::from);
                wanted.add_text(together, prefix, &parts.collect::<Vec<_>>())?;
                stored
            }
            (Layout::Flat(stored), Test::Contains(values)) => {
                values.chunks(1).try_for_each(|part| wanted.add_text(together, "", part))?;
                stored
            }
            (Layout::Map(key, _), Test::Contains(keys)) => {
                return Self::of_hashes(hashes(key, together.keys.clone()?, keys)?.hashes);
            }
            (Layout::Map(key, value), Test::Entry(own_key, values)) => {
                return Self::of_entries((key, own_key), (value, values), together);
            }
            _ => return Err("it does not suit the column's type".into()),
        };
        wanted.tidy();
        if matches!(stored.column_type, ColumnType::Number { scale: 0, .. }) || stored.may_lose_its_point() {
            let may_wrap = |other: &IntegerType| {
                IntegerType::of(stored).is_none_or(|own| !other.holds(own))
                    && wanted.has_any((other.least, other.greatest))
            };
            wanted.narrower = together.integers.iter().copied().filter(may_wrap).collect();
        }
        wanted.null |= together.nulls_may_be_zero && wanted.has_zero(stored);
        if let (Test::Entry(_, values), true) = (test, wanted.null || may_be_lists(test)) {
            return Err(format!(
                "some engines find {} where there is no element",
                shown(&values[0].to_string())
            ));
        }
        Ok(wanted)
    }

    /// For the files that lack the column, given what is wanted of those that have it.
    pub fn of_missing(test: Test, others: &[&Self]) -> Self {
        Self {
            null: matches!(test, Test::IsNull) || others.iter().any(|other| other.null),
            ..Self::default()
        }
    }

    /// Whether the bounds alone show that a value may be wanted, whatever the catalog has.
    pub fn may_match_unhashed(&self, bounds: &Bounds) -> bool {
        self.null && bounds.has_null
            || self.nan && bounds.has_nan
            || bounds.overlaps(&self.unhashed)
            || bounds
                .extremes
                .as_ref()
                .is_some_and(|(least, greatest)| self.may_match_wrapped(least, greatest))
    }

    /// Whether an integer between these may be wanted once it has wrapped round to a narrower type.
    pub fn may_match_wrapped(&self, least: &Point, greatest: &Point) -> bool {
        let (&Point::Ordinal(least), &Point::Ordinal(greatest)) = (least, greatest) else { return false };
        self.narrower.iter().flat_map(|own| own.wrapped(least, greatest)).any(|stretch| self.has_any(stretch))
    }

    fn has_any(&self, (first, last): (i128, i128)) -> bool {
        let bounds = Bounds::between(Point::Ordinal(first), Point::Ordinal(last));
        bounds.overlaps(&self.hashed) || bounds.overlaps(&self.unhashed)
    }

    /// Whether a value that is looked up may lie within the bounds.
    pub fn may_match_hashed(&self, bounds: &Bounds) -> bool {
        bounds.overlaps(&self.hashed)
    }

    pub fn needs_bounds(&self) -> bool {
        self.null || self.nan || !self.unhashed.is_empty() || !self.narrower.is_empty()
    }

    fn of_hashes(hashes: Vec<u64>) -> Result<Self, Reason> {
        let mut wanted = Self { hashes, ..Self::default() };
        wanted.hashed.add(Interval::default());
        wanted.tidy();
        Ok(wanted)
    }

    fn of_entries(
        (key_type, key): (StoredType, &Literal),
        (value_type, values): (StoredType, &[Literal]),
        together: &Together,
    ) -> Result<Self, Reason> {
        let keys = hashes(key_type, together.keys.clone()?, std::slice::from_ref(key))?.hashes;
        let own = hashes(value_type, together.values.clone()?, values)?;
        if together.nulls_may_be_zero && own.has_zero(value_type) || may_be_lists(Test::Entry(key, values)) {
            return Err("some engines find that value where a key is missing".into());
        }
        if keys.len() > 1 && keys.len() * own.hashes.len() > MAX_LOOKUPS_OF_STRETCHES {
            return Err("it stands for too many entries to look up".into());
        }
        let entries =
            keys.iter().flat_map(|&key| own.hashes.iter().map(move |&value| canonical::entry(key, value)));
        Self::of_hashes(entries.collect())
    }

    fn tidy(&mut self) {
        self.hashes.sort_unstable();
        self.hashes.dedup();
        self.hashed.tidy();
        self.unhashed.tidy();
    }

    /// Whether it has the value that ClickHouse gives a column in place of a null.
    fn has_zero(&self, stored: StoredType) -> bool {
        let zero = match stored.column_type {
            ColumnType::Text | ColumnType::Binary => {
                Point::Bytes(vec![0; stored.fixed_len.unwrap_or(0).min(1 << 16) as usize].into())
            }
            ColumnType::Uuid => Point::Bytes(vec![0; 16].into()),
            _ => Point::Ordinal(0),
        };
        let is_blank = |parts: &Vec<Vec<u8>>| parts.iter().flatten().all(|&byte| byte == 0);
        (self.hashed.contains(&zero) || self.unhashed.contains(&zero))
            && (self.substrings.is_empty() || self.substrings.iter().any(is_blank))
    }

    fn add_values(&mut self, stored: StoredType, context: Context, values: &[Literal]) -> Result<(), Reason> {
        let as_doubles = values.iter().any(Literal::may_be_a_double);
        let context = Context { as_doubles, ..context };
        let own = stored.column_type;
        // Nothing equals a null.
        for value in values.iter().filter(|&value| *value != Literal::Null) {
            for reading in read(stored, context, value)? {
                match reading {
                    Reading::Exactly(Point::Ordinal(ordinal)) => self.add_stretch(stored, ordinal, ordinal),
                    Reading::Between(least, greatest) => self.add_stretch(stored, least, greatest),
                    Reading::Exactly(Point::Bytes(bytes)) => self.add_bytes(bytes.into()),
                    Reading::Padded(bytes) => self.add_bytes(bytes),
                }
            }
        }
        // Bounds leave NaN out, so it cannot be looked for among them.
        let nan = canonical::float(f64::NAN);
        self.nan = matches!(own, ColumnType::Float { .. }) && self.hashes.contains(&nan);
        Ok(())
    }

    fn add_bytes(&mut self, bytes: Vec<u8>) {
        self.hashes.push(canonical::bytes(&bytes));
        self.hashed.add(Interval::only(Point::Bytes(bytes.into())));
    }

    fn add_stretch(&mut self, stored: StoredType, least: i128, greatest: i128) {
        if let Some(end) = stored.end_of_julian_values().filter(|&end| least < end) {
            self.unhashed.add(Interval::ordinals(i128::MIN, end));
        }
        let (indexed, step) = stored.column_type.as_indexed();
        let (first, last) = (least.div_euclid(step.into()), greatest.div_euclid(step.into()));
        let is_short = last.checked_sub(first).is_some_and(|len| len < MAX_LOOKUPS_A_STRETCH);
        if first == last || is_short && self.hashes.len() < MAX_LOOKUPS_OF_STRETCHES {
            self.hashes.extend((first..=last).map(|ordinal| indexed.hash_ordinal(ordinal)));
            self.hashed.add(Interval::ordinals(least, greatest));
        } else {
            self.unhashed.add(Interval::ordinals(least, greatest));
        }
    }

    fn add_range(
        &mut self,
        stored: StoredType,
        context: Context,
        low: Bound<&Literal>,
        high: Bound<&Literal>,
    ) -> Result<(), Reason> {
        let literals = [low, high].map(|end| match end {
            Bound::Included(value) | Bound::Excluded(value) => Some(value),
            Bound::Unbounded => None,
        });
        if literals.contains(&Some(&Literal::Null)) || stored.column_type == ColumnType::Null {
            return Ok(());
        }
        let as_doubles = literals.into_iter().flatten().any(Literal::may_be_a_double);
        let context = Context { as_doubles, is_equality: false, ..context };
        let [starts, ends] =
            literals.map(|value| value.map_or(Ok(Vec::new()), |value| read(stored, context, value)));
        let start = starts?.into_iter().map(|reading| match (reading, low) {
            (Reading::Exactly(point), Bound::Excluded(_)) => point.successor(),
            (Reading::Exactly(point), _) => point,
            (Reading::Between(least, _), _) => Point::Ordinal(least),
            (Reading::Padded(bytes), _) => Point::Bytes(notation::without_padding(&bytes).to_vec().into()),
        });
        let end = ends?.into_iter().map(|reading| match (reading, high) {
            (Reading::Exactly(point), Bound::Excluded(_)) => point,
            (Reading::Exactly(point), _) => point.successor(),
            (Reading::Between(_, greatest), _) => Point::Ordinal(greatest).successor(),
            (Reading::Padded(bytes), _) => Point::Bytes(bytes.into()).successor(),
        });
        let (mut start, end) = (start.min(), end.max());
        if let ColumnType::Float { precision } = stored.column_type {
            // Some engines put NaN above all numbers, and in the others `NOT x > 5` holds for it.
            self.nan = true;
            // There `NOT x < 'NaN'` holds for every number too.
            let nan = Some(Point::Ordinal(float_ordinal(f64::NAN, precision)));
            start = start.filter(|start| Some(start) < nan.as_ref());
        }
        if stored.column_type == ColumnType::Int96 {
            // Read as nanoseconds, times outside the years 1677 to 2262 wrap around to any other.
            let limit = i128::from(i64::MAX / 1000);
            self.unhashed.add(Interval::ordinals(i128::MIN, -limit));
            self.unhashed.add(Interval::ordinals(limit, i128::MAX));
        }
        match (start, end) {
            (start, Some(Point::Ordinal(end))) => {
                let least = if let Some(Point::Ordinal(least)) = start { least } else { i128::MIN };
                self.add_stretch(stored, least, end.saturating_sub(1));
            }
            (Some(Point::Ordinal(least)), None) => self.add_stretch(stored, least, i128::MAX),
            (start, end) => self.unhashed.add(Interval { start, end }),
        }
        Ok(())
    }

    /// Adds the text that starts with `prefix` and has each of `parts` in it.
    fn add_text(&mut self, together: &Together, prefix: &str, parts: &[Literal]) -> Result<(), Reason> {
        let own = match together.values.clone()?.narrowest {
            ColumnType::Null => return Ok(()),
            own @ (ColumnType::Text | ColumnType::Binary) => own,
            other => {
                return Err(format!("the column is {other}, and engines differ on how that reads as text"));
            }
        };
        let bytes = |part| own.bytes_of(part).map(Vec::from).ok_or_else(|| unreadable(part, own));
        self.substrings.push(parts.iter().map(bytes).collect::<Result<_, _>>()?);
        self.unhashed.add(Interval::prefixed(prefix));
        Ok(())
    }
}

/// DuckDB's `element_at` gives a list, and it casts a string such as `'[]'` to one.
fn may_be_lists(test: Test) -> bool {
    let is_list =
        |value: &Literal| matches!(value, Literal::Text(text) if text.trim_start().starts_with('['));
    matches!(test, Test::Entry(_, values) if values.iter().any(is_list))
}

/// What is wanted of a map's keys or values. They have no bounds, so every reading must be looked up.
fn hashes(stored: StoredType, context: Context, values: &[Literal]) -> Result<Wanted, Reason> {
    let mut wanted = Wanted::default();
    wanted.add_values(stored, context, values)?;
    wanted.tidy();
    if wanted.unhashed.is_empty() {
        Ok(wanted)
    } else {
        Err("it stands for too many values to look up".into())
    }
}

fn read(stored: StoredType, context: Context, value: &Literal) -> Result<Vec<Reading>, Reason> {
    readings(stored, context, value).ok_or_else(|| unreadable(value, stored.column_type))
}

fn unreadable(value: &Literal, column_type: ColumnType) -> Reason {
    format!("engines differ on how to read {} as {column_type}", shown(&value.to_string()))
}
