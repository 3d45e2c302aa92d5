//! Reads candidates' columns, to drop those that are there only by chance or by their bounds.

use std::sync::Arc;

use fixedbitset::FixedBitSet;
use memchr::memmem::Finder;
use rayon::prelude::*;

use super::column::Plan;
use super::wanted::Wanted;
use crate::error::Result;
use crate::parquet::file::data_file::DataFile;
use crate::parquet::file::entries::Entries;
use crate::parquet::file::scan::Scan;
use crate::parquet::file::schema::Field;
use crate::parquet::index::column::Column;
use crate::parquet::index::table::Table;
use crate::parquet::source::{Source, SourceFile};
use crate::parquet::value::intervals::Point;
use crate::parquet::value::stored_type::Layout;

pub struct Exact<'a> {
    pub source: &'a Arc<dyn Source>,
    pub table: &'a Table,
    /// The row groups that the index left for the whole predicate.
    pub candidates: FixedBitSet,
    /// The files that have those, each with its entry.
    pub files: Vec<(usize, SourceFile)>,
}

impl Exact<'_> {
    /// Those of `row_groups` that are candidates and have a wanted value. One that cannot be read stays.
    pub fn confirm(&self, column: &Column, plan: &Plan, mut row_groups: FixedBitSet) -> FixedBitSet {
        row_groups &= &self.candidates;
        let refuted = self.files.par_iter().filter_map(|(entry, file)| {
            let entry = self.table.entries()[*entry];
            let own: Vec<_> = entry.positions().filter(|&position| row_groups[position]).collect();
            let wanted = plan.of_shape(entry.content.shape()?).filter(|_| !own.is_empty())?;
            let data = DataFile::open(self.source, file).ok()??;
            let field = column.find(&data.schema, &file.path).ok()??;
            let lacks = |&position: &usize| {
                matches!(has(&data, position - entry.positions().start, &field, wanted), Ok(false))
            };
            Some(own.into_par_iter().filter(lacks).collect::<Vec<_>>())
        });
        refuted.collect::<Vec<_>>().into_iter().flatten().for_each(|position| row_groups.remove(position));
        row_groups
    }
}

fn has(data: &DataFile, row_group: usize, field: &Field, wanted: &Wanted) -> Result<bool> {
    let is_wanted = |hash| wanted.hashes.binary_search(&hash).is_ok();
    let column_type = match field.layout {
        Layout::Flat(stored) | Layout::List(stored) => stored.column_type,
        Layout::Map(key, value) => {
            let mut entries =
                Entries::new(data, row_group, field.leaf, [key.column_type, value.column_type])?;
            while let Some(batch) = entries.next_hashes()? {
                if batch.into_iter().any(is_wanted) {
                    return Ok(true);
                }
            }
            return Ok(false);
        }
        Layout::Generated | Layout::Other => return Ok(true),
    };
    let finders = wanted.substrings.iter().map(|parts| parts.iter().map(Finder::new).collect::<Vec<_>>());
    let finders: Vec<_> = finders.collect();
    let has_substrings = |point: &Point| match point {
        Point::Bytes(bytes) if !finders.is_empty() => {
            finders.iter().any(|parts| parts.iter().all(|part| part.find(bytes).is_some()))
        }
        _ => true,
    };
    let mut scan = Scan::new(data, row_group, field.leaf)?;
    while let Some(values) = scan.next_values()? {
        let point = |index| values.point(index, column_type);
        // Times within a microsecond share a hash, so the value itself has the last word.
        let is_hashed = |(index, hash)| is_wanted(hash) && wanted.hashed.contains(&point(index));
        let is_unhashed = |point: Point| wanted.unhashed.contains(&point) && has_substrings(&point);
        if wanted.nan && values.has_nan()
            || !wanted.hashes.is_empty()
                && values.index_hashes(column_type).into_iter().enumerate().any(is_hashed)
            || !wanted.unhashed.is_empty() && (0..values.len()).map(point).any(is_unhashed)
            || !wanted.narrower.is_empty()
                && (0..values.len()).map(point).any(|own| wanted.may_match_wrapped(&own, &own))
        {
            return Ok(true);
        }
    }
    Ok(wanted.null && scan.has_null())
}
