//! Conditions on rows, and how they are read from SQL.

mod convert;
mod dialects;
mod exact;
mod operands;
pub(super) mod predicate;
mod syntax;

use dialects::Dialect;
use predicate::Predicate;

use crate::error::Result;

impl Predicate {
    /// Reads the condition of a `WHERE` clause. Each part that cannot prune becomes [`Predicate::Other`].
    ///
    /// Where DuckDB, Polars, Spark and ClickHouse read the text differently, as they do a backslash in a
    /// string, the predicate holds wherever any of their readings does.
    pub fn parse(sql: &str) -> Result<Self> {
        let (mut readings, mut refusal) = (Vec::new(), None);
        for (dialect, tokens) in dialects::tokenize(sql)? {
            let reading = match tokens {
                Ok(tokens) if dialects::may_end_in_a_comment(&tokens) => Ok(Self::Other(sql.into())),
                Ok(tokens) => syntax::parse(tokens, move |condition| convert::convert(condition, dialect)),
                Err(error) => Err(error),
            };
            match reading {
                Ok(reading) if readings.contains(&reading) => {}
                Ok(reading) if reading == Self::constant(false) && dialect != Dialect::Standard => {}
                Ok(reading) => readings.push(reading),
                // An engine that cannot parse it finds no rows.
                Err(error @ crate::Error::Invalid(_)) => refusal = refusal.or(Some(error)),
                Err(error) => return Err(error),
            }
        }
        match (readings.len(), refusal) {
            (0, Some(refusal)) => Err(refusal),
            (1, _) => Ok(readings.remove(0)),
            _ => Ok(Self::Or(readings)),
        }
    }
}
