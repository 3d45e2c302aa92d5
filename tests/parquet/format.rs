//! What is stored is what `formats/parquet-index.md` says.

use segfilter::catalog::Catalog;
use segfilter::parquet::{ColumnType, Folder};
use serde_json::{Value, json};
use xxhash_rust::xxh3::xxh3_64;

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
    lake.write_ids("k=1/a", &[&[1], &[-2, 300]]);
    lake.write_ids("k=1/b", &[]);
    lake.indexer(&["ID"]).threads(1).run().unwrap();
    let catalog = Catalog::open(lake.index_path()).unwrap();
    let body = catalog.attachment().strip_prefix(b"SEGFPQ\x02\0").unwrap();
    let len = usize::from(body[0] & 0x7F) + 128 * usize::from(body[1]);
    let (head, entries) = body[2..].split_at(len);
    let columns = json!([{"name": "id", "values": true, "substrings": false}]);
    let schema = serde_json::from_slice::<Value>(head).unwrap()["shapes"][0]["schema"].as_u64().unwrap();
    let wanted = json!({
        "settings": {"columns": columns, "substring_length": 16, "excluded": []},
        "shapes": [{"columns": [{"name": "id", "layout": {"flat": {"type": 0x34C0, "required": true}}}], "schema": schema}],
        "bounds_ends": [17],
    });
    assert_eq!(serde_json::from_slice::<Value>(head).unwrap(), wanted);

    let version = |path| {
        let file = Folder::new(lake.data()).unwrap().file(path).unwrap();
        xxh3_64(file.identity.as_bytes()).wrapping_add(file.size).to_le_bytes()
    };
    let first = [&[0, 5], &b"k=1/a"[..], &version("k=1/a"), &[2, 0, 2]].concat();
    let second = [&[4, 1], &b"b"[..], &version("k=1/b"), &[2, 2, 0]].concat();
    assert_eq!(entries, [&[2], &first[..], &second].concat());

    let bounds = catalog.attached_file("bounds").unwrap().read(&[0..8, 8..17]).unwrap();
    assert_eq!(bounds, [&[7, 8, 1, 0, 1, 2, 1, 2][..], &[8, 8, 2, 0, 1, 3, 2, 0x58, 2]]);
    assert_eq!(catalog.attached_file("digests").unwrap().len(), 32);
}
