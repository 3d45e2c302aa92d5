//! What pruning says of each comparison.

use std::fmt;
use std::ops::Bound;

use super::wanted::Test;
use crate::parquet::value::literal::Literal;

/// A step shows this many characters of a condition.
const SHOWN_LEN: usize = 100;

/// What one comparison in a predicate achieved.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Step {
    /// The comparison, shortened and safe to print.
    pub condition: String,
    /// What came of it.
    pub outcome: Outcome,
}

/// Whether a comparison could use the index.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Outcome {
    /// It could, and leaves this many of the index's row groups.
    Leaves(usize),
    /// It could not, for this reason.
    KeepsAll(String),
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.outcome {
            Outcome::Leaves(1) => write!(f, "{}: leaves 1 row group", self.condition),
            Outcome::Leaves(count) => write!(f, "{}: leaves {count} row groups", self.condition),
            Outcome::KeepsAll(reason) => write!(f, "{}: keeps everything: {reason}", self.condition),
        }
    }
}

/// The comparison, much as in SQL.
pub fn describe(column: &str, test: Test) -> String {
    let one_of = |values: &[Literal]| match values {
        [value] => format!("= {value}"),
        _ => format!("IN ({} values)", values.len()),
    };
    let end = |sign, bound: Bound<&Literal>| match bound {
        Bound::Included(value) => Some(format!("{column} {sign}= {value}")),
        Bound::Excluded(value) => Some(format!("{column} {sign} {value}")),
        Bound::Unbounded => None,
    };
    match test {
        Test::In(values) => format!("{column} {}", one_of(values)),
        Test::Range(Bound::Unbounded, Bound::Unbounded) | Test::IsNotNull => format!("{column} IS NOT NULL"),
        Test::Range(low, high) => {
            Vec::from_iter(end('>', low).into_iter().chain(end('<', high))).join(" AND ")
        }
        Test::IsNull => format!("{column} IS NULL"),
        Test::Like { prefix, parts } => {
            format!(
                "{column} LIKE '{prefix}%{}'",
                String::from_iter(parts.iter().map(|part| format!("{part}%")))
            )
        }
        Test::Contains([value]) => format!("contains({column}, {value})"),
        Test::Contains(values) => format!("contains({column}, one of {} values)", values.len()),
        Test::Entry(key, values) => format!("{column}[{key}] {}", one_of(values)),
    }
}

pub fn shown(text: &str) -> String {
    let start = text.chars().take(SHOWN_LEN).map(|letter| if letter.is_control() { ' ' } else { letter });
    start.chain(text.chars().nth(SHOWN_LEN).map(|_| '…')).collect()
}
