//! Works out which row groups a predicate can match: its `AND`s and `OR`s, and the columns that it names.

use std::collections::HashMap;
use std::ops::Bound;

use fixedbitset::FixedBitSet;

use super::column::ColumnSearch;
use super::exact::Exact;
use super::report::{Outcome, Step, describe, shown};
use super::survey::Survey;
use super::wanted::{Reason, Test};
use super::{Index, partitions};
use crate::error::{Error, Result};
use crate::parquet::condition::predicate::{MAX_DEPTH, Predicate};
use crate::parquet::source::names::{fold, quoted};
use crate::parquet::value::literal::Literal;

/// In ClickHouse these follow a map's name as parts of it, and are not keys.
const MAP_PARTS: [&str; 4] = ["keys", "values", "size0", "null"];

/// The row groups that a condition leaves.
pub struct Survivors {
    /// By their positions in the table.
    pub row_groups: FixedBitSet,
    /// How many of them are expected to be there only because hashes collide.
    pub by_chance: f64,
}

pub struct Evaluation<'a> {
    pub index: &'a Index,
    pub survey: &'a Survey,
    /// Whether a name may start with the table's, as in `t.id`.
    pub has_table_names: bool,
    /// With it, each comparison reads the row groups that it would leave, and keeps only true matches.
    pub exact: Option<Exact<'a>>,
    pub steps: Vec<Step>,
}

impl Evaluation<'_> {
    /// `None` stands for every row group.
    pub fn run(&mut self, predicate: &Predicate, depth: usize) -> Result<Option<Survivors>> {
        if depth > MAX_DEPTH {
            return Err(Error::Limit(format!("the predicate nests more than {MAX_DEPTH} deep")));
        }
        match predicate {
            Predicate::And(parts) => self.all(parts, depth),
            Predicate::Or(parts) => {
                let row_groups = FixedBitSet::with_capacity(self.index.table.row_groups());
                let mut union = Some(Survivors { row_groups, by_chance: 0.0 });
                for part in parts {
                    union = union.zip(self.run(part, depth + 1)?).map(|(mut union, own)| {
                        union.row_groups |= own.row_groups;
                        union.by_chance += own.by_chance;
                        union
                    });
                }
                Ok(union)
            }
            Predicate::In { column, values } => self.step(column, Test::In(values)),
            Predicate::Range { column, low, high } => {
                self.step(column, Test::Range(low.as_ref(), high.as_ref()))
            }
            Predicate::IsNull { column } => self.step(column, Test::IsNull),
            Predicate::IsNotNull { column } => self.step(column, Test::IsNotNull),
            Predicate::Like { column, prefix, parts } => self.step(column, Test::Like { prefix, parts }),
            Predicate::Contains { column, values } => self.step(column, Test::Contains(values)),
            Predicate::Entry { column, key, values } => self.step(column, Test::Entry(key, values)),
            Predicate::Other(text) => {
                let reason = "only comparisons of a column with constants prune".into();
                self.steps.push(Step { condition: shown(text), outcome: Outcome::KeepsAll(reason) });
                Ok(None)
            }
        }
    }

    fn all(&mut self, parts: &[Predicate], depth: usize) -> Result<Option<Survivors>> {
        // `x >= 500 AND x < 505` is one short range, whose values can be looked up.
        let mut upper_ends = HashMap::new();
        for (number, part) in parts.iter().enumerate() {
            if let Predicate::Range { column, low: Bound::Unbounded, high } = part {
                upper_ends.insert(column, (number, high));
            }
        }
        let (mut joined, mut is_joined) = (HashMap::new(), vec![false; parts.len()]);
        for (number, part) in parts.iter().enumerate() {
            if let Predicate::Range {
                column,
                low: low @ (Bound::Included(_) | Bound::Excluded(_)),
                high: Bound::Unbounded,
            } = part
                && let Some((other, high)) = upper_ends.remove(column)
            {
                is_joined[other] = true;
                joined.insert(number, (column, Test::Range(low.as_ref(), high.as_ref())));
            }
        }
        let mut common: Option<Survivors> = None;
        for (number, part) in parts.iter().enumerate().filter(|&(number, _)| !is_joined[number]) {
            let own = match joined.get(&number) {
                Some(&(column, range)) => self.step(column, range)?,
                None => self.run(part, depth + 1)?,
            };
            common = match (common, own) {
                (Some(one), Some(other)) => Some(intersection(one, other)),
                (one, other) => one.or(other),
            };
        }
        Ok(common)
    }

    fn step(&mut self, name: &str, test: Test) -> Result<Option<Survivors>> {
        let found = self.comparison(self.without_table_name(name), test)?;
        let outcome = match &found {
            Ok(survivors) => Outcome::Leaves(survivors.row_groups.count_ones(..)),
            Err(reason) => Outcome::KeepsAll(reason.clone()),
        };
        self.steps.push(Step { condition: shown(&describe(name, test)), outcome });
        Ok(found.ok())
    }

    /// `t.id` is `id`, unless `t` is something in the files.
    fn without_table_name<'a>(&self, whole: &'a str) -> &'a str {
        let mut name = whole;
        while let Some((first, rest)) = name.split_once('.').filter(|_| self.has_table_names) {
            let first = fold(first);
            let mut shapes = self.survey.all_shapes(&self.index.table);
            if shapes.any(|shape| shape.roots.contains(&first)) || self.position(name).is_some() {
                break;
            }
            name = rest;
        }
        name
    }

    fn position(&self, name: &str) -> Option<usize> {
        self.index.positions.get(&fold(name)).copied()
    }

    fn comparison(&self, name: &str, test: Test) -> Result<Result<Survivors, Reason>> {
        let folded = fold(name);
        if folded.match_indices('.').any(|(end, _)| self.survey.partitions.contains(&folded[..end])) {
            return Ok(Err(format!("{name:?} lies in a column that is named in the path")));
        }
        if self.survey.partitions.contains(&folded) {
            return partitions::search(self.index, self.survey, name, test, || {
                Ok(self.stored(name, test)?.ok())
            });
        }
        self.stored(name, test)
    }

    /// The comparison on what the files store.
    fn stored(&self, name: &str, test: Test) -> Result<Result<Survivors, Reason>> {
        let search = |position, test| {
            ColumnSearch::new(self.index, self.survey, position).run(test, self.exact.as_ref())
        };
        if let Some(position) = self.position(name) {
            return search(position, test);
        }
        // A struct's field and a map's entry can each be written as the other.
        match test {
            Test::Entry(Literal::Text(field), values) if !field.contains('.') => {
                if let Some(position) = self.position(&format!("{name}.{field}")) {
                    return search(position, Test::In(values));
                }
            }
            Test::In(values) => {
                let is_key = |key: &str| !MAP_PARTS.contains(&key) && !key.starts_with("key_");
                if let Some((map, key)) = name.rsplit_once('.').filter(|(_, key)| is_key(key))
                    && let Some(position) = self.position(map)
                    // A column with the dot in its own name would be taken first.
                    && !self.survey.all_shapes(&self.index.table).any(|shape| shape.roots.contains(&fold(name)))
                {
                    return search(position, Test::Entry(&key.into(), values));
                }
            }
            _ => {}
        }
        Ok(Err(format!("{name:?} is not indexed; the index has {}", quoted(&self.index.names))))
    }
}

fn intersection(one: Survivors, other: Survivors) -> Survivors {
    let mut counted = [one, other].map(|own| (own.row_groups.count_ones(..), own));
    counted.sort_by_key(|&(count, _)| count);
    let [(count, mut fewer), (_, more)] = counted;
    fewer.row_groups &= more.row_groups;
    // The other condition is taken to drop true and false candidates alike.
    fewer.by_chance *= fewer.row_groups.count_ones(..) as f64 / count.max(1) as f64;
    fewer
}
