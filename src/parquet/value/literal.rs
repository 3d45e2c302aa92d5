//! The constants in a predicate, and the one value, if there is just one, that each is in a column's type.

use std::borrow::Cow;
use std::fmt;

use chrono::{DateTime, NaiveDate};

use super::column_type::{ColumnType, MAX_DIGITS};
use super::notation::{NANOS_A_DAY, NANOS_A_SECOND};
use super::ordinal::{Neighbours, float_at, float_ordinal, place_float};
use super::{canonical, notation};
use crate::key::KeyHash;
use crate::key::scheme::ColumnValues;

/// A constant to compare a column with.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Literal {
    /// Equals nothing, not even a null.
    Null,
    /// True or false.
    Boolean(bool),
    /// An integer of any width or sign.
    Integer(i128),
    /// `unscaled` × 10^−`scale`.
    Decimal {
        /// The digits, without the point.
        unscaled: i128,
        /// How many of them follow the point.
        scale: u32,
    },
    /// A double.
    Float(f64),
    /// A string, without escapes. It is also read as a number, a date, a time or a UUID where the column is one.
    Text(String),
    /// Bytes, for binary and UUID columns.
    Bytes(Vec<u8>),
    /// A UUID, in the order in which it is written.
    Uuid([u8; 16]),
    /// A day.
    Date {
        /// Days since 1970-01-01.
        days: i32,
    },
    /// A time of day without a zone.
    Time {
        /// Nanoseconds since midnight.
        nanos: i64,
    },
    /// A day and a time.
    Timestamp {
        /// Nanoseconds since the start of 1970.
        nanos: i128,
        /// Whether it is in UTC, as opposed to having no zone.
        utc: bool,
    },
    /// SQL's `TIMESTAMP '…'`: a day and a time that some engines place in the session's zone, and others in none.
    SessionTimestamp {
        /// Nanoseconds since the start of 1970.
        nanos: i128,
    },
}

macro_rules! literals_from {
    ($($variant:ident: $($type:ty),+;)*) => {$($(
        impl From<$type> for Literal {
            fn from(value: $type) -> Self {
                Self::$variant(value.into())
            }
        }
    )+)*};
}
literals_from! {
    Boolean: bool;
    Integer: i8, i16, i32, i64, i128, u8, u16, u32, u64;
    Float: f32, f64;
    Text: &str, String;
    Bytes: &[u8], Vec<u8>;
}

impl Literal {
    /// As nanoseconds since 1970, and whether it has a zone.
    pub(crate) fn instant(&self) -> Option<(i128, bool)> {
        let (nanos, has_zone) = match *self {
            Self::Text(ref text) => notation::timestamp(text)?,
            Self::Date { days } => (i128::from(days) * NANOS_A_DAY, false),
            Self::Timestamp { nanos, utc } => (nanos, utc),
            Self::SessionTimestamp { nanos } => (nanos, false),
            _ => return None,
        };
        // No column holds a time so far off, and arithmetic on it could overflow.
        (nanos.unsigned_abs() >> 100 == 0).then_some((nanos, has_zone))
    }
}

impl ColumnType {
    /// The key of `literal` in a filter built from a column of this type.
    ///
    /// `None` means that it has no single exact reading in the type, so that the answer is "maybe".
    pub fn key(self, literal: &Literal) -> Option<KeyHash<ColumnValues>> {
        Some(KeyHash::from_bits(match self.bytes_of(literal) {
            Some(bytes) => canonical::bytes(&bytes),
            None => self.hash_ordinal(self.place(literal)?.exact()?),
        }))
    }

    /// The key of a value as tools print it. Unlike a SQL string, `0.1` is here the nearest float, and
    /// `\xFF` in a binary column is a byte.
    pub fn key_of_printed(self, text: &str) -> Option<KeyHash<ColumnValues>> {
        self.key(&match self {
            Self::Float { precision: 24 } => text.parse::<f32>().ok()?.into(),
            Self::Float { precision } => {
                float_at(float_ordinal(text.parse().ok()?, precision), precision).into()
            }
            Self::Binary if text.contains('\\') => notation::blob(text)?.into(),
            _ => text.into(),
        })
    }

    /// The one byte string that `literal` is, in a text, binary or UUID column.
    pub(crate) fn bytes_of(self, literal: &Literal) -> Option<Cow<'_, [u8]>> {
        Some(match (self, literal) {
            (Self::Text, Literal::Text(text)) => text.as_bytes().into(),
            // Some engines read a backslash as an escape, and some as itself.
            (Self::Binary, Literal::Text(text)) if !text.contains('\\') => text.as_bytes().into(),
            (Self::Binary, Literal::Bytes(bytes)) => bytes.into(),
            (Self::Uuid, Literal::Text(text)) => notation::uuid(text)?.to_vec().into(),
            (Self::Uuid, Literal::Bytes(bytes)) if bytes.len() == 16 => bytes.into(),
            (Self::Uuid, Literal::Uuid(bytes)) => bytes.into(),
            _ => return None,
        })
    }

    /// Where `literal`, taken at its word, lies among the values of a type that has ordinals.
    pub(crate) fn place(self, literal: &Literal) -> Option<Neighbours> {
        let nanos = match (self, literal) {
            (Self::Boolean, &Literal::Boolean(value)) => return Some(Neighbours::at(value.into())),
            (Self::Boolean, Literal::Text(text)) => {
                return self.place(&Literal::Boolean(text.to_ascii_lowercase().parse().ok()?));
            }
            (_, &Literal::Integer(value)) => return self.place_decimal(value, 0),
            (_, &Literal::Decimal { unscaled, scale }) => return self.place_decimal(unscaled, scale),
            (Self::Float { precision }, &Literal::Float(value)) => {
                return Some(place_float(value, precision));
            }
            (Self::Number { .. } | Self::Float { .. }, Literal::Text(text)) => {
                return match notation::decimal(text) {
                    Some((unscaled, scale)) => self.place_decimal(unscaled, scale),
                    None => self.place(&Literal::Float(text.parse().ok()?)),
                };
            }
            (Self::Time { .. }, _) => self.time_of_day(literal)?,
            (Self::Date | Self::Timestamp { .. } | Self::Int96, _) => {
                let (nanos, has_zone) = literal.instant()?;
                (has_zone == matches!(self, Self::Timestamp { utc: true, .. })).then_some(nanos)?
            }
            _ => return None,
        };
        Some(Neighbours::of_ratio(nanos, self.nanos_a_unit()?))
    }

    /// `literal` as nanoseconds since midnight, in a column of times.
    pub(crate) fn time_of_day(self, literal: &Literal) -> Option<i128> {
        let (nanos, offset) = match *literal {
            Literal::Text(ref text) => notation::time(text)?,
            Literal::Time { nanos } => (nanos, None),
            _ => return None,
        };
        // Engines differ on whether 14:00+02 equals 12:00+00.
        (offset == matches!(self, Self::Time { utc: true, .. }).then_some(0)).then_some(nanos.into())
    }
}

impl fmt::Display for Literal {
    /// Much as in SQL, with control characters escaped.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let instant = |nanos: i128| {
            let second = i128::from(NANOS_A_SECOND);
            DateTime::from_timestamp(
                nanos.div_euclid(second).try_into().ok()?,
                nanos.rem_euclid(second) as u32,
            )
        };
        let text = match *self {
            Self::Null => Some("NULL".into()),
            Self::Boolean(value) => Some(value.to_string()),
            Self::Integer(value) => Some(value.to_string()),
            Self::Decimal { unscaled, scale } => (scale <= MAX_DIGITS).then(|| {
                let (size, one) = (unscaled.unsigned_abs(), 10_u128.pow(scale));
                let sign = if unscaled < 0 { "-" } else { "" };
                format!("{sign}{}.{:02$}", size / one, size % one, scale as usize)
            }),
            Self::Float(value) => Some(format!("{value:e}")),
            Self::Text(ref text) => Some(format!("'{}'", text.escape_debug())),
            Self::Bytes(ref bytes) => Some(format!("X'{}'", notation::to_hex(bytes))),
            Self::Uuid(ref bytes) => Some(format!("UUID '{}'", notation::to_hex(bytes))),
            Self::Date { days } => NaiveDate::from_epoch_days(days).map(|date| format!("DATE '{date}'")),
            Self::Time { nanos } => instant(nanos.into()).map(|at| format!("TIME '{}'", at.time())),
            Self::Timestamp { nanos, utc } => instant(nanos).map(|at| {
                let (kind, zone) = if utc { ("TIMESTAMPTZ", "Z") } else { ("TIMESTAMP", "") };
                format!("{kind} '{}{zone}'", at.naive_utc())
            }),
            Self::SessionTimestamp { nanos } => return Self::Timestamp { nanos, utc: false }.fmt(f),
        };
        f.write_str(&text.unwrap_or_else(|| format!("{self:?}")))
    }
}
