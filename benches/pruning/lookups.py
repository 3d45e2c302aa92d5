"""Queries: pruning and then reading the candidates with DuckDB, beside DuckDB alone."""

import statistics
import subprocess
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

import duckdb
import pyarrow as pa

from pruning.columns import Columns
from pruning.lakes import FILES, MANY_FILES, ROWS, Lakes, file_name, small_ids
from pruning.measure import at_least, at_most, report, timed, under
from pruning.tool import Index, Tool

INDEXED = ["--column=trace_id", "--column=tags", "--column=attributes", "--substring=message"]
INDEXED += ["--bounds=status", "--bounds=took"]
LOOKUPS = 9


def connect() -> duckdb.DuckDBPyConnection:
    """DuckDB at its best: it parses each footer once, and keeps what it reads in its cache of files."""
    db = duckdb.connect()
    db.execute("SET parquet_metadata_cache = true")
    return db


def read(db: duckdb.DuckDBPyConnection, files: Iterable[str], where: str) -> pa.Table:
    names = ", ".join("'" + name.replace("'", "''") + "'" for name in files)
    return db.sql(f"FROM read_parquet([{names}]) WHERE {where}").to_arrow_table()


@dataclass
class Medians:
    """In seconds: DuckDB alone, `prune` as a process followed by the same query, and `prune` by itself."""

    alone: float
    together: float
    pruning: float


def compare(label: str, index: Index, conditions: list[str]) -> Medians:
    db, rounds = connect(), []
    everything = [f"{index.lake}/*.parquet"]
    read(db, everything, conditions[0])  # Fills the caches, for both sides.
    for where in conditions:
        alone, wanted = timed(partial(read, db, everything, where))
        pruning, kept = timed(partial(index.prune, "--where", where))
        reading, found = timed(partial(read, db, kept, where))
        if not wanted or found.sort_by("span_id") != wanted.sort_by("span_id"):
            sys.exit(f"wrong answer for {where}")
        rounds.append((alone, pruning + reading, pruning, len(kept)))
    alone, together, pruning, files = map(statistics.median, zip(*rounds, strict=True))
    print(
        f"{label}: DuckDB alone {alone * 1e3:.1f} ms; prune and read {together * 1e3:.1f} ms, "
        f"of which prune {pruning * 1e3:.1f} ms; {files:g} files kept"
    )
    return Medians(alone, together, pruning)


def ids(tool: Tool, lakes: Lakes) -> None:
    index = tool.current(lakes.logs(), "logs", *INDEXED)
    for label, name, condition in [
        ("an id in a column", "trace", "trace_id = '{}'"),
        ("an id in a list", "tag", "list_contains(tags, '{}')"),
        ("an id in a map", "user", "attributes['user'] = '{}'"),
        ("an id inside a message", "request", "message LIKE '%{}%'"),
    ]:
        files = range(7, FILES, FILES // LOOKUPS)
        conditions = [
            condition.format(Columns(file, ROWS).hexadecimal(name)[file * 13 % ROWS]) for file in files
        ]
        medians = compare(label, index, conditions)
        at_least(f"{label}, times as fast as DuckDB", medians.alone / medians.together, 10)


def rare_range(tool: Tool, lakes: Lakes) -> None:
    index = tool.current(lakes.logs(), "logs", *INDEXED)
    medians = compare("status >= 500, in 2% of files", index, ["status >= 500"] * LOOKUPS)
    at_least("a rare value by range, times as fast as DuckDB", medians.alone / medians.together, 4)


def unpruned(tool: Tool, lakes: Lakes) -> None:
    """Nearly every row group has a match, so the query returns rows from every file."""
    index = tool.current(lakes.logs(), "logs", *INDEXED)
    medians = compare("took >= 898, in every file", index, ["took >= 898"] * 5)
    under(
        "a condition that prunes nothing, percent that prune adds", 100 * medians.pruning / medians.alone, 5
    )


def long_list(tool: Tool, lakes: Lakes) -> None:
    index = tool.current(lakes.logs(), "logs", *INDEXED)
    holders = range(7, FILES, FILES // 20)
    wanted = {str(index.lake / file_name(file)) for file in holders}
    present = [
        value
        for file in holders
        for value in Columns(file, ROWS).hexadecimal("trace")[:: ROWS // 2500].to_pylist()
    ]
    # As in an erasure request, most of whose ids are not in this table.
    mostly_absent = (
        present[::2500] + Columns(FILES, len(present) - len(holders)).hexadecimal("trace").to_pylist()
    )
    for label, values in [
        ("50,000 ids that 20 files hold", present),
        ("50,000 ids of which 20 exist", mostly_absent),
    ]:
        listed = lakes.scratch / "ids.txt"
        listed.write_text("\n".join(values))
        options = ["--column=trace_id", f"--values-from={listed}"]
        seconds, kept = timed(partial(index.prune, *options))
        exact_seconds, exact = timed(partial(index.prune, *options, "--exact"))
        if not wanted <= kept.keys() & exact.keys():
            sys.exit(f"files lost for {label}")
        print(f"{label}: prune {seconds * 1e3:.0f} ms, with --exact {exact_seconds * 1e3:.0f} ms")
        at_most(f"{label}, files kept", len(kept), 100)
        report(f"{label}, files kept with --exact", len(exact), "exactly 20", exact.keys() == wanted)


def many_files(tool: Tool, lakes: Lakes) -> None:
    index, rounds = tool.current(lakes.many(), "many", "--column=id"), []
    for file in range(7, MANY_FILES, MANY_FILES // LOOKUPS):
        listing, _ = timed(partial(subprocess.check_output, ["find", index.lake, "-printf", "%s"]))
        pruning, kept = timed(partial(index.prune, "--where", f"id = {small_ids(file)[0]}"))
        if not any(path.endswith(file_name(file)) for path in kept):
            sys.exit(f"{file_name(file)} is lost")
        rounds.append((listing, pruning))
    listing, pruning = map(statistics.median, zip(*rounds, strict=True))
    print(f"{MANY_FILES:,} files: prune {pruning * 1e3:.0f} ms, find {listing * 1e3:.0f} ms")
    at_most(f"{MANY_FILES:,} files, prune over find", pruning / listing, 1.3)
