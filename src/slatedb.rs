//! Filter policies for [SlateDB](::slatedb): [`SegfilterPolicy`] for point lookups and fixed prefixes, and
//! [`RangePolicy`] for scans of any range or prefix.
//!
//! ```
//! use std::sync::Arc;
//!
//! use segfilter::{Policy, slatedb::SegfilterPolicy};
//! use slatedb::{Db, object_store::memory::InMemory};
//!
//! # #[tokio::main]
//! # async fn main() -> Result<(), slatedb::Error> {
//! let db = Db::builder("db", Arc::new(InMemory::new()))
//!     .with_filter_policies(vec![Arc::new(SegfilterPolicy::new(Policy::default()))])
//!     .build()
//!     .await?;
//! # db.close().await
//! # }
//! ```

mod range;

use std::fmt;
use std::sync::Arc;

use ::slatedb::filter_policy::{self, FilterBuilder, FilterPolicy, FilterQuery, FilterTarget};
use ::slatedb::{PrefixExtractor, PrefixTarget, RowEntry};
use bytes::BufMut;
pub use range::RangePolicy;

use crate::faults::{Fault, FaultLog};
use crate::{Builder, Error, Filter, KeyHash, Policy};

/// Gives each SlateDB table a filter of any [`Policy`]. Clones share their [`faults`](Self::faults).
#[derive(Clone)]
pub struct SegfilterPolicy {
    policy: Policy,
    coverage: Coverage,
    name: String,
    faults: Arc<FaultLog<Arc<Error>>>,
}

/// The filters that could not be built or decoded. Each matches everything, so its table is always read.
pub type Faults = crate::Faults<Arc<Error>>;

/// What a filter holds of each key. It must be the same when reading as when writing.
#[derive(Clone)]
struct Coverage {
    whole_keys: bool,
    extractor: Option<Arc<dyn PrefixExtractor>>,
}

impl Coverage {
    /// SlateDB stores this beside each filter, and shows a filter only to a policy of the same name.
    fn name(&self) -> String {
        let whole_keys = if self.whole_keys { "" } else { ":wh=0" };
        // The extractor's name comes last, so that it cannot pass for another setting.
        let prefixes = self.extractor.as_ref().map(|extractor| format!(":p={}", extractor.name()));
        format!("segfilter{whole_keys}{}", prefixes.unwrap_or_default())
    }

    /// The bytes that a filter holds if its table has a match for `target`, where there are such.
    fn probe<'a>(&self, target: &'a FilterTarget) -> Option<&'a [u8]> {
        match target {
            FilterTarget::Point(key) if self.whole_keys => Some(key),
            FilterTarget::Point(bytes) | FilterTarget::Prefix(bytes) => {
                bytes.get(..self.extractor.as_ref()?.prefix_len(&target.as_prefix_target()?)?)
            }
            FilterTarget::Range { .. } => None,
        }
    }
}

impl SegfilterPolicy {
    /// Filters whole keys. The policy may change between runs: each block says how to read it.
    pub fn new(policy: Policy) -> Self {
        let coverage = Coverage { whole_keys: true, extractor: None };
        Self { policy, name: coverage.name(), coverage, faults: Arc::new(FaultLog::new()) }
    }

    /// Also stores each key's prefix, so that prefix scans skip tables.
    #[must_use]
    pub fn with_prefix_extractor(mut self, extractor: Arc<dyn PrefixExtractor>) -> Self {
        self.coverage.extractor = Some(extractor);
        Self { name: self.coverage.name(), ..self }
    }

    /// With `false`, stores only prefixes, and a point lookup asks for its key's prefix.
    #[must_use]
    pub fn with_whole_key_filtering(mut self, enabled: bool) -> Self {
        self.coverage.whole_keys = enabled;
        Self { name: self.coverage.name(), ..self }
    }

    /// What has gone wrong so far. SlateDB gives a policy no way to return an error.
    pub fn faults(&self) -> Faults {
        self.faults.read()
    }

    fn table_filter(
        &self,
        filter: Result<Filter<'static>, Error>,
        fault: Fault,
    ) -> Arc<dyn filter_policy::Filter> {
        let filter = filter.map_err(|error| self.faults.record(fault, Arc::new(error)));
        Arc::new(TableFilter { filter: filter.ok(), coverage: self.coverage.clone() })
    }
}

impl Default for SegfilterPolicy {
    fn default() -> Self {
        Self::new(Policy::default())
    }
}

impl fmt::Debug for SegfilterPolicy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("SegfilterPolicy");
        fields.field("name", &self.name).field("policy", &self.policy).finish_non_exhaustive()
    }
}

impl FilterPolicy for SegfilterPolicy {
    fn name(&self) -> &str {
        &self.name
    }

    fn builder(&self) -> Box<dyn FilterBuilder> {
        let keys = Builder::new(self.policy);
        Box::new(TableFilterBuilder { policy: self.clone(), keys, last_prefix: None, fault: None })
    }

    fn decode(&self, data: &[u8]) -> Arc<dyn filter_policy::Filter> {
        self.table_filter(Filter::new(data.to_vec()), Fault::Unreadable)
    }

    fn estimate_size(&self, num_keys: usize) -> usize {
        self.policy.bytes_for(num_keys as u64).try_into().unwrap_or(usize::MAX)
    }

    fn supports_prefix_queries(&self) -> bool {
        self.coverage.extractor.is_some()
    }
}

struct TableFilterBuilder {
    policy: SegfilterPolicy,
    keys: Builder,
    /// Prefixes alternate with whole keys, so the builder would not see that they repeat.
    last_prefix: Option<KeyHash>,
    fault: Option<Error>,
}

impl TableFilterBuilder {
    fn add_prefix(&mut self, entry: &RowEntry) {
        let Some(extractor) = &self.policy.coverage.extractor else { return };
        let Some(len) = extractor.prefix_len(&PrefixTarget::Point(entry.key.clone())) else { return };
        let Some(prefix) = entry.key.get(..len).map(KeyHash::of) else {
            let why = format!("the extractor {:?} gave a prefix longer than its key", extractor.name());
            self.fault = Some(Error::Invalid(why));
            return;
        };
        if self.last_prefix.replace(prefix) != Some(prefix) {
            self.keys.add_hash(prefix);
        }
    }
}

impl FilterBuilder for TableFilterBuilder {
    /// Takes tombstones and merge operands too: skipping one would bring an older value back.
    fn add_entry(&mut self, entry: &RowEntry) {
        self.add_prefix(entry);
        if self.policy.coverage.whole_keys {
            self.keys.add(&entry.key[..]);
        }
    }

    fn build(&mut self) -> Arc<dyn filter_policy::Filter> {
        let filter = self.fault.take().map_or_else(|| self.keys.finish(), Err);
        self.keys.mark_finished();
        self.last_prefix = None;
        self.policy.table_filter(filter, Fault::Unbuilt)
    }
}

#[derive(Clone)]
struct TableFilter {
    /// Without one, everything matches, and the block is empty.
    filter: Option<Filter<'static>>,
    coverage: Coverage,
}

impl TableFilter {
    fn block(&self) -> &[u8] {
        self.filter.as_ref().map_or(&[], Filter::as_bytes)
    }
}

impl filter_policy::Filter for TableFilter {
    fn might_match(&self, query: &FilterQuery) -> bool {
        let Some(filter) = &self.filter else { return true };
        self.coverage.probe(&query.target).is_none_or(|bytes| filter.may_contain(bytes))
    }

    fn encode(&self, writer: &mut dyn BufMut) {
        writer.put_slice(self.block());
    }

    /// SlateDB's cache charges this, so a compressed block counts with its inflated copy.
    fn size(&self) -> usize {
        self.filter.as_ref().map_or(0, |filter| filter.memory_usage() - size_of_val(filter))
    }

    /// The block is never a slice of a larger buffer, so there is nothing to give back.
    fn clamp_allocated_size(&self) -> Arc<dyn filter_policy::Filter> {
        Arc::new(self.clone())
    }
}

#[cfg(doctest)]
#[doc = include_str!("../docs/slatedb.md")]
struct Manual;
