//! Works out which segments a predicate can match, and why.

use std::collections::{BTreeSet, HashSet};
use std::fmt;

use super::canonical;
use super::column_type::ColumnType;
use super::literal::Literal;
use super::names::{fold, quoted};
use super::predicate::{MAX_DEPTH, Predicate};
use super::table::{Shape, Stored};
use crate::catalog::Catalog;
use crate::error::{Error, Result};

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

/// Segments in ascending order, or `None` for all of them.
pub(super) type Survivors = Option<Vec<u64>>;

pub(super) struct Evaluation<'a> {
    pub catalog: &'a Catalog,
    pub columns: &'a [String],
    /// Those of the files that the query covers.
    pub shapes: Vec<&'a Shape>,
    /// The folded names of the columns that paths give values to.
    pub partitions: HashSet<String>,
    pub steps: Vec<Step>,
}

/// A column's position and the hashes to look up in it, or why the index cannot help.
type Lookup = Result<(usize, Vec<u64>), String>;

impl Evaluation<'_> {
    pub fn run(&mut self, predicate: &Predicate, depth: usize) -> Result<Survivors> {
        if depth > MAX_DEPTH {
            return Err(Error::Limit(format!("the predicate nests more than {MAX_DEPTH} deep")));
        }
        match predicate {
            Predicate::And(parts) => {
                let mut common: Survivors = None;
                for part in parts {
                    if let Some(mut own) = self.run(part, depth + 1)? {
                        own.retain(|id| {
                            common.as_ref().is_none_or(|common| common.binary_search(id).is_ok())
                        });
                        common = Some(own);
                    }
                }
                Ok(common)
            }
            Predicate::Or(parts) => {
                let mut union = Some(BTreeSet::new());
                for part in parts {
                    union = union.zip(self.run(part, depth + 1)?).map(|(mut union, own)| {
                        union.extend(own);
                        union
                    });
                }
                Ok(union.map(Vec::from_iter))
            }
            Predicate::In { column, values } => {
                let condition = match &values[..] {
                    [value] => format!("{column} = {value}"),
                    _ => format!("{column} IN ({} values)", values.len()),
                };
                self.step(&condition, self.values(column, values))
            }
            Predicate::IsNull { column } => self.step(&format!("{column} IS NULL"), self.nulls(column)),
            Predicate::Other(text) => self
                .step(text, Err("only =, IN and IS NULL between a column and plain literals prune".into())),
        }
    }

    fn step(&mut self, condition: &str, lookup: Lookup) -> Result<Survivors> {
        let (outcome, survivors) = match lookup {
            Ok((position, hashes)) => {
                let keys: Vec<_> = hashes.into_iter().map(canonical::keys_of_column(position)).collect();
                let segments = self.catalog.candidates_of_any(&keys)?;
                (Outcome::Leaves(segments.len()), Some(segments))
            }
            Err(reason) => (Outcome::KeepsAll(reason), None),
        };
        self.steps.push(Step { condition: shown(condition), outcome });
        Ok(survivors)
    }

    /// The column's position in the index, and how the files store it.
    fn column(&self, name: &str) -> Result<(usize, Vec<&Stored>), String> {
        let folded = fold(name);
        let mut roots = folded.match_indices('.').map(|(end, _)| &folded[..end]).chain([&*folded]);
        if roots.any(|root| self.partitions.contains(root)) {
            return Err(format!("{name:?} is named in the path, and engines take its value from there"));
        }
        let Some(position) = self.columns.iter().position(|column| fold(column) == folded) else {
            return Err(format!("{name:?} is not indexed; the index has {}", quoted(self.columns)));
        };
        let stored: Vec<_> = self.shapes.iter().filter_map(|shape| shape[position].as_ref()).collect();
        if stored.iter().any(|stored| stored.column_type() == ColumnType::Nested) {
            return Err(format!("in some files {name:?} is {}, or lies in one", ColumnType::Nested));
        }
        Ok((position, stored))
    }

    fn values(&self, name: &str, values: &[Literal]) -> Lookup {
        let (position, stored) = self.column(name)?;
        let common =
            stored.iter().map(|stored| stored.column_type()).try_fold(ColumnType::Null, |common, own| {
                common
                    .widen(own)
                    .ok_or_else(|| format!("{name:?} is {common} in some files and {own} in others"))
            })?;
        // Nothing equals a null.
        let values = values.iter().filter(|&value| *value != Literal::Null && common != ColumnType::Null);
        let inexact = |value: &Literal| {
            format!("{} has no single exact reading as {common}", shown(&value.to_string()))
        };
        let hashes = values.map(|value| common.hash(value).ok_or_else(|| inexact(value)));
        Ok((position, hashes.collect::<Result<_, _>>()?))
    }

    fn nulls(&self, name: &str) -> Lookup {
        let (position, stored) = self.column(name)?;
        // To an engine these may be two columns, each null in the files that have the other.
        if let Some([one, other]) = stored.windows(2).find(|pair| pair[0].name != pair[1].name) {
            return Err(format!("files spell it both {:?} and {:?}", one.name, other.name));
        }
        Ok((position, vec![canonical::NULL]))
    }
}

fn shown(text: &str) -> String {
    let start = text.chars().take(SHOWN_LEN).map(|letter| if letter.is_control() { ' ' } else { letter });
    start.chain(text.chars().nth(SHOWN_LEN).map(|_| '…')).collect()
}
