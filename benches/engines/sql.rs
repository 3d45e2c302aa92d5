//! The same SQL on the same files, in a stock session and in one with the index. Both are warm.

use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::prelude::{ParquetReadOptions, SessionContext};
use futures::{StreamExt, TryStreamExt};
use object_store::{ObjectStore, ObjectStoreExt};
use segfilter::object_store::RemoteFolder;
use tokio::runtime::Runtime;

use crate::common::{at_least, at_most, race, random};
use crate::lake::{self, FILES, ROWS};
use crate::s3::Server;

const LOOKUPS: usize = 10;

/// The stock session, then ours.
pub fn sessions(
    runtime: &Runtime,
    folder: &str,
    store: Option<&Arc<dyn ObjectStore>>,
) -> [SessionContext; 2] {
    let [stock, indexed] = [(); 2].map(|()| SessionContext::new());
    for (context, store) in [&stock, &indexed].into_iter().zip(store.into_iter().cycle()) {
        context.register_object_store(&"s3://lake".parse().unwrap(), store.clone());
    }
    runtime.block_on(stock.register_parquet("t", folder, ParquetReadOptions::default())).unwrap();
    runtime.block_on(segfilter::datafusion::register(&indexed, "t", folder)).unwrap();
    [stock, indexed]
}

pub fn query(runtime: &Runtime, context: &SessionContext, sql: &str) -> Vec<RecordBatch> {
    runtime.block_on(async { context.sql(sql).await?.collect().await }).unwrap()
}

/// The milliseconds that each session takes, after checking that they give the same rows.
pub fn time_both(runtime: &Runtime, sessions: &[SessionContext; 2], sql: &str, rounds: usize) -> [f64; 2] {
    assert_eq!(query(runtime, &sessions[0], sql), query(runtime, &sessions[1], sql));
    let [mut stock, mut indexed] = sessions.each_ref().map(|context| || drop(query(runtime, context, sql)));
    let times = race(rounds, &mut [&mut stock, &mut indexed]);
    [0, 1].map(|at| times[at] / 1e6)
}

fn lookups(seed: u64) -> Vec<String> {
    let id = |draw: u64| lake::trace_ids(draw % FILES).nth((draw >> 32) as usize % ROWS).unwrap();
    random(seed)
        .take(LOOKUPS)
        .map(|draw| format!("SELECT * FROM t WHERE trace_id = '{}'", id(draw)))
        .collect()
}

fn look_up(runtime: &Runtime, context: &SessionContext, lookups: &[String]) {
    for sql in lookups {
        assert_eq!(query(runtime, context, sql).iter().map(RecordBatch::num_rows).sum::<usize>(), 1);
    }
}

pub fn lookup(runtime: &Runtime) {
    let [stock, indexed] = sessions(runtime, lake::folder().to_str().unwrap(), None);
    let lookups = lookups(1);
    let times = race(
        5,
        &mut [&mut || look_up(runtime, &stock, &lookups), &mut || look_up(runtime, &indexed, &lookups)],
    );
    let [stock, indexed] = [0, 1].map(|at| times[at] / 1e6 / LOOKUPS as f64);
    println!("a lookup: stock {stock:.1} ms, segfilter {indexed:.2} ms");
    at_least("SQL point lookup on local disk, times faster", stock / indexed, 10.0);
}

pub fn unaided(runtime: &Runtime) {
    let sessions = sessions(runtime, lake::folder().to_str().unwrap(), None);
    for (name, sql) in [
        ("no filter", "SELECT status, count(*) FROM t GROUP BY status ORDER BY status"),
        ("a column that is not indexed", "SELECT count(*) FROM t WHERE millis = 77"),
        ("a range that statistics prune", "SELECT sum(millis) FROM t WHERE at BETWEEN 500000 AND 600000"),
        ("an indexed value that is everywhere", "SELECT sum(millis) FROM t WHERE status = 300"),
    ] {
        let [stock, indexed] = time_both(runtime, &sessions, sql, 30);
        println!("{name}: stock {stock:.1} ms, segfilter {indexed:.1} ms");
        at_most(format!("SQL with {name}, time over stock"), indexed / stock, 1.05);
    }
}

pub fn requests(runtime: &Runtime) {
    let (folder, server) = (lake::folder(), Server::shared());
    let client = server.client();
    let uploads = futures::stream::iter((0..FILES).map(lake::file_name)).map(async |name| {
        client
            .store
            .put(&format!("traces/{name}").into(), std::fs::read(folder.join(name)).unwrap().into())
            .await
    });
    runtime.block_on(uploads.buffer_unordered(4).try_collect::<Vec<_>>()).unwrap();
    let remote = RemoteFolder::new(client.store.clone(), "s3://lake/traces").unwrap();
    remote.indexer().unwrap().columns(lake::INDEXED).run().unwrap();

    let counts = sessions(runtime, remote.url(), Some(&client.store)).map(|context| {
        look_up(runtime, &context, &lookups(1)[..1]);
        client.take_requests();
        look_up(runtime, &context, &lookups(2));
        let requests = client.take_requests();
        let bytes: u64 = requests.iter().map(|request| request.bytes_received).sum();
        (requests.len() as f64 / LOOKUPS as f64, bytes / 1000 / LOOKUPS as u64)
    });
    for (name, (requests, kilobytes)) in ["stock", "segfilter"].iter().zip(counts) {
        println!("a lookup, {name}: {requests:.1} requests, {kilobytes} kB");
    }
    at_least("SQL point lookup on S3, times fewer requests", counts[0].0 / counts[1].0, 50.0);
}
