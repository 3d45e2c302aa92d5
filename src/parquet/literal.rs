//! The constants in a predicate, and the one value, if there is just one, that each is in a column's type.

use std::fmt;

use chrono::{DateTime, NaiveDate};
use half::f16;

use super::column_type::{ColumnType, MAX_DIGITS};
use super::notation::{NANOS_A_DAY, NANOS_A_SECOND};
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
    /// A float. It prunes float columns only, because engines round other columns to compare them with it.
    Float(f64),
    /// A SQL string. It is also read as a number, a date, a time or a UUID where the column is one.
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

impl ColumnType {
    /// The key of `literal` in a filter built from a column of this type.
    ///
    /// `None` means that it has no single exact reading in the type, so that the answer is "maybe".
    pub fn key(self, literal: &Literal) -> Option<KeyHash<ColumnValues>> {
        self.hash(literal).map(KeyHash::from_bits)
    }

    /// The key of a value as tools print it. Unlike a SQL string, `0.1` is here the nearest float, and
    /// `\xFF` in a binary column is a byte.
    pub fn key_of_printed(self, text: &str) -> Option<KeyHash<ColumnValues>> {
        self.key(&match self {
            Self::Float { precision: 24 } => text.parse::<f32>().ok()?.into(),
            Self::Float { precision } => nearest_float(text.parse().ok()?, precision).into(),
            Self::Binary if text.contains('\\') => notation::blob(text)?.into(),
            _ => text.into(),
        })
    }

    pub(super) fn hash(self, literal: &Literal) -> Option<u64> {
        match (self, literal) {
            (_, Literal::Text(text)) => self.hash_text(text),
            (_, &Literal::Integer(value)) => self.hash_decimal(value, 0),
            (_, &Literal::Decimal { unscaled, scale }) => self.hash_decimal(unscaled, scale),
            (_, &Literal::Timestamp { nanos, utc }) => self.hash_timestamp(nanos, utc),
            (Self::Boolean, &Literal::Boolean(value)) => Some(canonical::integer(value.into())),
            (Self::Float { precision }, &Literal::Float(value)) => hash_float(value, precision),
            (Self::Binary, Literal::Bytes(bytes)) => Some(canonical::bytes(bytes)),
            (Self::Uuid, Literal::Bytes(bytes)) if bytes.len() == 16 => Some(canonical::bytes(bytes)),
            (Self::Uuid, Literal::Uuid(bytes)) => Some(canonical::bytes(bytes)),
            (Self::Date, &Literal::Date { days }) => Some(canonical::integer(days.into())),
            (_, &Literal::Date { days }) => self.hash_timestamp(i128::from(days) * NANOS_A_DAY, false),
            (Self::Time { digits, utc: false }, &Literal::Time { nanos }) => hash_nanos(nanos.into(), digits),
            _ => None,
        }
    }

    fn hash_text(self, text: &str) -> Option<u64> {
        match self {
            Self::Text => Some(canonical::bytes(text.as_bytes())),
            // Some engines read a backslash as an escape, and some as itself.
            Self::Binary => (!text.contains('\\')).then(|| canonical::bytes(text.as_bytes())),
            Self::Boolean => self.hash(&Literal::Boolean(text.to_ascii_lowercase().parse().ok()?)),
            Self::Number { .. } | Self::Float { .. } => match notation::decimal(text) {
                Some((unscaled, scale)) => self.hash_decimal(unscaled, scale),
                None => {
                    let is_word = !text.contains(|letter: char| letter.is_ascii_digit());
                    self.hash(&Literal::Float(text.parse().ok().filter(|_| is_word)?))
                }
            },
            Self::Uuid => Some(canonical::bytes(&notation::uuid(text)?)),
            Self::Date => Some(canonical::integer(notation::date(text)?.into())),
            Self::Time { digits, utc } => {
                let (nanos, offset) = notation::time(text)?;
                // Engines differ on whether 14:00+02 equals 12:00+00.
                hash_nanos(nanos.into(), digits).filter(|_| offset == utc.then_some(0))
            }
            Self::Timestamp { .. } | Self::Int96 => {
                let (nanos, utc) = notation::timestamp(text)?;
                self.hash_timestamp(nanos, utc)
            }
            Self::Null | Self::Opaque | Self::Nested => None,
        }
    }

    fn hash_decimal(self, unscaled: i128, written_scale: u32) -> Option<u64> {
        match self {
            Self::Number { whole, scale: own_scale } => {
                let own_whole = unscaled.unsigned_abs().checked_ilog10().map_or(0, |log| log + 1);
                let whole = u32::from(whole).max(own_whole.saturating_sub(written_scale));
                // With no decimal wide enough for both sides, engines round one.
                let comparable = whole.saturating_add(written_scale.max(own_scale.into())) <= MAX_DIGITS;
                let (unscaled, scale) = canonical::without_trailing_zeros(unscaled, written_scale);
                (comparable && scale <= own_scale.into()).then(|| canonical::decimal(unscaled, scale))
            }
            Self::Float { precision } => {
                // Engines divide by the power of ten, so that must be exact too. None divides in 16 bits.
                let divisor = 10_i128
                    .checked_pow(written_scale)
                    .filter(|&power| power >> precision.clamp(24, 53) == 0)?;
                let fives = divisor >> written_scale;
                let numerator = (unscaled % fives == 0).then_some(unscaled / fives)?;
                let is_exact = numerator != i128::MAX && numerator as f64 as i128 == numerator;
                hash_float(numerator as f64 / (1_u64 << written_scale) as f64, precision).filter(|_| is_exact)
            }
            _ => None,
        }
    }

    fn hash_timestamp(self, nanos: i128, has_zone: bool) -> Option<u64> {
        match self {
            Self::Timestamp { digits, utc } if utc == has_zone => hash_nanos(nanos, digits),
            Self::Int96 if !has_zone => hash_nanos(nanos, 6),
            _ => None,
        }
    }
}

fn nearest_float(value: f64, precision: u8) -> f64 {
    match precision {
        ..=11 => f16::from_f64(value).into(),
        12..=24 => (value as f32).into(),
        _ => value,
    }
}

fn hash_float(value: f64, precision: u8) -> Option<u64> {
    (value.is_nan() || nearest_float(value, precision) == value).then(|| canonical::float(value))
}

fn hash_nanos(nanos: i128, digits: u8) -> Option<u64> {
    (nanos % 10_i128.pow(9_u32.saturating_sub(digits.into())) == 0).then(|| canonical::integer(nanos))
}

impl fmt::Display for Literal {
    /// Much as in SQL, with control characters escaped.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let hex = |bytes: &[u8]| bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>();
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
            Self::Bytes(ref bytes) => Some(format!("X'{}'", hex(bytes))),
            Self::Uuid(ref bytes) => Some(format!("UUID '{}'", hex(bytes))),
            Self::Date { days } => NaiveDate::from_epoch_days(days).map(|date| format!("DATE '{date}'")),
            Self::Time { nanos } => instant(nanos.into()).map(|at| format!("TIME '{}'", at.time())),
            Self::Timestamp { nanos, utc } => instant(nanos).map(|at| {
                let (kind, zone) = if utc { ("TIMESTAMPTZ", "Z") } else { ("TIMESTAMP", "") };
                format!("{kind} '{}{zone}'", at.naive_utc())
            }),
        };
        f.write_str(&text.unwrap_or_else(|| format!("{self:?}")))
    }
}
