//! Random operations on a database and on a model, under each table option.

use std::collections::BTreeMap;
use std::path::PathBuf;

use rocksdb::checkpoint::Checkpoint;
use rocksdb::statistics::Ticker;
use rocksdb::{DB, DBCompressionType, Options, ReadOptions, SliceTransform, SstFileWriter};
use segfilter::rocksdb::{LevelPolicy, report};
use segfilter::{Kind, Policy};
use tempfile::TempDir;

use crate::support::{PARTITIONED, Random, compact, ours, use_timestamps};

const STEPS: u64 = 1500;

#[derive(Clone, Default)]
struct Setup {
    table: String,
    /// The prefix lengths to take in turn at each reopening.
    prefixes: &'static [usize],
    timestamps: bool,
    parallel_compression: bool,
    policy: Option<LevelPolicy>,
}

struct Run {
    setup: Setup,
    random: Random,
    model: BTreeMap<String, String>,
    db: Option<DB>,
    options: Options,
    opens: usize,
    path: PathBuf,
    folder: TempDir,
}

impl Run {
    fn db(&self) -> &DB {
        self.db.as_ref().unwrap()
    }

    fn prefix_len(&self) -> Option<usize> {
        self.setup.prefixes.iter().copied().cycle().nth(self.opens)
    }

    fn reopen(&mut self) {
        (self.db, self.opens) = (None, self.opens + 1);
        if let Some(len) = self.prefix_len() {
            self.options.set_prefix_extractor(SliceTransform::create_fixed_prefix(len));
        }
        let families = [("default", self.options.clone())];
        self.db = Some(DB::open_cf_with_opts(&self.options, &self.path, families).unwrap());
    }

    /// Some keys are their own prefix, and some are too short to have one.
    fn key(&mut self) -> String {
        let len = [0, 2, 3, 4, 4, 5, 5, 5, 5, 5, 5, 5][self.random.below(12) as usize];
        format!("{:03}{:02}", self.random.below(1000), self.random.below(4) * 11)[..len].to_owned()
    }

    fn read_options(&self) -> ReadOptions {
        let mut options = ReadOptions::default();
        if self.setup.timestamps {
            options.set_timestamp(u64::MAX.to_le_bytes());
        }
        options
    }

    fn step(&mut self, step: u64) {
        let (key, value, time) = (self.key(), step.to_string(), step.to_le_bytes());
        let (choice, timestamps) = (self.random.below(300), self.setup.timestamps);
        let db = self.db.as_ref().unwrap();
        let family = db.cf_handle("default").unwrap();
        match choice {
            0..150 => {
                if timestamps { db.put_with_ts(&key, time, &value) } else { db.put(&key, &value) }.unwrap();
                self.model.insert(key, value);
            }
            150..180 => {
                let key = self.model.range(key..).next().map_or_else(String::new, |(key, _)| key.clone());
                if timestamps { db.delete_with_ts(&key, time) } else { db.delete(&key) }.unwrap();
                self.model.remove(&key);
            }
            // The crate has no range deletion with a timestamp.
            180..184 if !timestamps => {
                let end = self.model.range(key.clone()..).nth(5).map_or("a", |(key, _)| key).to_owned();
                db.delete_range_cf(&family, &key, &end).unwrap();
                self.model.retain(|kept, _| !(&key..&end).contains(&kept));
            }
            184..188 => db.flush().unwrap(),
            188 => compact(db),
            189 => self.reopen(),
            190 => {
                self.path = self.folder.path().join(value);
                Checkpoint::new(db).unwrap().create_checkpoint(&self.path).unwrap();
                self.reopen();
            }
            191 if !timestamps => self.ingest(&value),
            192..210 => self.multi_get(),
            210..250 => self.seek(&key),
            _ => self.get(&key),
        }
    }

    fn ingest(&mut self, value: &str) {
        let entries: BTreeMap<_, _> = (0..60).map(|_| (self.key(), value.to_owned())).collect();
        let (mut writer, path) = (SstFileWriter::create(&self.options), self.folder.path().join("in.sst"));
        writer.open(&path).unwrap();
        entries.iter().for_each(|(key, value)| writer.put(key, value).unwrap());
        writer.finish().unwrap();
        self.db().ingest_external_file(vec![path]).unwrap();
        self.model.extend(entries);
    }

    fn expected(&self, key: &str) -> Option<&[u8]> {
        self.model.get(key).map(String::as_bytes)
    }

    fn get(&self, key: &str) {
        assert_eq!(
            self.db().get_opt(key, &self.read_options()).unwrap().as_deref(),
            self.expected(key),
            "{key}"
        );
    }

    fn multi_get(&mut self) {
        let keys: Vec<_> = (0..=self.random.below(70)).map(|_| self.key()).collect();
        self.check_multi_get(&keys);
    }

    fn check_multi_get(&self, keys: &[String]) {
        let family = self.db().cf_handle("default").unwrap();
        let values = self.db().batched_multi_get_cf_opt(&family, keys, false, &self.read_options());
        for (key, value) in keys.iter().zip(values) {
            assert_eq!(value.unwrap().as_deref(), self.expected(key), "{key}");
        }
    }

    fn seek(&self, target: &str) {
        let Some(prefix) = target.get(..self.prefix_len().unwrap_or(0)) else { return };
        let mut options = self.read_options();
        options.set_prefix_same_as_start(true);
        let mut iterator = self.db().raw_iterator_opt(options);
        let mut keys = self.model.keys().map(String::as_str).filter(|key| key.starts_with(prefix));
        iterator.seek(target);
        assert_eq!(iterator.key(), keys.clone().find(|&key| key >= target).map(str::as_bytes), "at {target}");
        iterator.seek_for_prev(target);
        assert_eq!(iterator.key(), keys.rfind(|&key| key <= target).map(str::as_bytes), "before {target}");
        iterator.status().unwrap();
    }
}

fn check(seed: u64, setup: Setup) {
    let mut options = ours(&setup.table, setup.policy.clone().unwrap_or(Policy::default().into()));
    if setup.timestamps {
        use_timestamps(&mut options);
    }
    if setup.parallel_compression {
        options = options.get_options_from_string("target_file_size_is_upper_bound=true").unwrap();
        options.set_compression_type(DBCompressionType::Zstd);
        options.set_compression_options_parallel_threads(3);
    }
    let (folder, random, model) = (tempfile::tempdir().unwrap(), Random(seed), BTreeMap::new());
    let mut run =
        Run { setup, random, model, db: None, options, opens: 0, path: folder.path().join("db"), folder };
    run.reopen();
    (1..=STEPS).for_each(|step| run.step(step));
    run.db().flush().unwrap();
    let keys: Vec<_> = run.model.keys().cloned().collect();
    keys.iter().for_each(|key| run.get(key));
    run.check_multi_get(&keys);

    let count =
        |tickers: [Ticker; 2]| tickers.map(|ticker| run.options.get_ticker_count(ticker)).iter().sum();
    let reads: u64 = count([Ticker::BloomFilterUseful, Ticker::BloomFilterPrefixUseful]);
    assert!(reads > 200, "filters stopped {reads} reads");
    let seeks: u64 = count([Ticker::LastLevelSeekFiltered, Ticker::NonLastLevelSeekFiltered]);
    assert!(run.setup.prefixes.is_empty() || seeks > 20, "filters stopped {seeks} seeks");
    let tables = &report(run.db()).unwrap()[0].tables;
    assert!(
        tables.iter().all(|table| table.policy.as_ref().unwrap().starts_with("segfilter:")),
        "{tables:?}"
    );
}

fn table(settings: &str) -> Setup {
    Setup { table: settings.to_owned(), ..Setup::default() }
}

fn tiny_partitions(settings: &str) -> Setup {
    table(&format!("{PARTITIONED};metadata_block_size=64;block_size=128;{settings}"))
}

#[test]
fn whole_keys_under_every_kind() {
    for (seed, &kind) in (100..).zip(Kind::ALL) {
        let policy = Some(Policy::with_rate(kind, 0.01).unwrap().into());
        check(seed, Setup { policy, ..table("detect_filter_construct_corruption=true") });
    }
}

#[test]
fn prefixes_with_whole_keys() {
    check(1, Setup { prefixes: &[3], ..table("") });
}

#[test]
fn prefixes_alone() {
    check(2, Setup { prefixes: &[3], ..table("whole_key_filtering=false") });
}

#[test]
fn a_prefix_length_that_changes_on_reopening() {
    check(3, Setup { prefixes: &[3, 4], ..table("whole_key_filtering=false") });
}

#[test]
fn partitions_verified_as_they_are_built() {
    check(4, Setup { prefixes: &[3], ..tiny_partitions("detect_filter_construct_corruption=true") });
}

#[test]
fn partitions_cut_with_the_index() {
    let settings = "decouple_partitioned_filters=false;whole_key_filtering=false";
    check(5, Setup { prefixes: &[4], ..tiny_partitions(settings) });
}

#[test]
fn filters_in_a_block_cache_that_evicts_them() {
    check(6, table("cache_index_and_filter_blocks=true;block_cache=4K"));
    check(7, tiny_partitions("cache_index_and_filter_blocks=true;block_cache=4K"));
}

#[test]
fn timestamps() {
    check(8, Setup { timestamps: true, ..table("") });
    check(9, Setup { timestamps: true, prefixes: &[3], ..tiny_partitions("") });
}

#[test]
fn a_policy_for_each_level() {
    let policy = LevelPolicy::new(Policy::default()).level(0, "bloom".parse::<Policy>().unwrap());
    check(10, Setup { policy: Some(policy.bottommost(None)), ..table("") });
}

#[test]
fn parallel_compression() {
    check(11, Setup { parallel_compression: true, ..table("block_size=128") });
}
