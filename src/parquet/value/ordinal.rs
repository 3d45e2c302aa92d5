//! Ordinals: integers that number a type's values in order, so that neighbours differ by one.
//!
//! A decimal's ordinal is its digits, a time's is its count of units, and a float's comes from its bits.
//! Text, binary and UUIDs have none: they are ordered by their bytes.

use half::f16;

use super::canonical;
use super::column_type::{ColumnType, MAX_DIGITS};
use super::literal::Literal;
use super::notation::NANOS_A_DAY;

/// The nearest values of a type below and above some number. They are equal if the type holds the number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Neighbours {
    pub below: i128,
    pub above: i128,
}

impl Neighbours {
    pub fn at(ordinal: i128) -> Self {
        Self { below: ordinal, above: ordinal }
    }

    /// Of `count` ÷ `unit`.
    pub fn of_ratio(count: i128, unit: i128) -> Self {
        let below = count.div_euclid(unit);
        Self { below, above: below + i128::from(count.rem_euclid(unit) != 0) }
    }

    pub fn exact(self) -> Option<i128> {
        (self.below == self.above).then_some(self.below)
    }
}

impl ColumnType {
    /// The nanoseconds between neighbouring values, if they are days or times.
    pub(crate) fn nanos_a_unit(self) -> Option<i128> {
        match self {
            Self::Date => Some(NANOS_A_DAY),
            Self::Time { digits, .. } | Self::Timestamp { digits, .. } => {
                Some(10_i128.pow(9_u32.saturating_sub(digits.into())))
            }
            // It is cut to microseconds as it is read, since nanoseconds would overflow 64 bits.
            Self::Int96 => Some(1000),
            _ => None,
        }
    }

    /// The canonical hash of the value that has this ordinal.
    #[inline]
    pub(crate) fn hash_ordinal(self, ordinal: i128) -> u64 {
        match self {
            Self::Number { scale, .. } => canonical::decimal(ordinal, scale.into()),
            Self::Float { precision } => canonical::float(float_at(ordinal, precision)),
            Self::Date => canonical::integer(ordinal),
            _ => canonical::integer(ordinal.wrapping_mul(self.nanos_a_unit().unwrap_or(1))),
        }
    }

    /// The type in which an index hashes these values, and how many of them share a hash there.
    /// Several engines cut nanoseconds to microseconds, so a lookup must find all within a microsecond.
    pub(crate) fn as_indexed(self) -> (Self, i64) {
        match self {
            Self::Time { digits: 9, utc } => (Self::Time { digits: 6, utc }, 1000),
            Self::Timestamp { digits: 9, utc } => (Self::Timestamp { digits: 6, utc }, 1000),
            _ => (self, 1),
        }
    }

    /// The literal that is exactly the value with this ordinal.
    pub(crate) fn literal_at(self, ordinal: i128) -> Literal {
        let nanos = ordinal.wrapping_mul(self.nanos_a_unit().unwrap_or(1));
        match self {
            Self::Boolean => Literal::Boolean(ordinal != 0),
            Self::Number { scale: scale @ 1.., .. } => {
                Literal::Decimal { unscaled: ordinal, scale: scale.into() }
            }
            Self::Float { precision } => Literal::Float(float_at(ordinal, precision)),
            Self::Date => Literal::Date { days: ordinal as i32 },
            Self::Time { .. } => Literal::Time { nanos: nanos as i64 },
            Self::Timestamp { utc, .. } => Literal::Timestamp { nanos, utc },
            Self::Int96 => Literal::Timestamp { nanos, utc: false },
            _ => Literal::Integer(ordinal),
        }
    }

    /// Where `unscaled` × 10^−`scale` lies among the values of a numeric type.
    pub(crate) fn place_decimal(self, unscaled: i128, scale: u32) -> Option<Neighbours> {
        match self {
            Self::Number { whole, scale: own_scale } => {
                let digits = unscaled.unsigned_abs().checked_ilog10().map_or(0, |log| log + 1);
                let whole = u32::from(whole).max(digits.saturating_sub(scale));
                // With no decimal wide enough for both sides, engines round one.
                if whole.saturating_add(scale.max(own_scale.into())) > MAX_DIGITS {
                    return None;
                }
                Some(match scale.checked_sub(own_scale.into()) {
                    Some(extra) => Neighbours::of_ratio(unscaled, 10_i128.pow(extra)),
                    None => Neighbours::at(unscaled * 10_i128.pow(u32::from(own_scale) - scale)),
                })
            }
            Self::Float { precision } => Some(match exact_float(unscaled, scale, precision) {
                Some(value) => place_float(value, precision),
                None => around(float_ordinal(format!("{unscaled}e-{scale}").parse().ok()?, precision)),
            }),
            _ => None,
        }
    }
}

/// The decimal as a double, if every engine's conversion gives that very number.
fn exact_float(unscaled: i128, scale: u32, precision: u8) -> Option<f64> {
    // Engines divide by the power of ten, so that must be exact too. None divides in 16 bits.
    let divisor = 10_i128.checked_pow(scale).filter(|&power| power >> precision.clamp(24, 53) == 0)?;
    let fives = divisor >> scale;
    let numerator = (unscaled % fives == 0).then_some(unscaled / fives)?;
    let is_exact = numerator != i128::MAX && numerator as f64 as i128 == numerator;
    is_exact.then(|| numerator as f64 / (1_u64 << scale) as f64)
}

fn around(ordinal: i128) -> Neighbours {
    Neighbours { below: ordinal - 1, above: ordinal + 1 }
}

/// Where a double lies among the floats of some precision.
pub fn place_float(value: f64, precision: u8) -> Neighbours {
    let nearest = float_ordinal(value, precision);
    if value.is_nan() || float_at(nearest, precision) == value {
        return Neighbours::at(nearest);
    }
    around(nearest)
}

/// The ordinal of the nearest float of that precision. Both zeros are 0, and NaN follows infinity.
pub fn float_ordinal(value: f64, precision: u8) -> i128 {
    if value.is_nan() {
        return float_ordinal(f64::INFINITY, precision) + 1;
    }
    let size: i128 = match precision {
        ..=11 => f16::from_f64(value.abs()).to_bits().into(),
        12..=24 => (value.abs() as f32).to_bits().into(),
        _ => value.abs().to_bits().into(),
    };
    if value < 0.0 { -size } else { size }
}

/// The float that has this ordinal. Past either infinity it is NaN.
pub fn float_at(ordinal: i128, precision: u8) -> f64 {
    let size = ordinal.unsigned_abs();
    let size = match precision {
        ..=11 => f16::from_bits(size as u16).into(),
        12..=24 => f32::from_bits(size as u32).into(),
        _ => f64::from_bits(size as u64),
    };
    if ordinal < 0 { -size } else { size }
}
