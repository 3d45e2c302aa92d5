"""Delta Lake tables. `deltalake` gives the live files, their partition values and their deletion vectors."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import unquote

import pyarrow as pa

from ._errors import UnsupportedError
from ._parquet import conform, open_file, read_row_group
from ._source import Candidate, Path, Place, is_url
from ._table import Snapshot, Table, TableColumn, file_name, without_file_scheme

# A table that asks its readers for anything else is refused, since it might change what a file's rows mean.
READER_FEATURES = {
    "columnMapping",
    "deletionVectors",
    "timestampNtz",
    "v2Checkpoint",
    "vacuumProtocolCheck",
    "variantType",
}
PHYSICAL_NAME, DELTA_ID, PARQUET_ID = (
    b"delta.columnMapping.physicalName",
    b"delta.columnMapping.id",
    b"PARQUET:field_id",
)


class Delta(Table):
    def __init__(self, table: Any, index: Path | None, options: dict[str, str]) -> None:
        self._table = table
        self.place = Place(
            table.table_uri, index, {**(table._storage_options or {}), **options}, is_table=True
        )

    def version(self) -> int:
        return int(self._table.version())

    def snapshot(self) -> Snapshot:
        while True:
            snapshot = DeltaSnapshot(self._table, self.place)
            # Another thread may have moved the table on between two of the questions.
            if snapshot.version == self.version():
                return snapshot


class DeltaSnapshot(Snapshot):
    def __init__(self, table: Any, place: Place) -> None:
        self._table, self._place, self.version = table, place, table.version()
        protocol, metadata = table.protocol(), table.metadata()
        unknown = set(protocol.reader_features or ()) - READER_FEATURES
        if unknown or protocol.min_reader_version > 3:
            needs = ", ".join(sorted(unknown)) or "a newer protocol"
            raise UnsupportedError(f"the Delta table needs {needs}: read it with its own scan()")
        self._mapping = metadata.configuration.get("delta.columnMapping.mode", "none").lower()
        self.schema = pa.schema(table.schema().to_arrow())
        partitioned = metadata.partition_columns
        keys = {
            name: f"partition-{number}"
            for number, name in enumerate(partitioned)
            if _prunes(self.schema.field(name).type)
        }
        self.columns = list(self._columns(self.schema, "", "", partitioned, keys))

        actions = pa.table(table.get_add_actions())
        root = _decoded(table.table_uri).rstrip("/") + "/"
        paths = [
            _decoded(path) if is_url(path) or path[0] == "/" else root + unquote(path)
            for path in actions["path"].to_pylist()
        ]
        self._partitions = {
            name: actions["partition"].combine_chunks().field(name) for name in partitioned if paths
        }
        values = {key: self._partitions[name].to_pylist() for name, key in keys.items() if paths}
        stamps = zip(actions["size_bytes"].to_pylist(), actions["modification_time"].to_pylist())
        names = [
            file_name(root, path, f"{size:x}-{time:x}", {key: own[row] for key, own in values.items()})
            for row, (path, (size, time)) in enumerate(zip(paths, stamps))
        ]
        self.locations = dict(zip(names, paths))
        self._rows = {name: row for row, name in enumerate(names)}
        has_vector = (
            actions["deletion_vector"].is_valid().to_pylist()
            if paths and "deletionVectors" in (protocol.reader_features or ())
            else []
        )
        self._with_deletes = {name for name, has in zip(names, has_vector) if has}
        self._selections: dict[str, Any] | None = None

    def _columns(
        self, fields: Any, above: str, stored_above: str, partitioned: Sequence[str], keys: dict[str, str]
    ) -> Iterator[TableColumn]:
        for field in fields:
            name, stored = above + field.name, stored_above + self._physical_name(field)
            field_id = int(field.metadata[DELTA_ID]) if self._mapping == "id" else None
            stable = stored if field_id is None else f"field-{field_id}"
            is_stored = field.name not in partitioned
            yield TableColumn(
                name, stable, field_id, [stored], partition_key=keys.get(field.name), is_stored=is_stored
            )
            if pa.types.is_struct(field.type):
                yield from self._columns(field.type, f"{name}.", f"{stored}.", (), {})

    def _physical_name(self, field: Any) -> str:
        return str(field.name if self._mapping == "none" else field.metadata[PHYSICAL_NAME].decode())

    def prepare(self, candidates: Sequence[Candidate]) -> None:
        if self._selections is None and any(file.name in self._with_deletes for file in candidates):
            vectors = pa.table(self._table.deletion_vectors())
            if self._table.version() != self.version:
                raise UnsupportedError("the DeltaTable object changed its version during the lookup")
            self._selections = dict(
                zip(map(_decoded, vectors["filepath"].to_pylist()), vectors["selection_vector"])
            )

    def read(self, candidate: Candidate) -> Iterator[Any]:
        location, row = self.locations[candidate.name], self._rows[candidate.name]
        selection = (
            (self._selections or {})[location].values if candidate.name in self._with_deletes else None
        )
        local_path = None if is_url(location) else location
        with open_file(
            self._place.lake, candidate.name, local_path, coerce_int96_timestamp_unit="us"
        ) as file:
            stored = (
                self.schema
                if self._mapping == "none"
                else pa.schema(self._as_stored(self.schema, file.schema_arrow))
            )
            stored_name = dict(zip(self.schema.names, stored.names))
            constants = {stored_name[name]: values[row] for name, values in self._partitions.items()}
            for number in (
                range(file.num_row_groups) if candidate.row_groups is None else candidate.row_groups
            ):
                start = (
                    0
                    if selection is None
                    else sum(file.metadata.row_group(before).num_rows for before in range(number))
                )
                for part in read_row_group(file, number):
                    table = self._renamed(conform(part, stored, constants))
                    yield (
                        table
                        if selection is None
                        else _selected(table, selection[start : start + table.num_rows])
                    )
                    start += part.num_rows

    def _as_stored(self, fields: Any, in_file: Any) -> list[Any]:
        """The fields under the names that they have among a file's."""
        by_name = {field.name: field for field in in_file}
        by_id = {
            field.metadata[PARQUET_ID]: field for field in in_file if PARQUET_ID in (field.metadata or {})
        }
        stored = []
        for field in fields:
            if self._mapping == "id" and by_id:
                own = by_id.get(field.metadata[DELTA_ID])
            else:
                own = by_name.get(self._physical_name(field))
            # No column of a file has a name with a NUL, so this one is read as nulls.
            renamed = field.with_name(f"\0{field.name}" if own is None else own.name)
            stored.append(
                renamed if own is None else renamed.with_type(self._type_as_stored(field.type, own.type))
            )
        return stored

    def _type_as_stored(self, own: Any, in_file: Any) -> Any:
        if pa.types.is_struct(own) and pa.types.is_struct(in_file) and all(field.metadata for field in own):
            return pa.struct(self._as_stored(own, in_file))
        if pa.types.is_map(own) and pa.types.is_map(in_file):
            key = own.key_field.with_type(self._type_as_stored(own.key_type, in_file.key_type))
            return pa.map_(
                key, own.item_field.with_type(self._type_as_stored(own.item_type, in_file.item_type))
            )
        if pa.types.is_list(own) and hasattr(in_file, "value_type"):
            return pa.list_(
                own.value_field.with_type(self._type_as_stored(own.value_type, in_file.value_type))
            )
        return own

    def _renamed(self, table: Any) -> Any:
        if self._mapping == "none":
            return table
        columns = [
            pa.chunked_array([chunk.view(field.type) for chunk in column.chunks], field.type)
            for column, field in zip(table.columns, self.schema)
        ]
        return pa.Table.from_arrays(columns, schema=self.schema)


def _prunes(own: Any) -> bool:
    """Whether a value of this type has one spelling in a folder's name."""
    return bool(pa.types.is_integer(own) or own in (pa.string(), pa.date32()))


def _decoded(uri: str) -> str:
    return unquote(without_file_scheme(uri))


def _selected(table: Any, selection: Any) -> Any:
    """A selection may end at the last deleted row."""
    return table.filter(pa.concat_arrays([selection, pa.repeat(True, table.num_rows - len(selection))]))
