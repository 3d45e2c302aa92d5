"""A scan of a Delta table gives the rows of deltalake's own, through all that can happen to the table."""

import json
import struct
import uuid
import zlib
from datetime import date
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import segfilter
from comparing import assert_finds, rows
from deltalake import DeltaTable, write_deltalake

LOOKUPS = [
    "id = 3",
    "id IN (11, 25, 99)",
    "id = 999",
    "id IS NULL",
    "who.name = 'u12'",
    "k = 'a b/%' AND id < 13",
    "k IS NULL",
]
KEYS = ["a b/%", "007", None, "NULL"]


def batch(start):
    ids = range(start, start + 8)
    return pa.table(
        {
            "id": ids,
            "who": [{"name": f"u{own}"} for own in ids],
            "tags": [[{"n": own}] for own in ids],
            "k": [KEYS[own % 4] for own in ids],
        }
    )


def make(path, mapping="none", **configuration):
    configuration |= {} if mapping == "none" else {"delta.columnMapping.mode": mapping}
    write_deltalake(path, batch(0), partition_by=["k"], configuration=configuration)
    for start in (10, 20):
        write_deltalake(path, batch(start), mode="append")
    return DeltaTable(path)


def check(table, lookups=LOOKUPS, index=None):
    whole = pa.table(table.scan())
    for where in lookups:
        assert_finds((index or segfilter.Index(table)).scan(where), whole, where)


def commit(table, *actions):
    """Writes what deltalake reads, and has no call to write."""
    log = Path(table.file_uris()[0]).parent
    while not (log / "_delta_log").exists():
        log = log.parent
    (log / f"_delta_log/{table.version() + 1:020}.json").write_text("\n".join(map(json.dumps, actions)))
    table.update_incremental()


def actions(path, kind):
    lines = [line for log in sorted(path.glob("_delta_log/*.json")) for line in log.read_text().splitlines()]
    return [action[kind] for action in map(json.loads, lines) if kind in action]


@pytest.mark.parametrize("mapping", ["none", "name", "id"])
def test_a_table_through_its_life(tmp_path, mapping):
    table = make(tmp_path / "id=7/a b%41", mapping)
    report = segfilter.index(table, ["id", "WHO.name"], false_candidates=1e-7)
    assert (report.indexed, report.columns) == (len(table.file_uris()), ["id", "who.name"])
    stale = segfilter.Index(table)
    assert len(stale.scan("id = 3").files) == len(stale.scan(keys={"who.name": ["u3"]}).files) == 1
    assert len(stale.scan("k = '007'").files) == 3

    def merge():
        changes = batch(24).set_column(1, "who", pa.array([{"name": "u12"}] * 8))
        merger = table.merge(changes, "t.id = s.id", source_alias="s", target_alias="t")
        merger.when_matched_update_all().when_not_matched_insert_all().execute()

    for change in [
        lambda: table.delete("id = 3"),
        lambda: table.update({"id": "99"}, predicate="id = 11"),
        merge,
        lambda: table.optimize.compact(),
        lambda: write_deltalake(table, batch(0), mode="overwrite"),
    ]:
        before = set(table.file_uris())
        change()
        check(table, index=stale)
        assert segfilter.index(table).indexed == len(set(table.file_uris()) - before)
        check(table)
    check(DeltaTable(table.table_uri, version=2))
    table.vacuum(0, dry_run=False, enforce_retention_duration=False, full=True)
    assert len(segfilter.scan(table, "id = 3").files) == 1


def test_columns_that_are_added_and_retyped(tmp_path):
    table = make(tmp_path / "t")
    write_deltalake(table, batch(30).append_column("late", [[7] * 8]), mode="append", schema_mode="merge")
    segfilter.index(table, ["id", "late"])
    check(table, ["late = 7", "late IS NULL", "id = 3"])
    other = pa.table({"id": ["3", "x"], "day": [date(2024, 1, 1), date(2024, 1, 2)]})
    write_deltalake(table, other, mode="overwrite", schema_mode="overwrite", partition_by=["day"])
    for _ in range(2):
        check(table, ["id = '3'", "day > DATE '2024-01-01'"])
        assert segfilter.index(table).columns == ["id"]
    assert len(segfilter.scan(table, "day = '2024-01-02'").files) == 1
    table.delete()
    check(table, ["id = '3'"])


@pytest.mark.parametrize("mapping", ["name", "id"])
def test_columns_that_are_renamed_and_added_again(tmp_path, mapping):
    table = make(tmp_path / "t", mapping)
    segfilter.index(table, "id", false_candidates=1e-7)
    metadata = actions(tmp_path / "t", "metaData")[-1]
    schema = json.loads(metadata["schemaString"])
    again = {"delta.columnMapping.id": 99, "delta.columnMapping.physicalName": "col-again"}
    schema["fields"].append(schema["fields"][0] | {"metadata": again})
    schema["fields"][0]["name"] = "old"
    metadata["configuration"]["delta.columnMapping.maxColumnId"] = "99"
    commit(table, {"metaData": metadata | {"schemaString": json.dumps(schema)}})
    check(table, ["old = 3", "id = 3", "id IS NULL"])
    assert len(segfilter.scan(table, "old = 3").files) == 1
    assert segfilter.index(table, "old").indexed == 0


def deletion_vector(folder, deleted):
    """A file in the form that Delta's protocol and the Roaring format specify, with one array container."""
    bitmap = struct.pack(
        f"<IQIIIHHI{len(deleted)}H", 1681511377, 1, 0, 12346, 1, 0, len(deleted) - 1, 16, *deleted
    )
    path = folder / f"deletion_vector_{uuid.uuid4()}.bin"
    path.write_bytes(b"\1" + struct.pack(">I", len(bitmap)) + bitmap + struct.pack(">I", zlib.crc32(bitmap)))
    place = {"storageType": "p", "pathOrInlineDv": path.as_uri(), "offset": 1}
    return place | {"sizeInBytes": len(bitmap), "cardinality": len(deleted)}


def test_deletion_vectors(tmp_path):
    path = tmp_path / "t"
    write_deltalake(path, pa.table({"id": range(10)}), configuration={"delta.enableDeletionVectors": "true"})
    table, (add,) = DeltaTable(path), actions(path, "add")
    pq.write_table(pa.table({"id": range(10)}), path / "groups.parquet", row_group_size=3)
    groups = add | {"path": "groups.parquet", "size": (path / "groups.parquet").stat().st_size}
    commit(table, {"remove": {"path": add["path"], "dataChange": True}}, {"add": groups})
    segfilter.index(table, "id")
    index = segfilter.Index(table)
    assert index.scan("id = 4").to_arrow().num_rows == 1
    removal = {"remove": {"path": "groups.parquet", "dataChange": True}}
    commit(table, removal, {"add": groups | {"deletionVector": deletion_vector(path, [0, 4])}})
    assert pa.table(table.scan()).num_rows == 8
    check(table, [f"id = {own}" for own in range(10)] + ["id >= 0"], index)
    assert segfilter.index(table).indexed == 0
    table.delete()
    check(table, ["id = 1"], index)


def test_a_file_that_is_written_again_at_its_old_path(tmp_path):
    path = tmp_path / "t"
    write_deltalake(path, pa.table({"id": [1]}))
    table, (add,) = DeltaTable(path), actions(path, "add")
    segfilter.index(table, "id")
    pq.write_table(pa.table({"id": [2]}), path / add["path"])
    size = (path / add["path"]).stat().st_size
    commit(
        table, {"add": add | {"size": size, "modificationTime": add["modificationTime"] + 1, "stats": None}}
    )
    assert rows(segfilter.scan(table, "id = 2").to_arrow()) == [[("id", 2)]]


def test_an_empty_partition_value_is_null_as_the_protocol_says(tmp_path):
    write_deltalake(tmp_path / "t", pa.table({"id": [1, 2], "k": ["", "x"]}), partition_by=["k"])
    table = DeltaTable(tmp_path / "t")
    segfilter.index(table, "id")
    assert_finds(segfilter.scan(table, "k IS NULL"), table.to_pyarrow_dataset().to_table(), "id = 1")


def test_what_cannot_be_done_is_refused(tmp_path):
    table = make(tmp_path / "t")
    for columns, words in [("k", "partition column"), ("nope", "it has 'id'")]:
        with pytest.raises(segfilter.InvalidError, match=words):
            segfilter.index(table, columns)
    with pytest.raises(segfilter.UnsupportedError, match="Delta Lake"):
        segfilter.index(tmp_path / "t", "id")
    features = {"readerFeatures": ["typeWidening"], "writerFeatures": ["typeWidening"]}
    commit(table, {"protocol": {"minReaderVersion": 3, "minWriterVersion": 7} | features})
    with pytest.raises(segfilter.UnsupportedError, match="typeWidening"):
        segfilter.index(table, "id")


def test_a_table_in_s3(s3):
    options, _ = s3
    for start in (0, 10):
        write_deltalake(
            "s3://lake/delta", batch(start), partition_by=["k"], mode="append", storage_options=options
        )
    table = DeltaTable("s3://lake/delta", storage_options=options)
    assert not segfilter.index(table, "id").unreadable
    check(table, LOOKUPS[:2])
    assert len(segfilter.scan(table, "id = 3").files) == 1
