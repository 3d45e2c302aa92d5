//! Damage gives an error or the right answer, and never a panic.

use std::assert_matches;
use std::fs;

use segfilter::catalog::{Candidates, Catalog, Folder, RunSummary, UpdateOptions};
use segfilter::scheme::Integers;
use segfilter::{Error, KeyHash, Result};
use tempfile::tempdir;

use crate::golden;
use crate::specification::{Files, reseal_like, sealed_parts};
use crate::store::Store;
use crate::support::*;

fn open(files: &Files, mapped: bool) -> Result<Catalog> {
    Ok(Catalog::open_in(&Store::holding(files, mapped))?.unwrap())
}

/// Keys in every block of the golden catalog, and what it answers for them.
struct Witness(Vec<KeyHash<Integers>>, Candidates);

impl Witness {
    fn new() -> Self {
        let hashes: Vec<_> = holders(&golden::model()).keys().step_by(40).map(KeyHash::of).collect();
        let answers = Catalog::open(golden::folder()).unwrap().candidates_batch(&hashes).unwrap();
        Self(hashes, answers)
    }

    fn assert_noticed(&self, files: &Files, what: impl Fn() -> String) {
        for mapped in [false, true] {
            let outcome = open(files, mapped).and_then(|catalog| {
                let mut ids = Vec::new();
                for (&hash, answer) in self.0.iter().zip(self.1.iter()).take(if mapped { 99 } else { 2 }) {
                    assert!(catalog.candidates_into(hash, &mut ids).is_err() || ids == answer, "{}", what());
                }
                assert!(
                    catalog.candidates_batch(&self.0).ok().is_none_or(|found| found == self.1),
                    "{}",
                    what()
                );
                let coarse = catalog.coarse_candidates_of_all(&[KeyHash::of(u64::MAX)]);
                assert!(
                    coarse.ok().is_none_or(|ids| ids.len() == 41 || catalog.coarse_size() == 0),
                    "{}",
                    what()
                );
                assert!(catalog.verify_checksums().is_err(), "{}", what());
                catalog.verify()
            });
            assert_matches!(outcome, Err(Error::Damaged(_)), "{}: {outcome:?}", what());
        }
    }
}

#[test]
fn every_flipped_bit_is_noticed() {
    let witness = Witness::new();
    for mut files in [golden::folder_of_version_1(), golden::folder()].map(|path| golden::files_in(&path)) {
        for (name, whole) in files.clone() {
            for bit in (0..8 * whole.len()).step_by(if name.ends_with(".blob") { 7 } else { 1 }) {
                files.get_mut(&name).unwrap()[bit / 8] ^= 1 << (bit % 8);
                witness.assert_noticed(&files, || format!("bit {bit} of {name}"));
                files.insert(name.clone(), whole.clone());
            }
        }
    }
}

#[test]
fn every_cut_and_every_zeroed_stretch_is_noticed() {
    let (mut files, witness) = (golden::files_in(&golden::folder()), Witness::new());
    for (name, whole) in files.clone() {
        for len in 0..whole.len() {
            files.insert(name.clone(), whole[..len].into());
            witness.assert_noticed(&files, || format!("{name} cut to {len}"));
            let mut zeroed = whole.clone();
            zeroed[len..whole.len().min(len + 512)].fill(0);
            if zeroed != whole {
                files.insert(name.clone(), zeroed);
                witness.assert_noticed(&files, || format!("{name} zeroed from {len}"));
            }
        }
        files.insert(name, whole);
    }
}

#[test]
fn a_run_that_is_missing_longer_or_another_catalogs_is_noticed_in_a_folder() {
    let (ours, theirs) = (tempdir().unwrap(), tempdir().unwrap());
    let run_of =
        |path: &std::path::Path, id| path.join(&build(path, &exact(), &uniform([id], 30_000)).runs()[0].name);
    let (run, other) = (run_of(ours.path(), 1), fs::read(run_of(theirs.path(), 2)).unwrap());
    let whole = fs::read(&run).unwrap();
    assert_eq!(RunSummary::verify_file(&run).unwrap(), Catalog::open(&ours).unwrap().runs()[0]);
    let longer = [&whole[..], &[0]].concat();
    for replacement in [Some(&other[..]), Some(&whole[..whole.len() - 1]), Some(&longer), Some(&[]), None] {
        replacement.map_or_else(|| fs::remove_file(&run), |bytes| fs::write(&run, bytes)).unwrap();
        for catalog in [Catalog::open(&ours), map(ours.path())] {
            let outcome = catalog.and_then(|catalog| {
                assert!(catalog.candidates(1_u64 << 32).ok().is_none_or(|ids| ids == [1]));
                catalog.verify()
            });
            assert_matches!(&outcome, Err(Error::Damaged(text)) if text.contains(".run"));
        }
    }
}

#[test]
fn damage_is_never_merged_into_a_fresh_run_and_a_new_catalog_can_replace_it() {
    for victim in [0, 2] {
        let folder = tempdir().unwrap();
        build(folder.path(), &exact(), &uniform([1], 5000));
        let path = folder.path().join(&file_names(folder.path())[victim]);
        let mut bytes = fs::read(&path).unwrap();
        let middle = bytes.len() / 2;
        bytes[middle] ^= 1;
        fs::write(&path, bytes).unwrap();
        let before = golden::files_in(folder.path());
        let outcome = exact().begin(Folder::new(&folder)).and_then(|update| {
            update.add(2, keys_of(2, 5000))?;
            update.commit()
        });
        assert_matches!(outcome, Err(Error::Damaged(_)));
        assert!(golden::files_in(folder.path()) == before);

        let update = exact().begin_afresh(Folder::new(&folder)).unwrap();
        update.add(3, ["text"]).unwrap();
        assert_eq!(update.commit().unwrap().candidates("text").unwrap(), [3]);
        assert_no_garbage(folder.path());
    }
}

#[test]
fn a_catalog_that_lost_its_manifest_is_not_taken_for_a_new_one() {
    let mut files = golden::files_in(&golden::folder());
    files.remove("manifest");
    let store = Store::holding(&files, false);
    let refusal = exact().begin::<Integers>(store.clone()).unwrap_err();
    assert_matches!(&refusal, Error::Damaged(text) if text.contains("manifest is missing"));
    assert!(store.files() == files);
    assert_eq!(exact().begin_afresh::<Integers>(store).unwrap().commit().unwrap().segment_count(), 0);
}

#[test]
fn a_newer_version_or_scheme_is_not_called_damage() {
    for offset in [4, 6] {
        let mut files = golden::files_in(&golden::folder());
        let manifest = files.get_mut("manifest").unwrap();
        let whole = manifest.clone();
        manifest[offset] = 99;
        reseal_like(manifest, &whole);
        assert_matches!(open(&files, true), Err(Error::NewerVersion(_)));
    }
}

#[test]
fn mutations_under_good_checksums_never_panic() {
    let versions = [golden::folder_of_version_1(), golden::folder()].map(|path| golden::files_in(&path));
    let (witness, mut random, mut opened) = (Witness::new(), Random(0), 0);
    for round in 0..20_000 {
        let whole = &versions[random.below(3).min(1) as usize];
        let mut files = whole.clone();
        let name = whole.keys().nth(random.below(whole.len() as u64) as usize).unwrap();
        let (file, parts) = (files.get_mut(name).unwrap(), sealed_parts(&whole[name]));
        let target = parts[random.below(parts.len() as u64) as usize].0.clone();
        for _ in 0..=random.below(4) {
            let byte = &mut file[target.start + random.below(target.len() as u64) as usize];
            *byte = [0, 0xFF, 0x80, byte.wrapping_add(1), byte.wrapping_sub(1), random.below(256) as u8]
                [random.below(6) as usize];
        }
        reseal_like(file, &whole[name]);

        let store = Store::holding(&files, round % 2 == 0);
        let Ok(Some(catalog)) = Catalog::open_in(&store) else { continue };
        opened += 1;
        let _ = (catalog.candidates_batch(&witness.0), catalog.candidates(u64::MAX), catalog.segments());
        let _ = (
            catalog.verify(),
            catalog.coarse_candidates_of_all(&witness.0[..2]),
            catalog
                .attached_files()
                .map(|(_, file)| file.read(&[0..1, 4000..file.len()]).is_ok())
                .collect::<Vec<_>>(),
            catalog.size(),
            catalog.capacity(),
            catalog.is_outgrown(),
            format!("{catalog:?}"),
        );
        let _ = UpdateOptions::default().threads(1).begin(store).and_then(|mut update| {
            update.remove(100)?;
            update.add(7, 0..9_u64)?;
            if round % 4 < 2 {
                update.compact();
            }
            update.commit()
        });
    }
    assert!(opened > 10_000, "only {opened} opened");
}
