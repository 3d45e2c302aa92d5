//! Probe time: single and batched, present and absent keys, in memory and mapped.

use std::hint::black_box;

use segfilter::{Filter, Kernel, Kind};

use crate::common::{at_least, at_most, random};
use crate::contestants::{self, Built, Entry, Hash, Ours, Times};

pub const QUERIES: usize = 500_000;
const BATCH: usize = 1024;

pub fn singly<'a>(name: &str, filter: &'a dyn Built, queries: &'a [u64]) -> Entry<'a> {
    (name.into(), Box::new(move || _ = black_box(filter.count(queries))))
}

fn batched<'a>(name: String, filter: &'a Filter<'_>, queries: &'a [Hash]) -> Entry<'a> {
    let mut answers = [false; BATCH];
    let probe = move || {
        for batch in queries.chunks(BATCH) {
            filter.may_contain_batch(batch, &mut answers[..batch.len()]);
            black_box(&answers);
        }
    };
    (name, Box::new(probe))
}

#[allow(unsafe_code, reason = "mapping")]
pub fn run() {
    let folder = tempfile::tempdir().unwrap();
    for count in crate::key_counts() {
        let keys = contestants::keys(count);
        let all = contestants::all_with_kernels();
        let built: Vec<_> =
            all.iter().map(|contestant| (&contestant.name, (contestant.build)(&keys))).collect();
        let ours = [Kind::Ribbon, Kind::Fuse, Kind::SplitBlock]
            .map(|kind| contestants::build(contestants::policy(kind), Kernel::default(), &keys));
        let path = folder.path().join(count.to_string());
        ours[0].save(&path).unwrap();
        // SAFETY: nobody else knows of the file.
        let mapped = Ours::<7>(unsafe { Filter::map(&path) }.unwrap());

        let absent: Vec<_> = random(2).take(QUERIES).collect();
        let present: Vec<_> = random(3).take(QUERIES).map(|pick| keys[pick as usize % count]).collect();
        for (which, queries) in [("absent", absent), ("present", present)] {
            let hashes: Vec<_> = queries.iter().copied().map(Hash::from_xxh64).collect();
            let mut entries: Vec<_> =
                built.iter().map(|(name, filter)| singly(name, &**filter, &queries)).collect();
            entries.push(singly("ribbon/mapped", &mapped, &queries));
            entries.extend(
                ours.iter().map(|filter| batched(format!("{}/batched", filter.kind()), filter, &hashes)),
            );
            let times = Times::race(7, QUERIES, entries);
            times.print(format_args!("{count} keys, {which}, ns/probe"));
            goals(&times, count, which);
        }
    }
}

fn goals(times: &Times, count: usize, which: &str) {
    let faster = |ours: &str, peer, wanted| {
        at_least(
            format_args!("{ours} probe, times {peer}, {count} keys, {which}"),
            times.lead(ours, peer),
            wanted,
        );
    };
    let within = |ours: &str, peer, wanted| {
        at_most(
            format_args!("{ours} probe, of {peer}'s time, {count} keys, {which}"),
            times.lead(peer, ours),
            wanted,
        );
    };
    for ribbon in ["ribbon", "ribbon/mapped"] {
        faster(ribbon, "pleat", 4.0);
        faster(ribbon, "fastbloom", 3.0);
        within(ribbon, "xorf", 1.25);
    }
    faster("ribbon/batched", "xorf", 2.0);
    contestants::lesser_kernels().for_each(|kernel| faster(&format!("ribbon/{kernel}"), "pleat", 2.0));
    within("fuse", "xorf", 1.1);
    faster("fuse/batched", "xorf", 1.5);
    faster("split-block", "sbbf-rs-safe", 1.0);
    if count >= 10_000_000 {
        faster("split-block/batched", "sbbf-rs-safe", 1.5);
    }
}
