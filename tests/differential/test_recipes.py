"""The recipes in docs/parquet.md, taken from the page, give the rows of a full scan."""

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
