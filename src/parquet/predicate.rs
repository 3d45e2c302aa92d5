//! The part of a query's condition that an index can use.

use super::literal::Literal;

/// How deep a condition may nest. In SQL a level of parentheses takes one, and so does each operator that
/// waits for it.
pub(super) const MAX_DEPTH: usize = 500;

/// A condition on rows. Columns are dotted paths, matched without case.
///
/// There is no negation: a row group that may hold a value may hold others too.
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
}
