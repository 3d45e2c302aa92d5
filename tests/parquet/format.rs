//! What is stored is what `formats/parquet-index.md` says.

use segfilter::catalog::Catalog;
use segfilter::parquet::ColumnType;
use serde_json::{Value, json};

use crate::support::Lake;

#[test]
fn the_hashes_are_those_in_the_specification() {
    let specification = include_str!("../../formats/parquet-index.md");
    let examples =
        specification.split_once("## Examples").unwrap().1.lines().filter(|line| line.contains("`0x"));
    let mut count = 0;
    for line in examples {
        let cells: Vec<_> = line.split('`').skip(1).step_by(2).collect();
        let number = |cell: &str| u64::from_str_radix(&cell[2..], 16).unwrap();
        let column_type = ColumnType::from_notation(number(cells[0]) as u16).unwrap();
        assert_eq!(column_type.key_of_printed(cells[1]).unwrap().to_bits(), number(cells[2]), "{line}");
        count += 1;
    }
    assert_eq!(count, 11);
}

#[test]
fn each_notation_names_one_type() {
    for notation in 0..=u16::MAX {
        assert!(ColumnType::from_notation(notation).is_none_or(|own| own.to_notation() == notation));
    }
}

#[test]
fn the_file_table_is_as_specified() {
    let lake = Lake::new();
    lake.write_ids("k=1/a", &[&[1], &[2]]);
    lake.index(&["ID"]);
    let catalog = Catalog::open(lake.index_path()).unwrap();
    let table: Value =
        serde_json::from_slice(catalog.attachment().strip_prefix(b"SEGFPQ\x01\0").unwrap()).unwrap();
    let file = segfilter::parquet::Folder::new(lake.data()).unwrap().file("k=1/a").unwrap();
    let content = json!({"indexed": {"first": 0, "row_groups": 2, "shape": 0}});
    let wanted = json!({
        "columns": ["id"],
        "shapes": [[{"name": "id", "type": 0x34C0}]],
        "files": [{"path": "k=1/a", "size": file.size, "identity": file.identity, "content": content}],
    });
    assert_eq!(table, wanted);
}
