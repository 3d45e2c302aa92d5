"""A folder of Parquet files, on a local disk or in an object store."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import Any
from urllib.parse import unquote

from . import _native
from ._errors import need
from ._source import Candidate, Keys, Place, Source, View

NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


class Folder(Source):
    def __init__(self, place: Place) -> None:
        self.place = place

    def view(self, index: _native.Index, last: View | None) -> View:
        return FolderView(self.place, index.covering(None), reads_hidden=False)


class FolderView(View):
    """`reads_hidden` follows DuckDB and Polars, which read `_tmp/a.parquet`. PyArrow and Spark do not."""

    def __init__(self, place: Place, index: _native.Index, reads_hidden: bool) -> None:
        self._place, self._index, self._reads_hidden = place, index, reads_hidden
        self.root = place.lake.local_root

    def with_hidden(self) -> FolderView:
        return FolderView(self._place, self._index, reads_hidden=True)

    def reads(self, name: str) -> bool:
        is_hidden = any(part[0] == "." or part[0] == "_" and "=" not in part for part in name.split("/"))
        return not is_hidden or self._reads_hidden and name.endswith(".parquet")

    def prune(self, condition: str | None, keys: Keys) -> tuple[list[Candidate], list[str]]:
        candidates, steps = self._index.prune(condition, keys, None)
        return [Candidate(*candidate) for candidate in candidates], steps

    def full_name(self, name: str) -> str:
        return self._place.lake.full_name(name)

    def absolute(self, name: str) -> str:
        return f"{(self.root or '').rstrip('/')}/{name}"

    @cached_property
    def _samples(self) -> list[list[str]]:
        return [list(filter(self.reads, names)) for names in self._index.samples()]

    @property
    def samples(self) -> list[str]:
        """Files that have between them every schema and every partition value."""
        return self._samples[0] + self._samples[1]

    @cached_property
    def schema(self) -> Any:
        pa = need("pyarrow", "reading rows")
        from ._rows import in_parallel

        def schema_of(name: str) -> Any:
            with self._open(name) as file:
                return pa.schema(field.with_nullable(True) for field in file.schema_arrow)

        schemas = in_parallel(schema_of, self._samples[0]) or [pa.schema([])]
        schema = pa.unify_schemas(schemas, promote_options="permissive")
        values: dict[str, list[str | None]] = {}
        for name in self.samples:
            for key, value in partitions(name).items():
                values.setdefault(key, []).append(value)
        for key in [key for key in values if key not in schema.names]:
            # PyArrow's own guess.
            try:
                schema = schema.append(
                    pa.field(key, pa.array(values[key], pa.string()).cast(pa.int32()).type)
                )
            except pa.ArrowInvalid:
                schema = schema.append(pa.field(key, pa.string()))
        return schema

    def read(self, candidate: Candidate) -> Iterator[Any]:
        import pyarrow as pa

        from ._parquet import conform, read_row_group

        constants = {key: pa.scalar(value, pa.string()) for key, value in partitions(candidate.name).items()}
        with self._open(candidate.name) as file:
            for number in (
                range(file.num_row_groups) if candidate.row_groups is None else candidate.row_groups
            ):
                yield from (conform(table, self.schema, constants) for table in read_row_group(file, number))

    def _open(self, name: str) -> Any:
        from ._parquet import open_file

        return open_file(self._place.lake, name, self.root and self.absolute(name))


def partitions(path: str) -> dict[str, str | None]:
    """The values that folders such as `day=2024-01-01` give. Of two with one key, the first counts."""
    values: dict[str, str | None] = {}
    for key, is_partition, value in (part.partition("=") for part in path.split("/")[:-1]):
        if is_partition and key:
            values.setdefault(unquote(key), None if value == NULL_PARTITION else unquote(value))
    return values
