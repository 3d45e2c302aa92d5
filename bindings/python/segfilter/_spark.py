"""Spark: its own reader on the candidates of a local folder, and indexing on its executors."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import closing
from functools import partial
from typing import TYPE_CHECKING, Any

from . import _native
from ._errors import need
from ._folder import FolderView
from ._source import Candidate, Place, Request

if TYPE_CHECKING:
    from ._keys import KeySet

# A task that reads an object store mostly waits, so it has this many threads for each of its cores.
REMOTE_THREADS_A_CORE = 8


def read_folder(
    session: Any, view: FolderView, candidates: Sequence[Candidate], keys: Sequence[KeySet]
) -> Any:
    def read(reader: Any, names: Sequence[str]) -> Any:
        patterns = [re.sub(r"[\\*?\[\]{}]", r"\\\g<0>", f"file:{view.absolute(name)}") for name in names]
        return reader.option("basePath", f"file:{view.root}").parquet(*patterns)

    schema = read(session.read.option("mergeSchema", True), view.samples).schema
    if not candidates:
        return session.createDataFrame([], schema)
    rows = read(session.read.schema(schema), [file.name for file in candidates])
    for column, values in keys:
        wanted = session.createDataFrame(need("pyarrow", "keys=").table({"key": values}))
        name = ".".join("`" + part.replace("`", "``") + "`" for part in column.path)
        rows = rows.join(wanted.hint("broadcast"), rows[name] == wanted["key"], "left_semi")
    return rows


def index_on_executors(session: Any, place: Place, request: Request) -> dict[str, Any]:
    context, indexer = session.sparkContext, _native.Indexer(place.lake, request)
    cores = int(context.getConf().get("spark.task.cpus", "1"))
    threads = request.threads or cores * (1 if place.lake.local_root else REMOTE_THREADS_A_CORE)
    work = partial(run_shard, place, Request(threads=threads, memory=request.memory))

    def run() -> dict[str, Any]:
        with closing(indexer.sharded(max(context.defaultParallelism // cores, 1))) as sharded:
            tasks = sharded.tasks()
            return sharded.merge(context.parallelize(tasks, len(tasks)).map(work).collect() if tasks else [])

    report = run()
    return run() | {"removed": report["removed"]} if indexer.is_outgrown() else report


def run_shard(place: Place, request: Request, task: bytes) -> bytes:
    """Runs on an executor."""
    return _native.Indexer(place.lake, request).run_shard(task)
