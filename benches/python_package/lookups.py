"""Lookups that return rows, beside each engine alone. The folder and both tables have the same 1,000 files."""

import statistics
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import deltalake
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import segfilter
from pruning.columns import Columns
from pruning.lakes import FILES, ROWS, Lakes
from pruning.lookups import connect
from pruning.measure import at_least, timed
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.expressions import EqualTo, In

Lookup = Callable[[Any], Any]
HOLDING_FILES, KEYS_A_FILE = 20, 500


def trace_ids(count: int) -> list[str]:
    return [
        Columns(file, ROWS).hexadecimal("trace")[file * 13 % ROWS].as_py()
        for file in range(7, FILES, FILES // count + 1)
    ]


def delta_table(scratch: Path) -> Any:
    path = scratch / "delta"
    if not path.exists():
        path.mkdir()
        for file in Lakes(scratch).logs().iterdir():
            (path / file.name).symlink_to(file)
        deltalake.convert_to_deltalake(path)
        deltalake.DeltaTable(path).create_checkpoint()
    return deltalake.DeltaTable(path)


def iceberg_table(scratch: Path) -> Any:
    catalog = SqlCatalog(
        "bench", uri=f"sqlite:///{scratch}/iceberg.db", warehouse=f"file://{scratch}/iceberg"
    )
    if not catalog.table_exists("db.logs"):
        files = sorted(map(str, Lakes(scratch).logs().iterdir()))
        catalog.create_namespace_if_not_exists("db")
        catalog.create_table("db.logs", pq.read_schema(files[0])).add_files(files)
    return catalog.load_table("db.logs")


def write_all(scratch: Path) -> None:
    for source in [Lakes(scratch).logs(), delta_table(scratch), iceberg_table(scratch)]:
        segfilter.index(source, "trace_id")


def compare(label: str, lookups: dict[str, Lookup], values: Sequence[Any]) -> dict[str, float]:
    """Each contestant's median time, after one lookup that fills its caches. All must find the same rows."""
    medians, wanted = {}, None
    for name, lookup in lookups.items():
        lookup(values[0])
        seconds, tables = zip(*(timed(partial(lookup, value)) for value in values))
        found = [sorted(pa.table(table)["span_id"].to_pylist()) for table in tables]
        wanted = wanted or found
        if found != wanted or not all(found):
            sys.exit(f"{name} finds other rows")
        medians[name] = statistics.median(seconds)
    print(f"{label}:", "; ".join(f"{name} {seconds * 1e3:.1f} ms" for name, seconds in medians.items()))
    return medians


def ours(source: Any) -> dict[str, Lookup]:
    segfilter.index(source, "trace_id")
    index = segfilter.Index(source)

    def arguments(value: Any) -> dict[str, Any]:
        return (
            {"where": "trace_id = ?", "parameters": [value]}
            if isinstance(value, str)
            else {"keys": {"trace_id": value}}
        )

    return {
        "an open index": lambda value: index.scan(**arguments(value)).to_arrow(),
        "segfilter.scan": lambda value: segfilter.scan(source, **arguments(value)).to_arrow(),
    }


def folder(scratch: Path) -> None:
    logs, database = Lakes(scratch).logs(), connect()
    lookups, index = ours(logs), segfilter.Index(logs)
    lookups |= {
        "to_duckdb": lambda own: index.scan("trace_id = ?", [own]).to_duckdb(database).to_arrow_table(),
        "to_polars": lambda own: index.scan("trace_id = ?", [own]).to_polars(),
        "DuckDB": lambda own: (
            database.read_parquet(f"{logs}/*.parquet").filter(f"trace_id = '{own}'").to_arrow_table()
        ),
        "Polars": lambda own: pl.scan_parquet(logs).filter(pl.col("trace_id") == own).collect(),
    }
    medians = compare("one id in a folder", lookups, trace_ids(9))
    at_least("one id, times as fast as DuckDB", medians["DuckDB"] / medians["an open index"], 10)
    at_least("one id, times as fast as Polars", medians["Polars"] / medians["an open index"], 50)


def delta(scratch: Path) -> None:
    table = delta_table(scratch)
    lookups = ours(table) | {"deltalake": lambda own: pa.table(table.scan(predicate=f"trace_id = '{own}'"))}
    medians = compare("one id in a Delta table", lookups, trace_ids(9))
    at_least("one id, times as fast as deltalake", medians["deltalake"] / medians["an open index"], 10)


def iceberg(scratch: Path) -> None:
    table = iceberg_table(scratch)
    equal_to: Any = EqualTo
    lookups = ours(table) | {"PyIceberg": lambda own: table.scan(equal_to("trace_id", own)).to_arrow()}
    medians = compare("one id in an Iceberg table", lookups, trace_ids(3))
    at_least("one id, times as fast as PyIceberg", medians["PyIceberg"] / medians["an open index"], 30)

    holders = [Columns(file, ROWS).hexadecimal("trace") for file in range(3, FILES, FILES // HOLDING_FILES)]
    keys = [key for own in holders for key in own.to_pylist()[:: ROWS // KEYS_A_FILE]]
    is_in: Any = In
    lookups["PyIceberg"] = lambda own: table.scan(is_in("trace_id", own)).to_arrow()
    medians = compare(f"{len(keys)} keys in {len(holders)} Iceberg files", lookups, [keys])
    at_least("many keys, times as fast as PyIceberg", medians["PyIceberg"] / medians["an open index"], 10)
