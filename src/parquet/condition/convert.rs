//! From the tree of a SQL condition to a predicate.
//!
//! `NOT` is carried down to the comparisons, by laws that hold with nulls too. A predicate may always hold
//! for more rows than its condition, and never for fewer.

use std::ops::Bound::{self, Excluded, Included, Unbounded};
use std::ops::RangeBounds;

use sqlparser::ast::{BinaryOperator as Operator, Expr, InTarget, UnaryOperator};
use sqlparser::dialect::DuckDbDialect;
use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::{Token, Tokenizer};

use super::dialects::Dialect;
use super::operands::{array, bare, call, column, literal, subscript};
use super::predicate::Predicate;
use super::syntax::is_keyword;
use crate::parquet::value::literal::Literal;

/// `NOT IN` rules out only row groups of a single value, which is seldom worth a long list's comparisons.
const MAX_EXCLUDED_VALUES: usize = 32;

pub fn convert(condition: &Expr, dialect: Dialect) -> Predicate {
    let mut converter = Converter { dialect, is_misparsed: false };
    let predicate = converter.condition(condition, false);
    if converter.is_misparsed { Predicate::Other(condition.to_string()) } else { predicate }
}

struct Converter {
    dialect: Dialect,
    /// Whether the parser let some operator take in an `OR`, which no engine does.
    is_misparsed: bool,
}

impl Converter {
    fn condition(&mut self, expr: &Expr, negated: bool) -> Predicate {
        match bare(expr) {
            Expr::UnaryOp { op: UnaryOperator::Not, expr } => self.condition(expr, !negated),
            Expr::BinaryOp { op: op @ (Operator::And | Operator::Or), .. } => {
                let parts = chain(expr, op).into_iter().map(|part| self.condition(part, negated)).collect();
                combine((*op == Operator::And) != negated, parts)
            }
            expr => match comparison(expr, negated) {
                Some(known) if matches!(self.dialect, Dialect::Spark | Dialect::Spark3) => {
                    as_spark(expr, known)
                }
                Some(known) => known,
                None => {
                    let text = expr.to_string();
                    self.is_misparsed |= has_bare_or(&text);
                    Predicate::Other(if negated { format!("NOT ({text})") } else { text })
                }
            },
        }
    }
}

/// The operands of a run of one operator, without recursing along it.
fn chain<'a>(condition: &'a Expr, operator: &Operator) -> Vec<&'a Expr> {
    let (mut operands, mut pending) = (Vec::new(), vec![condition]);
    while let Some(next) = pending.pop() {
        match bare(next) {
            Expr::BinaryOp { left, op, right } if op == operator => pending.extend([&**right, &**left]),
            operand => operands.push(operand),
        }
    }
    operands
}

/// `AND` if `all` must hold, and otherwise `OR`.
fn combine(all: bool, mut parts: Vec<Predicate>) -> Predicate {
    parts.retain(|part| *part != Predicate::constant(all));
    match parts.len() {
        _ if parts.contains(&Predicate::constant(!all)) => Predicate::constant(!all),
        1 => parts.remove(0),
        _ if all => Predicate::And(parts),
        _ => Predicate::Or(parts),
    }
}

fn has_bare_or(text: &str) -> bool {
    let mut depth = 0;
    Tokenizer::new(&DuckDbDialect, text).tokenize().into_iter().flatten().any(|token| {
        let opens = matches!(token, Token::LParen | Token::LBracket | Token::LBrace);
        let closes = matches!(token, Token::RParen | Token::RBracket | Token::RBrace);
        depth += i32::from(opens || is_keyword(&token, Keyword::CASE));
        depth -= i32::from(closes || is_keyword(&token, Keyword::END));
        depth <= 0 && is_keyword(&token, Keyword::OR)
    })
}

fn comparison(expr: &Expr, negated: bool) -> Option<Predicate> {
    let unless_negated = |predicate: Option<Predicate>, not: bool| predicate.filter(|_| not == negated);
    match expr {
        Expr::BinaryOp { left, op, right } => {
            binary(left, op, right, negated).or_else(|| binary(right, &mirrored(op)?, left, negated))
        }
        Expr::In { expr, target: InTarget::List(list), negated: not, global: false } => match bare(expr) {
            Expr::Tuple(columns) => unless_negated(tuples(columns, list), *not),
            _ => is_in(expr, list.iter().map(literal).collect::<Option<_>>()?, *not != negated),
        },
        Expr::AnyOp { left, compare_op: Operator::Eq, right, .. } => match array(right) {
            Some(values) => is_in(left, values, negated),
            None => unless_negated(contains(right, vec![literal(left)?]), false),
        },
        Expr::In { expr, target: InTarget::Unnest(holder), negated: not, global: false } => {
            unless_negated(contains(holder, vec![literal(expr)?]), *not)
        }
        Expr::Between { expr, negated: not, low, high } => {
            let (column, low, high) = (column(expr)?, literal(low)?, literal(high)?);
            if *not == negated {
                return Some(range(&column, Included(low), Included(high)));
            }
            // One end that is a double makes the other one too, and each half here would know only its own.
            let same_kind = matches!(low, Literal::Float(_)) == matches!(high, Literal::Float(_));
            let as_decimal = |end| match end {
                Literal::Integer(unscaled) if !same_kind => Literal::Decimal { unscaled, scale: 0 },
                other => other,
            };
            let (below, above) = (Excluded(as_decimal(low)), Excluded(as_decimal(high)));
            Some(Predicate::Or(vec![range(&column, Unbounded, below), range(&column, above, Unbounded)]))
        }
        Expr::Like { negated: not, any: false, expr, pattern, escape_char } => {
            let escape = escape_char.as_deref().map_or(Some('\\'), |escape| text(escape)?.parse().ok())?;
            unless_negated(Some(Predicate::like_with_escape(column(expr)?, &text(pattern)?, escape)), *not)
        }
        Expr::IsNull(operand) => Some(null_test(column(operand)?, !negated)),
        Expr::IsNotNull(operand) => Some(null_test(column(operand)?, negated)),
        Expr::IsTrue(operand) => unless_negated(is_in(operand, vec![true.into()], false), false),
        Expr::IsFalse(operand) => unless_negated(is_in(operand, vec![false.into()], false), false),
        Expr::IsNotDistinctFrom(left, right) => binary(left, &Operator::Spaceship, right, negated),
        Expr::Function(_) => unless_negated(function(expr), false),
        _ => match literal(expr) {
            Some(Literal::Boolean(value)) => Some(Predicate::constant(value != negated)),
            _ => Some(Predicate::equals(column(expr)?, !negated)),
        },
    }
}

/// The operator that gives the same result with its operands swapped.
fn mirrored(operator: &Operator) -> Option<Operator> {
    Some(match operator {
        Operator::Lt => Operator::Gt,
        Operator::LtEq => Operator::GtEq,
        Operator::Gt => Operator::Lt,
        Operator::GtEq => Operator::LtEq,
        Operator::Eq | Operator::NotEq | Operator::Spaceship => operator.clone(),
        _ => return None,
    })
}

fn binary(left: &Expr, operator: &Operator, right: &Expr, negated: bool) -> Option<Predicate> {
    if let (Expr::Tuple(columns), Operator::Eq, false) = (bare(left), operator, negated) {
        return tuples(columns, std::slice::from_ref(right));
    }
    let ends = match (operator, negated) {
        (Operator::Eq, false) | (Operator::NotEq, true) => return is_in(left, vec![literal(right)?], false),
        (Operator::Eq, true) | (Operator::NotEq, false) => {
            return Some(differs(&column(left)?, literal(right)?));
        }
        (Operator::Spaceship, false) => return Some(is_same(column(left)?, literal(right)?)),
        (Operator::Custom(sign), false) if sign == "&&" => return contains(left, array(right)?),
        (Operator::AtArrow, false) => return contains_all(left, array(right)?),
        (Operator::Custom(sign), false) if sign == "^@" => {
            return Some(Predicate::starts_with(column(left)?, text(right)?));
        }
        (Operator::Lt, false) | (Operator::GtEq, true) => (Unbounded, Excluded(literal(right)?)),
        (Operator::LtEq, false) | (Operator::Gt, true) => (Unbounded, Included(literal(right)?)),
        (Operator::Gt, false) | (Operator::LtEq, true) => (Excluded(literal(right)?), Unbounded),
        (Operator::GtEq, false) | (Operator::Lt, true) => (Included(literal(right)?), Unbounded),
        _ => return None,
    };
    Some(range(&column(left)?, ends.0, ends.1))
}

fn range(column: &str, low: Bound<Literal>, high: Bound<Literal>) -> Predicate {
    Predicate::Range { column: column.into(), low, high }
}

fn differs(column: &str, value: Literal) -> Predicate {
    let below = range(column, Unbounded, Excluded(value.clone()));
    Predicate::Or(vec![below, range(column, Excluded(value), Unbounded)])
}

/// Equality in which a null equals a null.
fn is_same(column: String, value: Literal) -> Predicate {
    if value == Literal::Null { Predicate::is_null(column) } else { Predicate::equals(column, value) }
}

fn null_test(column: String, is_null: bool) -> Predicate {
    if is_null { Predicate::is_null(column) } else { Predicate::is_not_null(column) }
}

fn is_in(operand: &Expr, mut values: Vec<Literal>, negated: bool) -> Option<Predicate> {
    if !negated {
        return match subscript(operand) {
            Some((column, key)) => Some(Predicate::Entry { column, key, values }),
            None => Some(Predicate::In { column: column(operand)?, values }),
        };
    }
    let column = column(operand)?;
    // ClickHouse passes over a null in the list, and it and PyArrow may find that a null is not in a list.
    values.retain(|value| *value != Literal::Null);
    let others = values.into_iter().take(MAX_EXCLUDED_VALUES).map(|value| differs(&column, value));
    Some(combine(false, vec![combine(true, others.collect()), Predicate::is_null(&column)]))
}

/// `(a, b) IN ((1, 2), (3, 4))`. DuckDB finds a null in one tuple equal to a null in another.
fn tuples(columns: &[Expr], rows: &[Expr]) -> Option<Predicate> {
    let rows = rows.iter().map(|row| match bare(row) {
        Expr::Tuple(values) if values.len() == columns.len() => values.iter().map(literal).collect(),
        _ => None,
    });
    let rows: Vec<Vec<Literal>> = rows.collect::<Option<_>>()?;
    // Engines give all of a column's values one type, so one double would change what the others match.
    let is_double = |value: &Literal| matches!(value, Literal::Float(_));
    if rows.len() > 1 && rows.iter().flatten().any(is_double) {
        return None;
    }
    let row = |values: Vec<Literal>| {
        let pairs = columns.iter().zip(values);
        pairs
            .map(|(own, value)| Some(is_same(column(own)?, value)))
            .collect::<Option<_>>()
            .map(Predicate::And)
    };
    rows.into_iter().map(row).collect::<Option<_>>().map(Predicate::Or)
}

fn contains(holder: &Expr, values: Vec<Literal>) -> Option<Predicate> {
    let column = match call(holder) {
        Some((name, arguments)) if name == "map_keys" || name == "mapkeys" => column(arguments.first()?)?,
        _ => column(holder)?,
    };
    // ClickHouse finds a null among a list's elements.
    (!values.contains(&Literal::Null)).then_some(Predicate::Contains { column, values })
}

fn contains_all(holder: &Expr, values: Vec<Literal>) -> Option<Predicate> {
    let each = values.into_iter().map(|value| contains(holder, vec![value]));
    each.collect::<Option<_>>().map(Predicate::And)
}

fn text(expr: &Expr) -> Option<String> {
    if let Literal::Text(text) = literal(expr)? { Some(text) } else { None }
}

/// The functions of DuckDB, Polars, Spark and ClickHouse, whose names mean the same in all that have them.
fn function(expr: &Expr) -> Option<Predicate> {
    let (name, arguments) = call(expr)?;
    match (&*name.replace('_', ""), &arguments[..]) {
        (
            "contains" | "has" | "listcontains" | "listhas" | "arraycontains" | "arrayhas" | "mapcontains"
            | "mapcontainskey",
            [holder, value],
        ) => match array(holder) {
            Some(values) if !values.contains(&Literal::Null) => is_in(value, values, false),
            _ => contains(holder, vec![literal(value)?]),
        },
        ("hasany" | "listhasany" | "arrayhasany" | "arraysoverlap", [one, other]) => match array(other) {
            Some(values) => contains(one, values),
            None => contains(other, array(one)?),
        },
        ("hasall" | "listhasall" | "arrayhasall", [holder, values]) => contains_all(holder, array(values)?),
        ("mapcontainsentry", [map, key, value]) => {
            let value = literal(value).filter(|value| *value != Literal::Null)?;
            Some(Predicate::entry(column(map)?, literal(key)?, value))
        }
        ("startswith" | "prefix", [own, prefix]) => Some(Predicate::starts_with(column(own)?, text(prefix)?)),
        ("endswith" | "suffix", [own, suffix]) => {
            Some(Predicate::Like { column: column(own)?, prefix: String::new(), parts: vec![text(suffix)?] })
        }
        ("isnull", [operand]) => Some(Predicate::is_null(column(operand)?)),
        ("isnotnull", [operand]) => Some(Predicate::is_not_null(column(operand)?)),
        _ => None,
    }
}

/// To Spark a name in double quotes is a string, so that the comparison holds for every row or for none.
fn as_spark(expr: &Expr, predicate: Predicate) -> Predicate {
    let text = expr.to_string();
    fold_quoted(predicate, &|column| text.contains(&format!("\"{column}\"")))
}

fn fold_quoted(predicate: Predicate, is_quoted: &dyn Fn(&str) -> bool) -> Predicate {
    let fold = |parts: Vec<_>| parts.into_iter().map(|part| fold_quoted(part, is_quoted)).collect();
    let (name, holds) = match predicate {
        Predicate::And(parts) => return combine(true, fold(parts)),
        Predicate::Or(parts) => return combine(false, fold(parts)),
        Predicate::IsNull { ref column } | Predicate::Entry { ref column, .. } => (column, false),
        Predicate::IsNotNull { ref column } => (column, true),
        Predicate::In { ref column, ref values } => {
            (column, values.contains(&Literal::from(column.as_str())))
        }
        Predicate::Contains { ref column, ref values } => {
            (column, values.iter().any(|value| matches!(value, Literal::Text(part) if column.contains(part))))
        }
        Predicate::Like { ref column, ref prefix, ref parts } => {
            (column, column.starts_with(prefix) && parts.iter().all(|part| column.contains(part)))
        }
        // Compared with anything but text, a name is cast to a null or an error.
        Predicate::Range { ref column, ref low, ref high } => (
            column,
            as_text(low)
                .zip(as_text(high))
                .is_some_and(|ends| RangeBounds::<String>::contains(&ends, column)),
        ),
        Predicate::Other(_) => return predicate,
    };
    match (is_quoted(name), holds) {
        (false, _) => predicate,
        (true, false) => Predicate::constant(false),
        (true, true) => Predicate::Other(format!("\"{name}\", which Spark takes for a string")),
    }
}

fn as_text(end: &Bound<Literal>) -> Option<Bound<&String>> {
    match end {
        Unbounded => Some(Unbounded),
        Included(Literal::Text(text)) => Some(Included(text)),
        Excluded(Literal::Text(text)) => Some(Excluded(text)),
        _ => None,
    }
}
