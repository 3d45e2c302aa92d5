//! Joins what a run is asked to index with what the index remembers.

use std::collections::HashMap;

use super::column::Column;
use super::table::Settings;
use crate::error::{Error, Result};
use crate::parquet::source::exclusions::Exclusions;
use crate::parquet::source::names::fold;
use crate::parquet::value::winnow;

const MAX_COLUMNS: usize = 10_000;

/// Something that a run is asked to do for one column.
#[derive(Clone, Debug)]
pub enum Request {
    Values,
    Bounds,
    Substrings,
    FieldId(i32),
    Alias(String),
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub requests: Vec<(String, Request)>,
    pub substring_length: Option<usize>,
    pub excluded: Vec<String>,
}

impl Options {
    pub fn names_columns(&self) -> bool {
        self.requests.iter().any(|(_, request)| request.adds_a_column())
    }

    /// `old`, with these options added.
    pub fn apply(&self, old: &Settings) -> Result<Settings> {
        let mut new = old.clone();
        let mut positions: HashMap<_, _> =
            new.columns.iter().map(|column| fold(&column.name)).zip(0..).collect();
        for (name, _) in self.requests.iter().filter(|(_, request)| request.adds_a_column()) {
            positions.entry(fold(name)).or_insert_with(|| {
                new.columns.push(Column { name: name.clone(), ..Column::default() });
                new.columns.len() - 1
            });
        }
        for (name, request) in &self.requests {
            let &position = positions.get(&fold(name)).ok_or_else(|| {
                Error::Invalid(format!("{name:?} is given a field id or another name, but is not indexed"))
            })?;
            let column = &mut new.columns[position];
            match request {
                Request::Values => column.values = true,
                Request::Bounds => {}
                Request::Substrings => column.substrings = true,
                Request::FieldId(id) => column.field_id = Some(*id),
                Request::Alias(alias) => {
                    if !column.aliases.iter().chain([&column.name]).any(|own| fold(own) == fold(alias)) {
                        column.aliases.push(alias.clone());
                    }
                }
            }
        }
        new.excluded.extend(self.excluded.iter().cloned());
        new.excluded.sort();
        new.excluded.dedup();
        Exclusions::new(&new.excluded, "")?;
        new.substring_length = self.substring_length.unwrap_or(old.substring_length);

        let (least, most) = winnow::LENGTHS.into_inner();
        match new.columns.len() {
            0 => Err(Error::Invalid("there is no index yet: name at least one column to index".into())),
            count if count > MAX_COLUMNS => {
                Err(Error::Limit(format!("{count} columns, and an index takes {MAX_COLUMNS}")))
            }
            _ if !winnow::LENGTHS.contains(&new.substring_length) => Err(Error::Invalid(format!(
                "the length of substrings must be from {least} to {most} bytes, not {}",
                new.substring_length
            ))),
            _ => Ok(new),
        }
    }
}

impl Request {
    fn adds_a_column(&self) -> bool {
        matches!(self, Self::Values | Self::Bounds | Self::Substrings)
    }
}
