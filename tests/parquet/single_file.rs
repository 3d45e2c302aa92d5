//! A filter from one column, and the filters that a file came with.

use std::assert_matches;

use parquet::file::properties::WriterProperties;
use segfilter::catalog::Catalog;
use segfilter::parquet::{ColumnType, ParquetFile};
use segfilter::{Builder, Error, Policy};

use crate::support::Cell::{Float, Null};
use crate::support::{Lake, ints};

#[test]
fn a_column_becomes_a_filter_that_reads_printed_values() {
    let lake = Lake::new();
    let prices =
        |cents: std::ops::Range<u32>| cents.map(|cents| Float(f64::from(cents) / 100.0)).chain([Null]);
    lake.write(
        "a",
        "optional float price;",
        &[vec![prices(0..600).collect()], vec![prices(400..1000).collect()]],
    );
    let file = ParquetFile::open(lake.path("a")).unwrap();
    let mut builder = Builder::new(Policy::default());
    assert!(file.add_column("cost", &mut builder).unwrap_err().to_string().contains("\"price\""));
    let column_type = file.add_column("Price", &mut builder).unwrap();
    assert_eq!(column_type, ColumnType::Float { precision: 24 });
    let filter = builder.finish().unwrap();
    assert_eq!(filter.key_count(), 1000);
    let has = |cents: &u32| {
        filter.may_contain_hash(
            column_type.key_of_printed(&format!("{}.{:02}", cents / 100, cents % 100)).unwrap(),
        )
    };
    assert_eq!((0..1000).filter(has).count(), 1000);
    assert!((1000..2000).filter(has).count() < 30);
}

#[test]
fn embedded_filters_are_listed() {
    let lake = Lake::new();
    let properties = WriterProperties::builder().set_column_bloom_filter_enabled("b".into(), true).build();
    let groups = vec![vec![ints(0..1000), ints(0..1000)]; 2];
    lake.write_with("a", "required int32 a; required int32 b;", &groups, properties);
    let filters = ParquetFile::open(lake.path("a")).unwrap().embedded_filters().unwrap();
    let found: Vec<_> =
        filters.iter().map(|filter| (filter.row_group, &*filter.column, filter.values)).collect();
    assert_eq!(found, [(0, "b", 1000), (1, "b", 1000)]);
    assert!(filters[0].bytes > 500 && filters[0].offset + filters[0].bytes <= filters[1].offset);
}

#[test]
fn one_builder_takes_several_columns_only_if_one_type_holds_them() {
    let lake = Lake::new();
    let fields = "required int64 big; required int32 price (DECIMAL(9,2)); required double real; required float short;";
    lake.write("a", fields, &[vec![ints([7]), ints([850]), vec![Float(0.1)], vec![Float(0.1)]]]);
    let file = ParquetFile::open(lake.path("a")).unwrap();
    let mut builder = Builder::new(Policy::default());
    file.add_column("big", &mut builder).unwrap();
    assert_matches!(file.add_column("real", &mut builder), Err(Error::Mismatch(_)));
    file.add_column("price", &mut builder).unwrap();
    let filter = builder.finish().unwrap();
    let common = ColumnType::from_notation(filter.notation()).unwrap();
    assert!(["7", "8.5"].iter().all(|text| filter.may_contain_hash(common.key_of_printed(text).unwrap())));
    assert_eq!(filter.key_count(), 2);

    file.add_column("real", &mut builder).unwrap();
    assert_matches!(file.add_column("short", &mut builder), Err(Error::Mismatch(_)));
}

#[test]
fn a_column_that_fails_halfway_gives_no_filter() {
    let lake = Lake::new();
    let properties = WriterProperties::builder().set_dictionary_enabled(false).build();
    lake.write_with("a", "required int64 id;", &[vec![ints(0..500)], vec![ints(500..1000)]], properties);
    let mut bytes = std::fs::read(lake.path("a")).unwrap();
    bytes[4000..4100].fill(0xFF);
    std::fs::write(lake.path("a"), bytes).unwrap();
    let mut builder = Builder::new(Policy::default());
    assert!(ParquetFile::open(lake.path("a")).unwrap().add_column("id", &mut builder).is_err());
    assert!(builder.len() > 400 && builder.finish().unwrap_err().to_string().contains("only a part"));
}

#[test]
fn an_index_cannot_be_probed_with_a_filters_keys() {
    let lake = Lake::new();
    lake.write_ids("a", &[&[7]]);
    lake.index(&["id"]);
    let key = ColumnType::Number { whole: 19, scale: 0 }.key(&7.into()).unwrap();
    let probed = Catalog::open(lake.index_path()).unwrap().candidates_of_any(&[key]);
    assert_matches!(probed, Err(Error::Mismatch(_)));
}
