//! From SQL to a predicate.

use sqlparser::ast::{BinaryOperator, DataType, Expr, TimezoneInfo, TypedString, UnaryOperator, Value};

use super::literal::Literal;
use super::predicate::Predicate;
use super::{notation, syntax};
use crate::error::Result;

impl Predicate {
    /// Reads the condition of a `WHERE` clause, in DuckDB's dialect.
    ///
    /// `=`, `IN`, `IS NULL`, `AND` and `OR` are kept, and every other part becomes [`Predicate::Other`].
    pub fn parse(sql: &str) -> Result<Self> {
        syntax::parse(sql, convert)
    }
}

fn convert(condition: &Expr) -> Predicate {
    let known = match bare(condition) {
        Expr::BinaryOp { op: op @ BinaryOperator::And, .. } => Some(Predicate::And(chain(condition, op))),
        Expr::BinaryOp { op: op @ BinaryOperator::Or, .. } => Some(Predicate::Or(chain(condition, op))),
        Expr::BinaryOp { left, op: BinaryOperator::Eq, right } => {
            let pair = column(left).zip(literal(right)).or_else(|| column(right).zip(literal(left)));
            pair.map(|(column, value)| Predicate::equals(column, value))
        }
        Expr::InList { expr, list, negated: false } => {
            let pair = column(expr).zip(list.iter().map(literal).collect());
            pair.map(|(column, values)| Predicate::In { column, values })
        }
        Expr::IsNull(operand) => column(operand).map(Predicate::is_null),
        other if literal(other) == Some(true.into()) => Some(Predicate::And(Vec::new())),
        flag => column(flag).map(|column| Predicate::equals(column, true)),
    };
    known.unwrap_or_else(|| Predicate::Other(condition.to_string()))
}

/// The operands of a run of one operator, without recursing along it.
fn chain(condition: &Expr, operator: &BinaryOperator) -> Vec<Predicate> {
    let (mut operands, mut pending) = (Vec::new(), vec![condition]);
    while let Some(next) = pending.pop() {
        match bare(next) {
            Expr::BinaryOp { left, op, right } if op == operator => pending.extend([&**right, &**left]),
            operand => operands.push(convert(operand)),
        }
    }
    operands
}

/// Without its parentheses.
fn bare(mut expr: &Expr) -> &Expr {
    while let Expr::Nested(inner) = expr {
        expr = inner;
    }
    expr
}

fn column(expr: &Expr) -> Option<String> {
    match bare(expr) {
        Expr::Identifier(name) => Some(name.value.clone()),
        Expr::CompoundIdentifier(parts) => {
            Some(parts.iter().map(|part| part.value.as_str()).collect::<Vec<_>>().join("."))
        }
        _ => None,
    }
}

fn literal(expr: &Expr) -> Option<Literal> {
    match bare(expr) {
        Expr::Value(value) => match &value.value {
            Value::Null => Some(Literal::Null),
            Value::Boolean(value) => Some(Literal::Boolean(*value)),
            Value::Number(digits, false) => number(digits),
            Value::SingleQuotedString(text) => Some(text.as_str().into()),
            Value::HexStringLiteral(digits) => notation::hex(digits).map(Literal::Bytes),
            _ => None,
        },
        Expr::UnaryOp { op: sign @ (UnaryOperator::Minus | UnaryOperator::Plus), expr } => {
            let Expr::Value(value) = bare(expr) else { return None };
            let Value::Number(digits, false) = &value.value else { return None };
            number(&format!("{sign}{digits}"))
        }
        Expr::TypedString(TypedString { data_type, value, .. }) => match &value.value {
            Value::SingleQuotedString(text) => typed(data_type, text),
            _ => None,
        },
        _ => None,
    }
}

fn number(text: &str) -> Option<Literal> {
    if text.contains(['e', 'E']) {
        return text.parse().ok().map(Literal::Float);
    }
    Some(match notation::decimal(text)? {
        (value, 0) => Literal::Integer(value),
        (unscaled, scale) => Literal::Decimal { unscaled, scale },
    })
}

fn typed(data_type: &DataType, text: &str) -> Option<Literal> {
    use TimezoneInfo::{Tz, WithTimeZone, WithoutTimeZone};
    // SQL's times end at microseconds, and engines differ on what becomes of further digits.
    match data_type {
        DataType::Date => Some(Literal::Date { days: notation::date(text)? }),
        DataType::Time(None, TimezoneInfo::None | WithoutTimeZone) => {
            let (nanos, offset) = notation::time(text)?;
            (offset.is_none() && nanos % 1000 == 0).then_some(Literal::Time { nanos })
        }
        DataType::Timestamp(None, zone) => {
            let (nanos, utc) = notation::timestamp(text)?;
            let is_exact = utc == matches!(zone, Tz | WithTimeZone) && nanos % 1000 == 0;
            is_exact.then_some(Literal::Timestamp { nanos, utc })
        }
        DataType::Uuid => notation::uuid(text).map(Literal::Uuid),
        DataType::Blob(None) | DataType::Bytea => notation::blob(text).map(Literal::Bytes),
        _ => None,
    }
}
