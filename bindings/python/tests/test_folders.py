"""A scan of a folder gives the rows of each engine's own full scan."""

import random
from datetime import UTC, date, datetime
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest
import segfilter
from comparing import assert_finds, matching, rows
from lakes import LOOKUPS, TEXTS, awkward_folder, write


@pytest.fixture(params=["", "/"])
def folder(tmp_path, request):
    return f"{awkward_folder(tmp_path)}{request.param}"


def test_duckdb(folder):
    database = duckdb.connect()
    whole = database.read_parquet(f"{folder}/**/*.parquet", union_by_name=True, hive_partitioning=True)
    for where, count in LOOKUPS:
        found, wanted = segfilter.scan(folder, where).to_duckdb(database), whole.filter(where)
        assert (found.columns, found.types) == (wanted.columns, wanted.types)
        assert rows(found) == rows(wanted)
        assert len(found) == count, where


def test_arrow_polars_and_pandas(folder):
    schema = pa.schema({"id": pa.int64(), "extra": pa.string(), "day": pa.int32(), "k": pa.string()})
    whole, index = ds.dataset(folder, schema, partitioning="hive").to_table(), segfilter.Index(folder)
    for where, count in LOOKUPS:
        found = index.scan(where)
        assert_finds(found, whole, where)
        assert (found.to_arrow().schema, found.to_arrow().num_rows) == (schema, count)
        assert found.to_polars().schema == {
            "id": pl.Int64,
            "extra": pl.String,
            "day": pl.Int64,
            "k": pl.String,
        }


def test_only_the_candidates_row_groups_are_read(tmp_path):
    data = tmp_path / "data"
    write(data / "a.parquet", {"id": [1, 9, 2, 8], "text": list("abcd")}, row_group_size=2)
    write(data / "b.parquet", {"id": [0, 7], "text": list("ef")})
    # Ruin the first row group, whose bounds do not rule the id out, in a column that the index does not read.
    chunk = pq.read_metadata(data / "a.parquet").row_group(0).column(1)
    with open(data / "a.parquet", "r+b") as file:
        file.seek(chunk.dictionary_page_offset)
        file.write(b"\xff" * chunk.total_compressed_size)
    assert segfilter.index(data, "id").row_groups == 3
    found = segfilter.scan(data, "id = 2")
    assert found.row_groups == {f"{data}/a.parquet": [1]}
    assert found.explain() == "id = 2: leaves 1 row group"
    assert rows(found.to_arrow()) == rows(found.to_duckdb()) == [[("id", 2), ("text", "c")]]


def test_hidden_files_are_read_as_the_engine_itself_would(tmp_path):
    data = tmp_path / "data"
    for name in [
        "a.parquet",
        "_b.parquet",
        ".c.parquet",
        "_temporary/0/d.parquet",
        ".e/f.parquet",
        ".g.parquet.tmp",
    ]:
        write(data / name, {"id": [1], "name": [name]})
    segfilter.index(data, "id")
    found, pattern = segfilter.scan(data, "id = 1"), f"{data}/**/*.parquet"
    assert rows(found.to_arrow()) == rows(ds.dataset(data).to_table()) == [[("id", 1), ("name", "a.parquet")]]
    assert rows(found.to_duckdb()) == rows(duckdb.read_parquet(pattern))
    assert rows(found.to_polars()) == rows(pl.read_parquet(pattern))
    assert (len(found.files), len(found.to_duckdb())) == (6, 5)


def test_a_partitions_name_stays_text(tmp_path):
    write(tmp_path / "data/it's [1]}=7/a'b.parquet", {"id": [1]})
    write(tmp_path / "data/it's [1]}=x/c.parquet", {"id": [2]})
    segfilter.index(tmp_path / "data", "id")
    assert_finds(segfilter.scan(tmp_path / "data", "id = 1"), {"id": [1], "it's [1]}": ["7"]}, "true")


@pytest.mark.parametrize("root", ['it\'s [a] "b"', "k=5/data"])
def test_paths_and_names_stay_text(tmp_path, root):
    name = "a\"; DROP 'b"
    write(tmp_path / root / "x'); --.parquet", {name: [1, 2], "k": [7, 7]})
    segfilter.index(tmp_path / root, [name])
    found = segfilter.scan(tmp_path / root, keys={name: [2]})
    assert rows(found.to_arrow()) == rows(found.to_polars()) == [[(name, 2), ("k", 7)]]
    assert [row[0] for row in found.to_duckdb().fetchall()] == [2]


@pytest.fixture(scope="module")
def typed(tmp_path_factory):
    """Each row is a file of its own."""
    count, data = len(TEXTS), tmp_path_factory.mktemp("typed") / "data"
    whole = pa.table(
        {
            "n": pa.array(range(-3, count - 3), pa.int8()),
            "u": pa.array([2**64 - 1 - number for number in range(count)], pa.uint64()),
            "s": TEXTS,
            "b": [text.encode() + b"\xff" for text in TEXTS],
            "f": [number / 10 for number in range(count)],
            "dec": pa.array([Decimal(number) / 4 for number in range(count)], pa.decimal128(9, 2)),
            "d": [date(2024, 1, number + 1) for number in range(count)],
            "t": [datetime(2024, 1, 1, 0, 0, 0, number) for number in range(count)],
            "z": [datetime(2024, 1, number + 1, tzinfo=UTC) for number in range(count)],
            "user": [{"id": number} for number in range(count)],
        }
    )
    for number in range(count):
        write(data / f"{number}.parquet", whole[number : number + 1])
    segfilter.index(data, [*whole.column_names[:-1], "user.id"], false_candidates=1e-7)
    return segfilter.Index(data), whole


def ids(found):
    """The rows found, which all engines must agree on."""
    tables = [pa.table(table) for table in (found.to_arrow(), found.to_duckdb(), found.to_polars())]
    first, *others = [sorted(user["id"] for user in table["user"].to_pylist()) for table in tables]
    assert others == [first, first]
    return first


@pytest.mark.parametrize("column", ["n", "u", "s", "b", "f", "dec", "d", "t", "z"])
def test_parameters_and_keys_are_values(typed, column):
    index, whole = typed
    for number, value in enumerate(whole[column].to_pylist()):
        assert ids(index.scan(f"{column} = ? /* ? */ AND '?' = '?'", [value])) == [number]
    some = whole[column].to_pylist()[:2]
    assert ids(index.scan(f"{column} IN $some", {"some": some})) == [0, 1]
    if column != "f":
        for keys in [some, whole[column][:2], pl.Series(whole[column][:2]), whole[column][:2].to_pandas()]:
            found = index.scan(keys={column: keys})
            assert (ids(found), len(found.files)) == ([0, 1], 2)


def test_keys_join_with_each_other_and_the_condition(typed):
    index, _ = typed
    assert ids(index.scan("n > -3", keys={"USER.id": np.arange(4), "n": [-3, -2, -2, 0, None, 1000]})) == [
        1,
        3,
    ]
    assert ids(index.scan(keys={"n": []})) == ids(index.scan(keys={"n": pd.Series([254])})) == []
    assert ids(index.scan(keys={"z": [datetime(year, 1, 2, tzinfo=UTC) for year in (2024, 9999)]})) == [1]


def test_mistakes_are_named(typed, tmp_path):
    index, _ = typed
    for error, words, call in [
        (segfilter.KeyTypeError, "int64", lambda: index.scan(keys={"s": [1]})),
        (segfilter.KeyTypeError, "double", lambda: index.scan(keys={"n": [1.5]})),
        (segfilter.KeyTypeError, "one str", lambda: index.scan(keys={"s": "abc"})),
        (segfilter.InvalidError, "'nope'", lambda: index.scan(keys={"nope": [1]})),
        (segfilter.InvalidError, "not valid SQL", lambda: index.scan("n = 1; DROP TABLE t")),
        (segfilter.InvalidError, r"\$2 has no value", lambda: index.scan("n = ? OR n = ?", [1])),
        (segfilter.InvalidError, r"no parameter \$x", lambda: index.scan("n = 1", {"x": 1})),
        (segfilter.InvalidError, "index", lambda: segfilter.scan(tmp_path, "n = 1")),
        (segfilter.InvalidError, "not int", lambda: segfilter.scan(7, "n = 1")),
        (segfilter.StorageError, "nowhere", lambda: segfilter.index(tmp_path / "nowhere", "n")),
        (duckdb.BinderException, "nope", lambda: index.scan("n = 99 AND nope = 1").to_arrow()),
    ]:
        with pytest.raises(error, match=words):
            call()


def test_arrow_evaluates_conditions_as_duckdb_does(tmp_path):
    choose = random.Random(15).choice
    values = {
        "n": ([None, -128, 0, 7], ["-128", "7", "300", "'7'", "6.5", "NULL"]),
        "s": ([None, "", "a", "é", "a\\b"], ["''", "'a'", "'z'", r"'a\b'"]),
        "d": (
            [None, date(2024, 1, 1), date(2024, 1, 2)],
            ["'2024-01-01'", "DATE '2024-01-02'", "'2024-1-2'"],
        ),
        "b": ([None, True, False], ["true", "false"]),
        "f": ([None, 1.0, float("inf")], ["1", "0.5"]),
    }
    whole = pa.table({name: [choose(own) for _ in range(60)] for name, (own, _) in values.items()})
    whole = whole.set_column(0, "n", whole["n"].cast("int8"))
    write(tmp_path / "data/a.parquet", whole, row_group_size=3)
    segfilter.index(tmp_path / "data", list(values))
    index = segfilter.Index(tmp_path / "data")

    def condition(depth):
        if depth:
            return choose(["({} AND {})", "({} OR {})", "{} OR {}", "NOT ({} AND {})"]).format(
                condition(depth - 1), condition(0)
            )
        name = choose(list(values))
        forms = ["{0} = {1}", "{1} < {0}", "{0} <= {1}", "{0} <> {1}", "{0} IN ({1}, {2})", "{0} IS NULL"]
        forms += [
            "{0} IS NOT NULL",
            "{0} BETWEEN {1} AND {2}",
            "{0} NOT BETWEEN {1} AND {2}",
            "{0} NOT IN ({1})",
        ]
        return choose(forms).format(name, choose(values[name][1]), choose(values[name][1]))

    for number in range(150):
        where = condition(number % 3)
        assert rows(index.scan(where).to_arrow()) == matching(whole, where), where


def test_an_open_index_follows_the_folder(tmp_path):
    data = awkward_folder(tmp_path)
    index = segfilter.Index(data)
    write(data / "day=3/k=y/late.parquet", {"id": [1], "late": [True]})
    (data / "day=1/k=7/a[1].parquet").unlink()
    assert index.scan("id = 1").to_arrow().to_pylist() == [
        {"id": 1, "extra": None, "late": True, "day": 3, "k": "y"}
    ]
    (data / "day=3/k=y/bad.parquet").write_bytes(b"not Parquet")
    with pytest.warns(UserWarning, match="bad.parquet"):
        report = segfilter.index(data)
    assert (report.indexed, report.unchanged, report.removed, report.columns) == (2, 3, 1, ["id"])
    with pytest.raises(pa.ArrowInvalid):
        segfilter.scan(data, "id = 99").to_arrow()


def test_a_url(s3):
    options, files = s3
    whole = pa.table({"id": range(6), "k": pa.array([1, 1, 1, 2, 2, 2], pa.int32())})
    pq.write_to_dataset(whole, "lake/a b", ["k"], filesystem=files, row_group_size=2)
    assert segfilter.index("s3://lake/a b", "id", storage_options=options).indexed == 2
    index = segfilter.Index("s3://lake/a b", storage_options=options)
    for where in ["id = 2", "id = 99", "k = 2 AND id % 2 = 1"]:
        assert_finds(index.scan(where), whole, where)
    assert [
        (url.startswith("s3://lake/a%20b/k=1/"), kept)
        for url, kept in index.scan("id = 2").row_groups.items()
    ] == [(True, [1])]


@pytest.mark.parametrize("batch", [1, 5000, 1 << 30])
def test_rows_keep_their_order_however_they_are_batched(tmp_path, monkeypatch, batch):
    monkeypatch.setattr("segfilter._rows.BYTES_A_BATCH", batch)
    for file in range(10):
        write(
            tmp_path / f"data/{file}.parquet", {"id": range(file * 500, file * 500 + 500)}, row_group_size=70
        )
    segfilter.index(tmp_path / "data", "id")
    found = segfilter.scan(tmp_path / "data", "id % 3 = 0", keys={"id": range(0, 5000, 2)})
    assert found.to_arrow()["id"].to_pylist() == list(range(0, 5000, 6))
