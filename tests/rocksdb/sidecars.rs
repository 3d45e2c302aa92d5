//! Sidecar filters of SST files.

use std::assert_matches;
use std::fs;

use rocksdb::{DB, Options, SstFileWriter};
use segfilter::rocksdb::{Sst, report};
use segfilter::{Builder, Error, Filter, Kind, Policy};
use tempfile::{TempDir, tempdir};

use crate::support::{Random, flush_even, key, ours, stock, use_timestamps, write_even};

fn table_of(options: &Options, write: impl FnOnce(&DB)) -> (Sst, TempDir) {
    let folder = tempdir().unwrap();
    let db = DB::open_cf_with_opts(options, &folder, [("default", options.clone())]).unwrap();
    write(&db);
    db.flush().unwrap();
    let [path] = &Sst::list(&folder).unwrap()[..] else { panic!("one flush gives one table") };
    let table = Sst::open(path).unwrap();
    assert_eq!(report(&db).unwrap()[0].tables, [table.info().clone()]);
    (table, folder)
}

#[test]
fn puts_merges_and_deletes_are_all_keys() {
    let mut options = ours("", Policy::default());
    options
        .set_merge_operator_associative("first", |_, _, operands| operands.iter().next().map(<[u8]>::to_vec));
    let (table, folder) = table_of(&options, |db| {
        (0..300).for_each(|id| db.put(key(id), "value").unwrap());
        (300..600).for_each(|id| db.merge(key(id), "operand").unwrap());
        (600..900).for_each(|id| db.delete(key(id)).unwrap());
    });
    for &kind in Kind::ALL {
        table.write_sidecar(Policy::with_rate(kind, 0.01).unwrap()).unwrap();
        let sidecar = table.load_sidecar().unwrap();
        table.verify_sidecar(&sidecar).unwrap();
        assert!((0..900).all(|id| sidecar.may_contain(key(id))));
        assert!((900..2900).filter(|&id| sidecar.may_contain(key(id))).count() < 60);
    }
    // RocksDB leaves the sidecar alone.
    assert!(DB::open(&options, &folder).unwrap().get(key(1)).unwrap().is_some());
    assert!(table.sidecar_path().exists());
}

#[test]
fn timestamps_are_not_part_of_keys() {
    for settings in ["", "persist_user_defined_timestamps=false;allow_concurrent_memtable_write=false"] {
        let mut options = stock("").get_options_from_string(settings).unwrap();
        use_timestamps(&mut options);
        let (table, _folder) = table_of(&options, |db| {
            for (time, id) in (1_u64..).zip((0..100).chain(0..100)) {
                db.put_with_ts(key(id), time.to_le_bytes(), "value").unwrap();
            }
        });
        let sidecar = table.build_sidecar(Policy::default()).unwrap();
        assert_eq!(sidecar.key_count(), 100);
        sidecar.verify_keys((0..100).map(key)).unwrap();
    }
}

#[test]
fn a_reverse_comparator_is_covered() {
    let options = stock("").get_options_from_string("comparator=rocksdb.ReverseBytewiseComparator").unwrap();
    let (table, _folder) = table_of(&options, |db| flush_even(db, 0..2000));
    table.build_sidecar(Policy::default()).unwrap().verify_keys((0..2000).step_by(2).map(key)).unwrap();
}

#[test]
fn range_deletions_in_reverse_order_can_be_inspected() {
    let options = stock("").get_options_from_string("comparator=rocksdb.ReverseBytewiseComparator").unwrap();
    let (table, _folder) = table_of(&options, |db| {
        let family = db.cf_handle("default").unwrap();
        (0..50).for_each(|id| db.delete_range_cf(&family, key(3 * id + 7), key(3 * id)).unwrap());
    });
    assert!(table.info().range_deletions >= 50);
    assert_matches!(table.build_sidecar(Policy::default()), Err(Error::Unsupported(_)));
}

#[test]
fn what_cannot_be_covered_is_refused() {
    let mut folding = stock("");
    folding.set_comparator("any case", Box::new(|a, b| a.to_ascii_lowercase().cmp(&b.to_ascii_lowercase())));
    let unknown = table_of(&folding, |db| db.put("Key", "value").unwrap());
    let ranged = table_of(&stock(""), |db| {
        db.put("a", "value").unwrap();
        db.delete_range_cf(&db.cf_handle("default").unwrap(), "b", "c").unwrap();
    });
    for ((table, _folder), cause) in [(unknown, "comparator \"any case\""), (ranged, "range deletions")] {
        let error = table.write_sidecar(Policy::default()).unwrap_err();
        assert_matches!(&error, Error::Unsupported(why) if why.contains(cause));
        assert!(!table.sidecar_path().exists());
    }
}

#[test]
fn a_sidecar_opens_only_for_its_own_table() {
    let (folder, options) = (tempdir().unwrap(), stock(""));
    let [one, other] = ["one.sst", "other.sst"].map(|name| {
        write_even(&options, &folder.path().join(name), 0..200);
        Sst::open(folder.path().join(name)).unwrap()
    });
    let sidecar = one.write_sidecar(Policy::default()).unwrap();
    fs::copy(one.sidecar_path(), other.sidecar_path()).unwrap();
    assert_matches!(other.load_sidecar(), Err(Error::WrongSegment { .. }));
    assert_matches!(other.verify_sidecar(&sidecar), Err(Error::WrongSegment { .. }));
    assert_matches!(Filter::load(one.sidecar_path()), Err(Error::WrongSegment { .. }));

    let mut partial = Builder::new(Policy::default());
    partial.segment(one.info().segment.unwrap()).extend((0..100).map(key));
    assert_matches!(one.verify_sidecar(&partial.finish().unwrap()), Err(Error::KeysLost { .. }));

    let db = DB::open(&options, folder.path().join("db")).unwrap();
    db.ingest_external_file(vec![&one.info().path]).unwrap();
    Sst::open(&Sst::list(db.path()).unwrap()[0]).unwrap().verify_sidecar(&sidecar).unwrap();
}

#[test]
fn a_sidecar_never_replaces_its_table() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("table.segf");
    write_even(&stock(""), &path, 0..10);
    Sst::open(&path).unwrap().write_sidecar(Policy::default()).unwrap();
    assert_eq!(Sst::open(&path).unwrap().info().entries, 5);
}

#[test]
fn a_damaged_table_gives_an_error_or_a_whole_sidecar() {
    let (folder, options, mut random) = (tempdir().unwrap(), Options::default(), Random(1));
    let (path, mut writer) = (folder.path().join("table.sst"), SstFileWriter::create(&options));
    writer.open(&path).unwrap();
    (0..1000).for_each(|id| writer.put(key(id), random.below(u32::MAX).to_string()).unwrap());
    writer.finish().unwrap();
    let (whole, mut refused) = (fs::read(&path).unwrap(), 0);
    for round in 0..200 {
        let (mut bytes, at) = (whole.clone(), random.below(whole.len() as u32) as usize);
        match round % 4 {
            0 => bytes.truncate(at),
            // The footer and the properties.
            1 => bytes[whole.len() - 1 - at % 1200] ^= 1 << random.below(8),
            _ => bytes[at] ^= 1 << random.below(8),
        }
        fs::write(&path, bytes).unwrap();
        match Sst::open(&path).and_then(|table| table.build_sidecar(Policy::default())) {
            Ok(sidecar) => sidecar.verify_keys((0..1000).map(key)).unwrap(),
            Err(_) => refused += 1,
        }
    }
    assert!(refused > 180, "{refused}");
    assert_matches!(Sst::open(folder.path()), Err(Error::Invalid(_)));
    assert_matches!(Sst::open(folder.path().join("missing.sst")), Err(Error::Io { .. }));
}
