//! The part of a query's condition that an index can use.

use std::ops::{Bound, RangeBounds};

use crate::parquet::value::literal::Literal;

/// How deep a condition may nest. In SQL a level of parentheses takes one, and so does each operator that
/// waits for it.
pub const MAX_DEPTH: usize = 500;

/// A condition on rows. Columns are dotted paths, matched without case.
///
/// There is no negation, since a row group that may hold a value may hold others too.
/// [`parse`](Self::parse) turns `NOT a < 5` into `a >= 5`.
///
/// ```
/// use segfilter::parquet::Predicate;
///
/// let built = Predicate::Or(vec![Predicate::is_in("id", [7, 8]), Predicate::is_null("user.name")]);
/// assert_eq!(Predicate::parse("id IN (7, 8) OR user.name IS NULL")?, built);
/// # Ok::<(), segfilter::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Predicate {
    /// The column equals one of the values.
    In {
        /// The column.
        column: String,
        /// The values.
        values: Vec<Literal>,
    },
    /// The column is null, or the file lacks it.
    IsNull {
        /// The column.
        column: String,
    },
    /// The column is not null.
    IsNotNull {
        /// The column.
        column: String,
    },
    /// The column lies between two values.
    Range {
        /// The column.
        column: String,
        /// The lower end.
        low: Bound<Literal>,
        /// The upper end.
        high: Bound<Literal>,
    },
    /// The column is text that starts with `prefix` and has each of `parts` in it.
    Like {
        /// The column.
        column: String,
        /// May be empty.
        prefix: String,
        /// In any order.
        parts: Vec<String>,
    },
    /// One of the values is an element of the list, a key of the map, or a substring of the text.
    Contains {
        /// The column.
        column: String,
        /// The values.
        values: Vec<Literal>,
    },
    /// `column[key]` equals one of the values: a map's entry, a list's element or a struct's field.
    Entry {
        /// The column.
        column: String,
        /// The key, position or name.
        key: Literal,
        /// The values.
        values: Vec<Literal>,
    },
    /// All of these hold. With none, every row matches.
    And(Vec<Predicate>),
    /// One of these holds. With none, no row matches.
    Or(Vec<Predicate>),
    /// Any other condition, with its text. It rules nothing out.
    Other(String),
}

impl Predicate {
    /// `column = value`.
    pub fn equals(column: impl Into<String>, value: impl Into<Literal>) -> Self {
        Self::is_in(column, [value])
    }

    /// `column IN (values)`.
    pub fn is_in(column: impl Into<String>, values: impl IntoIterator<Item = impl Into<Literal>>) -> Self {
        Self::In { column: column.into(), values: values.into_iter().map(Into::into).collect() }
    }

    /// `column IS NULL`.
    pub fn is_null(column: impl Into<String>) -> Self {
        Self::IsNull { column: column.into() }
    }

    /// `column IS NOT NULL`.
    pub fn is_not_null(column: impl Into<String>) -> Self {
        Self::IsNotNull { column: column.into() }
    }

    /// The column lies in a range, such as `500..` or `"a"..="c"`.
    pub fn range<T: Clone + Into<Literal>>(column: impl Into<String>, range: impl RangeBounds<T>) -> Self {
        let end = |bound: Bound<&T>| bound.cloned().map(Into::into);
        Self::Range { column: column.into(), low: end(range.start_bound()), high: end(range.end_bound()) }
    }

    /// `starts_with(column, prefix)`.
    pub fn starts_with(column: impl Into<String>, prefix: impl Into<String>) -> Self {
        Self::Like { column: column.into(), prefix: prefix.into(), parts: Vec::new() }
    }

    /// `column LIKE pattern`, with or without a backslash as its escape character.
    pub fn like(column: impl Into<String>, pattern: &str) -> Self {
        Self::like_with_escape(column, pattern, '\\')
    }

    pub(crate) fn like_with_escape(column: impl Into<String>, pattern: &str, escape: char) -> Self {
        // Engines differ on whether a backslash escapes. Taken for a wildcard, it allows for both.
        let mut runs = pattern.split(['%', '_', '\\', escape]);
        let prefix = runs.next().unwrap_or_default();
        if prefix == pattern {
            return Self::equals(column, pattern);
        }
        let parts = runs.filter(|run| !run.is_empty()).map(String::from).collect();
        Self::Like { column: column.into(), prefix: prefix.into(), parts }
    }

    /// `contains(column, value)`, of a list, a map or text.
    pub fn contains(column: impl Into<String>, value: impl Into<Literal>) -> Self {
        Self::Contains { column: column.into(), values: vec![value.into()] }
    }

    /// `column[key] = value`.
    pub fn entry(column: impl Into<String>, key: impl Into<Literal>, value: impl Into<Literal>) -> Self {
        Self::Entry { column: column.into(), key: key.into(), values: vec![value.into()] }
    }

    pub(crate) fn constant(holds: bool) -> Self {
        if holds { Self::And(Vec::new()) } else { Self::Or(Vec::new()) }
    }
}
