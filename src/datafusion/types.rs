//! Which of Arrow's conversions keep every value, and its scalars as the index's literals.

use ::datafusion::arrow::datatypes::{DataType, TimeUnit};
use ::datafusion::common::ScalarValue;

use crate::parquet::{ColumnType, Literal};

const MILLIS_A_DAY: i64 = 86_400_000;

/// What an Arrow type holds, in the index's terms.
fn column_type(data_type: &DataType) -> Option<ColumnType> {
    use DataType::*;
    let integer = |whole| ColumnType::Number { whole, scale: 0 };
    Some(match *data_type {
        Boolean => ColumnType::Boolean,
        Int8 | UInt8 => integer(3),
        Int16 | UInt16 => integer(5),
        Int32 | UInt32 => integer(10),
        Int64 => integer(19),
        UInt64 => integer(20),
        Decimal32(digits, scale)
        | Decimal64(digits, scale)
        | Decimal128(digits, scale)
        | Decimal256(digits, scale) => {
            let scale = u8::try_from(scale).ok()?;
            ColumnType::Number { whole: digits.checked_sub(scale)?, scale }
        }
        Float16 => ColumnType::Float { precision: 11 },
        Float32 => ColumnType::Float { precision: 24 },
        Float64 => ColumnType::Float { precision: 53 },
        Utf8 | LargeUtf8 | Utf8View => ColumnType::Text,
        Binary | LargeBinary | BinaryView | FixedSizeBinary(_) => ColumnType::Binary,
        Date32 | Date64 => ColumnType::Date,
        Time32(unit) | Time64(unit) => ColumnType::Time { digits: digits(unit), utc: false },
        Timestamp(unit, ref zone) => ColumnType::Timestamp { digits: digits(unit), utc: zone.is_some() },
        Dictionary(_, ref values) => return column_type(values),
        _ => return None,
    })
}

fn digits(unit: TimeUnit) -> u8 {
    match unit {
        TimeUnit::Second => 0,
        TimeUnit::Millisecond => 3,
        TimeUnit::Microsecond => 6,
        TimeUnit::Nanosecond => 9,
    }
}

/// Whether DataFusion sees stored values as they are when it reads them as `data_type`. A value that does
/// not fit gives an error or a null, and so matches nothing.
pub(super) fn reads_exactly(stored: ColumnType, data_type: &DataType) -> bool {
    use ColumnType::*;
    let Some(read) = column_type(data_type) else { return false };
    match (stored, read) {
        (Null, _) | (Boolean, Boolean) | (Date, Date) | (Text | Binary, Text | Binary) | (Uuid, Binary) => {
            true
        }
        (Number { scale, .. }, Number { scale: kept, .. }) => scale <= kept,
        (Float { precision }, Float { precision: kept }) => precision <= kept,
        (Time { digits, .. }, Time { digits: kept, .. }) => digits <= kept,
        (Timestamp { digits, utc }, Timestamp { digits: kept, utc: has_zone }) => {
            digits <= kept && utc == has_zone
        }
        // As nanoseconds, years past 2262 wrap around.
        (Int96, Timestamp { digits: 6, utc: false }) => true,
        _ => false,
    }
}

/// Whether the stored values are read without a cast, which might turn one that does not fit into a null.
pub(super) fn holds_all(stored: ColumnType, data_type: &DataType) -> bool {
    stored == ColumnType::Null || column_type(data_type) == Some(stored)
}

/// The type of a list's elements.
pub(super) fn element_type(list: &DataType) -> Option<&DataType> {
    match list {
        DataType::List(element) | DataType::LargeList(element) | DataType::FixedSizeList(element, _) => {
            Some(element.data_type())
        }
        _ => None,
    }
}

/// The types of a map's keys and values.
pub(super) fn entry_types(map: &DataType) -> Option<[&DataType; 2]> {
    let DataType::Map(entries, _) = map else { return None };
    let DataType::Struct(fields) = entries.data_type() else { return None };
    Some([fields.first()?.data_type(), fields.get(1)?.data_type()])
}

/// Whether a comparison above this cast can be made on the column itself. The index allows for the rounding
/// of integers that are compared with a double.
pub(super) fn cast_keeps_values(from: &DataType, to: &DataType) -> bool {
    if let Some((from, to)) = element_type(from).zip(element_type(to)) {
        return cast_keeps_values(from, to);
    }
    // A `Date64` can hold a time of day, which a cast drops.
    let exact = *from != DataType::Date64 && column_type(from).is_some_and(|from| reads_exactly(from, to));
    exact || from.is_integer() && *to == DataType::Float64
}

pub(super) fn literal(scalar: &ScalarValue) -> Option<Literal> {
    use ScalarValue::*;
    let decimal = |unscaled, scale: i8| Some(Literal::Decimal { unscaled, scale: scale.try_into().ok()? });
    let time = |count: i64, nanos: i64| Some(Literal::Time { nanos: count.checked_mul(nanos)? });
    let timestamp =
        |count: i64, nanos: i128, utc| Literal::Timestamp { nanos: i128::from(count) * nanos, utc };
    Some(match *scalar {
        _ if scalar.is_null() => Literal::Null,
        Boolean(value) => value?.into(),
        Int8(value) => value?.into(),
        Int16(value) => value?.into(),
        Int32(value) => value?.into(),
        Int64(value) => value?.into(),
        UInt8(value) => value?.into(),
        UInt16(value) => value?.into(),
        UInt32(value) => value?.into(),
        UInt64(value) => value?.into(),
        Decimal32(value, _, scale) => decimal(value?.into(), scale)?,
        Decimal64(value, _, scale) => decimal(value?.into(), scale)?,
        Decimal128(value, _, scale) => decimal(value?, scale)?,
        Decimal256(value, _, scale) => decimal(value?.to_i128()?, scale)?,
        Float16(value) => value?.to_f64().into(),
        Float32(value) => value?.into(),

        Float64(value) => value?.into(),
        Utf8(ref text) | LargeUtf8(ref text) | Utf8View(ref text) => text.clone()?.into(),
        Binary(ref bytes)
        | LargeBinary(ref bytes)
        | BinaryView(ref bytes)
        | FixedSizeBinary(_, ref bytes) => bytes.clone()?.into(),
        Date32(days) => Literal::Date { days: days? },
        Date64(Some(millis)) if millis % MILLIS_A_DAY == 0 => {
            Literal::Date { days: (millis / MILLIS_A_DAY).try_into().ok()? }
        }
        Time32Second(count) => time(count?.into(), 1_000_000_000)?,
        Time32Millisecond(count) => time(count?.into(), 1_000_000)?,
        Time64Microsecond(count) => time(count?, 1000)?,
        Time64Nanosecond(count) => time(count?, 1)?,
        TimestampSecond(count, ref zone) => timestamp(count?, 1_000_000_000, zone.is_some()),
        TimestampMillisecond(count, ref zone) => timestamp(count?, 1_000_000, zone.is_some()),
        TimestampMicrosecond(count, ref zone) => timestamp(count?, 1000, zone.is_some()),
        TimestampNanosecond(count, ref zone) => timestamp(count?, 1, zone.is_some()),
        Dictionary(_, ref value) => return literal(value),
        _ => return None,
    })
}
