//! Every type and cast, in both directions: no row is lost, and absent values are really skipped.

use datafusion::arrow::array::{
    ArrayRef, FixedSizeBinaryArray, Float64Array, Int64Array, ListArray, MapBuilder, StringArray,
    StringBuilder, StructArray,
};
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::{DataType, Field, Int64Type, Schema};
use datafusion::parquet::data_type::Int96Type;
use datafusion::parquet::file::writer::SerializedFileWriter;
use datafusion::parquet::schema::parser::parse_message_type;
use datafusion::prelude::{ParquetReadOptions, SessionConfig};

use segfilter::parquet::Indexer;

use super::{Lake, Tables, array, count, explain, rows};

const FILES: i64 = 6;
const ROW_GROUPS: usize = 12;

fn convert(array: ArrayRef, data_type: &str) -> ArrayRef {
    cast(&array, &data_type.parse().unwrap()).unwrap()
}

type Text = fn(i64) -> String;

fn clock(number: i64) -> String {
    format!("10:{:02}:{:02}.250", number / 60, number % 60)
}

/// A column, its type, and the text of its value for each number from 0 to 239.
const COLUMNS: &[(&str, &str, Text)] = &[
    ("i8", "Int8", |n| (n - 120).to_string()),
    ("i32", "Int32", |n| (n * 1000 - 7).to_string()),
    ("i64", "Int64", |n| (n * 1_000_000_007).to_string()),
    ("u8", "UInt8", |n| (n + 15).to_string()),
    ("u32", "UInt32", |n| (4_294_967_295 - n).to_string()),
    ("u64", "UInt64", |n| (u64::MAX - n as u64).to_string()),
    ("f32", "Float32", |n| format!("{n}.5")),
    ("f64", "Float64", |n| format!("{n}.1")),
    ("small", "Decimal128(5, 2)", |n| format!("{n}.25")),
    ("large", "Decimal128(30, 4)", |n| format!("-{n}.5")),
    ("text", "Utf8", |n| format!("é\\{n:03}")),
    ("long", "LargeUtf8", |n| format!("{n:03}")),
    ("coded", "Dictionary(Int32, Utf8)", |n| format!("code {n}")),
    ("bytes", "Binary", |n| format!("b{n}")),
    ("day", "Date32", |n| format!("{}-02-28", 1900 + n)),
    ("hour", "Time64(µs)", clock),
    ("millis", "Timestamp(ms)", |n| format!("1969-12-31T{}", clock(n))),
    ("nanos", "Timestamp(ns)", |n| format!("2024-01-01T{}000001", clock(n))),
    ("zoned", "Timestamp(µs, \"+02:00\")", |n| format!("2024-01-01T{}Z", clock(n))),
];

/// Holds the even numbers below 240, scattered so that minima and maxima say little, and some nulls.
async fn tables(config: SessionConfig) -> (Lake, Tables) {
    let lake = Lake::new();
    for file in 0..FILES {
        let numbers =
            (0..20).map(|row| (row * FILES + file) * 2).map(|n| (n % 44 != 2).then_some(n * 49 % 240));
        let column = |&(name, data_type, text): &(&'static str, &str, Text)| {
            (name, convert(array(StringArray::from_iter(numbers.clone().map(|n| n.map(text)))), data_type))
        };
        let mut columns: Vec<_> = COLUMNS.iter().map(column).collect();
        let plain = array(Int64Array::from_iter(numbers.clone()));
        let fixed = numbers.clone().map(|n| n.map(|n| [0xFF, n as u8]));
        columns
            .push(("fixed", array(FixedSizeBinaryArray::try_from_sparse_iter_with_size(fixed, 2).unwrap())));
        columns.push(("s", array(StructArray::try_from(vec![("i32", plain.clone())]).unwrap())));
        columns.push(("unindexed", plain));
        lake.write(&format!("part={}/{file}.parquet", file % 2), columns);
    }
    lake.index(&COLUMNS.iter().map(|column| column.0).chain(["fixed", "s.i32"]).collect::<Vec<_>>());
    let options = ParquetReadOptions::default().table_partition_cols(vec![("part".into(), DataType::Int32)]);
    let tables = lake.tables(config, options).await;
    (lake, tables)
}

#[tokio::test]
async fn each_type_finds_its_row_and_skips_the_rest() {
    let (_lake, tables) = tables(SessionConfig::new()).await;
    let mut conditions = Vec::new();
    for (number, found) in [(100, 1), (101, 0)] {
        for (name, data_type, text) in COLUMNS {
            let value = text(number);
            conditions.push((format!("{name} = arrow_cast('{value}', '{data_type}')"), found));
            let is_number = data_type.parse::<DataType>().unwrap().is_numeric();
            let plain = if is_number { value } else { format!("'{value}'") };
            // DataFusion compares a decimal column with 1.5 as a float, unless told to parse it as a decimal.
            if !data_type.starts_with("Decimal") {
                conditions.push((format!("{plain} = {name}"), found));
            }
        }
        let [i8, i32, i64, u8] = [0, 1, 2, 3].map(|column| COLUMNS[column].2(number));
        let more = [
            format!("fixed = X'FF{number:02X}'"),
            format!("s.i32 = {number}"),
            format!("s.i32 IN ({number}, 1, 3, 5, 7)"),
            format!("i8 IN ({i8}, 300, 301, 302, NULL)"),
            format!("u8 IN ({u8}, -1, -2, -3)"),
            format!("i32 = {i32}.0"),
            format!("i64 = '{i64}'"),
            format!("i64 = CAST({i64} AS DECIMAL(25, 3))"),
            format!("TRY_CAST(i32 AS BIGINT) = {i32}"),
            format!("small = CAST({number}.25 AS DECIMAL(20, 9))"),
            format!("i32 = {i32} AND unindexed < 500"),
            format!("s.i32 BETWEEN {number} AND {number} + 0.5"),
            format!("s.i32 >= {number} AND s.i32 < {}", number + 1),
            format!("i32 = {i32} OR (text = 'é' AND unindexed < 500)"),
        ];
        conditions.extend(more.map(|condition| (condition, found)));
    }
    let mut faults = Vec::new();
    for (condition, found) in conditions {
        let sql = format!("SELECT unindexed, part FROM t WHERE {condition}");
        let rows = tables.agree(&sql).await.len();
        let plan = explain(&tables.indexed, &sql).await;
        if rows != found || count(&plan, "row_groups_skipped") < ROW_GROUPS - found - 2 {
            faults.push(format!("{condition} gave {rows} rows by {plan}"));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[tokio::test]
async fn seeded_conditions_give_the_stock_answers() {
    let mut seed = 7_u64;
    let mut below = move |bound: usize| {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (seed >> 33) as usize % bound
    };
    fn condition(below: &mut dyn FnMut(usize) -> usize, depth: u32) -> String {
        let (name, data_type, text) = COLUMNS[below(COLUMNS.len())];
        let values = [(); 6].map(|()| format!("arrow_cast('{}', '{data_type}')", text(below(240) as i64)));
        let (value, list) = (&values[0], values[..1 + below(6)].join(", "));
        let other =
            ["Int64", "Float32", "Float64", "Decimal128(20, 0)", "Utf8", "Date32", "Timestamp(s)"][below(7)];
        match below(if depth == 0 { 12 } else { 24 }) {
            0..2 => format!("{name} = {value}"),
            2 => format!("long LIKE '{}%'", below(24)),
            3..6 => format!("{name} IN ({list})"),
            6 => format!("{name} NOT IN ({list})"),
            7 => format!("{name} IS NULL"),
            8 => match below(6) {
                0 => format!("{name} BETWEEN {value} AND {}", values[1]),
                1 => format!("{name} IS NOT NULL"),
                sign => format!("{name} {} {value}", ["<", "<=", ">", ">="][sign - 2]),
            },
            9 => format!("part = {}", below(2)),
            10 | 11 => format!("arrow_try_cast({name}, '{other}') = arrow_try_cast({value}, '{other}')"),
            12 => format!("NOT ({})", condition(below, depth - 1)),
            13..17 => format!("({} AND {})", condition(below, depth - 1), condition(below, depth - 1)),
            _ => format!("({} OR {})", condition(below, depth - 1), condition(below, depth - 1)),
        }
    }
    let (mut with_rows, mut with_skips) = (0, 0);
    for pushdown in [false, true] {
        let config = SessionConfig::new().set_bool("datafusion.execution.parquet.pushdown_filters", pushdown);
        let (_lake, tables) = tables(config).await;
        for _ in 0..120 {
            let sql = format!("SELECT unindexed, part FROM t WHERE {}", condition(&mut below, 2));
            // Some of the casts do not exist.
            if rows(&tables.stock, &sql).await.is_ok() {
                with_rows += usize::from(!tables.agree(&sql).await.is_empty());
                with_skips +=
                    usize::from(count(&explain(&tables.indexed, &sql).await, "row_groups_skipped") > 0);
            }
        }
    }
    assert!(with_rows > 100 && with_skips > 60, "{with_rows} had rows, and {with_skips} skipped some");
}

#[tokio::test]
async fn values_that_a_cast_or_the_schema_changes_are_found() {
    let text = |value: &str| array(StringArray::from(vec![value]));
    let lake = Lake::new();
    let columns = vec![
        ("big", array(Int64Array::from(vec![(1 << 53) + 1]))),
        ("zero", array(Float64Array::from(vec![-0.0]))),
        ("nan", array(Float64Array::from(vec![f64::NAN]))),
        ("real", array(Float64Array::from(vec![1.6]))),
        ("digits", text("007")),
        ("price", convert(text("5.014"), "Decimal128(6, 3)")),
        ("at", convert(text("2024-01-01T10:00:00.000250"), "Timestamp(µs)")),
    ];
    let names: Vec<_> = columns.iter().map(|column| column.0).collect();
    lake.write("0.parquet", columns);
    lake.index(&names);

    let tables = lake.tables(SessionConfig::new(), ParquetReadOptions::default()).await;
    for condition in [
        "CAST(big AS DOUBLE) IN (9007199254740992e0, 1e0, 2e0, 3e0)",
        "zero IN (0.0, -0.0)",
        "nan = CAST('NaN' AS DOUBLE)",
        "CAST(real AS INT) = 1",
        "CAST(digits AS INT) = 7",
        "CAST(price AS DECIMAL(5, 2)) = CAST(5.01 AS DECIMAL(5, 2))",
        "CAST(at AS DATE) = '2024-01-01'",
    ] {
        assert_eq!(
            tables.agree(&format!("SELECT big FROM t WHERE {condition}")).await.len(),
            1,
            "{condition}"
        );
    }
    for (name, data_type, value) in [
        ("real", "Int32", "1"),
        ("real", "Float32", "1.6"),
        ("digits", "Int64", "7"),
        ("price", "Decimal128(5, 2)", "5.01"),
        ("at", "Timestamp(ms)", "2024-01-01T10:00:00"),
    ] {
        let schema = Schema::new(vec![Field::new(name, data_type.parse().unwrap(), true)]);
        // Stock statistics may lose these rows too.
        let options = ParquetReadOptions::default().schema(&schema).parquet_pruning(false);
        let tables = lake.tables(SessionConfig::new().with_collect_statistics(false), options).await;
        let sql = format!("SELECT * FROM t WHERE {name} = arrow_cast('{value}', '{data_type}')");
        assert_eq!(tables.agree(&sql).await.len(), 1, "{sql}");
    }
}

#[tokio::test]
async fn int96_skips_when_it_is_read_as_microseconds() {
    let lake = Lake::new();
    let schema = parse_message_type("message m { required int96 at; }").unwrap();
    let mut writer = SerializedFileWriter::new(Vec::new(), schema.into(), Default::default()).unwrap();
    // Julian days: 2024-01-01, 2024-01-02 and 9999-12-31, each 1.5 microseconds after midnight.
    for day in [2_460_311, 2_460_312, 5_373_484] {
        let mut group = writer.next_row_group().unwrap();
        let mut column = group.next_column().unwrap().unwrap();
        column.typed::<Int96Type>().write_batch(&[vec![1500, 0, day].into()], None, None).unwrap();
        column.close().unwrap();
        group.close().unwrap();
    }
    std::fs::create_dir(lake.path()).unwrap();
    std::fs::write(lake.path().join("0.parquet"), writer.into_inner().unwrap()).unwrap();
    lake.index(&["at"]);

    let micros = SessionConfig::new().set_str("datafusion.execution.parquet.coerce_int96", "us");
    for (config, value, skipped) in [
        (micros.clone(), "'2024-01-02T00:00:00.000001', 'Timestamp(µs)'", 2),
        (micros, "253402214400000001, 'Timestamp(µs)'", 2),
        (SessionConfig::new(), "'2024-01-02T00:00:00.0000015', 'Timestamp(ns)'", 0),
    ] {
        let tables = lake.tables(config, ParquetReadOptions::default()).await;
        let sql = format!("SELECT at FROM t WHERE at = arrow_cast({value})");
        assert_eq!(tables.agree(&sql).await.len(), 1, "{sql}");
        assert_eq!(count(&explain(&tables.indexed, &sql).await, "row_groups_skipped"), skipped, "{sql}");
    }
}

#[tokio::test]
async fn columns_that_files_lack_respell_or_take_from_the_path_lose_nothing() {
    let numbers = |value| array(Int64Array::from(vec![value]));
    let lake = Lake::new();
    lake.write("k=5/0.parquet", vec![("id", numbers(1)), ("k", numbers(9))]);
    lake.write("k=6/1.parquet", vec![("ID", numbers(2)), ("k", numbers(9))]);
    lake.write("k=7/2.parquet", vec![("k", numbers(9))]);
    lake.index(&["id", "k"]);
    let options = ParquetReadOptions::default().table_partition_cols(vec![("k".into(), DataType::Int64)]);
    let tables = lake.tables(SessionConfig::new(), options).await;
    for (condition, found) in
        [("id = 1", 1), ("\"ID\" = 2", 1), ("id = 2", 0), ("id IS NULL", 2), ("k = 7 OR id = 1", 2)]
    {
        assert_eq!(
            tables.agree(&format!("SELECT k FROM t WHERE {condition}")).await.len(),
            found,
            "{condition}"
        );
    }
}

#[tokio::test]
async fn nulls_substrings_lists_and_maps_skip() {
    let lake = Lake::new();
    for file in 0..FILES {
        let mut map = MapBuilder::new(None, StringBuilder::new(), StringBuilder::new());
        map.keys().append_value("user");
        map.values().append_value(format!("u{file}"));
        map.append(true).unwrap();
        let tags = ListArray::from_iter_primitive::<Int64Type, _, _>([Some([Some(file), None, Some(-file)])]);
        let message =
            format!("request {:032x} failed", 0xABCD_EF01_2345_6789_u128.wrapping_pow(file as u32 + 2));
        let columns = vec![
            ("n", array(Int64Array::from(vec![(file != 2).then_some(file)]))),
            ("m", array(map.finish())),
            ("tags", array(tags)),
            ("message", array(StringArray::from(vec![message]))),
        ];
        lake.write(&format!("{file}.parquet"), columns);
    }
    Indexer::folder(lake.path()).unwrap().columns(["n", "m", "tags"]).substrings(["message"]).run().unwrap();
    let tables = lake.tables(SessionConfig::new(), ParquetReadOptions::default()).await;
    let id = format!("{:032x}", 0xABCD_EF01_2345_6789_u128.wrapping_pow(5));
    let plain =
        ["n IS NULL", "n > 4", "m['user'] = 'u3'", "array_has(tags, 3)", "array_has_any(tags, [-3, 9])"];
    let patterns = [
        format!("message LIKE '%{id}%'"),
        format!("contains(message, '{id}')"),
        format!("starts_with(message, 'request {id}')"),
    ];
    let conditions = plain.map(String::from).into_iter().chain(patterns);
    for condition in conditions {
        let sql = format!("SELECT n FROM t WHERE {condition}");
        assert_eq!(tables.agree(&sql).await.len(), 1, "{sql}");
        let plan = explain(&tables.indexed, &sql).await;
        assert_eq!(count(&plan, "row_groups_skipped"), FILES as usize - 1, "{sql}: {plan}");
    }
}
