//! Keys as engines have them. No goals: it shows gaps.

use std::hint::black_box;
use std::sync::Arc;
use std::time::Instant;

use ::slatedb::filter_policy::{BloomFilterPolicy, FilterPolicy, FilterQuery};
use datafusion::arrow::array::{ArrayRef, RecordBatch, StringArray};
use segfilter::parquet::Indexer;
use segfilter::slatedb::SegfilterPolicy;
use tokio::runtime::Runtime;

use crate::common::key_sets::{KeySet, key_sets};
use crate::common::race;
use crate::slatedb::{build, compare, entry, rate};
use crate::{lake, sql};

fn through_slatedb(set: &KeySet) {
    let policies: [Arc<dyn FilterPolicy>; 2] =
        [Arc::new(BloomFilterPolicy::new(10)), Arc::new(SegfilterPolicy::default())];
    let entries: Vec<_> = set.present.iter().map(|key| entry(key.clone().into())).collect();
    let queries: Vec<_> = set.absent.iter().map(|key| FilterQuery::point(key.clone().into())).collect();
    compare(&format!("{}, SlateDB build", set.name), 5, entries.len(), &policies, |policy| {
        entries.chunks(set.per_segment).for_each(|entries| drop(black_box(build(&**policy, entries))));
    });
    let filters = policies.each_ref().map(|policy| build(&**policy, &entries[..set.per_segment]));
    compare(&format!("{}, SlateDB probe", set.name), 5, queries.len(), &filters, |filter| {
        black_box(rate(&**filter, &queries));
    });
}

fn through_datafusion(runtime: &Runtime, set: &KeySet) {
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path().join("data");
    std::fs::create_dir(&folder).unwrap();
    for (keys, file) in set.present.chunks(set.per_segment.div_ceil(100).max(10)).zip(0..) {
        let column = Arc::new(StringArray::from_iter_values(keys)) as ArrayRef;
        let batch = RecordBatch::try_from_iter([("trace_id", column)]).unwrap();
        lake::write_batch(&folder.join(lake::file_name(file)), &batch);
    }
    let clock = Instant::now();
    Indexer::folder(&folder).unwrap().columns(["trace_id"]).run().unwrap();
    let indexing = clock.elapsed().as_secs_f64() * 1e3;
    let sql = format!("SELECT * FROM t WHERE trace_id = '{}'", set.present[set.present.len() / 2]);
    let sessions = sql::sessions(runtime, folder.to_str().unwrap(), None);
    let [mut stock, mut indexed] =
        sessions.each_ref().map(|context| || assert!(!sql::query(runtime, context, &sql).is_empty()));
    let times = race(15, &mut [&mut stock, &mut indexed]);
    let [stock, indexed] = [0, 1].map(|at| times[at] / 1e6);
    println!(
        "{}, SQL lookup, ms: stock {stock:.2}, segfilter {indexed:.2}; indexing {indexing:.0}",
        set.name
    );
}

pub fn run(runtime: &Runtime) {
    for set in key_sets(500_000, 1) {
        through_slatedb(&set);
        through_datafusion(runtime, &set);
    }
}
