"""Polars's own reader, on the candidates of a local folder."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from typing import TYPE_CHECKING, Any

import polars as pl

from ._folder import FolderView, partitions
from ._source import Candidate

if TYPE_CHECKING:
    from ._keys import KeySet


def can_read(view: FolderView) -> bool:
    """Given a list of files, Polars wants the same partitions in each, and takes those above the folder too."""
    return not partitions(view.absolute("")) and len({tuple(partitions(name)) for name in view.samples}) == 1


def read_folder(view: FolderView, candidates: Sequence[Candidate], keys: Sequence[KeySet]) -> Any:
    samples = [view.absolute(name) for name in view.samples]
    empty = [pl.scan_parquet(path, glob=False, hive_partitioning=False).clear() for path in samples]
    stored = pl.concat(empty, how="diagonal_relaxed").collect_schema()
    names = partitions(samples[0])
    guessed = (
        pl.scan_parquet(samples, glob=False, hive_partitioning=True).collect_schema() if names else stored
    )
    hive = {name: stored.get(name, guessed[name]) for name in names}
    if not candidates:
        return pl.LazyFrame(schema=dict(stored) | hive)
    rows = pl.scan_parquet(
        [view.absolute(file.name) for file in candidates],
        glob=False,
        hive_partitioning=bool(hive),
        hive_schema=hive or None,
        schema=stored,
        missing_columns="insert",
        cast_options=pl.ScanCastOptions(
            integer_cast=["upcast", "allow-float"],
            float_cast="upcast",
            datetime_cast=["nanosecond-downcast", "convert-timezone"],
            missing_struct_fields="insert",
            categorical_to_string="allow",
        ),
    )
    for column, values in keys:
        own = reduce(
            lambda parent, name: parent.struct.field(name),
            column.path[1:],
            pl.nth(rows.collect_schema().names().index(column.path[0])),
        )
        kind = rows.select(own).collect_schema().dtypes()[0]
        wanted = pl.Series(values)
        if isinstance(kind, (pl.Categorical, pl.Enum)):
            own = own.cast(pl.String)
        else:
            wanted = wanted.cast(kind)
        rows = rows.filter(own.is_in(wanted.implode()))
    return rows
