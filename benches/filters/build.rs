//! Build time from distinct hashes, on one thread.

use std::hint::black_box;

use segfilter::Kernel;

use crate::common::{at_least, random};
use crate::contestants::{self, Contestant, Entry, Times};

pub fn times(contestants: &[Contestant], count: usize) -> Times {
    // Small filters are each of another set, or the branch predictor learns the keys by heart.
    let keys: Vec<_> = random(1).take(count * (300_000 / count).max(1)).collect();
    let keys = &keys;
    let entries = contestants.iter().map(|contestant| -> Entry<'_> {
        let build = move || keys.chunks(count).for_each(|keys| drop(black_box((contestant.build)(keys))));
        (contestant.name.clone(), Box::new(build))
    });
    Times::race(if count > 1_000_000 { 3 } else { 7 }, keys.len(), entries.collect())
}

pub fn run() {
    for count in crate::key_counts() {
        let times = times(&contestants::all_with_kernels(), count);
        times.print(format_args!("{count} keys, ns/key"));
        let goal = |ours: &str, peer, wanted| {
            at_least(
                format_args!("{ours} build, times {peer}, {count} keys"),
                times.lead(ours, peer),
                wanted,
            );
        };
        if count >= 1_000_000 {
            goal("ribbon", "xorf", 3.0);
        }
        let is_default = Kernel::default() == Kernel::PORTABLE;
        goal(if is_default { "ribbon" } else { "ribbon/portable" }, "xorf", 1.3);
    }
}
