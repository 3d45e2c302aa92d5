//! What the tests share: keys by formula, and a model to compare with.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use segfilter::catalog::{Catalog, Folder, Update, UpdateOptions};
use segfilter::scheme::Integers;
use segfilter::{Error, Key, KeyHash};

pub type Model = BTreeMap<u64, Vec<u64>>;

/// A seeded series of pseudo-random numbers.
pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, range: u64) -> u64 {
        self.0 += 1;
        KeyHash::of(self.0).to_bits() % range
    }
}

/// Keys that no other segment has.
pub fn keys_of(segment: u64, count: u64) -> impl Iterator<Item = u64> + Clone {
    (0..count).map(move |index| segment << 32 | index)
}

pub fn begin(path: &Path, options: &UpdateOptions) -> Update<Integers> {
    options.begin(Folder::new(path)).unwrap()
}

/// So precise that a test can expect exact answers.
pub fn exact() -> UpdateOptions {
    UpdateOptions::default().false_candidates(1e-9).capacity(10_000_000)
}

pub fn build(path: &Path, options: &UpdateOptions, model: &Model) -> Catalog {
    let update = begin(path, options);
    model.iter().for_each(|(&id, keys)| update.add(id, keys).unwrap());
    update.commit().unwrap()
}

pub fn uniform(ids: impl IntoIterator<Item = u64>, keys: u64) -> Model {
    ids.into_iter().map(|id| (id, keys_of(id, keys).collect())).collect()
}

#[allow(unsafe_code, reason = "mapping")]
pub fn map(path: &Path) -> segfilter::Result<Catalog> {
    // SAFETY: no test changes a run while it has it mapped.
    unsafe { Catalog::map(path) }
}

/// The catalog read by ranges, and mapped.
pub fn both(path: &Path) -> [Catalog; 2] {
    [Catalog::open(path).unwrap(), map(path).unwrap()]
}

pub fn holders(model: &Model) -> BTreeMap<u64, BTreeSet<u64>> {
    let mut holders = BTreeMap::<u64, BTreeSet<u64>>::new();
    for (&id, keys) in model {
        keys.iter().for_each(|&key| _ = holders.entry(key).or_default().insert(id));
    }
    holders
}

/// Checks that nothing is lost or made up, and returns the count of false candidates.
pub fn check(catalog: &Catalog, model: &Model) -> usize {
    catalog.verify().unwrap();
    let always = catalog.always_candidates();
    let ids: BTreeSet<_> = model.keys().chain(always).copied().collect();
    assert_eq!(catalog.segments().unwrap(), Vec::from_iter(ids.iter().copied()));
    assert_eq!(catalog.segment_count(), ids.len() as u64);
    let holders = holders(model);
    assert_eq!(catalog.pair_count(), holders.values().map(|ids| ids.len() as u64).sum::<u64>());

    let hashes: Vec<_> = holders.keys().map(KeyHash::of).collect();
    let batch = catalog.candidates_batch(&hashes).unwrap();
    assert_eq!(batch.len(), hashes.len());
    let any: BTreeSet<_> = batch.iter().step_by(3).flatten().chain(always).copied().collect();
    let some: Vec<_> = hashes.iter().step_by(3).copied().collect();
    assert_eq!(catalog.candidates_of_any(&some).unwrap(), Vec::from_iter(any));
    let mut false_candidates = 0;
    for (index, ((key, held), found)) in holders.iter().zip(batch.iter()).enumerate() {
        assert!(found.is_sorted_by(|a, b| a < b) && found.iter().all(|id| ids.contains(id)));
        assert!(held.iter().chain(always).all(|id| found.binary_search(id).is_ok()), "key {key} is lost");
        false_candidates += found.len() - held.len() - always.len();
        if index % 17 == 0 {
            assert_eq!(catalog.candidates(key).unwrap(), found);
        }
    }
    false_candidates
}

pub fn add_coarse(update: &Update<Integers>, id: u64, keys: impl IntoIterator<Item: Key<Scheme = Integers>>) {
    update.try_add_coarse(id, keys.into_iter().map(|key| Ok::<_, Error>(KeyHash::of(key)))).unwrap();
}

/// Checks that no coarse key is lost, and no segment made up.
pub fn check_coarse(catalog: &Catalog, model: &Model) {
    catalog.verify().unwrap();
    let ids: BTreeSet<_> = model.keys().chain(catalog.always_candidates()).copied().collect();
    assert_eq!(catalog.coarse_segments().unwrap(), Vec::from_iter(ids.iter().copied()));
    for (id, keys) in model {
        let hashes: Vec<_> = keys.iter().map(KeyHash::of).collect();
        for some in [&hashes[..], &hashes[..hashes.len().min(1)]] {
            let found = catalog.coarse_candidates_of_all(some).unwrap();
            assert!(found.is_sorted_by(|a, b| a < b) && found.iter().all(|id| ids.contains(id)));
            assert!(
                catalog.always_candidates().iter().chain([id]).all(|id| found.contains(id)),
                "{id} is lost"
            );
        }
    }
}

pub fn read_whole(catalog: &Catalog, name: &str) -> Vec<u8> {
    let file = catalog.attached_file(name).unwrap();
    file.read(std::slice::from_ref(&(0..file.len()))).unwrap().remove(0)
}

/// False candidates per lookup of an absent key.
pub fn measure(catalog: &Catalog, lookups: u64) -> f64 {
    let absent: Vec<_> = keys_of(u32::MAX.into(), lookups).map(KeyHash::of).collect();
    catalog.candidates_batch(&absent).unwrap().iter().map(<[u64]>::len).sum::<usize>() as f64 / lookups as f64
}

pub fn file_names(path: &Path) -> Vec<String> {
    let names =
        std::fs::read_dir(path).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    BTreeSet::from_iter(names).into_iter().collect()
}

pub fn assert_no_garbage(path: &Path) {
    let catalog = Catalog::open(path).unwrap();
    let mut expected: Vec<_> = catalog.runs().into_iter().map(|run| run.name).collect();
    expected.extend(catalog.attached_files().map(|(_, file)| file.file_name()));
    expected.extend(["lock".into(), "manifest".into()]);
    expected.sort();
    assert_eq!(file_names(path), expected);
}
