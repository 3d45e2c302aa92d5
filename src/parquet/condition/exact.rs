//! Conditions that a predicate states exactly, so that it can choose rows as well as row groups.

use sqlparser::ast::{
    BinaryOperator as Operator, DataType, Expr, InTarget, TypedString, UnaryOperator, Value,
};

use super::dialects::{self, Dialect};
use super::operands::{bare, column, literal};
use super::predicate::Predicate;
use super::{convert, syntax};
use crate::error::Result;

impl Predicate {
    /// The predicate that holds for exactly the rows that match a condition, as DuckDB reads it.
    ///
    /// There is one if the condition joins with `AND` and `OR` only null tests, and comparisons of a column
    /// with integers, strings, booleans or dates. It is exact where each column has its literals' type.
    pub fn parse_exact(sql: &str) -> Result<Option<Self>> {
        match dialects::tokenize(sql)?.swap_remove(0) {
            (_, Ok(tokens)) if !dialects::may_end_in_a_comment(&tokens) => {
                syntax::parse(tokens, |condition| {
                    is_plain(condition).then(|| convert::convert(condition, Dialect::Standard))
                })
            }
            _ => Ok(None),
        }
    }
}

fn is_plain(condition: &Expr) -> bool {
    let compares = |one: &Expr, others: &[&Expr]| {
        column(one).is_some() && others.iter().all(|other| is_plain_literal(other))
    };
    // A chain of operators is as deep as it is long, so this does not recurse.
    let mut pending = vec![condition];
    while let Some(next) = pending.pop() {
        let is_plain = match bare(next) {
            Expr::BinaryOp { left, op: Operator::And | Operator::Or, right } => {
                pending.extend([&**left, &**right]);
                true
            }
            Expr::BinaryOp { left, op, right } => {
                use Operator::{Eq, Gt, GtEq, Lt, LtEq, NotEq};
                matches!(op, Eq | NotEq | Lt | LtEq | Gt | GtEq)
                    && (compares(left, &[right]) || compares(right, &[left]))
            }
            Expr::In { expr, target: InTarget::List(list), negated: false, global: false } => {
                compares(expr, &Vec::from_iter(list))
            }
            Expr::Between { expr, low, high, .. } => compares(expr, &[low, high]),
            Expr::IsNull(operand) | Expr::IsNotNull(operand) => compares(operand, &[]),
            _ => false,
        };
        if !is_plain {
            return false;
        }
    }
    true
}

fn is_plain_literal(expr: &Expr) -> bool {
    let is_integer = |expr: &Expr| {
        matches!(expr, Expr::Value(value)
            if matches!(&value.value, Value::Number(digits, _) if digits.bytes().all(|byte| byte.is_ascii_digit())))
    };
    let is_plain = match bare(expr) {
        Expr::UnaryOp { op: UnaryOperator::Minus, expr } => is_integer(expr),
        Expr::TypedString(TypedString { data_type: DataType::Date, .. }) => true,
        Expr::Value(value) if matches!(value.value, Value::SingleQuotedString(_) | Value::Boolean(_)) => true,
        other => is_integer(other),
    };
    is_plain && literal(expr).is_some()
}
