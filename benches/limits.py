"""Times the tool along each of its limits, at a size and at ten times that size.

    cargo build --release
    python benches/limits.py target/release/segfilter

Peak memory comes from GNU time, at /usr/bin/time.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from pruning.columns import random_integers
from pruning.measure import at_most

# Ten times the work, and half as much again for the caches that it outgrows.
IN_STEP = 15
WORD = (1 << 64) - 1


def run(*arguments: str) -> tuple[float, float]:
    """The best of three runs, in seconds, and its peak memory in MiB."""
    runs = []
    for _ in range(3):
        start = time.perf_counter()
        command = ["/usr/bin/time", "-qf%M", TOOL, *arguments]
        done = subprocess.run(command, check=False, capture_output=True, text=True)
        if done.returncode > 1:
            sys.exit(done.stderr)
        runs.append((time.perf_counter() - start, int(done.stderr.split()[-1]) / 1024))
    return min(runs)


def lines(keys: Iterable[object]) -> str:
    with open("keys", "w") as file:
        file.writelines(f"{key}\n" for key in keys)
    return "keys"


def key_with_hash(hashed: int) -> int:
    """Undoes `mix` of formats/filter-block.md."""
    for shift, multiplier in [(31, 0x94D049BB133111EB), (27, 0xBF58476D1CE4E5B9)]:
        hashed = (hashed ^ hashed >> shift ^ hashed >> 2 * shift) * pow(multiplier, -1, WORD + 1) & WORD
    return hashed ^ hashed >> 30 ^ hashed >> 60


def lake(files: int, columns: int, rows: int) -> list[str]:
    """Writes a folder, and returns the command that indexes all of its columns."""
    folder, names = tempfile.mkdtemp(dir="."), [f"c{column}" for column in range(columns)]
    for file in range(files):
        table = pa.table({name: random_integers(f"{file} {name}", rows, pa.int64()) for name in names})
        pq.write_table(table, f"{folder}/{file}.parquet", row_group_size=5000)
    return ["index", folder, "--rebuild", "--column", *names]


def indexed_lake() -> str:
    command = lake(100, 1, 10_000)
    run(*command)
    return command[1]


def keys(count: int) -> list[str]:
    return ["build", lines(range(count)), "-o", "filter"]


def keys_in_one_bucket(count: int) -> list[str]:
    crowded = (key_with_hash(index * 7919 % count) for index in range(count))
    return ["build", lines(crowded), "--keys", "u64", "-o", "filter"]


def bytes_in_each_of_20_keys(length: int) -> list[str]:
    return ["build", lines(str(key).zfill(length) for key in range(20)), "-o", "filter"]


def inflated_bytes(size: int) -> list[str]:
    sparse = ["--kind", "split-block", "--bits-per-key", "256", "--zstd"]
    run(*keys(size // 32), *sparse)
    return ["query", "filter", "7"]


def values_in_a_list(count: int) -> list[str]:
    return ["prune", indexed_lake(), "--column", "c0", "--values-from", lines(range(count))]


def comparisons(count: int) -> list[str]:
    return ["prune", indexed_lake(), "--where", " OR ".join(f"c0 = {value}" for value in range(count))]


def levels_of_parentheses(depth: int) -> list[str]:
    opened = "".join(f"c0 = {level} {'AND' if level % 2 else 'OR'} (" for level in range(depth))
    return ["prune", indexed_lake(), "--where", f"{opened}c0 = 0{')' * depth}"]


def columns(count: int) -> list[str]:
    return lake(10, count, 100)


def files(count: int) -> list[str]:
    return lake(count, 1, 100)


CASES: list[tuple[Callable[[int], list[str]], int]] = [
    (keys, 2_000_000),
    (keys_in_one_bucket, 200_000),
    (bytes_in_each_of_20_keys, 1_600_000),
    (inflated_bytes, 30_000_000),
    (values_in_a_list, 100_000),
    (comparisons, 300),
    (levels_of_parentheses, 20),
    (columns, 1000),
    (files, 2000),
]

if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    TOOL = str(Path(sys.argv[1]).resolve())
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for case, size in CASES:
            (seconds, peak), (more_seconds, higher_peak) = (run(*case(each)) for each in [size, 10 * size])
            name = case.__name__.replace("_", " ")
            print(f"{size:,} {name}: {seconds * 1e3:.0f} ms, {peak:.0f} MiB; ", end="")
            print(f"ten times that: {more_seconds * 1e3:.0f} ms, {higher_peak:.0f} MiB")
            at_most(
                f"growth of time and memory, {name}", max(more_seconds / seconds, higher_peak / peak), IN_STEP
            )
