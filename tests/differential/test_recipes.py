"""The recipes in docs/parquet.md, taken from the page, give the rows of a full scan."""

import json
import re
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
import pytest

PAGE = Path(__file__).parents[2] / "docs/parquet.md"
ID = pc.field("id")
LOOKUPS = [
    ("id = 1", ID == 1, 1),
    ("id = 4", ID == 4, 1),
    ("id = 99", ID == 99, 0),
    ("id IN (2, 5)", ID.isin([2, 5]), 3),
    ("id = 2 AND extra IS NULL", (ID == 2) & pc.field("extra").is_null(), 1),
    ("id = 3 AND k = '07'", (ID == 3) & (pc.field("k") == "07"), 1),
    ("id = 1 AND k = '7'", (ID == 1) & (pc.field("k") == "7"), 1),
    ("id > 0", ID > 0, 7),
]


@pytest.fixture(params=["", "/"])
def folder(lake, request):
    lake.write("day=1/k=7/a[1].parquet", {"id": pa.array([1, 2], pa.int32())}, row_group_size=1)
    lake.write("day=1/k=7/a1.parquet", {"id": [5]})
    lake.write("day=1/k=07/*?.parquet", {"id": [3]})
    lake.write("day=2/k=x/b.parquet", {"id": [2, 4], "extra": ["only", "here"]}, row_group_size=1)
    lake.index("id")
    lake.write("day=2/k=x/new.parquet", {"id": [6]})
    return f"{lake.data}{request.param}"


@pytest.fixture
def recipes():
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL)), names)  # noqa: S102
    return names


def test_duckdb(recipes, folder):
    db = duckdb.connect()
    recipes["duckdb_prepare"](db, folder)
    whole = db.read_parquet(f"{folder}/**/*.parquet", union_by_name=True, hive_partitioning=True)
    for where, _, count in LOOKUPS:
        found, wanted = recipes["duckdb_lookup"](db, folder, where), whole.filter(where)
        assert dict(zip(found.columns, found.types)) == dict(zip(wanted.columns, wanted.types))
        rows = found.select(*wanted.columns).order("id, day").fetchall()
        assert rows == wanted.order("id, day").fetchall()
        assert len(rows) == count, where


def test_pyarrow(recipes, folder):
    schema = recipes["arrow_schema"](folder)
    assert sorted(schema.names) == ["day", "extra", "id", "k"]
    whole = ds.dataset(folder, schema, partitioning="hive")
    order = [("id", "ascending"), ("day", "ascending")]
    for where, expression, count in LOOKUPS:
        found = recipes["arrow_lookup"](schema, folder, where, expression)
        assert found.sort_by(order) == whole.to_table(filter=expression).sort_by(order)
        assert found.num_rows == count, where


def test_hidden_files_are_read_as_the_engine_itself_would(recipes, lake):
    names = [
        "a.parquet",
        "_b.parquet",
        ".c.parquet",
        "_temporary/0/d.parquet",
        ".e/f.parquet",
        ".g.parquet.tmp",
    ]
    for name in names:
        lake.write(name, {"id": [1], "name": [name]})
    lake.index("id")
    folder, db = str(lake.data), duckdb.connect()
    listed = json.loads(lake.run("prune", folder, "--where", "id = 1", "--json").stdout)
    assert [file["path"] for file in listed if not file.get("hidden")] == [f"{folder}/a.parquet"]

    recipes["duckdb_prepare"](db, folder)
    found = recipes["duckdb_lookup"](db, folder, "id = 1").fetchall()
    assert sorted(found) == sorted(db.read_parquet(f"{folder}/**/*.parquet").fetchall())
    assert len(found) == 5
    found = recipes["arrow_lookup"](recipes["arrow_schema"](folder), folder, "id = 1", ID == 1)
    assert found.to_pylist() == ds.dataset(folder).to_table().to_pylist() == [{"id": 1, "name": "a.parquet"}]


def test_names_stay_text_in_duckdbs_sql(recipes, lake):
    lake.write("it's [1]}=7/a'b.parquet", {"id": [1]})
    lake.write("it's [1]}=x/c.parquet", {"id": [2]})
    lake.index("id")
    db = duckdb.connect()
    recipes["duckdb_prepare"](db, str(lake.data))
    assert recipes["duckdb_lookup"](db, str(lake.data), "id = 1").fetchall() == [(1, "7")]
