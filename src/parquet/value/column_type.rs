//! What a column's values mean, apart from how they are stored.

use std::fmt;

use parquet::basic::{ConvertedType, LogicalType, TimeUnit, Type as Physical};
use parquet::schema::types::ColumnDescriptor;

/// The widest decimal that engines compare exactly. DuckDB reads wider ones as doubles.
pub const MAX_DIGITS: u32 = 38;

/// A column's type, as far as it decides which values are equal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ColumnType {
    /// Nothing but nulls.
    Null,
    /// True or false.
    Boolean,
    /// An integer, or a decimal of up to 38 digits.
    Number {
        /// The most digits before the point.
        whole: u8,
        /// The digits after it.
        scale: u8,
    },
    /// Binary floating point.
    Float {
        /// The bits of precision: 11, 24 or 53.
        precision: u8,
    },
    /// A string, an enum or JSON.
    Text,
    /// Bytes, of fixed length or not.
    Binary,
    /// A UUID.
    Uuid,
    /// A day.
    Date,
    /// A time of day.
    Time {
        /// The digits of a second: 3, 6 or 9.
        digits: u8,
        /// Whether it is in UTC, as opposed to having no zone.
        utc: bool,
    },
    /// A day and a time.
    Timestamp {
        /// The digits of a second: 3, 6 or 9.
        digits: u8,
        /// Whether it is in UTC, as opposed to having no zone.
        utc: bool,
    },
    /// The old 96-bit timestamp, without a zone. Some engines read its nanoseconds, and some drop them.
    Int96,
    /// A flat type that engines compare in their own ways, such as an interval, or one of which the file's
    /// footer says something that is not understood. Only its nulls are known.
    Opaque,
    /// A list, a map, a whole struct or a variant.
    Nested,
}

impl ColumnType {
    pub(crate) const INT64: Self = Self::Number { whole: 19, scale: 0 };

    pub(crate) fn of(column: &ColumnDescriptor) -> Self {
        use {ConvertedType as Converted, LogicalType as Logical, Physical as P};
        let digits = |unit: &TimeUnit| match unit {
            TimeUnit::MILLIS => 3,
            TimeUnit::MICROS => 6,
            TimeUnit::NANOS => 9,
        };
        let integer = |whole| Self::Number { whole, scale: 0 };
        // The `parquet` crate has checked that each annotation suits its physical type, and has filled in
        // the converted type from the logical one.
        match (column.logical_type_ref(), column.converted_type()) {
            (Some(Logical::Unknown), _) => Self::Null,
            (Some(Logical::Uuid), _) => Self::Uuid,
            (Some(Logical::Float16), _) => Self::Float { precision: 11 },
            (Some(Logical::Time(time)), _) => {
                Self::Time { digits: digits(&time.unit), utc: time.is_adjusted_to_u_t_c }
            }
            (Some(Logical::Timestamp(time)), _) => {
                Self::Timestamp { digits: digits(&time.unit), utc: time.is_adjusted_to_u_t_c }
            }
            // DuckDB gives these old annotations no zone, and Arrow and Spark UTC.
            (_, Converted::TIME_MILLIS) => Self::Time { digits: 3, utc: false },
            (_, Converted::TIME_MICROS) => Self::Time { digits: 6, utc: false },
            (_, Converted::TIMESTAMP_MILLIS) => Self::Timestamp { digits: 3, utc: false },
            (_, Converted::TIMESTAMP_MICROS) => Self::Timestamp { digits: 6, utc: false },
            (_, Converted::UTF8 | Converted::ENUM | Converted::JSON) => Self::Text,
            (_, Converted::BSON) => Self::Binary,
            (_, Converted::DATE) => Self::Date,
            (_, Converted::DECIMAL) => match (column.type_precision(), column.type_scale()) {
                (digits, scale) if digits <= MAX_DIGITS as i32 && (0..=digits).contains(&scale) => {
                    Self::Number { whole: (digits - scale) as u8, scale: scale as u8 }
                }
                _ => Self::Opaque,
            },
            (_, Converted::INT_8 | Converted::UINT_8) => integer(3),
            (_, Converted::INT_16 | Converted::UINT_16) => integer(5),
            (_, Converted::INT_32 | Converted::UINT_32) => integer(10),
            (_, Converted::INT_64) => integer(19),
            (_, Converted::UINT_64) => integer(20),
            (None, Converted::NONE) => match column.physical_type() {
                P::BOOLEAN => Self::Boolean,
                P::INT32 => integer(10),
                P::INT64 => integer(19),
                P::INT96 => Self::Int96,
                P::FLOAT => Self::Float { precision: 24 },
                P::DOUBLE => Self::Float { precision: 53 },
                P::BYTE_ARRAY | P::FIXED_LEN_BYTE_ARRAY => Self::Binary,
            },
            _ => Self::Opaque,
        }
    }

    /// The type that holds the values of both without loss, if there is one.
    pub(crate) fn widen(self, other: Self) -> Option<Self> {
        use ColumnType::*;
        Some(match (self, other) {
            (one, other) if one == other => one,
            (Null, one) | (one, Null) => one,
            (Number { whole, scale }, Number { whole: other_whole, scale: other_scale }) => {
                let (whole, scale) = (whole.max(other_whole), scale.max(other_scale));
                (u32::from(whole + scale) <= MAX_DIGITS).then_some(Number { whole, scale })?
            }
            (Float { precision }, Float { precision: other }) => Float { precision: precision.max(other) },
            (Time { digits, utc }, Time { digits: other, utc: other_utc }) if utc == other_utc => {
                Time { digits: digits.max(other), utc }
            }
            (Timestamp { digits, utc }, Timestamp { digits: other, utc: other_utc }) if utc == other_utc => {
                Timestamp { digits: digits.max(other), utc }
            }
            (Int96, Timestamp { utc: false, .. }) | (Timestamp { utc: false, .. }, Int96) => Int96,
            _ => return None,
        })
    }

    /// Of two types that can be [widened](Self::widen), the one that tells fewer values apart.
    pub(crate) fn narrower(self, other: Self) -> Self {
        let fineness = |own| match own {
            Self::Null => u8::MAX,
            Self::Number { scale, .. } => scale,
            Self::Float { precision } => precision,
            Self::Time { digits, .. } | Self::Timestamp { digits, .. } => digits,
            Self::Int96 => 6,
            _ => 0,
        };
        std::cmp::min_by_key(self, other, |&own| fineness(own))
    }

    /// The bits of precision if it is a float, and otherwise those of a double.
    pub(crate) fn precision(self) -> u8 {
        if let Self::Float { precision } = self { precision } else { 53 }
    }

    /// The type as [`Builder::notation`](crate::Builder::notation) records it.
    pub fn to_notation(self) -> u16 {
        let (family, first, second) = match self {
            Self::Null => (1, 0, 0),
            Self::Boolean => (2, 0, 0),
            Self::Number { whole, scale } => (3, whole, scale),
            Self::Float { precision } => (4, precision, 0),
            Self::Text => (5, 0, 0),
            Self::Binary => (6, 0, 0),
            Self::Uuid => (7, 0, 0),
            Self::Date => (8, 0, 0),
            Self::Time { digits, utc } => (9, digits, utc.into()),
            Self::Timestamp { digits, utc } => (10, digits, utc.into()),
            Self::Int96 => (11, 0, 0),
            Self::Opaque => (12, 0, 0),
            Self::Nested => (13, 0, 0),
        };
        family << 12 | u16::from(first & 63) << 6 | u16::from(second & 63)
    }

    /// The type that a filter's notation stands for, if this version knows it.
    pub fn from_notation(notation: u16) -> Option<Self> {
        Some(match (notation >> 12, (notation >> 6 & 63) as u8, (notation & 63) as u8) {
            (1, 0, 0) => Self::Null,
            (2, 0, 0) => Self::Boolean,
            (3, whole, scale) if u32::from(whole + scale) <= MAX_DIGITS => Self::Number { whole, scale },
            (4, precision @ (11 | 24 | 53), 0) => Self::Float { precision },
            (5, 0, 0) => Self::Text,
            (6, 0, 0) => Self::Binary,
            (7, 0, 0) => Self::Uuid,
            (8, 0, 0) => Self::Date,
            (9, digits @ (3 | 6 | 9), utc @ 0..=1) => Self::Time { digits, utc: utc == 1 },
            (10, digits @ (3 | 6 | 9), utc @ 0..=1) => Self::Timestamp { digits, utc: utc == 1 },
            (11, 0, 0) => Self::Int96,
            (12, 0, 0) => Self::Opaque,
            (13, 0, 0) => Self::Nested,
            _ => return None,
        })
    }
}

impl fmt::Display for ColumnType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let zone = |utc| if utc { "in UTC" } else { "without a zone" };
        match *self {
            Self::Null => f.write_str("null"),
            Self::Boolean => f.write_str("boolean"),
            Self::Number { scale: 0, .. } => f.write_str("integer"),
            Self::Number { whole, scale } => write!(f, "decimal({}, {scale})", whole.saturating_add(scale)),
            Self::Float { precision: ..=11 } => f.write_str("float16"),
            Self::Float { precision: ..=24 } => f.write_str("float32"),
            Self::Float { .. } => f.write_str("float64"),
            Self::Text => f.write_str("text"),
            Self::Binary => f.write_str("binary"),
            Self::Uuid => f.write_str("UUID"),
            Self::Date => f.write_str("date"),
            Self::Time { digits, utc } => write!(f, "time({digits}) {}", zone(utc)),
            Self::Timestamp { digits, utc } => write!(f, "timestamp({digits}) {}", zone(utc)),
            Self::Int96 => f.write_str("INT96 timestamp"),
            Self::Opaque => f.write_str("a type that engines read or compare in their own ways"),
            Self::Nested => f.write_str("a list, map or struct"),
        }
    }
}
