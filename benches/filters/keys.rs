//! Keys as engines have them, hashing included, and many filters probed cold. No goals: it shows gaps.

use std::hint::black_box;

use segfilter::{Builder, Key, Kind};

use crate::common::random;
use crate::contestants::{self, Entry, Times, policy};

const COUNT: usize = 1_000_000;

fn build_each_kind<K: Key>(title: &str, keys: &[K], per_filter: usize) {
    let entries = Kind::ALL.iter().map(|&kind| -> Entry<'_> {
        let (mut builder, mut block) = (Builder::new(policy(kind)), Vec::new());
        let build = move || {
            for keys in keys.chunks(per_filter) {
                block.clear();
                builder.extend(keys);
                builder.finish_into(&mut block).unwrap();
            }
        };
        (kind.name().into(), Box::new(build))
    });
    Times::race(3, keys.len(), entries.collect()).print(format_args!("build, {title}, ns/key"));
}

pub fn run() {
    let texts = |count, text: fn(u64) -> String| random(1).take(count).map(text).collect::<Vec<_>>();
    build_each_kind(
        "URLs",
        &texts(COUNT, |id| format!("https://example.com/{}/item?id={id}", id % 977)),
        COUNT,
    );
    build_each_kind(
        "UUIDs",
        &texts(COUNT, |id| format!("{:08x}-0000-4000-8000-{:012x}", id >> 32, id >> 16)),
        COUNT,
    );
    build_each_kind("1 KB keys", &texts(COUNT / 10, |id| format!("{id:01024}")), COUNT);
    build_each_kind("sequential integers", &(0..COUNT).collect::<Vec<_>>(), COUNT);
    build_each_kind(
        "90% duplicates",
        &random(1).take(COUNT).map(|id| id % 100_000).collect::<Vec<_>>(),
        COUNT,
    );
    build_each_kind("ten keys a filter", &contestants::keys(COUNT / 10), 10);

    let keys = contestants::keys(10_000 * 2_000);
    let queries: Vec<_> = random(2).take(COUNT).collect();
    let entries = contestants::all().into_iter().map(|contestant| -> Entry<'_> {
        let filters: Vec<_> = keys.chunks(2_000).map(&contestant.build).collect();
        let queries = &queries;
        let probe = move || {
            let pick = |query: &[u64]| filters[(query[0] >> 20) as usize % 10_000].count(query);
            black_box(queries.chunks(1).map(pick).sum::<usize>());
        };
        (contestant.name, Box::new(probe))
    });
    Times::race(3, COUNT, entries.collect())
        .print(format_args!("probe, one of 10,000 filters of 2,000 keys, ns"));
}
