"""Iceberg tables. PyIceberg plans the live files, and reads the candidates with their deletes and defaults."""

from __future__ import annotations

import os
import zlib
from collections.abc import Hashable, Iterator, Sequence
from datetime import date, timedelta
from typing import Any
from urllib.parse import quote

import pyarrow as pa
from pyiceberg import types
from pyiceberg.expressions import AlwaysTrue
from pyiceberg.io.pyarrow import ArrowScan, schema_to_pyarrow
from pyiceberg.manifest import FileFormat
from pyiceberg.transforms import IdentityTransform

from ._errors import InvalidError
from ._source import Candidate, Path, Place, is_url
from ._table import Snapshot, Table, TableColumn, file_name, without_file_scheme

# PyIceberg's names for a store's settings, and ours. Later ones override earlier ones.
STORE_SETTINGS = {
    "client.region": "aws_region",
    "client.access-key-id": "aws_access_key_id",
    "client.secret-access-key": "aws_secret_access_key",
    "client.session-token": "aws_session_token",
    "s3.endpoint": "aws_endpoint",
    "s3.region": "aws_region",
    "s3.access-key-id": "aws_access_key_id",
    "s3.secret-access-key": "aws_secret_access_key",
    "s3.session-token": "aws_session_token",
    "adls.account-name": "azure_storage_account_name",
    "adls.account-key": "azure_storage_account_key",
    "adls.sas-token": "azure_storage_sas_token",
    "adls.tenant-id": "azure_storage_tenant_id",
    "adls.client-id": "azure_storage_client_id",
    "adls.client-secret": "azure_storage_client_secret",
}
# Each value of these has one spelling in a folder's name.
PRUNING_TYPES = (types.IntegerType, types.LongType, types.StringType, types.DateType)


class Iceberg(Table):
    def __init__(
        self, table: Any, snapshot_id: int | None, index: Path | None, options: dict[str, str]
    ) -> None:
        if snapshot_id is not None and table.snapshot_by_id(snapshot_id) is None:
            raise InvalidError(f"the table has no snapshot {snapshot_id}")
        self._table, self._snapshot_id = table, snapshot_id
        properties = table.io.properties
        own = {
            ours: str(properties[theirs]) for theirs, ours in STORE_SETTINGS.items() if theirs in properties
        }
        if own.get("aws_endpoint", "").startswith("http://"):
            own["aws_allow_http"] = "true"
        root = _location(table.location())
        self.place = Place(
            quote(root, safe="/:@=") if is_url(root) else root, index, own | options, is_table=True
        )

    def version(self) -> Hashable:
        return str(self._table.metadata_location)

    def snapshot(self) -> Snapshot:
        # If the table moves on in between, the snapshot seems older than it is, and is only made again.
        return IcebergSnapshot(self.version(), self._table.scan(snapshot_id=self._snapshot_id))


class IcebergSnapshot(Snapshot):
    def __init__(self, version: Hashable, scan: Any) -> None:
        metadata, projection = scan.table_metadata, scan.projection()
        self.version, self.schema = version, schema_to_pyarrow(projection, include_field_ids=False)
        self._scan = ArrowScan(metadata, scan.io, projection, AlwaysTrue())
        # For each spec, the position of each column that it is partitioned by as it is.
        identities = {
            spec.spec_id: {
                own.source_id: at
                for at, own in enumerate(spec.fields)
                if isinstance(own.transform, IdentityTransform)
            }
            for spec in metadata.partition_specs
        }
        kinds = {field.field_id: field.field_type for schema in metadata.schemas for field in schema.fields}
        root = _location(metadata.location).rstrip("/") + "/"
        self._tasks, self.locations = {}, {}
        for task in scan.plan_files():
            file = task.file
            values = {
                f"partition-{source}": _partition_value(file.partition[at], kinds[source])
                for source, at in identities[file.spec_id].items()
                if isinstance(kinds.get(source), PRUNING_TYPES)
            }
            name = file_name(root, _location(file.file_path), _stamp(file), values)
            # A file can be in a table twice, and its rows then are too.
            self._tasks.setdefault(name, []).append(task)
            self.locations[name] = file.file_path
        files = {name: tasks[0].file for name, tasks in self._tasks.items()}
        self.unindexable = frozenset(
            name for name, file in files.items() if file.file_format != FileFormat.PARQUET
        )
        in_use = [identities[spec_id] for spec_id in {file.spec_id for file in files.values()}]
        self.columns = list(
            _columns(projection.fields, "", metadata.name_mapping() or (), [""], False, in_use)
        )

    _tasks: dict[str, list[Any]]

    def read(self, candidate: Candidate) -> Iterator[Any]:
        for batch in self._scan.to_record_batches(self._tasks[candidate.name]):
            yield pa.table(batch).cast(self.schema)


def _columns(
    fields: Any,
    above: str,
    mapping: Any,
    stored_above: Sequence[str],
    has_default: bool,
    specs: Sequence[dict[int, int]],
) -> Iterator[TableColumn]:
    """`mapping` is the part of the table's name mapping that is about these fields."""
    for field in fields:
        own = next((mapped for mapped in mapping if mapped.field_id == field.field_id), None)
        stored = [start + name for start in stored_above for name in (() if own is None else own.names)]
        is_partition = [field.field_id in spec for spec in specs]
        has_own_default = has_default or field.initial_default is not None
        is_in_all_names = (
            not above and isinstance(field.field_type, PRUNING_TYPES) and specs and all(is_partition)
        )
        yield TableColumn(
            above + field.name,
            f"field-{field.field_id}",
            field.field_id,
            stored,
            has_fallback=has_own_default or any(is_partition),
            partition_key=f"partition-{field.field_id}" if is_in_all_names else None,
        )
        if isinstance(field.field_type, types.StructType):
            below = [f"{name}." for name in stored]
            yield from _columns(
                field.field_type.fields,
                f"{above}{field.name}.",
                () if own is None else own.fields,
                below,
                has_own_default,
                specs,
            )


def _partition_value(value: Any, kind: Any) -> Any:
    is_days = isinstance(kind, types.DateType) and isinstance(value, int)
    return date(1970, 1, 1) + timedelta(value) if is_days else value


def _stamp(file: Any) -> str:
    """Iceberg records no time for a file, so its size, rows and bounds have to tell it from another."""
    bounds = [
        value for own in (file.lower_bounds, file.upper_bounds) for _, value in sorted((own or {}).items())
    ]
    return f"{file.file_size_in_bytes:x}-{file.record_count:x}-{zlib.crc32(b''.join(bounds)):x}"


def _location(location: str) -> str:
    """Iceberg's URLs are not percent-encoded."""
    location = without_file_scheme(location)
    return location if location.startswith("/") or is_url(location) else os.path.abspath(location)
