"""The independent reader against the golden files."""

from pathlib import Path

import pytest
from read_filter import (
    BYTES,
    COLUMN_VALUES,
    PARQUET_HASHES,
    Filter,
    RefusedError,
    mix,
    open_rocksdb_block,
)

GOLDEN = Path(__file__).parents[2] / "formats" / "golden"
VALID = sorted([*GOLDEN.glob("filters/valid/*.segf"), *GOLDEN.glob("slatedb/*.segf")])
INVALID = sorted(GOLDEN.glob("filters/invalid/*.segf"))
ROCKSDB = sorted(GOLDEN.glob("rocksdb/*.block"))
assert VALID and INVALID and ROCKSDB
BOUND = "fuse32 fuse8-seeded xor16 ribbon-two-windows ribbon-wide shifted-three-windows shifted-wide"


def check_answers(path, passes):
    count = int(path.suffixes[0][1:])
    false_positives = [int(line) for line in path.with_suffix(".txt").read_text().split()]
    assert [i for i in range(count + 2000) if passes(i)] == [*range(count), *false_positives]


@pytest.mark.parametrize("path", VALID, ids=lambda path: path.stem)
def test_valid_files_answer_as_recorded(path):
    opened = Filter(path.read_bytes())
    assert opened.segment == (42 if path.name.split(".")[0] in BOUND.split() else None)

    def passes(i):
        if opened.scheme == COLUMN_VALUES:
            return opened.probe(mix(7 * i))
        keys = {BYTES: f"key-{i}".encode(), PARQUET_HASHES: (7 * i).to_bytes(8, "little")}
        return opened.may_contain(keys.get(opened.scheme, 7 * i))

    check_answers(path, passes)


@pytest.mark.parametrize("path", ROCKSDB, ids=lambda path: path.stem)
def test_rocksdb_blocks_answer_as_recorded(path):
    may_contain = open_rocksdb_block(path.read_bytes())
    check_answers(path, lambda i: may_contain(f"key-{i}".encode()))


@pytest.mark.parametrize("path", INVALID, ids=lambda path: path.stem)
def test_invalid_files_are_refused(path):
    with pytest.raises(RefusedError, match=path.name.split("-")[0]):
        Filter(path.read_bytes())
