//! Our filters and their peers behind one interface, all at a false-positive rate of 1/256.
//!
//! Every library is given 64-bit hashes in its own form, and builds from nothing each time.

use std::hint::black_box;

use segfilter::scheme::ParquetHashes;
use segfilter::{Builder, Filter, Kernel, KeyHash, Kind, Policy};
use xorf::Filter as _;

use crate::common::{race, random};

pub const RATE: f64 = 1.0 / 256.0;

/// The scheme whose hashes go in as they are, as the peers' do.
pub type Hash = KeyHash<ParquetHashes>;

pub fn policy(kind: Kind) -> Policy {
    Policy::with_rate(kind, RATE).unwrap()
}

pub fn build(policy: Policy, kernel: Kernel, keys: &[u64]) -> Filter<'static> {
    let mut builder = Builder::new(policy);
    builder.kernel(kernel).extend(keys.iter().copied().map(Hash::from_xxh64));
    builder.finish().unwrap()
}

pub fn keys(count: usize) -> Vec<u64> {
    random(1).take(count).collect()
}

pub trait Built {
    fn bytes(&self) -> usize;
    /// How many of the queries pass, asked one at a time.
    fn count(&self, queries: &[u64]) -> usize;
}

macro_rules! built {
    ($type:ty, |$filter:ident, $key:ident| $bytes:expr, $probe:expr) => {
        impl Built for $type {
            fn bytes(&self) -> usize {
                let $filter = self;
                $bytes
            }
            #[inline(never)]
            fn count(&self, queries: &[u64]) -> usize {
                let $filter = self;
                queries.iter().map(|&$key| usize::from(black_box($probe))).sum()
            }
        }
    };
}

built!(xorf::BinaryFuse8, |f, key| f.len(), f.contains(&key));
built!(pleat::filter::Ribbon<8>, |f, key| f.size_bytes(), f.contains(key));
built!(fastbloom::BloomFilter, |f, key| f.num_bits() / 8, f.contains_hash(key));
built!(sbbf_rs_safe::Filter, |f, key| f.as_bytes().len(), f.contains_hash(key));

/// One of our filters. Each `SITE` is probed from a loop of its own, as each peer is: a call that has
/// seen many targets is slower on some CPUs.
pub struct Ours<const SITE: u8>(pub Filter<'static>);

impl<const SITE: u8> Built for Ours<SITE> {
    fn bytes(&self) -> usize {
        self.0.as_bytes().len()
    }

    #[inline(never)]
    fn count(&self, queries: &[u64]) -> usize {
        black_box(SITE);
        queries
            .iter()
            .map(|&key| usize::from(black_box(self.0.may_contain_hash(Hash::from_xxh64(key)))))
            .sum()
    }
}

pub type Build = Box<dyn Fn(&[u64]) -> Box<dyn Built>>;

pub struct Contestant {
    pub name: String,
    pub build: Build,
}

fn contestant<T: Built + 'static>(name: &str, build: impl Fn(&[u64]) -> T + 'static) -> Contestant {
    Contestant { name: name.into(), build: Box::new(move |keys| Box::new(build(keys))) }
}

fn ours<const SITE: u8>(name: &str, kind: Kind, kernel: Kernel) -> Contestant {
    let policy = policy(kind);
    contestant(name, move |keys| Ours::<SITE>(build(policy, kernel, keys)))
}

/// Each of our kinds on the fastest kernel, then the peers.
pub fn all() -> Vec<Contestant> {
    let sites = [ours::<0>, ours::<1>, ours::<2>, ours::<3>, ours::<4>].into_iter().cycle();
    let mut all: Vec<_> =
        Kind::ALL.iter().zip(sites).map(|(&kind, ours)| ours(kind.name(), kind, Kernel::default())).collect();
    all.push(contestant("xorf", |keys| xorf::BinaryFuse8::try_from(keys).unwrap()));
    all.push(contestant("pleat", |keys| match keys.len() {
        // Whichever of its two constructions is faster at that size.
        ..=100_000 => pleat::filter::Ribbon::<8>::from_keys(keys),
        _ => pleat::filter::Ribbon::<8>::from_keys_pleated(keys),
    }));
    all.push(contestant("fastbloom", |keys| {
        let mut filter = fastbloom::BloomFilter::with_false_pos(RATE).expected_items(keys.len());
        keys.iter().for_each(|&key| _ = filter.insert_hash(key));
        filter
    }));
    all.push(contestant("sbbf-rs-safe", |keys| {
        let mut filter = sbbf_rs_safe::Filter::new(13, keys.len());
        keys.iter().for_each(|&key| _ = filter.insert_hash(key));
        filter
    }));
    all
}

/// `all`, and the ribbon on each of the other kernels.
pub fn all_with_kernels() -> Vec<Contestant> {
    let kernels = Kernel::available().skip(1).zip([ours::<5>, ours::<6>]);
    let ribbons = kernels.map(|(kernel, ours)| ours(&format!("ribbon/{kernel}"), Kind::Ribbon, kernel));
    all().into_iter().chain(ribbons).collect()
}

/// Nanoseconds an item, by name.
pub struct Times(pub Vec<(String, f64)>);

pub type Entry<'a> = (String, Box<dyn FnMut() + 'a>);

impl Times {
    pub fn race(rounds: usize, items: usize, mut entries: Vec<Entry<'_>>) -> Self {
        let mut runs: Vec<&mut dyn FnMut()> = entries.iter_mut().map(|entry| &mut *entry.1 as _).collect();
        let times = race(rounds, &mut runs);
        Self(entries.into_iter().zip(times).map(|(entry, time)| (entry.0, time / items as f64)).collect())
    }

    pub fn of(&self, name: &str) -> f64 {
        self.0.iter().find(|entry| entry.0 == name).expect("a contestant's name").1
    }

    /// How many times faster `ours` is.
    pub fn lead(&self, ours: &str, peer: &str) -> f64 {
        self.of(peer) / self.of(ours)
    }

    pub fn print(&self, title: std::fmt::Arguments<'_>) {
        let times: Vec<_> = self.0.iter().map(|(name, time)| format!("{name} {time:.2}")).collect();
        println!("{title}: {}", times.join(", "));
    }
}
