"""Folders and values that trip up the reader of a list of files."""

import pyarrow as pa
import pyarrow.parquet as pq
import segfilter

TEXTS = ["a", "it's", "' OR true --", "back\\slash\\", "${spark.master}", '"s"', "?", "é\n", "nul\0"]
LOOKUPS = [
    ("id = 1", 1),
    ("id = 4", 1),
    ("id = 99", 0),
    ("id IN (2, 5)", 3),
    ("id = 2 AND extra IS NULL", 1),
    ("id = 3 AND k = '07'", 1),
    ("id = 1 AND k = '7'", 1),
    ("id > 0", 7),
    ("id = 4 AND extra LIKE 'h%' -- a comment", 1),
]


def write(path, columns, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), path, **options)


def awkward_folder(parent):
    """Its names look like patterns, its types differ, one file has a column of its own, and one is not indexed."""
    data = parent / "data"
    write(data / "day=1/k=7/a[1].parquet", {"id": pa.array([1, 2], pa.int32())}, row_group_size=1)
    write(data / "day=1/k=7/a1.parquet", {"id": [5]})
    write(data / "day=1/k=07/*?.parquet", {"id": [3]})
    write(data / "day=2/k=x/b.parquet", {"id": [2, 4], "extra": ["only", "here"]}, row_group_size=1)
    segfilter.index(data, ["id"], false_candidates=1e-7)
    write(data / "day=2/k=x/new.parquet", {"id": [6]})
    return data
