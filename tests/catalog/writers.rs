//! Writers who meet, die or fail, and the readers beside them.

use std::assert_matches;
use std::io::{BufRead, BufReader, ErrorKind};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;
use std::{env, fs, thread};

use segfilter::Error;
use segfilter::catalog::{Catalog, Folder, Update};
use segfilter::scheme::Integers;
use tempfile::tempdir;

use crate::support::*;

const KEYS: u64 = 3000;
const WINDOW: u64 = 8;

/// Adds the next segment and drops the oldest, so that the generation says what the catalog holds.
fn advance(path: &std::path::Path) {
    let mut update = begin(path, &exact());
    let next = update.base().map_or(0, Catalog::generation);
    update.add(next, keys_of(next, KEYS)).unwrap();
    update.remove(next.wrapping_sub(WINDOW)).unwrap();
    update.set_attachment(next.to_string().into());
    update.commit().unwrap();
}

fn check_window(catalog: &Catalog) {
    let next = catalog.generation();
    assert_eq!(catalog.attachment(), (next - 1).to_string().as_bytes());
    assert_eq!(check(catalog, &uniform(next.saturating_sub(WINDOW)..next, KEYS)), 0);
}

#[test]
fn a_killed_writer_leaves_a_whole_catalog_and_the_next_clears_up() {
    const FOLDER: &str = "SEGFILTER_TEST_WRITER_FOLDER";
    if let Some(path) = env::var_os(FOLDER) {
        // Bounded, in case the parent dies first.
        for _ in 0..10_000 {
            advance(path.as_ref());
            println!("committed");
        }
        return;
    }
    let folder = tempdir().unwrap();
    for round in 0..30 {
        let mut writer = Command::new(env::current_exe().unwrap())
            .args(["a_killed_writer_leaves", "--nocapture"])
            .env(FOLDER, folder.path())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut lines = BufReader::new(writer.stdout.take().unwrap()).lines();
        assert!(lines.any(|line| line.unwrap().ends_with("committed")));
        thread::sleep(Duration::from_micros(round * 270));
        writer.kill().unwrap();
        writer.wait().unwrap();
        check_window(&Catalog::open(&folder).unwrap());
    }
    advance(folder.path());
    assert_no_garbage(folder.path());
}

#[test]
fn writers_take_turns_while_readers_open_and_keep_snapshots() {
    let (folder, done) = (tempdir().unwrap(), AtomicBool::new(false));
    advance(folder.path());
    let early = both(folder.path());
    thread::scope(|scope| {
        let read = || {
            while !done.load(Relaxed) {
                both(folder.path()).iter().for_each(check_window);
            }
        };
        scope.spawn(read);
        let writers = [(); 3].map(|()| scope.spawn(|| (0..20).for_each(|_| advance(folder.path()))));
        let outcomes = writers.map(|writer| writer.join());
        done.store(true, Relaxed);
        assert!(outcomes.iter().all(Result::is_ok));
    });
    assert_eq!(Catalog::open(&folder).unwrap().generation(), 61);
    assert!(!file_names(folder.path()).contains(&early[0].runs()[0].name));
    early.iter().for_each(check_window);
}

#[test]
fn a_second_writer_who_will_not_wait_is_told_why() {
    let folder = tempdir().unwrap();
    let impatient = || exact().begin::<Integers>(Folder::new(&folder).without_waiting());
    let first = impatient().unwrap();
    let error = impatient().unwrap_err();
    assert_matches!(&error, Error::Io { cause, .. } if cause.kind() == ErrorKind::WouldBlock);
    assert!(error.to_string().contains("another writer"), "{error}");
    drop(first);
    drop(impatient().unwrap());
}

#[test]
fn a_segment_that_cannot_spill_is_left_out_whole() {
    let folder = tempdir().unwrap();
    let spill = folder.path().join("spill");
    let update = begin(folder.path(), &exact().memory_budget(1 << 20).spill_folder(&spill));
    let failed = (0..).find(|&id| update.add(id, keys_of(id, KEYS)).is_err()).unwrap();
    assert!(update.add(failed, keys_of(failed, KEYS)).unwrap_err().to_string().contains("spill"));
    fs::create_dir(&spill).unwrap();
    update.add(failed + 1, keys_of(failed + 1, KEYS)).unwrap();
    assert_eq!(check(&update.commit().unwrap(), &uniform((0..failed).chain([failed + 1]), KEYS)), 0);
    assert_eq!(file_names(&spill), [""; 0]);
}

#[test]
fn files_that_are_not_the_catalogs_are_left_alone() {
    let folder = tempdir().unwrap();
    for name in ["1-2.run", "manifest", "notes.txt"] {
        fs::write(folder.path().join(name), "mine").unwrap();
    }
    assert!(Update::<Integers>::begin(&folder).is_err());
    assert_matches!(exact().begin_afresh::<Integers>(Folder::new(&folder)), Err(Error::Invalid(_)));
    fs::rename(folder.path().join("manifest"), folder.path().join("moved")).unwrap();
    build(folder.path(), &exact(), &Model::new());
    assert_eq!(file_names(folder.path()), ["1-2.run", "lock", "manifest", "moved", "notes.txt"]);
}

#[test]
fn an_update_that_finds_no_manifest_leaves_later_generations_alone() {
    let folder = tempdir().unwrap();
    (0..20).for_each(|_| advance(folder.path()));
    let (manifest, aside) = (folder.path().join("manifest"), folder.path().join("aside"));
    fs::rename(&manifest, &aside).unwrap();
    assert_matches!(exact().begin::<Integers>(Folder::new(&folder)), Err(Error::Damaged(_)));
    drop(exact().begin_afresh::<Integers>(Folder::new(&folder)).unwrap());
    fs::rename(&aside, &manifest).unwrap();
    check_window(&Catalog::open(&folder).unwrap());
}

#[test]
fn opening_makes_nothing_and_an_update_makes_the_folders() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("a/b");
    assert_matches!(
        Catalog::open(&path),
        Err(Error::Io { cause, .. }) if cause.kind() == ErrorKind::NotFound
    );
    assert_eq!(file_names(folder.path()), [""; 0]);
    advance(&path);
    check_window(&map(&path).unwrap());
}

#[test]
fn a_writer_is_told_before_it_waits_and_only_then() {
    let (folder, (notify, notified)) = (tempdir().unwrap(), std::sync::mpsc::channel());
    let storage = Folder::new(&folder).on_wait(move || notify.send(()).unwrap());
    let first = exact().begin::<Integers>(storage.clone()).unwrap();
    assert!(notified.try_recv().is_err());
    let second = std::thread::spawn(move || exact().begin::<Integers>(storage).unwrap().base().is_some());
    notified.recv().unwrap();
    first.commit().unwrap();
    assert!(second.join().unwrap() && notified.recv().is_err());
}
