"""Files whose footer makes a reader see other values than the stored ones."""

import datetime as dt
import json
from decimal import Decimal

import fastparquet
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from conditions import quoted
from judge import Judge

SPARK_VERSION = "org.apache.spark.version"
SPARK_SCHEMA = "org.apache.spark.sql.parquet.row.metadata"
LEGACY = {"org.apache.spark.legacyDateTime": "", "org.apache.spark.legacyINT96": ""}
C = pc.field("c")


@pytest.fixture
def judged(lake, engines):
    """Indexes the columns, and checks that whatever is odd about them leaves an ordinary column pruning."""

    def index(*columns, substrings=()):
        lake.index("rid", *columns, substrings=substrings)
        judge = Judge(lake, engines)
        assert lake.kept("rid = 0") == {judge.row_group_of[0]}
        assert lake.kept("rid = 99") == set()
        return judge

    return index


def spark_schema(kind, metadata):
    fields = [("c", kind, metadata), ("rid", "long", {})]
    described = [{"name": n, "type": t, "nullable": True, "metadata": m} for n, t, m in fields]
    return {SPARK_VERSION: "4.0.0", SPARK_SCHEMA: json.dumps({"type": "struct", "fields": described})}


@pytest.mark.parametrize("footer", [{SPARK_VERSION: "3.5.0", **LEGACY}, {SPARK_VERSION: "2.4.8"}])
def test_dates_in_sparks_legacy_calendar(lake, judged, footer):
    stored = [dt.date(1000, 1, 6), dt.date(2024, 1, 1)]
    lake.add("a.parquet", {"c": stored, "days": [[day] for day in stored]}, footer)
    judge = judged("c", "days")
    for where in "c = DATE '1000-01-01'", "c < '1000-01-03'", "array_contains(days, DATE '1000-01-01')":
        judge.keeps(where, 0, by="spark")
    judge.keeps("c = DATE '1000-01-06'", 0, by="duckdb polars")


@pytest.mark.parametrize(
    ("footer", "int96"),
    [
        ({SPARK_VERSION: "3.5.0", **LEGACY}, False),
        ({SPARK_VERSION: "3.5.0", **LEGACY}, True),
        ({SPARK_VERSION: "2.4.8"}, False),
        ({SPARK_VERSION: "3.0.1"}, True),
    ],
)
def test_timestamps_in_sparks_legacy_calendar(lake, judged, footer, int96):
    stored = pa.array([dt.datetime(1000, 1, 6, 12, tzinfo=dt.UTC)])
    lake.add("a.parquet", {"c": stored}, footer, use_deprecated_int96_timestamps=int96)
    judged("c").keeps("c < '1000-01-03 00:00:00Z'", 0, by="spark")


def test_a_legacy_file_that_spark_writes(lake, judged, spark):
    frame = spark.session.sql("SELECT 0L rid, DATE '0001-01-01' d, TIMESTAMP '1200-01-01 00:00:00Z' c")
    modes = [f"spark.sql.parquet.{kind}RebaseModeInWrite" for kind in ("datetime", "int96")]
    try:
        for mode in modes:
            spark.session.conf.set(mode, "LEGACY")
        spark.save(frame, lake.path("a.parquet"))
    finally:
        for mode in modes:
            spark.session.conf.unset(mode)
    judge = judged("c", "d")
    judge.keeps("d = '0001-01-01'", 0, by="spark")
    judge.keeps("c = '1200-01-01 00:00:00Z'", 0, by="spark")


SHOUTED = "A Message That Is Long Enough To Be Looked Up"


@pytest.mark.parametrize(
    ("collation", "conditions"),
    [
        ("spark.UTF8_LCASE", [f"c = '{SHOUTED.lower()}'", "c > 'a'", "c LIKE 'a m%'"]),
        ("spark.UTF8_LCASE", [f"contains(c, '{SHOUTED[2:].lower()}')"]),
        ("icu.UNICODE_CI_AI", [f"c = '{SHOUTED.replace('e', 'é')}'"]),
        ("spark.UTF8_BINARY_RTRIM", [f"c = '{SHOUTED}  '"]),
    ],
)
def test_sparks_collations(lake, judged, collation, conditions):
    lake.add("a.parquet", {"c": [SHOUTED]}, spark_schema("string", {"__COLLATIONS": {"c": collation}}))
    judge = judged("c", substrings=["c"])
    for where in conditions:
        judge.keeps(where, 0, by="spark")


def test_one_files_collation_applies_to_the_others(lake, judged):
    lake.add("a.parquet", {"c": ["x"]}, spark_schema("string", {"__COLLATIONS": {"c": "spark.UTF8_LCASE"}}))
    lake.add("b.parquet", {"c": ["Widget"]})
    judged("c").keeps("c = 'widget'", 1, by="spark")


def test_nested_collations_that_spark_writes(lake, judged, spark):
    text = "'Ab' COLLATE UTF8_LCASE"
    frame = spark.session.sql(
        f"SELECT 0L rid, array({text}) l, named_struct('x', {text}) s, map('k', {text}) m"
    )
    spark.save(frame, lake.path("a.parquet"))
    judge = judged("l", "s.x", "m")
    for where in "array_contains(l, 'ab')", "s.x = 'ab'", "m['k'] = 'ab'":
        judge.keeps(where, 0, by="spark")


def test_durations_in_different_units(lake, judged):
    lake.add("a.parquet", {"c": pa.array([1], pa.duration("ns"))})
    lake.add("b.parquet", {"c": pa.array([5], pa.duration("s"))})
    judge, five = judged("c"), pa.scalar(5 * 10**9, pa.duration("ns"))
    judge.keeps("c = 5000000000", 1, by="pyarrow", arrow=C == five)
    judge.keeps("c > 1000", 1, by="pyarrow", arrow=C > pa.scalar(1000, pa.duration("ns")))
    judge.keeps("c = 5", 1, by="duckdb")


def test_a_zone_that_only_the_arrow_schema_gives(lake, judged):
    lake.add("a.parquet", {"c": pa.array([0], pa.timestamp("us", "America/New_York"))})
    judged("c").keeps("c = '1969-12-31 19:00:00'", 0, by="polars")


def test_a_polars_enum_is_ordered_by_its_categories(lake, judged):
    levels = pl.Series(["warn"], dtype=pl.Enum(["info", "warn", "error"]))
    pl.DataFrame({"rid": [0], "c": levels}).write_parquet(lake.path("a.parquet"))
    judge = judged("c")
    judge.keeps("c < 'error'", 0, by="polars")
    judge.keeps("c > 'error'", 0, by="duckdb")


def test_a_polars_integer_of_128_bits(lake, judged):
    pl.DataFrame({"rid": [0], "c": pl.Series([5], dtype=pl.Int128)}).write_parquet(lake.path("a.parquet"))
    judge = judged("c")
    judge.keeps("c = 5", 0, by="polars")
    judge.keeps("c > 4", 0, by="polars")


def test_a_pandas_index_that_is_only_in_the_footer(lake, judged):
    pd.DataFrame({"rid": [0, 1]}, pd.RangeIndex(1, 3, name="c")).to_parquet(lake.path("a.parquet"))
    pd.DataFrame({"rid": [2, 3, 4]}, pd.Index([10, 12, 17], name="c")).to_parquet(lake.path("b.parquet"))
    judged("c")
    for where, query in [("c = 2", "c == 2"), ("c < 5", "c < 5"), ("c IS NOT NULL", "c == c")]:
        assert len(pd.read_parquet(lake.path("a.parquet")).query(query))
        assert ("a.parquet", 0) in lake.kept(where)


def test_a_pandas_period(lake, judged):
    pd.DataFrame({"rid": [0], "c": pd.PeriodIndex(["2024"], freq="Y")}).to_parquet(lake.path("a.parquet"))
    judged("c")
    assert (pd.read_parquet(lake.path("a.parquet"))["c"] == "2024").all()
    assert lake.kept("c = '2024'") == {("a.parquet", 0)}


def test_ordinary_pandas_columns_prune(lake, judged):
    columns = {
        "text": ["a", "c"],
        "category": pd.Categorical(["a", "c"]),
        "nullable": pd.array([1, 3], "Int64"),
        "moment": pd.to_datetime(["2024-01-01", "2024-03-01"]).tz_localize("Europe/Paris"),
        "money": [Decimal("1.00"), Decimal("3.00")],
    }
    pd.DataFrame({"rid": [0, 1], **columns}).to_parquet(lake.path("a.parquet"))
    judged(*columns)
    for where in (
        "text = 'b'",
        "category = 'b'",
        "nullable = 2",
        "moment = '2024-02-01 00:00:00Z'",
        "money = 2",
    ):
        assert lake.kept(where) == set(), where


def test_a_column_renamed_under_one_field_id(lake, engines, judged):
    for file, name, value in [("a.parquet", "before", 7), ("b.parquet", "after", 8)]:
        fields = [
            pa.field(n, pa.int64(), metadata={"PARQUET:field_id": i}) for n, i in [(name, "1"), ("rid", "2")]
        ]
        lake.write(file, pa.table([[value], [value - 7]], schema=pa.schema(fields)))
    judged("after")
    by_id = "MAP {1: {name: 'after', type: 'BIGINT', default_value: NULL}}"
    files = f"read_parquet({quoted(lake.data / '*.parquet')}, schema = {by_id})"
    for where in "after = 7", "after < 8":
        assert engines["duckdb"].sql(f"FROM {files} WHERE {where}") == [(7,)]
        assert ("a.parquet", 0) in lake.kept(where)


def test_geoparquet(lake, engines, judged):
    engines["duckdb"].sql(
        f"COPY (SELECT 0 rid, 'POINT (1 2)'::GEOMETRY c) TO {quoted(lake.path('a.parquet'))}"
    )
    judged("c").keeps("c = 'POINT (1 2)'", 0, by="duckdb")


def test_text_that_fastparquet_pads(lake):
    frame = pd.DataFrame({"rid": [0], "c": pd.Series(["ab"], dtype=object)})
    fastparquet.write(str(lake.path("a.parquet")), frame, fixed_text={"c": 4})
    lake.add("b.parquet", {"c": ["other"]})
    assert "damaged" not in lake.index("c").stderr
    assert list(fastparquet.ParquetFile(str(lake.path("a.parquet"))).to_pandas()["c"]) == ["ab"]
    assert ("a.parquet", 0) in lake.kept("c = 'ab'")


@pytest.mark.parametrize(
    "where", ["c = 'ab'", "c IN ('ab')", "c <= 'ab'", "c = X'6162'", "c = X'616200000000'"]
)
def test_fixed_strings_that_clickhouse_pads(lake, judged, where):
    lake.add("a.parquet", {"c": pa.array([b"ab\0\0"], pa.binary(4))})
    judged("c").keeps(where, 0, by="clickhouse")


def test_a_fixed_string_that_clickhouse_writes(lake, judged, clickhouse):
    clickhouse.sql(
        f"INSERT INTO FUNCTION file({quoted(lake.path('a.parquet'))}) SELECT 0 rid, toFixedString('ab', 4) c"
    )
    judged("c").keeps("c = 'ab'", 0, by="clickhouse")


@pytest.mark.parametrize(
    ("stored", "footer", "asked"),
    [
        (pa.array([dt.date(1000, 1, 6)]), {SPARK_VERSION: "2.4.8"}, "1000-01-01"),
        (["Widget"], spark_schema("string", {"__COLLATIONS": {"c": "spark.UTF8_LCASE"}}), "widget"),
        (pa.array([b"ab\0\0"], pa.binary(4)), None, "ab"),
    ],
)
def test_a_filter_of_such_a_column_never_calls_its_value_absent(lake, tmp_path, stored, footer, asked):
    lake.add("a.parquet", {"c": stored}, footer)
    out = tmp_path / "c.segf"
    done = lake.run("build", lake.path("a.parquet"), "--column", "c", "--fpr", "1e-6", "-o", out, status=None)
    if done.returncode == 0:
        done = lake.run("query", out, asked, status=None)
    assert done.returncode == 2 or done.stdout.split() == [asked]
