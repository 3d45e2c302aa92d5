"""Reads candidates into Arrow, and keeps the rows that match."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import date
from functools import partial, reduce
from threading import Event, Lock
from typing import Any, TypeAlias, TypeVar

import pyarrow as pa
import pyarrow.compute as pc

from . import _native
from ._errors import need
from ._keys import Column, find_column, widest
from ._source import Candidate, View

Mask: TypeAlias = Callable[[Any], Any]
"""Says of each row of a table whether to keep it. A null is a no."""

# A mask is made for this much at once, since starting a query or hashing many keys outlasts a small row group.
BYTES_A_BATCH = 32 << 20

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


def in_parallel(work: Callable[[Item], Outcome], items: Sequence[Item]) -> list[Outcome]:
    """In order. An error or Ctrl-C cancels what has not begun."""
    if len(items) < 2:
        return [work(item) for item in items]
    outcomes, progress = [], _native.Progress("reading")
    threads = ThreadPoolExecutor(max(pa.cpu_count(), pa.io_thread_count()))
    try:
        for outcome in threads.map(work, items):
            outcomes.append(outcome)
            progress.show(len(outcomes), len(items))
    finally:
        progress.close()
        threads.shutdown(wait=False, cancel_futures=True)
    return outcomes


@dataclass
class _Part:
    """Some of a file's rows."""

    table: Any


def read_rows(view: View, candidates: Sequence[Candidate], masks: Sequence[Mask]) -> Any:
    """Filters the parts in batches as they are read, so that only matching rows pile up."""
    is_over, lock = Event(), Lock()
    waiting: list[_Part] = []
    waiting_bytes = 0

    def read(candidate: Candidate) -> list[_Part]:
        nonlocal waiting, waiting_bytes
        parts = []
        for table in view.read(candidate):
            if is_over.is_set():
                break
            parts.append(_Part(table))
            with lock:
                waiting.append(parts[-1])
                waiting_bytes += table.get_total_buffer_size()
                if waiting_bytes < BYTES_A_BATCH:
                    continue
                batch, waiting, waiting_bytes = waiting, [], 0
            _filter(batch, masks)
        return parts

    try:
        files = in_parallel(read, candidates)
    finally:
        is_over.set()
    _filter(waiting, masks)
    tables = [part.table for parts in files for part in parts if part.table.num_rows]
    return pa.concat_tables(tables) if tables else pa.Table.from_batches([], view.schema)


def _filter(parts: Sequence[_Part], masks: Sequence[Mask]) -> None:
    for mask in masks:
        parts = [part for part in parts if part.table.num_rows]
        if not parts:
            return
        keep = mask(pa.concat_tables(part.table for part in parts))
        for part in parts:
            rows = part.table.num_rows
            part.table, keep = part.table.filter(keep[:rows]), keep[rows:]


def is_in(column: Column, values: Any) -> Mask:
    if len(values) == 1:
        return lambda table: pc.equal(column.of(table), values[0])
    return lambda table: pc.is_in(column.of(table), values)


def plain_mask(schema: Any, condition: str) -> Mask | None:
    """The mask of a condition that Arrow can evaluate just as DuckDB would, which saves starting DuckDB."""
    predicate = _native.exact_predicate(condition)
    return None if predicate is None else _compile(schema, predicate)


def _compile(schema: Any, predicate: tuple[Any, ...]) -> Mask | None:
    function = getattr(pc, predicate[0])
    if len(predicate) == 2:
        parts = [_compile(schema, part) for part in predicate[1]]
        masks = [mask for mask in parts if mask is not None]
        if not masks or len(masks) < len(parts):
            return None
        return lambda table: reduce(function, (mask(table) for mask in masks))
    _, name, literals = predicate
    column = find_column(schema, name)
    if column is None:
        return None
    if not literals:
        return lambda table: function(column.of(table))
    values = _typed(literals, column.type)
    if values is None:
        return None
    return (
        is_in(column, values) if function is pc.is_in else lambda table: function(column.of(table), values[0])
    )


def _typed(literals: Sequence[Any], own: Any) -> Any:
    """The literals in a column's type, or None if an engine would have to cast or round one."""
    kinds = {pa.int64(): int, pa.uint64(): int, pa.large_string(): str, pa.bool_(): bool}
    try:
        if own == pa.date32():
            return pa.array([_days(literal) for literal in literals], own)
        kind = kinds.get(widest(own))
        return pa.array(literals, own) if all(type(literal) is kind for literal in literals) else None
    except (ValueError, OverflowError):
        return None


def _days(literal: Any) -> int:
    match literal:
        case (int(days),):
            return days
        case str() if re.fullmatch(r"\d{4}-\d\d-\d\d", literal):
            return (date.fromisoformat(literal) - date(1970, 1, 1)).days
    raise ValueError(f"{literal!r} is no date")


def duckdb_mask(schema: Any, condition: str) -> Mask:
    duckdb = need("duckdb", "a condition that does more than compare integers, strings, booleans and dates")
    database = duckdb.connect(config={"python_enable_replacements": False})
    mask = partial(_evaluate, database, f"({condition}\n)::BOOLEAN")
    # A mistake in the condition shows even if there are no candidates.
    mask(pa.Table.from_batches([], schema))
    return mask


def _evaluate(database: Any, expression: str, table: Any) -> Any:
    with database.cursor() as cursor:
        return pa.table(cursor.from_arrow(table).project(expression)).column(0)
