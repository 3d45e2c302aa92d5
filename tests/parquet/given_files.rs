//! A list of immutable files in place of a listing.

use std::fs;

use segfilter::parquet::{Doubt, Index, Location, Predicate};

use crate::support::{Lake, summary};

#[test]
fn only_the_given_files_count_and_known_ones_are_not_touched() {
    let lake = Lake::new();
    for (name, id) in [("a", 1), ("b", 2), ("dead", 2), ("later", 3)] {
        lake.write_ids(name, &[&[id], &[9]]);
    }
    fs::write(lake.path("rows.orc"), "ORC, not Parquet").unwrap();
    assert_eq!(lake.indexer(&["id"]).files(["b", "a", "b"]).run().unwrap().indexed, 2);
    let index = Index::folder(lake.data()).unwrap();
    let snapshot = index.files(["later", "b", "missing", "rows.orc"]).unwrap();
    let pruning = snapshot.prune_exactly(&Predicate::is_in("id", [1, 2])).unwrap();
    assert_eq!(summary(&pruning), "b:0 later:0,1 missing:all rows.orc:all");
    assert_eq!((pruning.files, pruning.candidates[1].doubt), (4, Some(Doubt::New)));

    fs::remove_file(lake.path("b")).unwrap();
    let report = lake.indexer(&[]).files(["b", "later", "rows.orc"]).run().unwrap();
    assert_eq!((report.indexed, report.unchanged, report.removed, report.unreadable.len()), (1, 1, 1, 1));
    let index = Index::folder(lake.data()).unwrap();
    assert_eq!(
        summary(&index.files(["b", "later"]).unwrap().prune(&Predicate::range("id", 2..3)).unwrap()),
        "b:0"
    );
    assert!(index.files(["../a"]).unwrap_err().to_string().contains("not a path below"));
}

#[cfg(unix)]
#[test]
fn a_file_may_be_named_in_any_way_that_leads_into_the_folder() {
    let lake = Lake::new();
    let (data, whole) = (Location::parse(lake.data()).unwrap(), lake.path("k=1/a b").display().to_string());
    let url = format!("file://{}", whole.replace(' ', "%20"));
    for name in ["k=1/a b", "./k=1/a b", &whole, &url, &url.replace("file://", "file:")] {
        assert_eq!(data.relative_name(name).unwrap(), "k=1/a b", "{name}");
    }
    assert!(data.relative_name("/elsewhere/a").is_err() && data.relative_name("s3://lake/a").is_err());
}
