//! The stored values that some engine would find equal to a literal.
//!
//! Engines round a literal to the column, cut the column to the literal, compare through doubles and
//! move times between zones, each in its own way. A lookup must keep what any of them matches.

use super::column_type::ColumnType;
use super::intervals::Point;
use super::literal::Literal;
use super::notation::{self, NANOS_A_DAY, NANOS_A_SECOND};
use super::ordinal::{Neighbours, float_at, float_ordinal};
use super::stored_type::StoredType;

const SECOND: i128 = NANOS_A_SECOND as i128;
const HOUR: i128 = 3600 * SECOND;
/// Since 1980, every zone has been a whole number of quarter hours from UTC, and at most 14 hours.
const MODERN_ZONES_SINCE: i128 = 3652 * NANOS_A_DAY;
const MODERN_OFFSET_QUARTERS: i128 = 14 * 4;
/// Before that, zones followed local solar time, up to this far from UTC.
const HISTORIC_OFFSET: i128 = 16 * HOUR;
/// ClickHouse clamps a `DATE` to 1970..2149, a `TIMESTAMP` to 1970..2106 and a string to 1900..2299.
const CLICKHOUSE_DATES: (i128, i128) = (0, 65_535 * NANOS_A_DAY);
const CLICKHOUSE_TIMESTAMPS: (i128, i128) = (0, u32::MAX as i128 * SECOND);
const CLICKHOUSE_STRINGS: (i128, i128) = (-25_567 * NANOS_A_DAY, 120_530 * NANOS_A_DAY - SECOND);
/// A number that goes through a double keeps at least this many bits, after rounding on both sides.
const BITS_THROUGH_A_DOUBLE: u32 = 50;

/// Stored values that one way of reading a literal may match.
#[derive(Clone, Debug, PartialEq)]
pub enum Reading {
    /// This value, and it is neither less nor greater than the literal.
    Exactly(Point<'static>),
    /// Any from one ordinal to another, and each may also compare as less or as greater.
    Between(i128, i128),
    /// These bytes, which may also compare as less or as greater.
    Padded(Vec<u8>),
}

/// What the other files and the rest of the comparison do to a column.
#[derive(Clone, Copy, Debug)]
pub struct Context {
    /// The least precise type that any file gives it. Engines that take the schema from one file narrow
    /// the others to it.
    pub narrowest: ColumnType,
    /// Whether the files give it more than one type. DuckDB 1 then rounds a literal to each of them.
    pub is_mixed: bool,
    /// Whether some file gives it an integer type, as which engines may then read the others.
    pub has_integers: bool,
    /// Another literal in the same `IN` or `BETWEEN` makes engines compare all of them as doubles.
    pub as_doubles: bool,
    /// Whether only equal values matter, and not those that compare as less or as greater.
    pub is_equality: bool,
}

impl Literal {
    /// Whether some engine takes this number for a double.
    pub(crate) fn may_be_a_double(&self) -> bool {
        match *self {
            Self::Decimal { .. } | Self::Float(_) => true,
            Self::Integer(value) => !(i128::from(i64::MIN)..=u64::MAX.into()).contains(&value),
            _ => false,
        }
    }
}

/// Every reading of a literal that is not null, or `None` if they cannot be told.
pub fn readings(stored: StoredType, context: Context, literal: &Literal) -> Option<Vec<Reading>> {
    let own = stored.column_type;
    let is_text = matches!(literal, Literal::Text(_));
    match own {
        ColumnType::Null => Some(Vec::new()),
        // Polars turns these into text to compare them with a string, and text is in another order.
        _ if is_text && !context.is_equality && (stored.decimal || own == ColumnType::Boolean) => None,
        ColumnType::Boolean => Some(vec![between(own.place(literal)?, 0)]),
        ColumnType::Number { whole, scale } => {
            let mut all = number(stored, scale, context, literal)?;
            if context.has_integers && stored.may_lose_its_point() {
                let digits = ColumnType::Number { whole: whole + scale, scale: 0 };
                all.extend(number(digits.into(), 0, context, literal)?);
            }
            Some(all)
        }
        ColumnType::Float { precision } => float(precision, context, literal).map(|one| vec![one]),
        ColumnType::Text | ColumnType::Binary | ColumnType::Uuid => bytes(stored, literal),
        ColumnType::Time { .. } => {
            let nanos = own.time_of_day(literal)?;
            Some(vec![time(own, context, nanos, nanos)])
        }
        ColumnType::Date | ColumnType::Timestamp { .. } | ColumnType::Int96 => {
            instant(stored, context, literal)
        }
        ColumnType::Opaque | ColumnType::Nested => None,
    }
}

fn between(place: Neighbours, slack: i128) -> Reading {
    match place.exact() {
        Some(ordinal) if slack == 0 => Reading::Exactly(Point::Ordinal(ordinal)),
        _ => Reading::Between(place.below.saturating_sub(slack), place.above.saturating_add(slack)),
    }
}

/// The values that can round, up or down, to a multiple of `step` beside `place`.
fn narrowed(place: Neighbours, step: i128, slack: i128) -> Reading {
    let below = Neighbours::of_ratio(place.below, step).below.saturating_mul(step);
    let above = Neighbours::of_ratio(place.above, step).above.saturating_mul(step);
    between(Neighbours { below, above }, slack.saturating_add(step - 1))
}

fn number(stored: StoredType, scale: u8, context: Context, literal: &Literal) -> Option<Vec<Reading>> {
    let place = match *literal {
        Literal::Float(value) => {
            let scaled = Some(value * 10_f64.powi(scale.into())).filter(|scaled| scaled.abs() < 1e38)?;
            let (below, above) = (scaled.floor() as i128, scaled.ceil() as i128);
            // The product above is itself rounded, unless there was nothing to multiply by.
            let error = i128::from(scale > 0);
            Neighbours { below: below - error, above: above + error }
        }
        _ => stored.column_type.place(literal)?,
    };
    // Spark compares a string with a decimal as doubles, and with an integer too if it has a point.

    let as_doubles =
        context.as_doubles || matches!(literal, Literal::Text(text) if stored.decimal || text.contains('.'));
    let slack = if as_doubles { place.above.abs() >> BITS_THROUGH_A_DOUBLE } else { 0 };
    let ColumnType::Number { scale: least_scale, .. } = context.narrowest else { return None };
    let mut step = 10_i128.pow(scale.saturating_sub(least_scale).into());
    // A string is rounded to the column, but a number equals only the values of types that have all its digits.
    if let (true, 0, &Literal::Decimal { unscaled, .. }) = (context.is_equality, slack, literal)
        && unscaled.unsigned_abs() >> BITS_THROUGH_A_DOUBLE == 0
    {
        let Some(ordinal) = place.exact() else {
            return Some(Vec::from_iter(context.is_mixed.then(|| between(place, 0))));
        };
        while ordinal % step != 0 {
            step /= 10;
        }
    }
    Some(vec![narrowed(place, step, slack)])
}

fn float(precision: u8, context: Context, literal: &Literal) -> Option<Reading> {
    let narrowest = context.narrowest.precision().min(precision);
    let place = ColumnType::Float { precision: narrowest }.place(literal)?;
    let infinity = float_ordinal(f64::INFINITY, narrowest);
    if place.exact() == Some(float_ordinal(f64::NAN, narrowest)) {
        return Some(Reading::Exactly(Point::Ordinal(float_ordinal(f64::NAN, precision))));
    }
    if narrowest == precision && place.exact().is_some() {
        return Some(between(place, 0));
    }
    // One step further allows for a conversion that is not correctly rounded, and for narrowing.
    let own =
        |ordinal: i128| float_ordinal(float_at(ordinal.clamp(-infinity, infinity), narrowest), precision);
    Some(Reading::Between(own(place.below - 1), own(place.above + 1)))
}

fn bytes(stored: StoredType, literal: &Literal) -> Option<Vec<Reading>> {
    let mut spellings = match (stored.column_type, literal) {
        (_, Literal::Text(text)) if stored.json && text.trim_start().starts_with('{') => return None,
        // DuckDB reads `\xFF` in a string as a byte, if the column is binary.
        (ColumnType::Binary, Literal::Text(text)) if text.contains('\\') => {
            [text.clone().into_bytes()].into_iter().chain(notation::blob(text)).collect()
        }
        (ColumnType::Uuid, Literal::Bytes(bytes)) => vec![bytes.clone()],
        (own, _) => vec![own.bytes_of(literal)?.into_owned()],
    };
    let mut readings = Vec::with_capacity(1);
    while let Some(spelling) = spellings.pop() {
        if let Some(len) = stored.fixed_len.filter(|&len| len as usize != spelling.len()) {
            let mut padded = notation::without_padding(&spelling).to_vec();
            padded.resize(padded.len().max(len as usize), 0);
            readings.push(Reading::Padded(padded));
        }
        readings.push(Reading::Exactly(Point::Bytes(spelling.into())));
    }
    Some(readings)
}

fn instant(stored: StoredType, context: Context, literal: &Literal) -> Option<Vec<Reading>> {
    let own = stored.column_type;
    let (nanos, has_zone) = literal.instant()?;
    let is_sql_timestamp = matches!(literal, Literal::SessionTimestamp { .. });
    // The session's zone is unknown, and comes in wherever just one side of the comparison has a zone.
    let depends_on_zone = match own {
        ColumnType::Date => has_zone,
        ColumnType::Timestamp { utc, .. } => utc != has_zone || stored.disputed_zone || is_sql_timestamp,
        _ => true,
    };
    let (earliest, latest) = match literal {
        Literal::Date { .. } => CLICKHOUSE_DATES,
        Literal::SessionTimestamp { .. } => CLICKHOUSE_TIMESTAMPS,
        _ => CLICKHOUSE_STRINGS,
    };
    let mut instants = vec![nanos, nanos.clamp(earliest, latest)];
    // ClickHouse's TIMESTAMP has no fraction of a second.
    instants.extend(is_sql_timestamp.then(|| nanos - nanos.rem_euclid(SECOND)));
    instants.sort_unstable();
    instants.dedup();

    let mut readings = Vec::new();
    for nanos in instants {
        if !depends_on_zone {
            readings.push(time(own, context, nanos, nanos));
        } else if nanos >= MODERN_ZONES_SINCE {
            let offsets = (-MODERN_OFFSET_QUARTERS..=MODERN_OFFSET_QUARTERS).map(|count| count * HOUR / 4);
            readings.extend(offsets.map(|offset| time(own, context, nanos + offset, nanos + offset)));
        } else {
            readings.push(time(own, context, nanos - HISTORIC_OFFSET, nanos + HISTORIC_OFFSET));
        }
    }
    readings.dedup();
    Some(readings)
}

/// The days or times that may equal one from `earliest` to `latest`, which are in nanoseconds.
fn time(own: ColumnType, context: Context, earliest: i128, latest: i128) -> Reading {
    let unit = own.nanos_a_unit().unwrap_or(1);
    let place = Neighbours {
        below: Neighbours::of_ratio(earliest, unit).below,
        above: Neighbours::of_ratio(latest, unit).above,
    };
    let narrowest_unit = context.narrowest.as_indexed().0.nanos_a_unit().unwrap_or(1);
    match narrowed(place, (narrowest_unit / unit).max(1), 0) {
        // The nanoseconds that were cut from it can still make it greater.
        Reading::Exactly(Point::Ordinal(micros)) if own == ColumnType::Int96 => {
            Reading::Between(micros, micros)
        }
        reading => reading,
    }
}

impl StoredType {
    /// The ordinal below which engines disagree on what a stored day or time is, if there is one.
    ///
    /// Spark and Hive convert days before October 1582, and times before 1900, from the Julian calendar.
    pub fn end_of_julian_values(self) -> Option<i128> {
        // Two days later than those, to allow for any zone.
        let days = if self.column_type == ColumnType::Date { -141_425 } else { -25_565 };
        let is_dated = !matches!(self.column_type, ColumnType::Time { .. });
        Some(days * NANOS_A_DAY / self.column_type.nanos_a_unit().filter(|_| self.julian && is_dated)?)
    }
}
