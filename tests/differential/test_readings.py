"""Conditions that some engine, at its defaults, reads in another way than the plain one.

Each case gives the values of a column `c`, the condition, and the engines that find the last value by it.
"""

import datetime as dt
import math
import uuid
from decimal import Decimal

import pyarrow as pa
import pyarrow.compute as pc
import pytest
from judge import Judge

DUCKDB = "duckdb duckdb1"
NEW_YEAR = 1_704_067_200
LONG = "a message that is long enough to be looked up"
TEXTS = pa.map_(pa.string(), pa.string())


def moment(nanoseconds, unit="ns", zone=None, seconds=NEW_YEAR):
    return pa.array([seconds * 10**9 + nanoseconds], pa.timestamp("ns", zone)).cast(pa.timestamp(unit, zone))


def decimal(text, precision, scale):
    return pa.array([Decimal(text)], pa.decimal128(precision, scale))


def required_values(kind):
    return pa.map_(pa.string(), pa.field("value", kind, nullable=False))


SQL_TEXT = {
    "arrow_swallows_the_rest": ([1], "c = 2 AND '{\"a\": {}}'->'a'->>'b' = 'x' OR c = 1", "duckdb"),
    "return_ends_a_comment": ([1], "c = 2 --\r OR c = 1", f"{DUCKDB} spark"),
    "return_does_not_end_a_comment": ([1], "c = 1 --\r AND c = 2", "polars clickhouse"),
    "backslash_continues_a_comment": ([1], "c = 1 --\\\n AND c = 2", "spark"),
    "hash_starts_a_comment": ([1], "c = 1 # 1 AND c = 2", "clickhouse"),
    "slashes_start_a_comment": ([1], "c = 1 // 1 AND c = 2", "clickhouse"),
    "comments_nest": ([1], "c = 1 /* /* */ AND c = 2 /* */ */", f"{DUCKDB} polars spark clickhouse"),
    "doubled_backslash": (["CORP\\ann"], r"c = 'CORP\\ann'", "spark clickhouse"),
    "plain_backslash": (["CORP\\nat"], r"c = 'CORP\nat'", f"{DUCKDB} polars"),
    "unknown_escape": (["aqb"], r"c = 'a\qb'", "spark"),
    "hexadecimal_escape": (["axb"], r"c = 'a\x78b'", "clickhouse"),
    "unicode_escape": (["axb"], r"c >= 'a\u0078b' AND c <= 'a\u0078b'", "spark"),
    "escaped_quote_hides_an_and": (["a' AND c = "], r"c = 'a\' AND c = ' --'", "spark clickhouse"),
    "escaped_quote_in_another_comparison": (
        [1],
        r"c = 2 AND 'a\' = ' = 'x' OR c = 1 --'",
        "spark clickhouse",
    ),
    "adjacent_strings": (["ab"], "c = 'a'\n'b'", f"{DUCKDB} spark"),
    "double_quotes_make_a_string": (["x"], "\"c\" = 'c'", "spark"),
    "double_quotes_in_a_range": (["a"], "\"c\" > 'b'", "spark"),
    "variable_in_a_string": (["local[1]"], "c = '${spark.master}'", "spark"),
    "hexadecimal_literal_as_text": ([b"x61"], "c = X'61'", "duckdb1"),
    "blob_cast_keeps_backslashes": ([b"\\x61"], r"c = '\x61'::BLOB", "polars"),
    "digit_separator": ([10], "c = 1_0", f"{DUCKDB} clickhouse"),
    "hexadecimal_number": ([16], "c = 0x10", "clickhouse"),
    "cast_after_in": ([1], "c IN (7)::INT = 0", f"{DUCKDB} polars clickhouse"),
    "null_test_of_a_comparison": (pa.array([None], pa.int64()), "c = 2 IS NULL", f"{DUCKDB} polars spark"),
}

PATTERNS = {
    "backslash_escapes_percent": ([f"100% {LONG}"], rf"c LIKE '100\% {LONG}%'", "spark clickhouse"),
    "backslash_is_plain": ([f"100\\x {LONG}"], rf"c LIKE '100\% {LONG}%'", f"{DUCKDB} polars"),
    "four_backslashes": ([f"{LONG}\\{LONG}"], rf"c LIKE '%{LONG}\\\\{LONG}%'", "spark clickhouse"),
    "escape_clause": ([f"{LONG}_{LONG}"], f"c LIKE '{LONG}!_{LONG}' ESCAPE '!'", f"{DUCKDB} spark"),
    "letter_as_escape": (["ab" * 20], f"c LIKE '{'aab' * 20}%' ESCAPE 'a'", DUCKDB),
    "underscore_is_a_character": ([f"{LONG}温{LONG}"], f"c LIKE '%{LONG}_{LONG}%'", f"{DUCKDB} polars"),
    "kelvin_sign": ([LONG.replace("k", "\u212a")], f"c ILIKE '%{LONG}%'", DUCKDB),
    "in_finds_a_substring": ([f"({LONG})"], f"'{LONG}' IN c", DUCKDB),
    "percent_is_plain_in_a_prefix": (["a%b"], "starts_with(c, 'a%')", f"{DUCKDB} polars clickhouse"),
    "empty_substring": ([""], "contains(c, '')", f"{DUCKDB} spark"),
    "prefix_of_the_last_character": (["\U0010ffff" * 99], "c LIKE '\U0010ffff%'", f"{DUCKDB} polars"),
}

NUMBERS = {
    "nan_is_greatest": ([math.nan], "c > 5", f"{DUCKDB} polars"),
    "nan_is_unordered": ([math.nan], "NOT c > 5", "clickhouse"),
    "negative_zero": ([-0.0], "c >= 0 AND c = 0", f"{DUCKDB} polars clickhouse"),
    "literal_rounded_to_float": (pa.array([0.1], pa.float32()), "c <= 0.1", f"{DUCKDB} polars"),
    "float_widened": (pa.array([0.1], pa.float32()), "c > 0.1", "spark clickhouse"),
    "exponent_rounded_to_float": (pa.array([0.1], pa.float32()), "c = 1e-1", "polars"),
    "integer_rounded_to_float": (pa.array([2**24], pa.float32()), "c >= 16777217", f"{DUCKDB} polars"),
    "string_rounded_to_integer": ([2], "c >= '2.4'", DUCKDB),
    "string_rounded_to_decimal": (decimal("5.01", 9, 2), "c >= '5.014'", f"{DUCKDB} clickhouse"),
    "decimal_compared_as_text": (decimal("10", 9, 2), "c < '8' AND c <> '10'", "polars"),
    "boolean_compared_as_text": ([True], "c <> 'True'", "polars"),
    "point_makes_a_double": ([2**53], "c = 9007199254740993.0", "clickhouse"),
    "long_decimal_as_double": (
        decimal("12345678901234567.02", 30, 2),
        "c = 12345678901234567.01",
        "clickhouse",
    ),
    "long_string_as_double": (decimal("12345678901234567.02", 30, 2), "c = '12345678901234567.01'", "spark"),
    "double_elsewhere_in_the_list": ([2**53 + 1], "c IN (9007199254740992, 1e0)", f"{DUCKDB} polars spark"),
    "double_at_the_other_end": ([2**53 + 1], "c BETWEEN 1e0 AND 9007199254740992", DUCKDB),
    "number_elsewhere_in_the_list": (["007"], "c IN ('7', 8)", f"{DUCKDB} spark"),
    "cast_rounds": ([2], "c = 1.6::BIGINT", DUCKDB),
    "cast_cuts": ([1], "c = 1.6::BIGINT", "polars spark"),
    "cast_wraps": ([44], "c = CAST(300 AS TINYINT)", "clickhouse"),
    "int8_is_one_byte": ([44], "c = 300::Int8", "clickhouse"),
    "cast_makes_the_column_a_float": ([2**24 + 1], "c = 16777216::FLOAT", DUCKDB),
    "uuid_order": (
        pa.array([uuid.UUID(int=2**127).bytes], pa.uuid()),
        f"c < '{uuid.UUID(int=5)}'",
        "clickhouse",
    ),
}

TIMES = {
    "column_cut_to_microseconds": (
        moment(123_456_789, zone="UTC"),
        "c = '2024-01-01 00:00:00.123456Z'",
        "duckdb1",
    ),
    "column_cut_toward_1970": (
        moment(-1500, zone="UTC", seconds=0),
        "c >= '1969-12-31 23:59:59.999999Z'",
        "duckdb1",
    ),
    "column_cut_to_the_literal": (
        moment(123_456_789),
        "c <= TIMESTAMP '2024-01-01 00:00:00.123456'",
        "polars",
    ),
    "literal_cut_to_microseconds": (
        moment(123_456_000),
        "c >= TIMESTAMP '2024-01-01 00:00:00.123456789'",
        DUCKDB,
    ),
    "literal_cut_to_the_column": (
        moment(123_000_000, "ms"),
        "c >= '2024-01-01 00:00:00.1236'",
        "polars clickhouse",
    ),
    "literal_cut_to_seconds": (
        moment(0, "us", "UTC"),
        "c >= TIMESTAMP '2024-01-01 09:00:00.999'",
        "clickhouse",
    ),
    "literal_in_the_sessions_zone": (moment(0, "us", "UTC"), "c = '2024-01-01 09:00:00'", f"{DUCKDB} spark"),
    "literal_in_utc": (moment(0, "us", "UTC"), "c = '2024-01-01 00:00:00'", "polars clickhouse"),
    "zoneless_column_in_utc": (moment(0, "us"), "c = TIMESTAMP '2024-01-01 09:00:00'", "clickhouse"),
    "offset_dropped": (moment(0, "us"), "c = '2024-01-01 00:00:00+09:00'", f"{DUCKDB} polars spark"),
    "offset_applied": (moment(0, "us"), "c = '2024-01-01 09:00:00+09:00'", "clickhouse"),
    "time_of_day_dropped": ([dt.date(2024, 1, 1)], "c >= '2024-01-01 13:00:00'", f"{DUCKDB} spark"),
    "date_literal_saturates": ([dt.date(1900, 1, 1)], "c <= DATE '0001-01-01'", "clickhouse"),
}

NULLS_LISTS_AND_MAPS = {
    "tuples_of_nulls_are_equal": (pa.array([None], pa.int64()), "(c, c) IN ((NULL, NULL))", DUCKDB),
    "tuple_with_a_null_differs": (
        pa.array([None], pa.int64()),
        "NOT (c, c) IN ((1, 1))",
        f"{DUCKDB} clickhouse",
    ),
    "null_in_a_list_is_passed_over": ([1], "NOT c IN [2, NULL]", f"{DUCKDB} clickhouse"),
    "null_after_in_is_passed_over": ([1], "c NOT IN (2, NULL)", "clickhouse"),
    "null_bound": ([7], "c NOT BETWEEN NULL AND 5", f"{DUCKDB} polars spark clickhouse"),
    "null_element": ([["a", None]], "has(c, NULL)", "clickhouse"),
    "null_list_is_empty": (
        pa.array([None], pa.list_(pa.string())),
        "c IS NOT NULL AND NOT has(c, 'a')",
        "clickhouse",
    ),
    "empty_text_is_in_any_list": ([["a"]], "'' IN c", "duckdb1"),
    "empty_text_is_in_any_map": (pa.array([[("k", "v")]], TEXTS), "contains(c, '')", "duckdb1"),
    "all_of_no_values": ([["a"]], "list_has_all(c, [NULL]) AND list_has_all(c, [])", DUCKDB),
    "string_cast_to_a_list": ([["a", "b"]], "c = '[a, b]'", DUCKDB),
    "missing_key_gives_empty_text": (
        pa.array([[]], required_values(pa.string())),
        "c['k'] = ''",
        "clickhouse",
    ),
    "missing_key_gives_zero": (
        pa.array([[("j", 5)]], required_values(pa.int64())),
        "c['k'] < 1",
        "clickhouse",
    ),
    "missing_key_is_not_null": (
        pa.array([[]], required_values(pa.int64())),
        "c['k'] IS NOT NULL",
        "clickhouse",
    ),
    "missing_key_is_null": (pa.array([[("j", "v")]], TEXTS), "c['k'] IS NULL", f"{DUCKDB} polars spark"),
    "element_at_gives_a_list": (pa.array([[("k", "v")]], TEXTS), "element_at(c, 'k') = '[v]'", DUCKDB),
    "element_at_gives_the_value": (pa.array([[("k", "v")]], TEXTS), "element_at(c, 'k') = 'v'", "spark"),
    "key_as_a_field": (pa.array([[("K", "v")]], TEXTS), "c.K = 'v'", f"{DUCKDB} spark"),
    "key_with_a_null_value": (pa.array([[("k", None)]], TEXTS), "map_contains(c, 'k')", DUCKDB),
    "first_of_two_keys": (pa.array([[("k", "a"), ("k", "b")]], TEXTS), "c['k'] = 'a'", "spark clickhouse"),
    "last_of_two_keys": (pa.array([[("k", "a"), ("k", "b")]], TEXTS), "c['k'] = 'b'", "polars"),
    "key_cast": (pa.array([[(1, 5)]], pa.map_(pa.int64(), pa.int64())), "c['01'] = 5", f"{DUCKDB} spark"),
}

ONE_FILE = SQL_TEXT | PATTERNS | NUMBERS | TIMES | NULLS_LISTS_AND_MAPS

# The first file's values, and then a case as above for the second file.
NARROWED = {
    "decimal_rounded_down": (decimal("1", 9, 2), decimal("7.004", 12, 4), "c = 7", DUCKDB),
    "decimal_rounded_up": (decimal("1", 9, 2), decimal("7.005", 12, 4), "c >= 7.01", DUCKDB),
    "decimal_to_integer": ([1], decimal("6.5", 12, 4), "c = 7", DUCKDB),
    "decimal_loses_its_point": (pa.array([1], pa.int32()), decimal("1.25", 9, 2), "c = 125", "spark"),
    "integer_wraps": (pa.array([1], pa.int32()), [2**40 + 5], "c = 5", "clickhouse"),
    "small_integer_wraps": (pa.array([1], pa.int8()), pa.array([1000], pa.int32()), "c < 0", "clickhouse"),
    "negative_to_unsigned": (pa.array([1], pa.uint32()), pa.array([-5], pa.int32()), "c > 9", "clickhouse"),
    "text_to_null": ([1.5], ["x"], "c IS NULL", "clickhouse"),
    "double_to_integer": ([1], [7.6], "c = 8", DUCKDB),
    "double_to_float": (pa.array([1], pa.float32()), [0.5 + 1e-12], "c = 0.5", DUCKDB),
    "integer_to_float": (
        pa.array([1], pa.float32()),
        [2**24 + 1],
        "c = 16777216",
        f"{DUCKDB} duckdb_by_name",
    ),
    "nanoseconds_rounded": (moment(0, "us"), moment(1999), "c = '2024-01-01 00:00:00.000002'", "duckdb"),
    "nanoseconds_cut": (moment(0, "us"), moment(1999), "c = '2024-01-01 00:00:00.000001'", "duckdb1"),
    "time_rounded": (
        pa.array([0], pa.time64("us")),
        pa.array([1999], pa.time64("ns")),
        "c = '00:00:00.000002'",
        DUCKDB,
    ),
    "timestamp_to_date": ([dt.date(2020, 1, 1)], moment(10**12, "us"), "c = '2024-01-01'", DUCKDB),
    "instant_to_local": (moment(0, "us"), moment(0, "us", "UTC"), "c = '2024-01-01 09:00:00'", DUCKDB),
    "text_to_integer": ([1], ["007"], "c = 7", DUCKDB),
    "integer_to_text": (["a"], [10], "c < '9'", DUCKDB),
    "integer_to_boolean": ([False], [7], "c = true", DUCKDB),
    "binary_to_text": (["a"], [b"\xc3\xa9"], "c < 'a'", DUCKDB),
    "elements_rounded": ([[1]], [[7.6]], "list_contains(c, 8)", DUCKDB),
}


def judged(lake, engines, values):
    is_text = pa.array(values).type == pa.string()
    lake.index("c", substrings=["c"] * is_text)
    return Judge(lake, engines)


@pytest.mark.parametrize(("values", "where", "by"), ONE_FILE.values(), ids=ONE_FILE)
def test_one_file(lake, engines, values, where, by):
    lake.add("a.parquet", {"c": values})
    judged(lake, engines, values).keeps(where, 0, by)


@pytest.mark.parametrize(("first", "values", "where", "by"), NARROWED.values(), ids=NARROWED)
def test_a_file_read_as_the_first_ones_type(lake, engines, first, values, where, by):
    lake.add("a.parquet", {"c": first})
    lake.add("b.parquet", {"c": values}, store_decimal_as_integer=True)
    lake.index("c", "rid")
    judge = Judge(lake, engines)
    # DuckDB 1.x casts the literal if the comparison stands alone, and otherwise the values.
    judge.keeps(f"{where} OR rid < 0", 1, by)


@pytest.mark.parametrize(
    ("first", "values", "where"),
    [
        ([1.5], [8], "c = 7.6"),
        ([1.5], [8], "c >= 8.4"),
        (decimal("1", 12, 4), decimal("7", 9, 2), "c = 7.004"),
        (moment(0), [dt.date(2024, 2, 1)], "c = '2024-02-01 05:00:00'"),
    ],
)
def test_a_literal_rounded_to_each_files_type(lake, engines, first, values, where):
    lake.add("a.parquet", {"c": first})
    lake.add("b.parquet", {"c": values})
    lake.index("c")
    Judge(lake, engines).keeps(where, 1, "duckdb1 duckdb1_by_name")


def test_the_first_file_is_not_indexed_yet(lake, engines):
    lake.add("b.parquet", {"c": decimal("7.004", 12, 4)})
    lake.index("c")
    lake.add("a.parquet", {"c": decimal("1", 9, 2)})
    Judge(lake, engines).keeps("c = 7", 0, "duckdb")


@pytest.mark.parametrize(
    ("where", "by"),
    [
        ("c = '2024-01-01 09:00:00.123456'", "spark"),
        ("c >= TIMESTAMP '2024-01-01 08:00:00'", "spark"),
        ("c = '2024-01-01 00:00:00.123456'", DUCKDB),
        ("c = '2024-01-01 00:00:00.123456789'", "polars"),
    ],
)
def test_int96(lake, engines, where, by):
    lake.add(
        "a.parquet", {"c": moment(123_456_789)}, use_deprecated_int96_timestamps=True, store_schema=False
    )
    lake.index("c")
    Judge(lake, engines).keeps(where, 0, by)
    assert lake.kept("c >= '2024-01-03 00:00:00'") == set()


@pytest.mark.parametrize(
    "second", [{"c": pa.array([None], pa.int64())}, {"other": [1]}], ids=["null", "missing"]
)
def test_clickhouse_reads_zero_for_null_if_the_first_file_has_no_nulls(lake, engines, second):
    lake.add("a.parquet", pa.table([[5]], schema=pa.schema([pa.field("c", pa.int64(), nullable=False)])))
    lake.add("b.parquet", second)
    lake.index("c")
    judge = Judge(lake, engines)
    for where in "c = 0", "c < 1", "c IS NOT NULL":
        judge.keeps(where, 1, "clickhouse")
    assert lake.kept("c = 4") == set()


def test_pyarrow_negates_nan_and_null(lake, engines):
    lake.add("a.parquet", {"c": [math.nan, None]})
    lake.index("c")
    judge = Judge(lake, engines)
    judge.keeps("NOT c >= 5", 0, "pyarrow", ~(pc.field("c") >= 5))
    judge.keeps("c NOT IN (5)", 1, "pyarrow", ~pc.field("c").isin([5.0]))


@pytest.mark.parametrize("other", [[{"c": 5}], pa.array([[("c", 5)]], pa.map_(pa.string(), pa.int64()))])
def test_a_column_that_is_not_indexed_is_no_table(lake, engines, other):
    lake.add("a.parquet", {"other": other, "c": [7]})
    lake.index("c")
    Judge(lake, engines).keeps("other.c = 5", 0, f"{DUCKDB} spark")
