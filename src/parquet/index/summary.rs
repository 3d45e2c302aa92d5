//! What an index has for each column, for people to read.

use serde::Serialize;

use super::bounds::{self, Bounds};
use super::table::Table;
use crate::catalog::Catalog;
use crate::catalog::wire::Cursor;
use crate::error::Result;
use crate::parquet::value::stored_type::Layout;

/// What an index has for one column.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ColumnSummary {
    /// Its dotted path.
    pub name: String,
    /// The types that the files give it, in words.
    pub types: Vec<String>,
    /// The field id by which it is found, if one was set.
    pub field_id: Option<i32>,
    /// The other names by which it is found.
    pub aliases: Vec<String>,
    /// The bytes of its values, elements or entries, if they are indexed. Columns share their files, so
    /// this is an estimate unless there is just one.
    pub value_bytes: Option<u64>,
    /// The same for its substrings.
    pub substring_bytes: Option<u64>,
    /// The length of the shortest substring that prunes, if they are indexed.
    pub substring_length: Option<usize>,
    /// The bytes of its bounds. An index of version 1 has none.
    pub bounds_bytes: Option<u64>,
}

impl ColumnSummary {
    /// The columns of the Parquet index that is in a catalog, without opening its data.
    pub fn of(catalog: &Catalog) -> Result<Vec<Self>> {
        summarize(catalog, &Table::of(catalog)?)
    }
}

pub fn summarize(catalog: &Catalog, table: &Table) -> Result<Vec<ColumnSummary>> {
    let columns = table.columns();
    let records = if table.is_v1 {
        Vec::new()
    } else {
        bounds::fetch(catalog, &table.head.bounds_ends, 0..columns.len())?
    };
    // Each column counts for one hash at least, so that those of version 1 share evenly.
    let mut counts = vec![[1_u64; 2]; columns.len()];
    for (records, counts) in records.iter().zip(&mut counts) {
        let mut records = Cursor(records);
        while !records.0.is_empty() {
            let own = Bounds::read(&mut records)?.hash_counts;
            *counts = [0, 1].map(|space| counts[space].saturating_add(own[space]));
        }
    }
    let attached: u64 = catalog.attached_files().map(|(_, file)| file.size()).sum();
    let others = catalog.coarse_size() + attached + catalog.attachment().len() as u64;
    let sizes = [catalog.size().saturating_sub(others), catalog.coarse_size()];
    let has = |position: usize| [columns[position].values, columns[position].substrings];
    let totals = [0, 1].map(|space| {
        (0..columns.len())
            .filter(|&position| has(position)[space])
            .map(|position| counts[position][space] as f64)
            .sum::<f64>()
    });

    let summary = |position: usize| {
        let column = &columns[position];
        let share = |space: usize| {
            has(position)[space]
                .then(|| (sizes[space] as f64 * counts[position][space] as f64 / totals[space]) as u64)
        };
        let stored = table.head.shapes.iter().filter_map(|shape| shape.columns[position].as_ref());
        let mut types: Vec<_> = stored.map(|stored| in_words(stored.layout)).collect();
        types.sort_unstable();
        types.dedup();
        ColumnSummary {
            name: column.name.clone(),
            types,
            field_id: column.field_id,
            aliases: column.aliases.clone(),
            value_bytes: share(0),
            substring_bytes: share(1),
            substring_length: column.substrings.then_some(table.head.settings.substring_length),
            bounds_bytes: records.get(position).map(|records| records.len() as u64),
        }
    };
    Ok((0..columns.len()).map(summary).collect())
}

fn in_words(layout: Layout) -> String {
    match layout {
        Layout::List(element) => format!("list of {}", element.column_type),
        Layout::Map(key, value) => format!("map of {} to {}", key.column_type, value.column_type),
        _ => layout.column_type().to_string(),
    }
}
