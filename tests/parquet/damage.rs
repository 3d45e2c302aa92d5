//! Damage is an error or a candidate, never a lost row.

use std::assert_matches;
use std::fs;

use segfilter::Error;
use segfilter::catalog::{Catalog, Update};
use segfilter::parquet::{Doubt, ParquetFile};
use segfilter::scheme::IndexedColumns;

use crate::support::Cell::Null;
use crate::support::{Lake, ints, random, summary, text};

#[test]
fn an_unreadable_file_is_reported_and_stays_a_candidate() {
    let lake = Lake::new();
    lake.write_ids("good", &[&[1]]);
    let good = fs::read(lake.path("good")).unwrap();
    let mut bad_page = good.clone();
    bad_page[4..12].fill(0xFF);
    let encrypted = [&good[..good.len() - 1], b"E"].concat();
    let files =
        [("cut", &good[..60]), ("empty.parquet", &[]), ("encrypted", &encrypted), ("page", &bad_page)];
    for (name, bytes) in files {
        fs::write(lake.path(name), bytes).unwrap();
    }
    for _ in 0..2 {
        let unreadable = lake.index(&["id"]).unreadable;
        assert!(unreadable.iter().map(|(name, _)| name).eq(files.iter().map(|(name, _)| name)));
        assert_eq!(unreadable[2].1, "unsupported: it is encrypted");
    }
    let pruning = lake.prune("id = 2").unwrap();
    assert_eq!(summary(&pruning), "cut:all empty.parquet:all encrypted:all page:0");
    assert!(pruning.candidates.iter().all(|file| file.doubt == Some(Doubt::Unreadable)));
}

#[test]
fn mutated_data_files_never_stop_a_run() {
    let lake = Lake::new();
    let group = vec![ints(0..20), [vec![Null], vec![text("a"); 19]].concat()];
    let fields = "required int64 id; optional group s { optional binary t (STRING); }";
    let schema = r#"{"fields": [{"name": "id", "type": "long"}, {"name": "s", "type": {"type": "struct", "fields": []}}]}"#;
    let footer = [
        ("org.apache.spark.sql.parquet.row.metadata", schema),
        ("pandas", r#"{"columns": [], "index_columns": []}"#),
    ];
    lake.write_footer("good", fields, group, &footer);
    let (good, mut next) = (fs::read(lake.path("good")).unwrap(), random(2));
    for number in 0..1000 {
        let mut bytes = good.clone();
        bytes[next(good.len())] ^= 1 << next(8);
        fs::write(lake.path(&format!("{number}.parquet")), bytes).unwrap();
    }
    let report = lake.index(&["id", "s.t"]);
    assert!(report.indexed > 100 && report.unreadable.len() > 100, "{}", report.indexed);
    let kept = lake.prune("id = 7").unwrap().candidates;
    for path in report.unreadable.iter().map(|(path, _)| path.as_str()).chain(["good"]) {
        assert!(kept.iter().any(|file| file.path == path), "{path}");
    }
    for (path, _) in &report.unreadable {
        let read = |file: ParquetFile| file.embedded_filters().and_then(|_| file.read_column("id", |_| {}));
        let _ = ParquetFile::open(lake.path(path)).and_then(read);
    }
}

#[test]
fn a_damaged_index_is_an_error_until_it_is_rebuilt() {
    let lake = Lake::new();
    lake.write_ids("a", &[&[1], &[2]]);
    lake.index(&["id"]);
    let mut refused = 0;
    for entry in fs::read_dir(lake.index_path()).unwrap() {
        let path = entry.unwrap().path();
        let good = fs::read(&path).unwrap();
        for at in (0..good.len()).step_by(good.len() / 500 + 1) {
            let mut flipped = good.clone();
            flipped[at] ^= 1 << (at % 8);
            for bytes in [&flipped, &good[..at]] {
                fs::write(&path, bytes).unwrap();
                match lake.prune("id = 2 AND id > 1") {
                    Ok(pruning) => assert_eq!(summary(&pruning), "a:1"),
                    Err(_) => refused += 1,
                }
            }
        }
        fs::write(&path, good).unwrap();
    }
    assert!(refused > 400, "{refused}");
    for entry in
        fs::read_dir(lake.index_path()).unwrap().filter(|entry| entry.as_ref().unwrap().file_name() != "lock")
    {
        let path = entry.unwrap().path();
        let good = fs::read(&path).unwrap();
        let mut flipped = good.clone();
        flipped[good.len() / 2] ^= 1;
        fs::write(&path, flipped).unwrap();
        assert_matches!(lake.indexer(&[]).run(), Err(Error::Damaged(_)), "{path:?}");
        fs::write(&path, good).unwrap();
    }
    fs::write(lake.index_path().join("manifest"), "garbage").unwrap();
    assert!(lake.indexer(&["id"]).run().is_err());
    lake.indexer(&["id"]).rebuild(true).run().unwrap();
    assert_eq!(lake.kept("id = 2"), "a:1");
}

#[test]
fn mutated_file_tables_never_panic() {
    let lake = Lake::new();
    lake.write_ids("a", &[&[1], &[2]]);
    lake.write("b", "required int32 other;", &[vec![ints([1])]]);
    lake.index(&["id", "other"]);
    let good = Catalog::open(lake.index_path()).unwrap().attachment().to_vec();
    let prune_with = |table: Vec<u8>| {
        let mut update = Update::<IndexedColumns>::begin(lake.index_path()).unwrap();
        update.set_attachment(table);
        update.commit().unwrap();
        lake.prune("id = 2 OR other IS NULL OR id > 1")
    };
    let digits: Vec<_> =
        (8..good.len()).filter(|&at| good[at].is_ascii_digit() && good[at - 1] == b':').collect();
    let (mut next, mut opened) = (random(3), 0);
    for round in 0..300 {
        let mut table = good.clone();
        let at = if round % 2 == 0 { digits[next(digits.len())] } else { next(good.len()) };
        let replacements = ["", "1", "7", "null", "4294967295", "18446744073709551615"];
        if round % 3 == 0 {
            table.splice(at..=at, replacements[next(replacements.len())].bytes());
        } else {
            table[at] ^= 1 << next(if round % 2 == 0 { 2 } else { 8 });
        }
        opened += usize::from(prune_with(table).is_ok());
    }
    assert!((20..280).contains(&opened), "{opened}");
    assert_matches!(prune_with(b"SEGFPQ\x03\0".into()), Err(Error::NewerVersion(_)));
    assert_matches!(prune_with(Vec::new()), Err(Error::Mismatch(_)));
}

#[test]
fn mutated_lists_maps_and_bounds_never_panic() {
    let lake = Lake::new();
    let golden = concat!(env!("CARGO_MANIFEST_DIR"), "/formats/golden/parquet/data/part=1/a.parquet");
    let (good, mut next) = (fs::read(golden).unwrap(), random(4));
    for number in 0..600 {
        let mut bytes = good.clone();
        bytes[next(good.len())] ^= 1 << next(8);
        fs::write(lake.path(&format!("{number}.parquet")), bytes).unwrap();
    }
    let report = lake.indexer(&["tags", "m", "id"]).substrings(["name"]).run().unwrap();
    assert!(report.indexed > 100 && report.unreadable.len() > 50, "{}", report.indexed);

    let lake = Lake::new();
    fs::write(lake.path("a"), good).unwrap();
    lake.index(&["id", "name"]);
    let catalog = Catalog::open(lake.index_path()).unwrap();
    let file = catalog.attached_file("bounds").unwrap();
    let (good, mut refused) = (file.read(&[0..1, 1..file.len()]).unwrap().concat(), 0);
    for at in 0..good.len() {
        let (mut bytes, mut update) =
            (good.clone(), Update::<IndexedColumns>::begin(lake.index_path()).unwrap());
        bytes[at] ^= 1 << next(8);
        update.attach_file("bounds", bytes);
        update.commit().unwrap();
        refused += usize::from(lake.prune("id > 11 OR name < 'z'").is_err());
    }
    assert!(refused > 5, "{refused}");
}
