//! A filter from one column, and the filters that a file came with.

use parquet::file::properties::WriterProperties;
use segfilter::parquet::{ColumnType, ParquetFile};
use segfilter::{Builder, Policy};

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
