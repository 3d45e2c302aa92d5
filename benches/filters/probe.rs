//! Probe time: single and batched, present and absent keys, in memory, mapped and through a view.

use std::hint::black_box;

use segfilter::{Filter, FilterView, Kernel, Kind, Policy};

use crate::common::{at_least, at_most, random};
use crate::contestants::{self, Built, Entry, Hash, Ours, Times};

pub const QUERIES: usize = 500_000;
const BATCH: usize = 1024;

pub fn singly<'a>(name: &str, filter: &'a dyn Built, queries: &'a [u64]) -> Entry<'a> {
    (name.into(), Box::new(move || _ = black_box(filter.count(queries))))
}

fn batched<'a, T>(name: &str, queries: &'a [T], probe: impl Fn(&[T], &mut [bool]) + 'a) -> Entry<'a> {
    let mut answers = [false; BATCH];
    let probe = move || {
        for batch in queries.chunks(BATCH) {
            probe(batch, &mut answers[..batch.len()]);
            black_box(&answers);
        }
    };
    (format!("{name}/batched"), Box::new(probe))
}

/// A block that is opened again for each probe. Each `SITE` has a loop of its own, as [`Ours`] does.
struct Viewed<'a, const SITE: u8>(&'a [u8]);

impl<const SITE: u8> Built for Viewed<'_, SITE> {
    fn bytes(&self) -> usize {
        self.0.len()
    }

    #[inline(never)]
    fn count(&self, queries: &[u64]) -> usize {
        black_box(SITE);
        let probe = |key| {
            FilterView::new_prechecked(black_box(self.0)).unwrap().may_contain_hash(Hash::from_xxh64(key))
        };
        queries.iter().map(|&key| usize::from(black_box(probe(key)))).sum()
    }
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
        let on_kernel =
            |kernel| (kernel, Filter::options().kernel(kernel).new_filter(ours[0].as_bytes()).unwrap());
        let other_kernels: Vec<_> = Kernel::available().skip(1).map(on_kernel).collect();
        let pleat = pleat::filter::Ribbon::<8>::from_keys_pleated(&keys);
        let path = folder.path().join(count.to_string());
        ours[0].save(&path).unwrap();
        // SAFETY: nobody else knows of the file.
        let mapped = Ours::<7>(unsafe { Filter::map(&path) }.unwrap());
        let default = Ours::<8>(contestants::build(Policy::default(), Kernel::default(), &keys));
        let views = (Viewed::<0>(ours[0].as_bytes()), Viewed::<1>(default.0.as_bytes()));

        let absent: Vec<_> = random(2).take(QUERIES).collect();
        let present: Vec<_> = random(3).take(QUERIES).map(|pick| keys[pick as usize % count]).collect();
        for (which, queries) in [("absent", absent), ("present", present)] {
            let hashes: Vec<_> = queries.iter().copied().map(Hash::from_xxh64).collect();
            let mut entries: Vec<_> =
                built.iter().map(|(name, filter)| singly(name, &**filter, &queries)).collect();
            entries.extend([
                singly("ribbon/mapped", &mapped, &queries),
                singly("ribbon/view", &views.0, &queries),
                singly("ribbon 1%", &default, &queries),
                singly("ribbon 1%/view", &views.1, &queries),
                batched("pleat", &queries, |keys, answers| pleat.contains_batch(keys, answers)),
            ]);
            let in_batches = (ours.iter().map(|filter| (filter.kind().to_string(), filter)))
                .chain([("ribbon 1%".into(), &default.0)])
                .chain(other_kernels.iter().map(|(kernel, filter)| (format!("ribbon/{kernel}"), filter)));
            entries.extend(in_batches.map(|(name, filter)| {
                batched(&name, &hashes, |hashes, answers| filter.may_contain_batch(hashes, answers))
            }));
            let times = Times::race(7, QUERIES, entries);
            times.print(format_args!("{count} keys, {which}, ns/probe"));
            if which == "absent" {
                goals(&times, count);
            }
        }
    }
}

fn goals(times: &Times, count: usize) {
    let faster = |ours, peer, wanted| {
        at_least(format_args!("{ours} probe, times {peer}, {count} keys"), times.lead(ours, peer), wanted);
    };
    let within = |ours, peer, wanted| {
        at_most(format_args!("{ours} probe, of {peer}'s time, {count} keys"), times.lead(peer, ours), wanted);
    };
    if count <= 1_000_000 {
        within("ribbon", "xorf", 1.1);
        faster("ribbon", "pleat", 4.0);
    }
    faster("ribbon/batched", "xorf", 1.4);
    faster("ribbon/batched", "pleat/batched", 2.0);
    within("ribbon/view", "ribbon", 3.0);
    within("ribbon 1%/view", "ribbon 1%", 3.0);
}
