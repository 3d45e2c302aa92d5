"""Making an index, and looking things up in it."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from . import _native
from ._columns import is_instance
from ._errors import InvalidError, need
from ._folder import Folder
from ._parameters import Parameters
from ._scan import Scan
from ._source import Path, Place, Request, Source, View
from ._spark import index_on_executors


@dataclass(frozen=True)
class IndexReport:
    """What a run of `index` did, and what the index holds now."""

    indexed: int
    """Files read in this run."""
    unchanged: int
    removed: int
    rebuilt: bool
    """Whether an existing index was made again from all files."""
    unreadable: list[tuple[str, str]]
    """Files that could not be read, each with the cause. They are candidates for every lookup."""
    columns: list[str]
    row_groups: int
    size: int
    """In bytes."""
    false_candidates: float
    """The row groups that a lookup of one value is expected to read in vain."""


def index(
    source: Any,
    columns: str | Iterable[str] = (),
    *,
    bounds: str | Iterable[str] = (),
    substrings: str | Iterable[str] = (),
    exclude: str | Iterable[str] = (),
    index: Path | None = None,
    storage_options: Mapping[str, str] | None = None,
    snapshot_id: int | None = None,
    false_candidates: float | None = None,
    memory: int | None = None,
    threads: int | None = None,
    rebuild: bool = False,
    spark: Any = None,
) -> IndexReport:
    """Indexes a folder, a URL, a `DeltaTable` or a PyIceberg table, or brings its index up to date.

    `columns` serve lookups of values, `bounds` only ranges, and `substrings` serve `LIKE '%…%'`. All are
    remembered, so a later run needs none. With `spark`, that session's executors read the files.
    """
    own = _source(source, index, storage_options, snapshot_id)
    columns, bounds, substrings, exclude = (
        [names] if isinstance(names, str) else list(names) for names in (columns, bounds, substrings, exclude)
    )
    request = own.prepare(
        Request(columns, bounds, substrings, exclude, false_candidates, memory, threads, rebuild)
    )
    if spark is None:
        fields = _native.Indexer(own.place.lake, request).run()
    else:
        fields = index_on_executors(spark, own.place, request)
    report = IndexReport(**own.explain(fields))
    if report.unreadable:
        path, cause = report.unreadable[0]
        warnings.warn(
            f"{len(report.unreadable)} files could not be indexed, such as {path!r}: {cause}", stacklevel=2
        )
    return report


class Index:
    """An open index, for many lookups and many threads.

    It stays right as the data changes, since files that it does not know are read whole. A table is read at
    the version that its object has at each lookup.
    """

    def __init__(
        self,
        source: Any,
        *,
        index: Path | None = None,
        storage_options: Mapping[str, str] | None = None,
        snapshot_id: int | None = None,
    ) -> None:
        self._source = _source(source, index, storage_options, snapshot_id)
        # By process, since a forked child cannot use its parent's connections.
        self._opened = {os.getpid(): _native.Index(self._source.place.lake)}
        self._views: dict[int, View] = {}

    def scan(
        self,
        where: str | None = None,
        parameters: Parameters | None = None,
        *,
        keys: Mapping[str, Any] | None = None,
    ) -> Scan:
        """Finds the rows that match a SQL condition, and whose columns each hold one of their `keys`.

        `parameters` fill the condition's `?` from a list, or its `$name` from a dict.
        """
        process = os.getpid()
        if process not in self._opened:
            self._opened[process] = _native.Index(self._source.place.lake)
        view = self._views[process] = self._source.view(self._opened[process], self._views.get(process))
        return Scan(view, where, parameters, keys)

    def __getstate__(self) -> dict[str, Any]:
        return {"_source": self._source, "_opened": {}, "_views": {}}


def scan(
    source: Any,
    where: str | None = None,
    parameters: Parameters | None = None,
    *,
    keys: Mapping[str, Any] | None = None,
    index: Path | None = None,
    storage_options: Mapping[str, str] | None = None,
    snapshot_id: int | None = None,
) -> Scan:
    """Opens an `Index` for one `Index.scan`."""
    opened = Index(source, index=index, storage_options=storage_options, snapshot_id=snapshot_id)
    return opened.scan(where, parameters, keys=keys)


def _source(
    source: Any, index: Path | None, options: Mapping[str, str] | None, snapshot_id: int | None
) -> Source:
    options = dict(options or {})
    if is_instance(source, "pyiceberg.table", "Table"):
        need("pyarrow", "an Iceberg table")
        from ._iceberg import Iceberg

        return Iceberg(source, snapshot_id, index, options)
    if snapshot_id is not None:
        raise InvalidError("snapshot_id is for Iceberg tables; a DeltaTable is opened at a version")
    if is_instance(source, "deltalake", "DeltaTable"):
        need("pyarrow", "a Delta table")
        from ._delta import Delta

        return Delta(source, index, options)
    if isinstance(source, (str, os.PathLike)):
        return Folder(Place(source, index, options, is_table=False))
    raise InvalidError(
        f"a source is a folder, a URL, a DeltaTable or a PyIceberg table, and not {type(source).__name__}"
    )
