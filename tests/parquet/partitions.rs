//! Folders such as `day=2024-03-06`.

use segfilter::parquet::{Index, Indexer, Predicate};

use crate::support::{Lake, expect, ints, summary};

/// A file in a folder for each value of `k`. `kept` then gives their positions.
#[track_caller]
fn check(values: &[&str], cases: &[(&str, &[usize])]) {
    let lake = Lake::new();
    values.iter().for_each(|value| lake.write_ids(&format!("k={value}/f"), &[&[1]]));
    lake.index(&["id"]);
    for (sql, wanted) in cases {
        let kept = lake.prune(sql).unwrap().candidates;
        let is_kept = |&at: &usize| kept.iter().any(|file| file.path == format!("k={}/f", values[at]));
        assert_eq!(&Vec::from_iter((0..values.len()).filter(is_kept)), wanted, "{sql}");
    }
}

#[test]
fn dates_prune_and_nulls_are_null() {
    check(
        &["2024-03-05", "2024-03-06", "2024-03-09", "__HIVE_DEFAULT_PARTITION__", "2024-3-6"],
        &[
            ("k = '2024-03-06'", &[1, 4]),
            ("t.k = DATE '2024-03-06' AND id = 1", &[1, 4]),
            ("k BETWEEN '2024-03-06' AND '2024-03-10'", &[1, 2, 4]),
            ("k < '2024-03-06'", &[0, 4]),
            ("k LIKE '2024-03-09%'", &[2, 4]),
            ("k IS NULL", &[3, 4]),
            ("k = '2024-03-05' OR id = 2", &[0, 4]),
        ],
    );
}

#[test]
fn numbers_are_numbers_and_text() {
    check(
        &["7", "007", "10", "9", "7.0", "1e1", "NULL"],
        &[
            ("k = 7", &[0, 1, 4, 5]),
            ("k = '7'", &[0, 1, 4, 5]),
            ("k > 9", &[2, 5, 6]),
            ("k > '8'", &[2, 3, 5, 6]),
            ("k = 'x'", &[5]),
        ],
    );
}

#[test]
fn escapes_are_read_in_every_engines_way() {
    check(
        &["New%20York", "caf%C3%A9", "a+b", "2024-03", "2024-04", ""],
        &[
            ("k = 'New York'", &[0]),
            ("k = 'New%20York'", &[0]),
            ("k IN ('café', 'a+b')", &[1, 2]),
            ("k = 'cafÃ©'", &[1]),
            ("k = 'a b'", &[]),
            ("k = '2024-03'", &[3]),
            ("k LIKE '%York'", &[0]),
            ("k IS NULL OR k = ''", &[5]),
            ("k <> 'a+b'", &[0, 1, 3, 4, 5]),
        ],
    );
}

#[test]
fn a_stored_column_counts_only_where_it_contradicts_its_folder() {
    let lake = Lake::new();
    for (path, k) in [("k=1/agrees", 1), ("k=5/contradicts", 9), ("loose", 3)] {
        lake.write(path, "required int64 id; required int64 k;", &[vec![ints([1]), ints([k])]]);
    }
    lake.index(&["id"]);
    expect(
        &lake,
        &[("k = 7", "k=5/contradicts:0 loose:0"), ("k = 1", "k=1/agrees:0 k=5/contradicts:0 loose:0")],
    );
    lake.index(&["k"]);
    let both = "k=5/contradicts:0 loose:0";
    expect(&lake, &[("k = 7", "loose:0"), ("k = 5", both), ("k = 9", both)]);
}

#[test]
fn a_folder_above_the_root_is_a_partition_to_some_engines_only() {
    let lake = Lake::new();
    lake.write_ids("id=5/a", &[&[9]]);
    Indexer::folder(lake.path("id=5")).unwrap().columns(["id"]).run().unwrap();
    let index = Index::folder(lake.path("id=5")).unwrap();
    let kept = |id| summary(&index.prune(&Predicate::equals("id", id)).unwrap());
    assert_eq!([kept(5), kept(9), kept(7)], ["a:0", "a:0", ""]);
}

#[test]
fn a_subfolder_uses_the_index_above_it() {
    let lake = Lake::new();
    for (path, id) in [("d=1/h=1/a", 1), ("d=1/h=2/a", 2), ("d=10/h=1/a", 1), ("raw/a", 1)] {
        lake.write_ids(path, &[&[id], &[7]]);
    }
    lake.indexer(&["id"]).exclude(["raw"]).run().unwrap();
    lake.write_ids("d=1/h=2/new", &[&[3]]);
    let kept = |folder, sql| {
        summary(&Index::folder(lake.path(folder)).unwrap().prune(&Predicate::parse(sql).unwrap()).unwrap())
    };
    assert_eq!(kept("d=1", "id = 1"), "h=1/a:0 h=2/new:0");
    assert_eq!(kept("d=1/h=1/../h=2", "id = 7 AND d = 1"), "a:1 new:0");
    assert!(Index::folder(lake.path("raw")).unwrap_err().to_string().contains("no index"));
}
