"""A scan of an Iceberg table gives the rows of PyIceberg's own, through all that can happen to the table."""

from datetime import date
from pathlib import Path

import pyarrow as pa
import pytest
import segfilter
from comparing import assert_finds, rows
from lakes import write
from pyiceberg import manifest
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.manifest import DataFile, DataFileContent, FileFormat, ManifestContent
from pyiceberg.transforms import BucketTransform
from pyiceberg.typedef import Record
from pyiceberg.types import LongType, StringType

LOOKUPS = [
    "id = 3",
    "id IN (11, 25, 99)",
    "id = 999",
    "id IS NULL",
    "who.name = 'u12'",
    "k = 'a b/%' AND id < 13",
    "k IS NULL",
]
KEYS = ["a b/%", "null", None, ""]


def batch(start):
    ids = range(start, start + 8)
    return pa.table(
        {
            "id": pa.array(ids, pa.int32()),
            "who": [{"name": f"u{own}"} for own in ids],
            "k": [KEYS[own % 4] for own in ids],
            "day": [date(2024, 1, start + 1)] * 8,
        }
    )


def make(catalog, *partitions):
    table = catalog.create_table("db.t", batch(0).schema)
    with table.update_spec() as spec:
        for name in partitions:
            spec.add_identity(name)
    for start in (0, 10, 20):
        table.append(batch(start))
    return table


def paths(table):
    return {task.file.file_path for task in table.scan().plan_files()}


def check(table, lookups=LOOKUPS, index=None, snapshot_id=None):
    whole = table.scan(snapshot_id=snapshot_id).to_arrow()
    index = index or segfilter.Index(table, snapshot_id=snapshot_id)
    for where in lookups:
        assert_finds(index.scan(where), whole, where)


def test_a_table_through_its_life(catalog):
    table = make(catalog, "k", "day")
    report = segfilter.index(table, ["id", "who.name"], false_candidates=1e-7)
    assert (report.indexed, report.columns) == (12, ["id", "who.name"])
    assert Path(table.location().removeprefix("file://") + ".segfilter").is_dir()
    stale, first = segfilter.Index(table), table.current_snapshot().snapshot_id
    assert len(stale.scan("id = 3").files) == len(stale.scan("k = 'a b/%' AND day = '2024-01-11'").files) == 1

    def repartition():
        table.update_spec().remove_field("k").add_field("id", BucketTransform(2)).commit()
        table.append(batch(5))

    for change in [
        lambda: table.delete("id = 3"),
        repartition,
        lambda: table.overwrite(batch(24), "id >= 24"),
        lambda: table.overwrite(table.scan().to_arrow()),
    ]:
        before = paths(table)
        change()
        check(table, index=stale)
        assert segfilter.index(table).indexed == len(paths(table) - before)
        check(table)
    check(table, snapshot_id=first)
    with pytest.raises(segfilter.InvalidError, match="no snapshot"):
        segfilter.scan(table, snapshot_id=1)


def test_upsert(catalog):
    table = catalog.create_table("db.t", pa.schema({"id": pa.int64(), "v": pa.string()}))
    table.append(pa.table({"id": [1, 2], "v": ["a", "b"]}))
    segfilter.index(table, "v")
    table.upsert(pa.table({"id": [2, 3], "v": ["c", "b"]}), ["id"])
    assert rows(segfilter.scan(table, keys={"v": ["b"]}).to_arrow()) == [[("id", 3), ("v", "b")]]


def test_columns_that_are_renamed_widened_and_added_again(catalog):
    table = make(catalog, "k")
    segfilter.index(table, ["id", "who.name"], false_candidates=1e-7)
    first = table.current_snapshot().snapshot_id
    table.update_schema().rename_column("id", "old").rename_column("k", "old_k").commit()
    table.update_schema().update_column("old", LongType()).add_column("id", LongType()).commit()
    table.update_schema().delete_column("who.name").add_column(("who", "other"), StringType()).commit()
    table.update_schema().add_column(("who", "name"), StringType()).commit()
    assert segfilter.index(table, "old").indexed == 0
    table.append(pa.table({"old": [50], "id": [3], "old_k": ["x"], "who": [{"other": "", "name": "new"}]}))
    lookups = ["old = 3", "id = 3", "id IS NULL", "who.name = 'u12'", "who.name IS NULL", "old_k = 'null'"]
    check(table, lookups)
    segfilter.index(table, ["id", "who.name"])
    check(table, lookups)
    assert len(segfilter.scan(table, "old = 3").files) == len(segfilter.scan(table, "id = 3").files) == 1
    check(table, snapshot_id=first)


def test_default_values(catalog):
    table = make(catalog)
    table.update_schema().add_column("tier", LongType(), default_value=5).commit()
    table.append(batch(29).append_column("tier", [[6] * 8]))
    segfilter.index(table, ["id", "tier"], false_candidates=1e-7)
    assert segfilter.scan(table, "tier = 5").to_arrow().num_rows == 24
    check(table, ["tier = 5", "tier = 6", "tier IS NULL", "tier = 5 AND id = 3"])
    assert len(segfilter.scan(table, "tier = 5 AND id = 3").files) == 1


def test_added_files_without_field_ids(catalog, tmp_path):
    table, path = catalog.create_table("db.t", pa.schema({"id": pa.int64()})), tmp_path / "id=5/a%20@.parquet"
    table.append(pa.table({"id": [1]}))
    segfilter.index(table, "id", false_candidates=1e-7)
    write(path, {"id": [2]})
    table.add_files([str(path)])
    assert segfilter.index(table).indexed == 1
    assert segfilter.scan(table, "id = 2").files == [str(path)]
    assert segfilter.scan(table, "id = 9").files == []

    table.delete("id = 2")
    write(path, {"id": [3]})
    table.add_files([str(path)])
    check(table, ["id = 2", "id = 3"])
    segfilter.index(table)
    table.update_schema().rename_column("id", "new").commit()
    check(table, ["new = 3", "new IS NULL"])
    # The file's column now belongs to no field.
    table.transaction().set_properties(
        {"schema.name-mapping.default": '[{"field-id": 9, "names": ["id"]}]'}
    ).commit_transaction()
    check(table, ["new = 3", "new IS NULL"])


def commit_deletes(table, monkeypatch, path, content, **fields):
    """PyIceberg reads delete files but has no call to write one, so its writer of manifests is told to."""
    file = DataFile.from_args(
        content=content,
        file_path=str(path),
        file_format=FileFormat.PARQUET,
        partition=Record(),
        record_count=1,
        file_size_in_bytes=path.stat().st_size,
        **fields,
    )
    file.spec_id = 0
    with monkeypatch.context() as patch:
        patch.setattr(manifest.ManifestWriterV2, "content", lambda _: ManifestContent.DELETES)
        with table.transaction() as transaction, transaction.update_snapshot().fast_append() as append:
            append.append_data_file(file)


def test_delete_files(catalog, tmp_path, monkeypatch):
    table = make(catalog)
    segfilter.index(table, "id")
    index = segfilter.Index(table)
    write(tmp_path / "positions.parquet", {"file_path": index.scan("id = 3").files, "pos": [3]})
    commit_deletes(table, monkeypatch, tmp_path / "positions.parquet", DataFileContent.POSITION_DELETES)
    assert table.scan().to_arrow().num_rows == 23
    check(table, ["id = 3", "id = 4", "id < 12"], index)

    write(tmp_path / "values.parquet", {"id": [4]})
    commit_deletes(
        table, monkeypatch, tmp_path / "values.parquet", DataFileContent.EQUALITY_DELETES, equality_ids=[1]
    )
    with pytest.raises(ValueError, match="equality deletes"):
        index.scan("id = 4")


def test_a_table_in_s3(s3, tmp_path):
    options, _ = s3
    properties = {
        "s3.endpoint": options["AWS_ENDPOINT_URL"],
        "s3.access-key-id": options["AWS_ACCESS_KEY_ID"],
        "s3.secret-access-key": options["AWS_SECRET_ACCESS_KEY"],
        "s3.region": options["AWS_REGION"],
    }
    catalog = SqlCatalog(
        "s3", uri=f"sqlite:///{tmp_path}/catalog.db", warehouse="s3://lake/iceberg", **properties
    )
    catalog.create_namespace("db")
    table = make(catalog, "k")
    assert not segfilter.index(table, "id").unreadable
    check(table, LOOKUPS[:2])
    assert len(segfilter.scan(table, "id = 3").files) == 1
