"""Hive's partition folders, whose names every engine reads in its own way."""

import json
import random

import pyarrow.compute as pc
import pytest
from conditions import OPERATORS, Condition, compound
from judge import Judge
from lake import Lake

NULL = "__HIVE_DEFAULT_PARTITION__"
# The folders' values, and literals that some engine may take for one of them.
LAKES = {
    "integers": (["7", "10", "-0", "-3", NULL], ["7", "'7'", "'07'", "7.0", "'6.6'", "0", "'9'", "-3", "10"]),
    "padded": (["007", "7", "10", "+8"], ["7", "'7'", "'007'", "'10'", "8", "'8'", "'+8'"]),
    "odd_integers": (["0x10", " 7", "8 ", "NULL", "9"], ["16", "7", "'7'", "8", "'NULL'", "' 7'"]),
    "floats": (["1.0", "1.50", "1e3", "2"], ["1", "'1'", "1.5", "'1.5'", "'1.50'", "1000", "'2.0'"]),
    "java_floats": (["1d", "2f", "NaN"], ["1", "'1'", "2.0", "'1d'", "'NaN'"]),
    "long": (["9007199254740993", "1.5"], ["9007199254740992", "'9007199254740992'", "9007199254740993"]),
    "flags": (["true", "False"], ["true", "false", "'false'", "'False'", "'t'", "1"]),
    "dates": (
        ["2024-01-01", "2024-1-2", "2024-01-10", "epoch"],
        ["'2024-01-02'", "'2024-1-1'", "DATE '2024-01-02'", "'2024-01-01 13:00:00'", "'1970-01-01'"],
    ),
    "plain_dates": (
        ["2024-01-01", "2024-01-02", NULL],
        [
            "'2024-1-2'",
            "'2024-01-01 13:00:00'",
            "TIMESTAMP '2024-01-02 00:00:00'",
            "'2024-01'",
            "'2024-01-01'",
        ],
    ),
    "times": (
        ["2024-01-02 10%3A00%3A00", "2024-01-02 01%3A00%3A00", "2024-01-03"],
        ["'2024-01-02 10:00:00'", "'2024-01-02T01:00:00Z'", "'2024-01-03 00:00:00'", "DATE '2024-01-03'"],
    ),
    "escapes": (
        ["a%20b", "a+b", "a%3Db", "%C3%A9", "é", "a%2520", "100%"],
        ["'a b'", "'a%20b'", "'a+b'", "'a=b'", "'é'", "'Ã©'", "'%C3%A9'", "'a%20'", "'100%'"],
    ),
    "nulls": ([NULL, "NULL", "null", "a"], [f"'{NULL}'", "'NULL'", "'null'", "''", "'a'"]),
    "empty": (["", "a"], ["''", "'a'"]),
}


@pytest.mark.parametrize("name", LAKES)
def test_no_engine_loses_rows(lake, engines, name, seed):
    rng, (values, literals) = random.Random(f"{name} {seed}"), LAKES[name]
    for value in values:
        lake.add(f"k={value}/a.parquet", {"id": [1]})
    lake.index("id")

    def comparison():
        one, other = rng.choices(literals, k=2)
        others = [f"k IN ({one}, {other})", f"k BETWEEN {one} AND {other}", "k IS NULL", f"k <> {one}"]
        return Condition(rng.choice([f"k {sign} {one}" for sign in OPERATORS] + others))

    judge = Judge(lake, engines)
    equalities = [Condition(f"k = {literal}") for literal in literals]
    judge.check([*equalities, Condition("k IS NULL"), *(compound(rng, comparison, 1) for _ in range(20))])
    assert judge.answered["duckdb"] >= 3


@pytest.mark.parametrize(
    ("values", "where"),
    [
        (["7", "8", "70", NULL], "k = 7"),
        (["7", "8", "70"], "k = '7'"),
        (["03", "04", "12"], "k = '03'"),
        (["2024-03-06", "2024-03-07", NULL], "k = '2024-03-06'"),
        (["2024-03-06", "2024-03-07"], "k = DATE '2024-03-06'"),
        (["a%20b", "a+b", "ab"], "k = 'a b'"),
        (["a%2Fb", "a", "b"], "k IN ('a/b', 'c')"),
        ([NULL, "a", "b"], "k IS NULL"),
    ],
)
def test_only_the_first_folder_is_kept(lake, engines, values, where):
    for value in values:
        lake.add(f"k={value}/a.parquet", {"id": [1]})
    lake.index("id")
    Judge(lake, engines).keeps(where, 0, by="duckdb spark")
    assert lake.kept(where) == {(f"k={values[0]}/a.parquet", 0)}


@pytest.mark.parametrize(
    ("names", "where", "by"),
    [
        (["k=1/a.parquet"], "k = 1", "duckdb polars spark clickhouse"),
        (["k=1/a.parquet", "z.parquet"], "k = 9", "duckdb duckdb1"),
        (["k=1/k=2/a.parquet"], "k = 1", "duckdb"),
        (["k=1.parquet"], "k = 9", "duckdb polars spark clickhouse"),
        (["k=a=b/a.parquet"], "k = 9", "duckdb polars"),
        (["%6B=1/a.parquet"], "k = 1", "spark"),
        (["%6B=1/a.parquet"], "k = 9", "duckdb polars"),
        (["K=1/a.parquet"], "k = 1", "duckdb spark"),
        (["K=1/a.parquet"], "k = 9", "polars"),
    ],
)
def test_a_stored_column_of_the_same_name(lake, engines, names, where, by):
    for name in names:
        lake.add(name, {"k": [9]})
    lake.index("k")
    Judge(lake, engines).keeps(where, 0, by)


def test_a_file_outside_the_partitions_has_null(lake, engines):
    lake.add("z.parquet", {"id": [1]})
    lake.add("k=1/a.parquet", {"id": [1]})
    lake.index("id")
    Judge(lake, engines).keeps("k IS NULL", 0, "pyarrow", pc.field("k").is_null())


def test_a_partition_above_the_folder(lake, engines):
    inner = Lake(lake.data / "k=5/table")
    inner.add("a.parquet", {"k": [9]})
    inner.index("k")
    judge = Judge(inner, engines)
    judge.keeps("k = 5", 0, "duckdb duckdb1 clickhouse")
    judge.keeps("k = 9", 0, "polars spark")


def test_a_subfolder_finds_the_index_above_it(lake):
    for day in 1, 2:
        lake.add(f"day={day}/a.parquet", {"id": [day, 7]})
    lake.index("id")
    found = lake.run("prune", lake.data / "day=2", "--where", "id = 7 AND day = 2", "--json")
    assert json.loads(found.stdout) == [{"path": f"{lake.data}/day=2/a.parquet", "row_groups": [1]}]
