//! No match is lost to how a value is stored or written, and absent values really are pruned.

use parquet::basic::{BrotliLevel, Compression, Encoding, GzipLevel, ZstdLevel};
use parquet::file::properties::{WriterProperties, WriterVersion};

use crate::support::Cell::{self, Bytes, Float, Int, Int96, Null};
use crate::support::{Lake, ints, text};

/// Writes a file for each `(type, value)`, with the value in row group 0 and a null in row group 1.
/// `found`, which some engine finds equal or nearly so, must keep just the first row groups, `absent` nothing,
/// and `inexact`, whose readings cannot be told, everything.
#[track_caller]
fn check(stored: &[(&str, Cell)], found: &[&str], absent: &[&str], inexact: &[&str]) {
    check_with_nulls_in("1", stored, [found, absent, inexact]);
}

/// `IS NULL` must keep these row groups of each file.
#[track_caller]
fn check_with_nulls_in(null_groups: &str, stored: &[(&str, Cell)], [found, absent, inexact]: [&[&str]; 3]) {
    let lake = Lake::new();
    for (number, (column, cell)) in stored.iter().enumerate() {
        let groups = [vec![vec![cell.clone()]], vec![vec![Null]]];
        lake.write(&number.to_string(), &format!("optional {column};"), &groups);
    }
    assert_eq!(lake.index(&["x"]).unreadable, []);
    let each =
        |groups| (0..stored.len()).map(|file| format!("{file}:{groups}")).collect::<Vec<_>>().join(" ");
    for (literals, wanted) in [(found, each("0")), (absent, String::new()), (inexact, each("0,1"))] {
        for literal in literals {
            assert_eq!(lake.kept(&format!("x = {literal}")), wanted, "x = {literal}");
        }
    }
    assert_eq!(lake.kept("x IS NULL"), each(null_groups));
}

#[test]
fn integers_match_whatever_their_width_or_sign() {
    let signed = [("int32 x (INT_8)", Int(-30)), ("int32 x (INT_16)", Int(-30)), ("int64 x", Int(-30))];
    check(
        &signed,
        &["-30", "-30.00", "'-30'", "-(30)", "'-29.6'", "-3e1", "-30::BIGINT", "CAST('-30' AS INT)", "-30.4"],
        &["226", "30", "300", "-31.5", "'1.6'"],
        &["true", "'3e1'", "226::TINYINT", "-30.4::INT", "-30::FLOAT"],
    );
    check(
        &[("int32 x (UINT_8)", Int(150)), ("int32 x (UINT_8)", Int(-106))],
        &["150"],
        &["-106", "406"],
        &[],
    );
    check(&[("int32 x (UINT_32)", Int(-1)), ("int64 x", Int(4_294_967_295))], &["4294967295"], &["-1"], &[]);
    check(&[("int64 x (UINT_64)", Int(-1))], &["18446744073709551615"], &["-1"], &[]);
    let too_long = "9007199254740993.00000000000000000000";
    check(
        &[("int64 x", Int((1 << 53) + 1))],
        &["9007199254740992e0", "9007199254740992.0"],
        &["9007199254740992"],
        &[too_long],
    );
    check(&[("boolean x", Int(1))], &["true", "'TRUE'"], &["false"], &["1", "'yes'"]);
}

#[test]
fn decimals_match_whatever_their_encoding_or_scale() {
    let five = |sign: i64| {
        [
            ("int32 x (DECIMAL(9,2))", Int(500 * sign)),
            ("int64 x (DECIMAL(18,1))", Int(50 * sign)),
            (
                "fixed_len_byte_array(16) x (DECIMAL(30,2))",
                Bytes(i128::from(500 * sign).to_be_bytes().into()),
            ),
            ("binary x (DECIMAL(5,2))", Bytes((500 * sign as i16).to_be_bytes().into())),
            ("int32 x", Int(5 * sign)),
        ]
    };
    check(&five(1), &["5", "5.000", "'5.0'", "'5.014'", "5e0"], &["51", "0.5", "-5"], &[]);
    // Only beside a file of integers does Spark read 5.00 as 500.
    check(&five(1)[..4], &["5"], &["50", "500"], &[]);
    check(&five(1)[..1], &["'5.004'"], &["5.01", "5.001"], &[]);
    // DuckDB 1 rounds a number to each file's type, if they differ.
    check(&five(1), &["5.001"], &[], &[]);
    check(&five(-1), &["-5"], &["5"], &[]);
    check(&[("binary x (DECIMAL(50,0))", Bytes(vec![5]))], &[], &[], &["5", "6"]);
}

#[test]
fn floats_match_by_value() {
    let half = |bits: u16| ("fixed_len_byte_array(2) x (FLOAT16)", Bytes(bits.to_le_bytes().into()));
    check(
        &[("float x", Float(-0.0)), ("double x", Float(-0.0)), half(0x8000)],
        &["0.0", "0", "-0e0"],
        &["1"],
        &[],
    );
    let odd_nan = Float(f64::from_bits(0xFFF8_0000_0000_0123));
    check(&[("double x", odd_nan), half(0x7E01)], &["'NaN'"], &["'inf'", "0"], &[]);
    check(&[("float x", Float(1.5)), half(0x3E00)], &["1.5", "15e-1", "'1.50'"], &["1.25"], &[]);
    check(&[("float x", Float(0.1))], &["0.1", "1e-1", "'0.1'"], &["0.125", "0.1000001"], &[]);
    check(&[("double x", Float(0.1))], &["1e-1", "0.1"], &["2e-1", "0.100000000000001"], &[]);
    check(&[("float x", Float(16_777_216.0))], &["16777216", "16777217"], &["16777218"], &[]);
}

#[test]
fn one_instant_matches_in_every_unit() {
    const MILLIS: i64 = 1_704_114_000_250;
    let local = [
        ("int64 x (TIMESTAMP(MILLIS,false))", Int(MILLIS)),
        ("int64 x (TIMESTAMP(MICROS,false))", Int(MILLIS * 1000)),
        ("int64 x (TIMESTAMP(NANOS,false))", Int(MILLIS * 1_000_000)),
        ("int64 x (TIMESTAMP_MILLIS)", Int(MILLIS)),
        ("int96 x", Int96(2_460_311, 46_800_250_000_999)),
    ];
    let found = [
        "'2024-01-01 13:00:00.25'",
        "TIMESTAMP '2024-01-01T13:00:00.250'",
        "'2024-01-01 13:00:00.25Z'",
        "'2024-01-01 13:00:00.250000999'",
    ];
    check(&local, &found, &["'2024-01-01 13:00'", "DATE '2024-01-01'"], &["1704114000250"]);
    // Spark reads INT96, and the old annotation, in its session's zone.
    check(
        &local[3..],
        &["'2024-01-01 18:45:00.25'"],
        &["'2024-01-01 18:44:00.25'", "'2024-01-02 13:00:00.25'"],
        &[],
    );
    check(&local[..3], &[], &["'2024-01-01 18:45:00.25'"], &[]);

    let found = [
        "'2024-01-01 18:30:00.25+05:30'",
        "TIMESTAMPTZ '2024-01-01 12:00:00.25-01'",
        "'2024-01-01 22:00:00.25'",
        "'2024-01-01 13:00:00.2501Z'",
    ];
    let inexact = ["TIMESTAMP '2024-01-01 13:00:00.25Z'"];
    check(
        &[("int64 x (TIMESTAMP(MILLIS,true))", Int(MILLIS))],
        &found,
        &["'2024-01-01 13:00:00.25+01'"],
        &inexact,
    );

    let last_day =
        [("int64 x (TIMESTAMP(MILLIS,false))", Int(253_402_214_400_000)), ("int96 x", Int96(5_373_484, 0))];
    check(&last_day, &["'9999-12-31'", "DATE '9999-12-31'"], &["'9999-12-30'"], &[]);
}

#[test]
fn dates_and_times_match() {
    let inexact = ["'2024-1-1'", "19723", "'2024-02-30'"];
    check(
        &[("int32 x (DATE)", Int(19_723))],
        &["'2024-01-01'", "DATE '2024-01-01'", "'2024-01-01 13:00:00'", "'2024-01-01'::DATE"],
        &["'2024-01-02'"],
        &inexact,
    );
    let noon =
        [("int32 x (TIME(MILLIS,false))", Int(43_200_000)), ("int64 x (TIME_MICROS)", Int(43_200_000_000))];
    check(
        &noon,
        &["'12:00'", "TIME '12:00:00'", "'12:00:00.000001'"],
        &["'12:00:00.002'"],
        &["'12:00:00Z'", "'11:59:60'"],
    );
    let noon = [("int64 x (TIME(NANOS,true))", Int(43_200_000_000_000))];
    check(&noon, &["'12:00:00+00'"], &["'12:00:01Z'"], &["'12:00:00'", "'14:00:00+02'"]);
}

#[test]
fn text_bytes_and_uuids_match_by_their_bytes() {
    let inexact = ["7", "'7'::INT", "'007' COLLATE nocase"];
    check(
        &[("binary x (STRING)", text("007")), ("binary x (ENUM)", text("007"))],
        &["'007'"],
        &["'7'", "''"],
        &inexact,
    );
    check(&[("binary x (STRING)", text(r"it's é\n"))], &[r"'it''s é\n'"], &[r"'It''s é\n'"], &[]);
    let bytes = [("binary x", Bytes(vec![0xFF, 0])), ("fixed_len_byte_array(2) x", Bytes(vec![0xFF, 0]))];
    check(&bytes, &["X'FF00'", r"BLOB '\xFF\x00'", r"'\xFF\x00'"], &["X'FF01'", "'FF00'"], &[]);
    // ClickHouse ignores the zeros that pad a value of a fixed length.
    check(&bytes[1..], &["X'FF'", "X'FF000000'"], &["X'FE'"], &[]);
    check(&bytes[..1], &[], &["X'FF'"], &[]);
    let uuid = [("fixed_len_byte_array(16) x (UUID)", Bytes((0xF0..=0xFF).collect()))];
    let found = ["'F0F1F2F3F4F5F6F7F8F9FAFBFCFDFEFF'", "UUID 'f0f1f2f3-f4f5-f6f7-f8f9-fafbfcfdfeff'"];
    check(&uuid, &found, &["'f0f1f2f3-f4f5-f6f7-f8f9-fafbfcfdfe00'"], &["'f0'"]);
}

#[test]
fn files_that_disagree_on_the_type_keep_everything() {
    let pairs = [
        [("int32 x", Int(7)), ("binary x (STRING)", text("007"))],
        [("int64 x", Int(7)), ("float x", Float(7.0))],
        [("int64 x (TIMESTAMP(MILLIS,true))", Int(0)), ("int64 x (TIMESTAMP(MILLIS,false))", Int(0))],
        [("binary x (DECIMAL(38,0))", Bytes(vec![7])), ("binary x (DECIMAL(38,1))", Bytes(vec![71]))],
    ];
    for pair in pairs {
        check_with_nulls_in("0,1", &pair, [&[], &[], &["7", "'8'", "'2024-01-01 00:00Z'"]]);
    }
}

#[test]
fn every_codec_encoding_and_page_version_is_read() {
    let codecs = [
        Compression::UNCOMPRESSED,
        Compression::SNAPPY,
        Compression::GZIP(GzipLevel::default()),
        Compression::BROTLI(BrotliLevel::default()),
        Compression::LZ4,
        Compression::LZ4_RAW,
        Compression::ZSTD(ZstdLevel::default()),
    ];
    let encodings = [Encoding::PLAIN, Encoding::DELTA_BINARY_PACKED, Encoding::BYTE_STREAM_SPLIT];
    let lake = Lake::new();
    for (number, codec) in codecs.into_iter().enumerate() {
        // The dictionary overflows in mid-chunk, and the rest falls back to the other encoding.
        let properties = WriterProperties::builder()
            .set_compression(codec)
            .set_writer_version([WriterVersion::PARQUET_1_0, WriterVersion::PARQUET_2_0][number % 2])
            .set_encoding(encodings[number % 3])
            .set_dictionary_page_size_limit(2000)
            .set_write_batch_size(50)
            .set_data_page_row_count_limit(100);
        let mut cells = ints(0..600);
        cells.insert(number * 90, Null);
        lake.write_with(&number.to_string(), "optional int64 x;", &[vec![cells]], properties.build());
    }
    lake.index(&["x"]);
    for condition in (0..600).map(|value| format!("x = {value}")).chain(["x IS NULL".into()]) {
        assert_eq!(lake.kept(&condition), "0:0 1:0 2:0 3:0 4:0 5:0 6:0", "{condition}");
    }
    assert_eq!(lake.kept("x = 600"), "");
}

#[test]
fn a_chunk_larger_than_one_read_is_read_to_its_end() {
    let lake = Lake::new();
    let value = |number: usize| format!("{number:03}").repeat(20_000);
    let cells = (0..300).map(|number| text(&value(number))).collect();
    let properties = WriterProperties::builder().set_write_batch_size(1).build();
    lake.write_with("big", "required binary x (STRING);", &[vec![cells]], properties);
    lake.index(&["x"]);
    for number in (0..=300).step_by(13).chain([299, 300]) {
        assert_eq!(lake.kept(&format!("x = '{}'", value(number))).is_empty(), number == 300);
    }
}
