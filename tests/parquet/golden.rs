//! Indexes that earlier releases wrote. `formats/parquet-index.md` says how they were made.

use std::assert_matches;
use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use segfilter::catalog::{self, Catalog};
use segfilter::parquet::{Bytes, ColumnType, Index, Indexer, Predicate, Source, SourceFile};
use segfilter::{Error, Result};

use crate::support::summary;

fn golden(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("formats/golden/parquet").join(name)
}

/// The data files, with the identities that they had when version 1 was made.
struct Data;

impl Source for Data {
    fn location(&self) -> String {
        "golden".into()
    }

    fn list(&self) -> Result<Vec<SourceFile>> {
        let catalog = Catalog::open(golden("index-1"))?;
        let table: serde_json::Value = serde_json::from_slice(&catalog.attachment()[8..]).unwrap();
        let file = |own: &serde_json::Value| {
            SourceFile::new(
                own["path"].as_str().unwrap(),
                own["size"].as_u64().unwrap(),
                own["identity"].as_str().unwrap(),
            )
        };
        Ok(table["files"].as_array().unwrap().iter().map(file).collect())
    }

    fn read(&self, file: &SourceFile, range: Range<u64>) -> Result<Bytes> {
        Ok(Bytes::from(fs::read(golden("data").join(&file.path))?)
            .slice(range.start as usize..range.end as usize))
    }
}

#[track_caller]
fn check(path: &Path, cases: &[(&str, &str)]) {
    let index = Index::open(Arc::new(Data), Arc::new(catalog::Folder::new(path))).unwrap();
    for (sql, wanted) in cases {
        let kept = summary(&index.prune(&Predicate::parse(sql).unwrap()).unwrap());
        assert_eq!(kept.replace("part=", "").replace("/a.parquet", ""), *wanted, "{sql}");
    }
}

const IN_EVERY_VERSION: &[(&str, &str)] = &[
    ("id = 12", "1:1"),
    ("id BETWEEN 13 AND 20", "1:1 2:0"),
    ("name IS NULL", "1:1"),
    ("name = 'name number 22 in this lake' OR day = '2023-12-19'", "1:0 2:1"),
    ("part = 2", "2:0,1"),
];
const IN_VERSION_2: &[(&str, &str)] =
    &[("id > 21", "2:1"), ("day = '0001-01-01'", "2:0"), ("at = '1970-01-01 00:00:11'", "1:0")];

#[test]
fn version_1_prunes_rightly_and_is_upgraded_with_its_settings() {
    let all = "1:0,1 2:0,1";
    check(&golden("index-1"), IN_EVERY_VERSION);
    check(
        &golden("index-1"),
        &[("id > 21", all), ("day = '0001-01-01'", "2:0,1"), ("at = '1970-01-01 00:00:11'", all)],
    );
    let key = ColumnType::Date.key(&"2023-12-19".into()).unwrap();
    assert_matches!(
        Catalog::open(golden("index-1")).unwrap().candidates_of_any(&[key]),
        Err(Error::Mismatch(_))
    );

    let copy = tempfile::tempdir().unwrap();
    for file in fs::read_dir(golden("index-1")).unwrap().map(Result::unwrap) {
        fs::write(copy.path().join(file.file_name()), fs::read(file.path()).unwrap()).unwrap();
    }
    let report = Indexer::new(Arc::new(Data), Arc::new(catalog::Folder::new(&copy))).run().unwrap();
    assert!(report.rebuilt && report.columns == ["id", "name", "day", "at"]);
    assert_eq!(Catalog::open(&copy).unwrap().target_false_candidates(), 1e-5);
    check(copy.path(), &[IN_EVERY_VERSION, IN_VERSION_2].concat());
}

#[test]
fn version_2_prunes() {
    let nested =
        [("'t21' IN tags", "2:0"), ("m['k'] = 13", "1:1"), ("name LIKE '%number 10 in this la%'", "1:0")];
    check(&golden("index-2"), &[IN_EVERY_VERSION, IN_VERSION_2, &nested].concat());
}
