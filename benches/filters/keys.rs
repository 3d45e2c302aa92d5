//! Keys as engines have them, hashing included. No goals: it shows gaps.

use std::hint::black_box;
use std::process::Command;

use segfilter::KeyHash;

use crate::common::key_sets::{KeySet, key_sets};
use crate::contestants::{self, Entry, Times};

const COUNT: usize = 1_000_000;

fn hashes(keys: &[String]) -> Vec<u64> {
    keys.iter().map(|key| KeyHash::of(key).to_bits()).collect()
}

fn through_the_library(set: &KeySet) {
    let all = contestants::all();
    let build = |contestant: &contestants::Contestant, keys| {
        let mut hashes = hashes(keys);
        // It cannot build otherwise.
        if contestant.name == "xorf" && set.name == "90% duplicates" {
            hashes.sort_unstable();
            hashes.dedup();
        }
        (contestant.build)(&hashes)
    };
    let builds = all.iter().map(|contestant| -> Entry<'_> {
        let each = move || set.segments().for_each(|keys| drop(black_box(build(contestant, keys))));
        (contestant.name.clone(), Box::new(each))
    });
    Times::race(3, set.present.len(), builds.collect()).print(format_args!("{}, build, ns/key", set.name));
    let probes = all.iter().map(|contestant| -> Entry<'_> {
        let filter = build(contestant, &set.present[..set.per_segment]);
        let each = move || {
            _ = black_box(set.absent.chunks(64).map(|keys| filter.count(&hashes(keys))).sum::<usize>())
        };
        (contestant.name.clone(), Box::new(each))
    });
    Times::race(3, set.absent.len(), probes.collect()).print(format_args!("{}, probe, ns", set.name));
}

fn through_the_tool(set: &KeySet) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("keys"), set.present[..set.per_segment].join("\n")).unwrap();
    let tool = env!("CARGO_BIN_EXE_segfilter");
    let commands =
        [(tool, "build keys -o filter"), (tool, "query filter --from keys --count"), ("grep", "-c . keys")];
    let entries = commands.map(|(program, arguments)| -> Entry<'_> {
        let mut command = Command::new(program);
        command.args(arguments.split(' ')).current_dir(&folder).env("LC_ALL", "C");
        let name = if program == tool { &arguments[..5] } else { "grep -c" };
        (name.into(), Box::new(move || assert!(command.output().unwrap().status.success())))
    });
    Times::race(5, 1_000_000, entries.into()).print(format_args!("{}, one process, ms", set.name));
}

pub fn run() {
    for set in key_sets(COUNT, 10_000) {
        through_the_library(&set);
        through_the_tool(&set);
    }
}
