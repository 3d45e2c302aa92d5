//! A policy of range filters, which lets range and prefix scans skip tables.

use std::fmt;
use std::sync::Arc;

use ::slatedb::RowEntry;
use ::slatedb::filter_policy::{Filter, FilterBuilder, FilterPolicy, FilterQuery, FilterTarget};
use bytes::BufMut;

use super::Faults;
use crate::error::{Error, Result};
use crate::faults::{Fault, FaultLog};
use crate::range::{RangeBuilder, RangeFilter};

/// Gives each SlateDB table a [range filter](crate::range). Register it beside a
/// [`SegfilterPolicy`](super::SegfilterPolicy), which serves point lookups better. Clones share their
/// [`faults`](Self::faults).
#[derive(Clone)]
pub struct RangePolicy {
    bits_per_key: f64,
    faults: Arc<FaultLog<Arc<Error>>>,
}

impl RangePolicy {
    /// The size is as for [`RangeBuilder::new`], and may change between runs.
    pub fn new(bits_per_key: f64) -> Result<Self> {
        <RangeBuilder>::sorted(bits_per_key)?;
        Ok(Self { bits_per_key, faults: Arc::new(FaultLog::new()) })
    }

    /// What has gone wrong so far. SlateDB gives a policy no way to return an error.
    pub fn faults(&self) -> Faults {
        self.faults.read()
    }

    fn table_filter(&self, filter: Result<RangeFilter<'static>>, fault: Fault) -> Arc<dyn Filter> {
        Arc::new(TableFilter(filter.map_err(|error| self.faults.record(fault, Arc::new(error))).ok()))
    }
}

impl fmt::Debug for RangePolicy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RangePolicy").field("bits_per_key", &self.bits_per_key).finish_non_exhaustive()
    }
}

impl FilterPolicy for RangePolicy {
    fn name(&self) -> &str {
        "segfilter-range"
    }

    fn builder(&self) -> Box<dyn FilterBuilder> {
        let keys = RangeBuilder::sorted(self.bits_per_key).expect("the size was checked");
        Box::new(TableFilterBuilder { policy: self.clone(), keys })
    }

    fn decode(&self, data: &[u8]) -> Arc<dyn Filter> {
        self.table_filter(RangeFilter::new(data.to_vec()), Fault::Unreadable)
    }

    fn estimate_size(&self, num_keys: usize) -> usize {
        (self.bits_per_key * num_keys as f64 / 8.0) as usize
    }

    fn supports_range_queries(&self) -> bool {
        true
    }

    /// SlateDB then sends a prefix scan as a range, which is narrower if the scan has a subrange. It still
    /// sends a prefix if another policy asks for those.
    fn supports_prefix_queries(&self) -> bool {
        false
    }
}

struct TableFilterBuilder {
    policy: RangePolicy,
    keys: RangeBuilder,
}

impl FilterBuilder for TableFilterBuilder {
    /// Takes tombstones and merge operands too: skipping one would bring an older value back.
    fn add_entry(&mut self, entry: &RowEntry) {
        self.keys.add(&entry.key[..]);
    }

    fn build(&mut self) -> Arc<dyn Filter> {
        self.policy.table_filter(self.keys.finish(), Fault::Unbuilt)
    }
}

/// Without a filter, everything matches, and the block is empty.
#[derive(Clone)]
struct TableFilter(Option<RangeFilter<'static>>);

impl TableFilter {
    fn block(&self) -> &[u8] {
        self.0.as_ref().map_or(&[], RangeFilter::as_bytes)
    }
}

impl Filter for TableFilter {
    fn might_match(&self, query: &FilterQuery) -> bool {
        self.0.as_ref().is_none_or(|filter| match &query.target {
            FilterTarget::Point(key) => filter.may_contain(&key[..]),
            FilterTarget::Prefix(prefix) => filter.may_contain_prefix(prefix),
            FilterTarget::Range { lower, upper } => filter
                .may_contain_range((lower.as_ref().map(|key| &key[..]), upper.as_ref().map(|key| &key[..]))),
        })
    }

    fn encode(&self, writer: &mut dyn BufMut) {
        writer.put_slice(self.block());
    }

    fn size(&self) -> usize {
        self.block().len()
    }

    /// The block is never a slice of a larger buffer, so there is nothing to give back.
    fn clamp_allocated_size(&self) -> Arc<dyn Filter> {
        Arc::new(self.clone())
    }
}
