//! Which tables may hold a key.

use std::fmt;

use super::filter::Partitions;
use super::order::KeyOrder;
use super::table_file::TableFile;
use super::{Family, FilterStatus, LiveTable, entries};
use crate::error::Result;

/// A table that a read of some key may depend on.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Candidate<'a> {
    /// The table.
    pub table: &'a LiveTable,
    /// Why it cannot be ruled out: one reason, or a range deletion and one other.
    pub reasons: Vec<Reason>,
}

/// Why a table cannot be ruled out for a key. It prints as a few words.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reason {
    /// Its filter says "maybe".
    Filter,
    /// It has no filter that covers the key.
    NoFilter,
    /// One of its range deletions covers the key, or may under a comparator of the application's own.
    RangeDeletion,
    /// It could not be read: the error.
    Unreadable(String),
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Filter => "filter",
            Self::NoFilter => "no filter",
            Self::RangeDeletion => "range deletion",
            Self::Unreadable(_) => "unreadable",
        })
    }
}

impl Family {
    /// For each key, the tables that may hold a put, merge or delete of it, newest first. Keys have no timestamps.
    ///
    /// It reads filters and range deletions, and no data. A table that cannot be read is a candidate for every
    /// key in its range. **Writes that are not yet flushed are in no table:** see [`log_bytes`](Self::log_bytes).
    pub fn find(&self, keys: &[impl AsRef<[u8]>]) -> Vec<Vec<Candidate<'_>>> {
        let order = KeyOrder::of(&self.comparator);
        let mut places: Vec<_> = (0..keys.len()).collect();
        if let Some(order) = order {
            places.sort_by(|&one, &other| order.compare(keys[one].as_ref(), keys[other].as_ref()));
        }
        let sorted: Vec<_> = places.iter().map(|&place| keys[place].as_ref()).collect();
        let mut found = vec![Vec::new(); keys.len()];
        for table in &self.tables {
            let span =
                order.map_or(0..keys.len(), |order| order.span(&sorted, &table.first_key, &table.last_key));
            if span.is_empty() {
                continue;
            }
            let reasons = reasons(table, &sorted[span.clone()], order)
                .unwrap_or_else(|error| vec![vec![Reason::Unreadable(error.to_string())]; span.len()]);
            for (&place, reasons) in
                places[span].iter().zip(reasons).filter(|(_, reasons)| !reasons.is_empty())
            {
                found[place].push(Candidate { table, reasons });
            }
        }
        found
    }
}

fn reasons(table: &LiveTable, keys: &[&[u8]], order: Option<KeyOrder>) -> Result<Vec<Vec<Reason>>> {
    let file = table.open()?;
    // An unknown comparator may take other bytes as the same key, so a filter counts only if RocksDB uses it too.
    let is_trusted = order.is_some() || matches!(table.filter, FilterStatus::InUse(_));
    let passed = match Partitions::of(&file)? {
        _ if file.properties.has_no_data => vec![Some(false); keys.len()],
        Some(partitions) if is_trusted => partitions.probe(keys, order)?,
        _ => vec![None; keys.len()],
    };
    let reasons = passed.into_iter().zip(range_deleted(&file, keys, order)?).map(|(passed, is_deleted)| {
        let point = passed.map_or(Some(Reason::NoFilter), |passed| passed.then_some(Reason::Filter));
        point.into_iter().chain(is_deleted.then_some(Reason::RangeDeletion)).collect()
    });
    Ok(reasons.collect())
}

fn range_deleted(file: &TableFile, keys: &[&[u8]], order: Option<KeyOrder>) -> Result<Vec<bool>> {
    let (Some(handle), Some(order)) = (file.range_deletions, order) else {
        return Ok(vec![file.range_deletions.is_some(); keys.len()]);
    };
    let (mut deleted, has_timestamps) = (vec![false; keys.len()], !file.properties.strips_timestamps);
    entries::for_each(&file.block(handle)?, |start, end| {
        let (start, end) =
            (order.bare(start, true, has_timestamps)?, order.bare(end, false, has_timestamps)?);
        for place in order.span(keys, start, end) {
            deleted[place] |= keys[place] != end;
        }
        Ok(())
    })?;
    Ok(deleted)
}
