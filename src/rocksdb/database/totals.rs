//! Sums over the tables of a level, a column family or a database.

use std::collections::BTreeSet;

use super::live_table::{FilterStatus, LiveTable};
use crate::rocksdb::table::bits_per_key;

/// What some tables' filters cost and do. Collect it from the tables.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Totals {
    /// How many tables there are.
    pub tables: u64,
    /// Their puts, merges, deletes and range deletions.
    pub entries: u64,
    /// The keys and prefixes in their filters.
    pub filter_keys: u64,
    /// The size of their filters, usable or not.
    pub filter_bytes: u64,
    /// The policies that they were written under.
    pub policies: BTreeSet<String>,
    /// How many of them a lookup has to consider, on average.
    pub tables_per_lookup: f64,
    /// How many of them a lookup of an absent key reads a block from, on average.
    pub needless_reads: f64,
    /// How many have no filter.
    pub without_filter: u64,
    /// How many have a filter that the policy in force cannot use.
    pub unusable: u64,
    /// How many could not be read.
    pub unreadable: u64,
}

impl Totals {
    /// The filters' bits for each key or prefix in them.
    pub fn bits_per_key(&self) -> Option<f64> {
        bits_per_key(self.filter_bytes, self.filter_keys)
    }

    /// The share of the probes for absent keys that pass, with a table that has no usable filter passing all.
    pub fn expected_rate(&self) -> Option<f64> {
        (self.tables_per_lookup > 0.0).then(|| self.needless_reads / self.tables_per_lookup)
    }
}

impl<'a> FromIterator<&'a LiveTable> for Totals {
    fn from_iter<I: IntoIterator<Item = &'a LiveTable>>(tables: I) -> Self {
        let mut sum = Self::default();
        for table in tables {
            sum.tables += 1;
            sum.tables_per_lookup += table.lookup_share;
            sum.needless_reads += table.lookup_share * table.expected_rate();
            match table.filter {
                FilterStatus::Missing => sum.without_filter += 1,
                FilterStatus::Unusable(_) => sum.unusable += 1,
                FilterStatus::Unreadable(_) => sum.unreadable += 1,
                FilterStatus::InUse(_) | FilterStatus::NotNeeded => {}
            }
            let Some(info) = &table.info else { continue };
            sum.entries = sum.entries.saturating_add(info.entries);
            sum.filter_bytes = sum.filter_bytes.saturating_add(info.filter_bytes);
            if info.filter_bytes > 0 {
                sum.filter_keys = sum.filter_keys.saturating_add(table.size.keys);
            }
            sum.policies.extend(info.policy.clone());
        }
        sum
    }
}
