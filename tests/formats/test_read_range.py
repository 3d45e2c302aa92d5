"""The independent reader of range filters against the golden files."""

from pathlib import Path

import pytest
from read_filter import RefusedError
from read_range import RangeFilter

GOLDEN = Path(__file__).parents[2] / "formats" / "golden" / "ranges"
VALID = sorted(GOLDEN.glob("valid/*.segf"))
INVALID = sorted(GOLDEN.glob("invalid/*.segf"))
assert VALID and INVALID

FORMS = {
    "integers": lambda r: r * r,
    "signed": lambda r: r - 2**31,
    "fields": lambda r: r % 50 * 2**40 + r // 4096,
    "decimals": lambda r: f"user:{r:010}".encode(),
    "readings": lambda r: f"{(r % 150) ** 7}/{r // 1000 + 170000000}".encode(),
    "paths": lambda r: f"{(r % 40) ** 9}/{(r % 1001) ** 5}/{r % 13}".encode(),
}
FORMS |= {"empty": FORMS["integers"], "useless": FORMS["paths"]}


@pytest.mark.parametrize("path", VALID, ids=lambda path: path.stem)
def test_valid_files_answer_as_recorded(path):
    opened, (form, count) = RangeFilter(path.read_bytes()), path.stem.split(".")
    keys = [FORMS[form](i * 2654435761 % 2**32) for i in range(int(count) + 2000)]
    others = [int(line) for line in path.with_suffix(".txt").read_text().split()]
    assert [i for i, key in enumerate(keys) if opened.may_contain(key)] == [*range(int(count)), *others]


@pytest.mark.parametrize("path", INVALID, ids=lambda path: path.stem)
def test_invalid_files_are_refused(path):
    with pytest.raises(RefusedError, match=path.name.split("-")[0]):
        RangeFilter(path.read_bytes())
