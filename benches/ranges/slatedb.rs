//! The object-store reads of scans in SlateDB. They are counts, so any build gives the same figures.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use futures::stream::BoxStream;
use object_store::memory::InMemory;
use object_store::path::Path;
use object_store::{
    CopyOptions, GetOptions, GetResult, ListResult, MultipartUpload, ObjectMeta, ObjectStore,
    PutMultipartOptions, PutOptions, PutPayload, PutResult, Result,
};
use segfilter::slatedb::{RangePolicy, SegfilterPolicy};
use slatedb::config::{FlushOptions, FlushType, ScanOptions};
use slatedb::filter_policy::FilterPolicy;
use slatedb::{Db, Settings, WriteBatch};

use crate::common::at_least;
use crate::readings::{MOSTLY_EMPTY, RUNS, Readings};

const SCANS: usize = 1_000;

/// Counts the reads of tables.
#[derive(Debug, Default)]
struct Counted {
    store: InMemory,
    reads: AtomicUsize,
}

impl fmt::Display for Counted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.store.fmt(f)
    }
}

#[async_trait::async_trait]
impl ObjectStore for Counted {
    async fn get_opts(&self, path: &Path, options: GetOptions) -> Result<GetResult> {
        self.reads.fetch_add((path.extension() == Some("sst")).into(), Relaxed);
        self.store.get_opts(path, options).await
    }
    async fn put_opts(&self, path: &Path, payload: PutPayload, options: PutOptions) -> Result<PutResult> {
        self.store.put_opts(path, payload, options).await
    }
    async fn put_multipart_opts(
        &self,
        path: &Path,
        options: PutMultipartOptions,
    ) -> Result<Box<dyn MultipartUpload>> {
        self.store.put_multipart_opts(path, options).await
    }
    fn delete_stream(&self, paths: BoxStream<'static, Result<Path>>) -> BoxStream<'static, Result<Path>> {
        self.store.delete_stream(paths)
    }
    fn list(&self, prefix: Option<&Path>) -> BoxStream<'static, Result<ObjectMeta>> {
        self.store.list(prefix)
    }
    async fn list_with_delimiter(&self, prefix: Option<&Path>) -> Result<ListResult> {
        self.store.list_with_delimiter(prefix).await
    }
    async fn copy_opts(&self, from: &Path, to: &Path, options: CopyOptions) -> Result<()> {
        self.store.copy_opts(from, to, options).await
    }
}

/// Reads a scan from a newly opened database, with the default options and then with `cache_blocks`.
async fn reads(readings: &Readings, policies: Vec<Arc<dyn FilterPolicy>>) -> [f64; 2] {
    let store = Arc::new(Counted::default());
    let settings = Settings {
        compactor_options: None,
        l0_max_ssts: 2 * RUNS,
        l0_max_ssts_per_key: 2 * RUNS,
        ..Settings::default()
    };
    let open = || {
        Db::builder("db", store.clone())
            .with_settings(settings.clone())
            .with_filter_policies(policies.clone())
            .build()
    };
    let db = open().await.unwrap();
    for run in readings.runs() {
        let mut batch = WriteBatch::new();
        run.for_each(|key| batch.put(key, [0; 100]));
        db.write(batch).await.unwrap();
        db.flush_with_options(FlushOptions { flush_type: FlushType::MemTable }).await.unwrap();
    }
    db.close().await.unwrap();

    let ((scans, rows), mut reads) = (readings.scans(MOSTLY_EMPTY, SCANS), [0.0; 2]);
    for cache_blocks in [false, true] {
        let (db, options, mut found) =
            (open().await.unwrap(), ScanOptions { cache_blocks, ..Default::default() }, 0);
        store.reads.store(0, Relaxed);
        for scan in &scans {
            let mut entries = db.scan_with_options(scan.clone(), &options).await.unwrap();
            while entries.next().await.unwrap().is_some() {
                found += 1;
            }
        }
        reads[usize::from(cache_blocks)] = store.reads.load(Relaxed) as f64 / SCANS as f64;
        assert_eq!(found, rows);
        db.close().await.unwrap();
    }
    reads
}

pub fn run() {
    let (runtime, readings) = (tokio::runtime::Runtime::new().unwrap(), Readings::new(20_000));
    let (points, ranges) = (Arc::new(SegfilterPolicy::default()), Arc::new(RangePolicy::new(12.0).unwrap()));
    let without = runtime.block_on(reads(&readings, vec![points.clone()]));
    let with = runtime.block_on(reads(&readings, vec![points, ranges]));
    for ((name, without), with) in ["default options", "caching blocks"].into_iter().zip(without).zip(with) {
        println!("{name}: {without:.2} reads a scan without range filters, {with:.3} with them");
        at_least(format!("SlateDB, {name}, scans 95% empty, times fewer reads"), without / with, 5.0);
    }
}
