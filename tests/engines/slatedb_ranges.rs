//! Scans through range filters in a real database, beside a model of what it must hold.

use std::collections::BTreeMap;
use std::ops::Bound::{Excluded, Included, Unbounded};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use segfilter::slatedb::{RangePolicy, SegfilterPolicy};
use slatedb::bytes::Bytes;
use slatedb::config::{FlushOptions, FlushType, ScanOptions};
use slatedb::filter_policy::FilterPolicy;
use slatedb::object_store::memory::InMemory;
use slatedb::{Db, DbIterator, IterationOrder, MergeOperator, MergeOperatorError, Settings, WriteBatch};

use crate::slatedb::{Watched, first_bytes};

struct Append;

impl MergeOperator for Append {
    fn merge(&self, _: &Bytes, old: Option<Bytes>, more: Bytes) -> Result<Bytes, MergeOperatorError> {
        Ok([old.unwrap_or_default(), more].concat().into())
    }
}

const KEYS: u32 = 1200;

fn key(number: u32) -> Bytes {
    format!("s{:02}/{:03}", number / 20, number % 20 * 37).into()
}

#[derive(Default)]
struct Harness {
    store: Arc<InMemory>,
    model: BTreeMap<Bytes, Vec<u8>>,
    skips: Arc<AtomicU64>,
}

impl Harness {
    /// Without a cache, so that every filter is decoded and watched.
    async fn open(&self, points: SegfilterPolicy, ranges: &RangePolicy, damage: bool) -> Db {
        let inner: Arc<dyn FilterPolicy> = Arc::new(ranges.clone());
        let ranges = Watched { inner, skips: self.skips.clone(), damage };
        let settings = Settings { min_filter_keys: 0, compactor_options: None, ..Default::default() };
        let builder = Db::builder("db", self.store.clone()).with_settings(settings).with_db_cache_disabled();
        let builder = builder.with_merge_operator(Arc::new(Append));
        builder.with_filter_policies(vec![Arc::new(points), Arc::new(ranges)]).build().await.unwrap()
    }

    /// Each table lacks some sensors. The later ones hold only deletes, or only merges, of scattered keys.
    async fn write_tables(&mut self, db: &Db) {
        for (table, step) in [2, 7, 11, 13].into_iter().enumerate() {
            let mut batch = WriteBatch::new();
            for key in (0..KEYS).step_by(step).filter(|number| number / 20 % 5 != table as u32).map(key) {
                match table {
                    0 | 1 => {
                        batch.put(&key, [table as u8]);
                        self.model.insert(key, vec![table as u8]);
                    }
                    2 => {
                        batch.delete(&key);
                        self.model.remove(&key);
                    }
                    _ => {
                        batch.merge(&key, "+");
                        self.model.entry(key).or_default().push(b'+');
                    }
                }
            }
            db.write(batch).await.unwrap();
            db.flush_with_options(FlushOptions { flush_type: FlushType::MemTable }).await.unwrap();
        }
    }

    /// Returns how many tables the range scans and the prefix scans skipped.
    async fn check(&self, db: &Db) -> (u64, u64) {
        self.skips.store(0, Relaxed);
        for number in (0..KEYS).step_by(5) {
            let (low, high) = (key(number), key(number + 1 + number % 3));
            let range = match number % 4 {
                _ if number == 10 => (Unbounded, Excluded(high)),
                0 => (Included(low), Excluded(high)),
                1 => (Excluded(low), Included(high)),
                2 => (Excluded(low), Excluded(high)),
                _ => (Included(low.clone()), Included(low)),
            };
            let mut expected: Vec<_> =
                self.model.range(range.clone()).map(|(k, v)| (k.clone(), v.clone())).collect();
            let mut options = ScanOptions::default();
            if number % 7 == 0 {
                options.order = IterationOrder::Descending;
                expected.reverse();
            }
            assert_eq!(
                rows(db.scan_with_options(range.clone(), &options).await.unwrap()).await,
                expected,
                "{range:?}"
            );
        }
        let by_ranges = self.skips.swap(0, Relaxed);
        for prefix in (0..KEYS).step_by(23).flat_map(|number| [3, 5].map(|len| key(number).slice(..len))) {
            let expected = self.model.clone().into_iter().filter(|(key, _)| key.starts_with(&prefix));
            assert_eq!(
                rows(db.scan_prefix(&prefix, ..).await.unwrap()).await,
                Vec::from_iter(expected),
                "{prefix:?}"
            );
        }
        (by_ranges, self.skips.load(Relaxed))
    }
}

async fn rows(mut scan: DbIterator) -> Vec<(Bytes, Vec<u8>)> {
    let mut rows = Vec::new();
    while let Some(entry) = scan.next().await.unwrap() {
        rows.push((entry.key, entry.value.to_vec()));
    }
    rows
}

#[tokio::test]
async fn scans_skip_tables_and_see_every_put_delete_and_merge() {
    // With an extractor beside it, the range filter is asked for prefixes, and otherwise for ranges.
    for points in
        [SegfilterPolicy::default(), SegfilterPolicy::default().with_prefix_extractor(first_bytes(1))]
    {
        let (ranges, mut harness) = (RangePolicy::new(16.0).unwrap(), Harness::default());
        let db = harness.open(points, &ranges, false).await;
        harness.write_tables(&db).await;
        let (by_ranges, by_prefixes) = harness.check(&db).await;
        assert!(by_ranges > 200 && by_prefixes > 80, "{by_ranges} and {by_prefixes} tables were skipped");
        assert_eq!(ranges.faults().count, 0);
        db.close().await.unwrap();
    }
}

#[tokio::test]
async fn a_damaged_range_filter_skips_nothing_and_is_counted() {
    let (ranges, mut harness) = (RangePolicy::new(16.0).unwrap(), Harness::default());
    let db = harness.open(SegfilterPolicy::default(), &ranges, true).await;
    harness.write_tables(&db).await;
    assert_eq!(harness.check(&db).await, (0, 0));
    assert!(ranges.faults().unreadable > 0);
    assert!(RangePolicy::new(0.0).is_err());
    db.close().await.unwrap();
}
