//! A real database, through flushes, compactions and reopening, beside a model of what it must hold.

use std::assert_matches;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use segfilter::slatedb::SegfilterPolicy;
use segfilter::{Error, Kind, Policy};
use slatedb::bytes::{BufMut, Bytes};
use slatedb::config::{CompactionWorkerOptions, CompactorOptions, FlushOptions, FlushType};
use slatedb::filter_policy::{BloomFilterPolicy, Filter, FilterBuilder, FilterPolicy, FilterQuery};
use slatedb::object_store::memory::InMemory;
use slatedb::{Db, PrefixExtractor, PrefixTarget, RowEntry, Settings, ValueDeletable, WriteBatch};

pub struct FirstBytes(usize, String);

pub fn first_bytes(len: usize) -> Arc<FirstBytes> {
    Arc::new(FirstBytes(len, format!("first{len}")))
}

impl PrefixExtractor for FirstBytes {
    fn name(&self) -> &str {
        &self.1
    }

    fn prefix_len(&self, target: &PrefixTarget) -> Option<usize> {
        let (PrefixTarget::Point(bytes) | PrefixTarget::Prefix(bytes)) = target;
        (bytes.len() >= self.0).then_some(self.0)
    }
}

/// Counts the "absent" answers of a policy or of a filter that it decoded, and can damage blocks first.
pub struct Watched<T> {
    pub inner: T,
    pub skips: Arc<AtomicU64>,
    pub damage: bool,
}

impl FilterPolicy for Watched<Arc<dyn FilterPolicy>> {
    fn name(&self) -> &str {
        self.inner.name()
    }

    fn builder(&self) -> Box<dyn FilterBuilder> {
        self.inner.builder()
    }

    fn decode(&self, data: &[u8]) -> Arc<dyn Filter> {
        let mut data = data.to_vec();
        *data.last_mut().unwrap() ^= u8::from(self.damage);
        Arc::new(Watched { inner: self.inner.decode(&data), skips: self.skips.clone(), damage: false })
    }

    fn estimate_size(&self, keys: usize) -> usize {
        self.inner.estimate_size(keys)
    }

    fn supports_prefix_queries(&self) -> bool {
        self.inner.supports_prefix_queries()
    }

    fn supports_range_queries(&self) -> bool {
        self.inner.supports_range_queries()
    }
}

impl Filter for Watched<Arc<dyn Filter>> {
    fn might_match(&self, query: &FilterQuery) -> bool {
        let maybe = self.inner.might_match(query);
        self.skips.fetch_add(u64::from(!maybe), Relaxed);
        maybe
    }

    fn encode(&self, writer: &mut dyn BufMut) {
        self.inner.encode(writer);
    }

    fn size(&self) -> usize {
        self.inner.size()
    }

    fn clamp_allocated_size(&self) -> Arc<dyn Filter> {
        let inner = self.inner.clamp_allocated_size();
        Arc::new(Watched { inner, skips: self.skips.clone(), damage: false })
    }
}

const GROUPS: u32 = 20;
const KEYS: u32 = 200;

fn key(number: u32) -> String {
    format!("g{:02}/{number:04}", number % GROUPS)
}

#[derive(Default)]
struct Harness {
    store: Arc<InMemory>,
    model: BTreeMap<String, String>,
    skips: Arc<AtomicU64>,
    tables: u32,
    compact: bool,
    damage: bool,
}

impl Harness {
    async fn open(&self, policies: &[Arc<dyn FilterPolicy>]) -> Db {
        let soon = Duration::from_millis(20);
        let worker = CompactionWorkerOptions {
            compactions_poll_interval: soon,
            min_filter_keys: 0,
            ..Default::default()
        };
        let compactor = CompactorOptions {
            poll_interval: soon,
            commit_compacted_interval: soon,
            worker: Some(worker),
            ..Default::default()
        };
        let settings = Settings {
            min_filter_keys: 0,
            manifest_poll_interval: soon,
            compactor_options: self.compact.then_some(compactor),
            ..Default::default()
        };
        let watch = |policy: &Arc<dyn FilterPolicy>| {
            Arc::new(Watched { inner: policy.clone(), skips: self.skips.clone(), damage: self.damage }) as _
        };
        let builder = Db::builder("db", self.store.clone()).with_settings(settings).with_db_cache_disabled();
        builder.with_filter_policies(policies.iter().map(watch).collect()).build().await.unwrap()
    }

    /// Each table spans the key range, lacks most groups, and deletes some keys of the table before.
    async fn write_table(&mut self, db: &Db) {
        let mut batch = WriteBatch::new();
        self.tables += 1;
        for number in (0..KEYS).filter(|number| number % 7 != 0) {
            if number % 5 == self.tables % 5 {
                batch.put(key(number), self.tables.to_string());
                self.model.insert(key(number), self.tables.to_string());
            } else if (number + 1) % 5 == self.tables % 5 && number % 3 == 0 {
                batch.delete(key(number));
                self.model.remove(&key(number));
            }
        }
        db.write(batch).await.unwrap();
        db.flush_with_options(FlushOptions { flush_type: FlushType::MemTable }).await.unwrap();
    }

    /// Returns how many tables the lookups skipped.
    async fn check_lookups(&self, db: &Db) -> u64 {
        self.skips.store(0, Relaxed);
        for key in (0..KEYS).map(key) {
            let found = db.get(&key).await.unwrap();
            assert_eq!(found.as_deref(), self.model.get(&key).map(String::as_bytes), "{key}");
        }
        self.skips.load(Relaxed)
    }

    /// Scans by prefixes shorter than, as long as and longer than the stored ones.
    async fn check_scans(&self, db: &Db) -> u64 {
        self.skips.store(0, Relaxed);
        for prefix in (0..GROUPS).flat_map(|group| [2, 3, 6].map(|len| key(group)[..len].to_owned())) {
            let (mut scan, mut found) = (db.scan_prefix(&prefix, ..).await.unwrap(), Vec::new());
            while let Some(entry) = scan.next().await.unwrap() {
                found.push(String::from_utf8(entry.key.to_vec()).unwrap());
            }
            let expected: Vec<_> =
                self.model.keys().filter(|key| key.starts_with(&prefix)).cloned().collect();
            assert_eq!(found, expected, "{prefix}");
        }
        self.skips.load(Relaxed)
    }

    async fn write_tables(&mut self, policy: &Arc<dyn FilterPolicy>, count: u32) {
        let db = self.open(std::slice::from_ref(policy)).await;
        for _ in 0..count {
            self.write_table(&db).await;
        }
        db.close().await.unwrap();
    }

    /// The tables skipped by lookups and by scans, after reopening.
    async fn check(&self, policies: &[Arc<dyn FilterPolicy>]) -> (u64, u64) {
        let db = self.open(policies).await;
        let skips = (self.check_lookups(&db).await, self.check_scans(&db).await);
        db.close().await.unwrap();
        skips
    }
}

fn shared(policy: impl FilterPolicy + 'static) -> Arc<dyn FilterPolicy> {
    Arc::new(policy)
}

#[tokio::test]
async fn values_and_tombstones_survive_flush_compaction_and_reopening() {
    let policy = SegfilterPolicy::default();
    let policies = [shared(policy.clone())];
    let mut harness = Harness::default();
    harness.write_tables(&policies[0], 4).await;
    assert!(harness.check(&policies).await.0 > 300);

    harness.compact = true;
    let db = harness.open(&policies).await;
    let mut status = db.subscribe();
    let compacted = status.wait_for(|status| status.current_manifest.l0().is_empty());
    tokio::time::timeout(Duration::from_secs(120), compacted).await.unwrap().unwrap();
    assert!(harness.check_lookups(&db).await > 50, "the compacted table has a filter");
    harness.write_table(&db).await;
    db.close().await.unwrap();
    assert!(harness.check(&policies).await.0 > 150);
    assert_eq!(policy.faults().count, 0);
}

#[tokio::test]
async fn tables_of_every_kind_are_read_under_any_policy() {
    let mut harness = Harness::default();
    for &kind in Kind::ALL.iter() {
        let policy = SegfilterPolicy::new(Policy::with_rate(kind, 0.01).unwrap());
        harness.write_tables(&shared(policy.clone()), 1).await;
        assert_eq!(policy.faults().count, 0, "{kind}");
    }
    let reader = SegfilterPolicy::default();
    assert!(harness.check(&[shared(reader.clone())]).await.0 > 28 * Kind::ALL.len() as u64);
    assert_eq!(reader.faults().count, 0);
}

#[tokio::test]
async fn switching_from_and_back_to_the_bloom_filter_loses_nothing() {
    let (bloom, ours) = (shared(BloomFilterPolicy::new(10)), shared(SegfilterPolicy::default()));
    let mut harness = Harness::default();
    harness.write_tables(&bloom, 2).await;
    assert_eq!(harness.check(std::slice::from_ref(&ours)).await.0, 0);
    harness.write_tables(&ours, 2).await;
    harness.write_tables(&bloom, 1).await;

    let by_bloom = harness.check(std::slice::from_ref(&bloom)).await.0;
    let by_ours = harness.check(std::slice::from_ref(&ours)).await.0;
    assert!(by_bloom > 100 && by_ours > 100);
    assert!(harness.check(&[ours, bloom]).await.0 > by_bloom.max(by_ours), "listing both uses both");
}

#[tokio::test]
async fn prefix_scans_skip_tables_and_changed_settings_lose_nothing() {
    let policy = |len, whole_keys| {
        let policy = SegfilterPolicy::default().with_prefix_extractor(first_bytes(len));
        shared(policy.with_whole_key_filtering(whole_keys))
    };
    for whole_keys in [true, false] {
        let mut harness = Harness::default();
        harness.write_tables(&policy(3, whole_keys), 3).await;
        let (lookups, scans) = harness.check(&[policy(3, whole_keys)]).await;
        assert!(lookups > 150 && scans > 40, "{lookups} and {scans}");
        let others = [policy(2, whole_keys), policy(3, !whole_keys), shared(SegfilterPolicy::default())];
        assert_eq!(harness.check(&others).await, (0, 0));
    }
}

#[tokio::test]
async fn a_database_with_damaged_filters_reads_every_table() {
    let policy = SegfilterPolicy::default();
    let mut harness = Harness { damage: true, ..Harness::default() };
    harness.write_tables(&shared(policy.clone()), 2).await;
    assert_eq!(harness.check(&[shared(policy.clone())]).await, (0, 0));
    assert_matches!(policy.faults().latest.as_deref(), Some(Error::Damaged(_)));
}

fn block_of(builder: &mut dyn FilterBuilder, keys: &[&'static str]) -> Vec<u8> {
    for &key in keys {
        let value = ValueDeletable::Tombstone;
        builder.add_entry(&RowEntry { key: key.into(), value, seq: 0, create_ts: None, expire_ts: None });
    }
    let mut block = Vec::new();
    builder.build().encode(&mut block);
    block
}

#[test]
fn a_block_cut_or_flipped_anywhere_matches_everything() {
    let policy = SegfilterPolicy::default();
    let block = block_of(&mut *policy.builder(), &["apple", "pear"]);
    let absent = FilterQuery::point(Bytes::from("plum"));
    assert!(!policy.decode(&block).might_match(&absent));
    for at in 0..block.len() {
        let mut flipped = block.clone();
        flipped[at] ^= 1 << (at % 8);
        for damaged in [&flipped[..], &block[..at]] {
            // SlateDB's disk cache encodes a decoded filter again.
            let (filter, mut again) = (policy.decode(damaged), Vec::new());
            filter.encode(&mut again);
            assert!(filter.might_match(&absent) && policy.decode(&again).might_match(&absent));
        }
    }
    assert_eq!(policy.faults().count, 4 * block.len() as u64);
}

#[test]
fn a_stretched_ribbon_from_an_earlier_release_still_filters() {
    let policy = SegfilterPolicy::default();
    let filter = policy.decode(&std::fs::read("formats/golden/slatedb/stretched.1000.segf").unwrap());
    let listed = std::fs::read_to_string("formats/golden/slatedb/stretched.1000.txt").unwrap();
    let passing =
        (0..3_000).filter(|index| filter.might_match(&FilterQuery::point(format!("key-{index}").into())));
    assert!(passing.eq((0..1_000).chain(listed.lines().map(|line| line.parse().unwrap()))));
}

#[test]
fn a_second_build_with_no_entries_matches_everything() {
    let policy = SegfilterPolicy::default();
    let mut builder = policy.builder();
    block_of(&mut *builder, &["apple"]);
    assert!(builder.build().might_match(&FilterQuery::point("apple".into())));
    assert_eq!(policy.faults().count, 1);
}

#[test]
fn a_builder_used_again_stores_the_prefix_again() {
    let policy = SegfilterPolicy::default().with_prefix_extractor(first_bytes(2));
    let mut builder = policy.builder();
    block_of(&mut *builder, &["apple"]);
    let filter = policy.decode(&block_of(&mut *builder, &["apricot"]));
    assert!(filter.might_match(&FilterQuery::prefix("ap".into())));
    assert!(!filter.might_match(&FilterQuery::point("apple".into())));
}

#[test]
fn an_extractor_that_overruns_its_key_is_reported() {
    struct Overrun;
    impl PrefixExtractor for Overrun {
        fn name(&self) -> &str {
            "overrun"
        }
        fn prefix_len(&self, _: &PrefixTarget) -> Option<usize> {
            Some(5)
        }
    }
    let policy = SegfilterPolicy::default().with_prefix_extractor(Arc::new(Overrun));
    let block = block_of(&mut *policy.builder(), &["fig"]);
    assert!(policy.faults().latest.unwrap().to_string().contains("longer than its key"));
    assert!(policy.decode(&block).might_match(&FilterQuery::prefix("melon".into())));
}
