"""The independent reader against the golden files."""

from pathlib import Path

import pytest
from read_filter import Filter, RefusedError

GOLDEN = Path(__file__).parents[2] / "formats" / "golden" / "filters"
VALID = sorted(GOLDEN.glob("valid/*.segf"))
INVALID = sorted(GOLDEN.glob("invalid/*.segf"))
assert VALID and INVALID


@pytest.mark.parametrize("path", VALID, ids=lambda path: path.stem)
def test_valid_files_answer_as_recorded(path):
    opened, count = Filter(path.read_bytes()), int(path.suffixes[0][1:])
    keys = [7 * i if opened.scheme == 2 else f"key-{i}".encode() for i in range(count + 2000)]
    false_positives = [int(line) for line in path.with_suffix(".txt").read_text().split()]
    assert [i for i, key in enumerate(keys) if opened.may_contain(key)] == [*range(count), *false_positives]


@pytest.mark.parametrize("path", INVALID, ids=lambda path: path.stem)
def test_invalid_files_are_refused(path):
    with pytest.raises(RefusedError, match=path.name.split("-")[0]):
        Filter(path.read_bytes())
