//! Hundreds of filters that lie past the last cache, where each probe waits for the one before.

use std::hint::black_box;

use segfilter::{Filter, Kernel, Kind, Policy};

use crate::common::{at_most, random};
use crate::contestants::{self, Entry, Hash, Times};

const FILTERS: usize = 800;
const KEYS: usize = 500_000;
const PROBES: usize = 20_000;

/// Each probe's filter and key depend on the answer before it.
#[inline(never)]
fn chain<const SITE: u8>(filters: &[Filter<'_>], keys: impl Iterator<Item = u64>) -> bool {
    black_box(SITE);
    keys.fold(false, |maybe, key| {
        let key = key ^ u64::from(maybe).wrapping_neg();
        black_box(filters[key as u32 as usize % FILTERS].may_contain_hash(Hash::from_xxh64(key)))
    })
}

pub fn run() {
    let (keys, folder) = (contestants::keys(KEYS), tempfile::tempdir().unwrap());
    let contestants = [
        ("ribbon", contestants::policy(Kind::Ribbon), chain::<0> as fn(&[Filter<'_>], _) -> bool),
        ("ribbon 1%", Policy::default(), chain::<1>),
        ("fuse", contestants::policy(Kind::Fuse), chain::<2>),
        ("split-block", contestants::policy(Kind::SplitBlock), chain::<3>),
    ];
    for (name, policy, _) in contestants {
        contestants::build(policy, Kernel::default(), &keys).save(folder.path().join(name)).unwrap();
    }
    // Copies of one filter miss the cache as different filters would. Loading them in turn gives every
    // contestant the same mix of the machine's near and far memory.
    let mut copies = contestants.map(|_| Vec::new());
    for _ in 0..FILTERS {
        for ((name, ..), copies) in contestants.iter().zip(&mut copies) {
            copies.push(Filter::load(folder.path().join(name)).unwrap());
        }
    }
    let entries = contestants.iter().zip(&copies).map(|(&(name, _, chain), filters)| -> Entry<'_> {
        // New keys each round, or the last round's lines would still be cached.
        let mut round = 1;
        let probe = move || {
            round += 1;
            black_box(chain(filters, random(round).take(PROBES)));
        };
        (name.into(), Box::new(probe))
    });
    let times = Times::race(40, PROBES, entries.collect());
    times.print(format_args!("one of {FILTERS} filters of {KEYS} keys, ns/probe"));
    for ribbon in ["ribbon", "ribbon 1%"] {
        at_most(
            format_args!("cold {ribbon} probe, of split-block's time"),
            times.lead("split-block", ribbon),
            1.05,
        );
    }
}
