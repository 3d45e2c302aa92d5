//! Attached files.

use std::assert_matches;
use std::fs;
use std::time::Duration;

use segfilter::Error;
use segfilter::catalog::{Catalog, Commit, Update};
use segfilter::scheme::Integers;
use tempfile::tempdir;

use crate::store::Store;
use crate::support::*;

fn noise(len: u64, seed: u64) -> Vec<u8> {
    let mut random = Random(seed << 32);
    (0..len).map(|_| random.below(256) as u8).collect()
}

fn attaching(store: &Store, bytes: &[u8]) -> Update<Integers> {
    let mut update = exact().begin(store.clone()).unwrap();
    update.attach_file("table", bytes.into());
    update
}

#[test]
fn any_ranges_of_files_of_any_length_are_read() {
    let (folder, mut random) = (tempdir().unwrap(), Random(0));
    let lens = [0, 1, 4095, 4096, 4097, 8192, 70_000, 1_100_000];
    let mut update = begin(folder.path(), &exact());
    lens.iter().for_each(|&len| update.attach_file(&format!("../{len} é"), noise(len, len)));
    update.commit().unwrap();
    for catalog in both(folder.path()) {
        catalog.verify().unwrap();
        for len in lens {
            let (file, bytes) = (catalog.attached_file(&format!("../{len} é")).unwrap(), noise(len, len));
            let mut ranges = vec![0..len, len..len];
            for _ in 0..200 {
                let start = random.below(len + 1);
                ranges.push(start..len.min(start + random.below(10_000)));
            }
            for ranges in [&ranges[..], &ranges[1..], &ranges[5..8], &[]] {
                let expected = ranges.iter().map(|range| &bytes[range.start as usize..range.end as usize]);
                assert!(file.read(ranges).unwrap().iter().eq(expected));
            }
            assert_matches!(file.read(&[0..0, 0..len + 1]), Err(Error::Invalid(_)));
        }
        let stored = fs::read_dir(&folder).unwrap().map(|file| file.unwrap().metadata().unwrap().len());
        assert_eq!(catalog.size(), stored.sum::<u64>());
    }
}

#[test]
fn files_stay_until_they_are_replaced_or_detached_and_snapshots_keep_theirs() {
    let folder = tempdir().unwrap();
    let change = |edit: &dyn Fn(&mut Update<Integers>)| {
        let mut update = begin(folder.path(), &exact());
        edit(&mut update);
        update.commit().unwrap();
        assert_no_garbage(folder.path());
        Catalog::open(&folder).unwrap()
    };
    let first =
        change(&|update| ["a", "b"].iter().for_each(|name| update.attach_file(name, noise(99_000, 1))));
    fs::write(folder.path().join("000002-00000000000000ff.blob"), "left by a killed writer").unwrap();
    change(&|update| update.add(1, [1_u64]).unwrap());
    assert_eq!(read_whole(&change(&Update::clear), "a"), noise(99_000, 1));
    let last = change(&|update| {
        update.attach_file("a", noise(99_000, 2));
        update.attach_file("c", vec![1]);
        ["b", "c", "never"].iter().for_each(|name| update.detach_file(name));
    });
    assert!(last.attached_files().map(|(name, _)| name).eq(["a"]) && last.attached_file("b").is_none());
    assert_eq!(read_whole(&last, "a"), noise(99_000, 2));
    assert!(["a", "b"].iter().all(|name| read_whole(&first, name) == noise(99_000, 1)));
}

#[test]
fn a_read_fetches_only_its_pages_and_a_replaced_file_is_kept_for_its_readers() {
    let (store, bytes) = (Store::keeping(Duration::from_secs(60)), noise(1 << 20, 0));
    attaching(&store, &bytes).commit().unwrap();
    let file = store.catalog().attached_file("table").unwrap();
    attaching(&store, b"new").commit().unwrap();
    let cost = store.cost(|| drop(file.read(&[900_000..900_010, 10..20, 5000..5001]).unwrap()));
    assert_eq!(cost, (2, 3 * 4100));
}

#[test]
fn the_same_bytes_are_written_again_only_to_mend_damage() {
    let (store, bytes) = (Store::default(), noise(100_000, 0));
    let name = attaching(&store, &bytes).commit().unwrap().attached_file("table").unwrap().file_name();
    let written = store.state().bytes_written;
    assert_eq!(attaching(&store, &bytes).commit().unwrap().generation(), 1);
    assert_eq!(store.state().bytes_written, written);

    store.state().files.get_mut(&name).unwrap().0[50_000] ^= 1;
    let (catalog, range) = (store.catalog(), |start| [start..start + 1, 0..0]);
    let file = catalog.attached_file("table").unwrap();
    assert_eq!(file.read(&range(0)).unwrap()[0], bytes[..1]);
    for error in [file.read(&range(50_000)).unwrap_err(), catalog.verify_checksums().unwrap_err()] {
        assert_matches!(&error, Error::Damaged(text) if text.contains(&name));
    }
    assert_eq!(read_whole(&attaching(&store, &bytes).commit().unwrap(), "table"), bytes);
}

#[test]
fn a_file_comes_with_its_commit_or_not_at_all() {
    for failing in 1.. {
        let store = Store::default();
        attaching(&store, b"old").commit().unwrap();
        let update = attaching(&store, b"newer");
        update.add(1, [1_u64]).unwrap();
        let start = store.state().requests;
        store.state().failing = Some(start + failing);
        let is_done = update.commit().is_ok();
        store.state().failing = None;
        let catalog = store.catalog();
        assert_eq!(read_whole(&catalog, "table"), [&b"old"[..], b"newer"][catalog.segment_count() as usize]);
        if is_done {
            assert!(failing > 3 && catalog.segment_count() == 1);
            break;
        }
    }
    let store = Store::default();
    let [winner, loser, other_loser] = [b"one", b"two", b"six"].map(|bytes| attaching(&store, bytes));
    winner.commit().unwrap();
    assert_matches!(loser.try_commit(), Ok(Commit::Lost));
    assert_matches!(other_loser.commit(), Err(Error::Conflict(_)));
    assert_eq!(read_whole(&store.catalog(), "table"), b"one");
}

#[test]
fn too_many_files_are_refused() {
    let store = Store::default();
    let mut update = attaching(&store, b"");
    (0..256).for_each(|number| update.attach_file(&number.to_string(), Vec::new()));
    assert!(matches!(update.commit(), Err(Error::Limit(_))) && store.files().is_empty());
}
