"""DuckDB's own reader, on the candidates of a local folder."""

from __future__ import annotations

import glob
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ._errors import need
from ._folder import FolderView
from ._parameters import identifier, quote
from ._source import Candidate

if TYPE_CHECKING:
    from ._keys import KeySet

ROW_GROUP = "file_row_group_number"


def read_folder(
    database: Any, view: FolderView, candidates: Sequence[Candidate], keys: Sequence[KeySet]
) -> Any:
    samples = [view.absolute(name) for name in view.samples]
    # Like DuckDB, take folders for partitions only if every file has the same keys.
    key_sets = {frozenset(re.findall(r"(?<=/)([^/=?\\]+)=[^/=?\\]*(?=/)", path)) for path in samples}
    partitions = key_sets.pop() if len(key_sets) == 1 else frozenset()
    whole = database.sql(f"FROM {_read(samples, bool(partitions))})")
    types = {name: str(own) for name, own in zip(whole.columns, whole.types)}
    query = (
        "(SELECT "
        + ", ".join(f"NULL::{own} AS {identifier(name)}" for name, own in types.items())
        + " LIMIT 0)"
    )
    if candidates:
        # Left to itself, DuckDB would guess the types of partition columns from the candidates alone.
        hive = [
            f"{quote(name)}: {quote(own)}"
            for name, own in types.items()
            if name.lower() in map(str.lower, partitions)
        ]
        query += " UNION ALL BY NAME FROM " + _read(
            [view.absolute(file.name) for file in candidates], bool(partitions)
        )
        query += f", hive_types = {{{', '.join(hive)}}})" if hive else ")"
        query += "" if ROW_GROUP in map(str.lower, types) else _only_row_groups(candidates)
    rows = database.sql(query)
    for column, values in keys:
        pa = need("pyarrow", "keys=")
        name = ".".join(["found", *map(identifier, column.path)])
        own = rows.set_alias("found").project(name).types[0]
        wanted = (
            database.from_arrow(pa.table({"key": values})).project(f"key::{own} AS key").set_alias("wanted")
        )
        rows = rows.set_alias("found").join(wanted, f"{name} = wanted.key", "semi")
    return rows


def _read(paths: Sequence[str], has_partitions: bool) -> str:
    """The call, without its closing parenthesis."""
    names = ", ".join(quote(glob.escape(path)) for path in paths)
    return f"read_parquet([{names}], union_by_name = true, hive_partitioning = {has_partitions}"


def _only_row_groups(candidates: Sequence[Candidate]) -> str:
    """DuckDB 2 skips row groups by their numbers, but takes one list for all files."""
    if need("duckdb", "to_duckdb()").__version__.startswith("1.") or any(
        file.row_groups is None for file in candidates
    ):
        return ""
    numbers = sorted({number for file in candidates for number in file.row_groups or ()})
    return f" WHERE {ROW_GROUP} IN ({', '.join(map(str, numbers))})" if numbers else ""
