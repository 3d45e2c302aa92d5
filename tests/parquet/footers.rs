//! What a footer says of a column, and footers that need mending.

use std::fs;

use parquet::file::properties::WriterProperties;
use segfilter::parquet::ParquetFile;
use segfilter::{Builder, Error, Policy};
use serde_json::{Value, json};

use crate::support::Cell::{Bytes, Null};
use crate::support::{Lake, expect, ints, text};

const SPARK_SCHEMA: &str = "org.apache.spark.sql.parquet.row.metadata";

fn spark(own_type: Value, metadata: Value) -> String {
    let fields =
        [json!({"name": "x", "type": own_type, "metadata": metadata}), json!({"name": "id", "type": "long"})];
    json!({"type": "struct", "fields": fields}).to_string()
}

/// Whether the text column `x`, and the plain column beside it, prune under this footer.
fn prunes(key: &str, value: &str) -> [bool; 2] {
    let lake = Lake::new();
    let fields = "optional binary x (STRING); required int64 id;";
    lake.write_footer("a", fields, vec![vec![text("A")], ints([1])], &[(key, value)]);
    lake.index(&["x", "id"]);
    let built =
        ParquetFile::open(lake.path("a")).unwrap().add_column("x", &mut Builder::new(Policy::default()));
    let prunes = ["x = 'a'", "id = 2"].map(|sql| lake.kept(sql).is_empty());
    assert_eq!(
        (matches!(built, Err(Error::Unsupported(_))), lake.kept("x IS NULL")),
        (!prunes[0], String::new())
    );
    prunes
}

#[test]
fn a_column_prunes_only_if_all_that_is_said_of_it_is_understood() {
    let (both, other, neither) = ([true; 2], [false, true], [false; 2]);
    let pandas = |numpy: &str| json!({"index_columns": [], "columns": [{"name": "x", "field_name": "x", "numpy_type": numpy}]});
    for (key, value, wanted) in [
        ("owner", r#"{"x": "a label"}"#.into(), both),
        (SPARK_SCHEMA, spark(json!("string"), json!({"comment": "a label"})), both),
        (SPARK_SCHEMA, spark(json!("string"), json!({"__CHAR_VARCHAR_TYPE_STRING": "varchar(9)"})), both),
        (SPARK_SCHEMA, spark(json!("string"), json!({"__CHAR_VARCHAR_TYPE_STRING": "char(9)"})), other),
        (SPARK_SCHEMA, spark(json!("string"), json!({"__COLLATIONS": {"x": "spark.UTF8_LCASE"}})), other),
        (SPARK_SCHEMA, spark(json!("string"), json!({"__NOT_YET_INVENTED": 1})), other),
        (SPARK_SCHEMA, spark(json!("string collate UTF8_LCASE"), json!({})), other),
        (SPARK_SCHEMA, spark(json!({"type": "udt", "sqlType": "string"}), json!({})), other),
        (SPARK_SCHEMA, "not JSON".into(), neither),
        ("org.apache.spark.notYetInvented", String::new(), neither),
        ("ARROW:schema", "AAAA".into(), neither),
        ("pandas", pandas("object").to_string(), both),
        ("pandas", pandas("interval[int64, right]").to_string(), other),
        ("geo", json!({"columns": {"x": {"encoding": "WKT"}}}).to_string(), other),
    ] {
        assert_eq!(prunes(key, &value), wanted, "{key}: {value}");
    }
}

#[test]
fn only_early_dates_suffer_from_the_julian_calendar() {
    let lake = Lake::new();
    let version = "org.apache.spark.version";
    let legacy = [(version, "3.5.0"), ("org.apache.spark.legacyDateTime", "")];
    let write =
        |name, days, pairs| lake.write_footer(name, "required int32 d (DATE);", vec![ints([days])], pairs);
    write("legacy", -719_164, &legacy);
    write("legacy, but modern days", 19_723, &legacy);
    write("new", -719_164, &legacy[..1]);
    write("old", -719_164, &[(version, "2.4.8")]);
    lake.index(&["d"]);
    expect(
        &lake,
        &[
            ("d = '0001-01-01'", "legacy:0 old:0"),
            ("d = '2024-01-01'", "legacy, but modern days:0"),
            ("d > '2025-01-01'", ""),
        ],
    );
    let builds = |name| {
        ParquetFile::open(lake.path(name))
            .unwrap()
            .add_column("d", &mut Builder::new(Policy::default()))
            .is_ok()
    };
    assert_eq!(["legacy", "legacy, but modern days", "new"].map(builds), [false, true, true]);
}

#[test]
fn a_range_index_keeps_only_its_own_file() {
    let lake = Lake::new();
    let pandas = json!({"index_columns": [{"kind": "range", "name": "id", "start": 1, "stop": 4, "step": 1}], "columns": []});
    lake.write_footer(
        "range",
        "required int32 v;",
        vec![ints([0, 0, 0])],
        &[("pandas", &pandas.to_string())],
    );
    lake.write_ids("stored", &[&[10]]);
    lake.index(&["id"]);
    expect(&lake, &[("id = 2", "range:0"), ("id > 5", "range:0 stored:0")]);
}

#[test]
fn a_column_renamed_under_its_field_id_is_kept_or_found() {
    let lake = Lake::new();
    lake.write("new", "required int64 user_id = 1;", &[vec![ints([8])]]);
    lake.write("old", "required int64 uid = 1;", &[vec![ints([7])], vec![ints([6])]]);
    lake.write("other", "required int64 n = 2;", &[vec![ints([7])]]);
    lake.write("without ids", "required int64 uid;", &[vec![ints([5])]]);
    lake.index(&["user_id"]);
    expect(&lake, &[("user_id = 7", "old:0,1"), ("user_id = 8", "new:0 old:0,1")]);
    lake.indexer(&[]).field_id("user_id", 1).alias("user_id", "uid").run().unwrap();
    expect(
        &lake,
        &[
            ("user_id = 7", "old:0"),
            ("user_id < 6 AND user_id > 0", "without ids:0"),
            ("user_id IS NULL", "other:0"),
        ],
    );
    assert!(lake.indexer(&[]).field_id("n", 2).run().unwrap_err().to_string().contains("not indexed"));
}

/// Replaces the last occurrence of some bytes in a file's footer, and sets the footer's length.
fn edit_footer(lake: &Lake, name: &str, old: &[u8], new: &[u8]) {
    let mut bytes = fs::read(lake.path(name)).unwrap();
    let end = bytes.len() - 8;
    let len = u32::from_le_bytes(bytes[end..end + 4].try_into().unwrap()) as usize + new.len() - old.len();
    bytes[end..end + 4].copy_from_slice(&(len as u32).to_le_bytes());
    let at = bytes.windows(old.len()).rposition(|own| own == old).unwrap();
    bytes.splice(at..at + old.len(), new.iter().copied());
    fs::write(lake.path(name), bytes).unwrap();
}

#[test]
fn footers_that_other_readers_take_are_mended() {
    let lake = Lake::new();
    let fields = "required int64 id; required fixed_len_byte_array(3) s; optional int32 none;";
    let write = |name, id, writer: &str, has_dictionary| {
        let properties =
            WriterProperties::builder().set_created_by(writer.into()).set_dictionary_enabled(has_dictionary);
        lake.write_with(
            name,
            fields,
            &[vec![ints([id]), vec![Bytes(b"ab\0".into())], vec![Null]]],
            properties.build(),
        );
    };
    // A schema element's name is its fourth field, and its converted type its sixth.
    write("fixed text", 1, "fastparquet", false);
    edit_footer(&lake, "fixed text", b"\x18\x01s\0", b"\x18\x01s\x25\0\0");
    write("null type", 2, "parquet-cpp", false);
    edit_footer(&lake, "null type", b"\x18\x04none\0", b"\x18\x04none\x25\x30\0");
    // The first chunk's data is at 4, and its statistics come three fields later.
    write("offset 0", 3, "any", false);
    edit_footer(&lake, "offset 0", b"\x26\x08\x3C", b"\x26\x08\x26\0\x1C");
    write("short chunks", 4, "parquet-mr version 1.2.8", true);
    let metadata = parquet::file::metadata::ParquetMetaDataReader::new()
        .parse_and_finish(&fs::File::open(lake.path("short chunks")).unwrap());
    let len = 2 * metadata.unwrap().row_group(0).column(0).compressed_size() as u8;
    edit_footer(
        &lake,
        "short chunks",
        &[0x16, len, 0x16, len, 0x26, 0x34],
        &[0x16, len, 0x16, len - 28, 0x26, 0x34],
    );

    assert_eq!(lake.index(&["id", "s", "none"]).unreadable, []);
    expect(
        &lake,
        &[
            ("id IN (1, 3) AND s = 'ab'", "fixed text:0 offset 0:0"),
            ("id IN (2, 4) AND none IS NULL", "null type:0 short chunks:0"),
        ],
    );
}

#[test]
fn what_cannot_be_mended_is_unsupported_and_encryption_is_named() {
    let lake = Lake::new();
    for name in ["encrypted", "good", "strange"] {
        lake.write_ids(name, &[&[1]]);
    }
    edit_footer(&lake, "strange", b"\x18\x02id\0", b"\x18\x02id\x25\x7E\0");
    // The footer is plain, and ends with the algorithm by which the pages are not.
    let mut bytes = fs::read(lake.path("encrypted")).unwrap();
    bytes[4..12].fill(0xFF);
    fs::write(lake.path("encrypted"), bytes).unwrap();
    edit_footer(&lake, "encrypted", b"\x1C\0\0\0", b"\x1C\0\0\x1C\x1C\0\0\0");
    let unreadable = lake.index(&["id"]).unreadable;
    assert_eq!(unreadable[0], ("encrypted".into(), "unsupported: it is encrypted".into()));
    assert!(unreadable.len() == 2 && unreadable[1].1.starts_with("unsupported: "), "{unreadable:?}");
}
