//! The two sides of a comparison: columns and constants.

use sqlparser::ast::{
    AccessExpr, CastKind, DataType, ExactNumberInfo, Expr, Function, FunctionArg, FunctionArgExpr,
    FunctionArguments, Subscript, TimezoneInfo, TypedString, UnaryOperator, Value,
};

use crate::parquet::value::column_type::ColumnType;
use crate::parquet::value::literal::Literal;
use crate::parquet::value::notation;

/// Without its parentheses.
pub fn bare(mut expr: &Expr) -> &Expr {
    while let Expr::Nested(inner) = expr {
        expr = inner;
    }
    expr
}

/// A column's dotted path.
pub fn column(expr: &Expr) -> Option<String> {
    match bare(expr) {
        Expr::Identifier(name) => Some(name.value.clone()),
        Expr::CompoundIdentifier(parts) => {
            Some(parts.iter().map(|part| part.value.as_str()).collect::<Vec<_>>().join("."))
        }
        _ => None,
    }
}

/// The column and the key of `m['k']`, in any engine's spelling.
pub fn subscript(expr: &Expr) -> Option<(String, Literal)> {
    let (root, chain) = match bare(expr) {
        Expr::CompoundFieldAccess { root, access_chain } => (root, access_chain),
        other => {
            let names = ["element_at", "try_element_at", "map_extract", "map_extract_value", "arrayelement"];
            let (name, arguments) = call(other)?;
            let ([map, key], true) = (&arguments[..], names.contains(&&*name)) else { return None };
            return column(map).zip(literal(key));
        }
    };
    let (AccessExpr::Subscript(Subscript::Index { index }), fields) = chain.split_last()? else {
        return None;
    };
    // In DuckDB these give a list of one value.
    if call(root).is_some_and(|(name, _)| name == "element_at" || name == "map_extract") {
        return subscript(root).filter(|_| fields.is_empty() && literal(index) == Some(1.into()));
    }
    let path = fields.iter().try_fold(column(root)?, |path, field| match field {
        AccessExpr::Dot(name) => Some(format!("{path}.{}", column(name)?)),
        AccessExpr::Subscript(_) => None,
    });
    path.zip(literal(index))
}

/// A plain call's name, in lower case, and its arguments.
pub fn call(expr: &Expr) -> Option<(String, Vec<&Expr>)> {
    let Expr::Function(Function {
        name,
        args: FunctionArguments::List(list),
        parameters: FunctionArguments::None,
        filter: None,
        over: None,
        ..
    }) = bare(expr)
    else {
        return None;
    };
    let arguments = list.args.iter().map(|argument| match argument {
        FunctionArg::Unnamed(FunctionArgExpr::Expr(argument)) => Some(argument),
        _ => None,
    });
    Some((name.to_string().to_lowercase(), arguments.collect::<Option<_>>()?))
}

/// The items of `[1, 2]` or `array(1, 2)`.
pub fn array(expr: &Expr) -> Option<Vec<Literal>> {
    match (bare(expr), call(expr)) {
        (Expr::Array(array), _) => array.elem.iter().map(literal).collect(),
        (_, Some((name, items))) if ["array", "list_value", "make_array"].contains(&&*name) => {
            items.into_iter().map(literal).collect()
        }
        _ => None,
    }
}

/// A constant. Signs and casts may be stacked on it only a few deep, which bounds the recursion.
pub fn literal(expr: &Expr) -> Option<Literal> {
    nested_literal(expr, 4)
}

fn nested_literal(expr: &Expr, depth: u8) -> Option<Literal> {
    let inner = |expr| nested_literal(expr, depth.checked_sub(1)?);
    match bare(expr) {
        Expr::Value(value) => value_of(&value.value),
        Expr::UnaryOp { op: sign @ (UnaryOperator::Minus | UnaryOperator::Plus), expr } => {
            let factor = if *sign == UnaryOperator::Minus { -1 } else { 1 };
            match inner(expr)? {
                Literal::Integer(value) => Some(Literal::Integer(factor * value)),
                Literal::Decimal { unscaled, scale } => Some(Literal::Decimal { unscaled: factor * unscaled, scale }),
                Literal::Float(value) => Some(Literal::Float(factor as f64 * value)),
                _ => None,
            }
            // The negative of an unsigned number wraps around in DuckDB.
            .filter(|_| !matches!(bare(expr), Expr::Cast { data_type, .. } if integer_range(data_type).is_some_and(|range| *range.start() == 0)))
        }
        Expr::TypedString(TypedString { data_type, value, .. }) => cast(value_of(&value.value)?, data_type),
        Expr::Cast {
            kind: CastKind::Cast | CastKind::DoubleColon | CastKind::TryCast,
            expr,
            data_type,
            format: None,
            ..
        } => cast(inner(expr)?, data_type),
        _ => None,
    }
}

fn value_of(value: &Value) -> Option<Literal> {
    match value {
        Value::Null => Some(Literal::Null),
        Value::Boolean(value) => Some(Literal::Boolean(*value)),
        Value::Number(digits, false) => number(digits),
        Value::SingleQuotedString(text) => Some(text.as_str().into()),
        Value::HexStringLiteral(digits) => notation::hex(digits).map(Literal::Bytes),
        _ => None,
    }
}

fn number(text: &str) -> Option<Literal> {
    if text.contains(['e', 'E']) {
        return text.parse().ok().map(Literal::Float);
    }
    Some(match notation::decimal(text)? {
        (value, 0) if !text.contains('.') => Literal::Integer(value),
        (unscaled, scale) => Literal::Decimal { unscaled, scale },
    })
}

/// The result of a cast, where it changes nothing that engines round, cut or wrap in their own ways.
fn cast(value: Literal, to: &DataType) -> Option<Literal> {
    if let Some(range) = integer_range(to) {
        let integer = if let Literal::Text(text) = &value { number(text)? } else { value };
        return matches!(integer, Literal::Integer(value) if range.contains(&value)).then_some(integer);
    }
    match (to, &value) {
        (DataType::Text | DataType::Varchar(None) | DataType::String(None), Literal::Text(_))
        | (DataType::Blob(None) | DataType::Bytea, Literal::Bytes(_)) => Some(value),
        (DataType::Boolean | DataType::Bool, _) => {
            ColumnType::Boolean.place(&value).map(|place| Literal::Boolean(place.below == 1))
        }
        (DataType::Double(ExactNumberInfo::None) | DataType::DoublePrecision | DataType::Float64, _) => {
            match value {
                Literal::Float(_) => Some(value),
                // A decimal may not become the nearest double, so it stays a decimal, which allows for that.
                Literal::Integer(unscaled) => Some(Literal::Decimal { unscaled, scale: 0 }),
                Literal::Decimal { .. } => Some(value),
                _ => None,
            }
        }
        (DataType::Decimal(size) | DataType::Numeric(size), _) => {
            let &ExactNumberInfo::PrecisionAndScale(digits @ 1..=38, scale @ 0..=38) = size else {
                return None;
            };
            let own =
                ColumnType::Number { whole: (digits as u8).checked_sub(scale as u8)?, scale: scale as u8 };
            let unscaled = own.place(&value)?.exact()?;
            (unscaled.abs() < 10_i128.pow(digits as u32))
                .then_some(Literal::Decimal { unscaled, scale: scale as u32 })
        }
        (_, Literal::Text(text)) => typed(to, text),
        _ => None,
    }
}

/// The integers that a type holds in every engine. ClickHouse's `Int8` has 8 bits, and DuckDB's 8 bytes.
fn integer_range(data_type: &DataType) -> Option<std::ops::RangeInclusive<i128>> {
    use DataType::*;
    let (bits, is_signed) = match data_type {
        TinyInt(None) | Int8(None) => (8, true),
        SmallInt(None) | Int2(None) | Int16 => (16, true),
        Int(None) | Integer(None) | Int4(None) | Int32 => (32, true),
        BigInt(None) | Int64 => (64, true),
        HugeInt | Int128 => (127, true),
        UTinyInt | UInt8 => (8, false),
        USmallInt | UInt16 => (16, false),
        UInt32 => (32, false),
        UBigInt | UInt64 => (64, false),
        Custom(name, sizes) if sizes.is_empty() => match &*name.to_string().to_uppercase() {
            "LONG" => (64, true),
            "UINTEGER" => (32, false),
            _ => return None,
        },
        _ => return None,
    };
    Some(if is_signed { -(1 << (bits - 1))..=(1 << (bits - 1)) - 1 } else { 0..=(1 << bits) - 1 })
}

fn typed(data_type: &DataType, text: &str) -> Option<Literal> {
    use TimezoneInfo::{Tz, WithTimeZone, WithoutTimeZone};
    // SQL's times end at microseconds, and engines differ on what becomes of further digits.
    let timestamp = || notation::timestamp(text).filter(|(nanos, _)| nanos % 1000 == 0);
    match data_type {
        DataType::Date => Some(Literal::Date { days: notation::date(text)? }),
        DataType::Time(None, TimezoneInfo::None | WithoutTimeZone) => {
            let (nanos, offset) = notation::time(text)?;
            (offset.is_none() && nanos % 1000 == 0).then_some(Literal::Time { nanos })
        }
        DataType::Timestamp(None, zone) => match (timestamp()?, matches!(zone, Tz | WithTimeZone)) {
            ((nanos, true), true) => Some(Literal::Timestamp { nanos, utc: true }),
            ((nanos, false), _) => Some(Literal::SessionTimestamp { nanos }),
            ((_, true), false) => None,
        },
        DataType::Uuid => notation::uuid(text).map(Literal::Uuid),
        DataType::Blob(None) | DataType::Bytea => notation::blob(text).map(Literal::Bytes),
        _ => None,
    }
}
