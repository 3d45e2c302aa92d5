"""Reads one Parquet file into a schema that may have more columns, or wider ones."""

from __future__ import annotations

import io
from collections.abc import Iterator, Mapping
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from . import _native

ROWS_A_BATCH = 1 << 18


class _RemoteReader(io.RawIOBase):
    """An object store's file, read through the index's own connection and credentials."""

    def __init__(self, file: _native.RemoteFile) -> None:
        self._file, self._position = file, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._file.size)[whence]
        return self._position

    def read(self, size: int = -1) -> bytes:
        start = self._position
        self._position = self._file.size if size < 0 else min(start + size, self._file.size)
        return self._file.read(start, self._position)


def open_file(lake: _native.Lake, name: str, local_path: str | None, **options: Any) -> Any:
    if local_path is None:
        return pq.ParquetFile(_RemoteReader(lake.open_file(name)), pre_buffer=True, **options)
    return pq.ParquetFile(pa.OSFile(local_path), pre_buffer=False, **options)


def read_row_group(file: Any, number: int) -> Iterator[Any]:
    """In batches, so that a huge row group need not fit in memory."""
    if file.metadata.row_group(number).num_rows <= ROWS_A_BATCH:
        yield file.read_row_group(number, use_threads=False)
    else:
        yield from (pa.table(batch) for batch in file.iter_batches(ROWS_A_BATCH, [number]))


def conform(table: Any, schema: Any, constants: Mapping[str, Any]) -> Any:
    """Casts columns, and adds those that the table lacks. `constants` override its own."""
    stored, columns = dict(zip(table.column_names, table.columns)), []
    for field in schema:
        if field.name in constants:
            column = pa.repeat(constants[field.name], table.num_rows)
        elif field.name in stored:
            column = stored[field.name]
        else:
            column = pa.nulls(table.num_rows, field.type)
        columns.append(column if column.type == field.type else column.cast(field.type))
    return pa.Table.from_arrays(columns, schema=schema)
