"""Measures `segfilter prune` and `segfilter index` beside DuckDB and PyArrow.

    cargo build --release
    python benches/prune_duckdb.py target/release/segfilter SCRATCH [data|prune|index|memory]...

The first run writes about 2.5 GB of Parquet files into SCRATCH, and later runs use them again.
`data` only writes them.
"""

import hashlib
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import duckdb
import pyarrow as pa  # type: ignore[import-untyped]
import pyarrow.parquet as pq  # type: ignore[import-untyped]

FILES, GROUPS, GROUP_ROWS = 1000, 4, 5000
LARGE_FILES, LARGE_ROWS = 100, 2_000_000


def noise(seed: str, length: int) -> bytes:
    return hashlib.shake_128(seed.encode()).digest(length)


def random_integers(seed: str, rows: int, kind: pa.DataType) -> pa.Array:
    return pa.Array.from_buffers(kind, rows, [None, pa.py_buffer(noise(seed, rows * kind.byte_width))])


def trace_ids(file: int) -> pa.Array:
    rows = GROUPS * GROUP_ROWS
    digits = pa.py_buffer(noise(f"trace {file}", 16 * rows).hex().encode())
    return pa.Array.from_buffers(pa.binary(32), rows, [None, digits]).cast(pa.string())


def write_traces(path: Path, file: int) -> None:
    rows = GROUPS * GROUP_ROWS
    columns = {
        "trace_id": trace_ids(file),
        "span_id": random_integers(f"span {file}", rows, pa.int64()),
        "service": random_integers(f"service {file}", rows, pa.uint8()).cast(pa.string()),
    }
    bloom = {"trace_id": {"ndv": GROUP_ROWS, "fpp": 0.01}}
    pq.write_table(pa.table(columns), path, row_group_size=GROUP_ROWS, bloom_filter_options=bloom)


def write_large(path: Path, file: int) -> None:
    pq.write_table(pa.table({"id": random_integers(f"id {file}", LARGE_ROWS, pa.int64())}), path)


def generate(folder: Path, files: int, write: Callable[[Path, int], None]) -> Path:
    if not folder.exists():
        unfinished = folder.with_suffix(".unfinished")
        unfinished.mkdir(parents=True, exist_ok=True)
        for file in range(files):
            write(unfinished / f"part-{file:04}.parquet", file)
        unfinished.rename(folder)
    return folder


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def at_most(goal: str, measured: float, wanted: float) -> None:
    print(f"goal: {goal}: {measured:.3f}, at most {wanted:.2f}: {'met' if measured <= wanted else 'missed'}")


def index_afresh(tool: str, folder: Path, column: str) -> float:
    shutil.rmtree(folder.with_suffix(".segfilter"), ignore_errors=True)
    return seconds(partial(subprocess.check_output, [tool, "index", folder, "--column", column]))


def prune(tool: str, folder: Path) -> None:
    index_afresh(tool, folder, "trace_id")
    db, ours, theirs = duckdb.connect(), [], []
    for file in range(7, FILES, 50):
        where = f"trace_id = '{trace_ids(file)[file * 13]}'"
        command = [tool, "prune", str(folder), "--where", where]
        query = f"SELECT * FROM read_parquet('{folder}/*.parquet') WHERE {where}"
        start = time.perf_counter()
        rows = db.execute(query).fetchall()
        middle = time.perf_counter()
        paths = subprocess.check_output(command, text=True)
        ours.append(time.perf_counter() - middle)
        theirs.append(middle - start)
        if len(rows) != 1 or f"part-{file:04}" not in paths:
            sys.exit(f"wrong answer for {where}")
    own, peer = statistics.median(ours), statistics.median(theirs)
    print(
        f"lookup, median: prune as a process {own * 1e3:.1f} ms, DuckDB with Bloom filters {peer * 1e3:.1f} ms"
    )
    at_most("prune over DuckDB", own / peer, 0.1)


def decode_with_pyarrow(folder: Path, column: str) -> None:
    def decode(path: Path) -> None:
        pq.ParquetFile(path).read([column], use_threads=False)

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(decode, folder.iterdir()))


def decode_with_duckdb(folder: Path, column: str) -> None:
    # The cheapest question that statistics cannot answer.
    value = column if column == "span_id" else f"strlen({column})"
    duckdb.connect().execute(f"SELECT bit_xor({value}) FROM read_parquet('{folder}/*.parquet')").fetchall()


def index(tool: str, folder: Path) -> None:
    for column in ["service", "span_id", "trace_id"]:
        rounds = [
            (
                index_afresh(tool, folder, column),
                seconds(partial(decode_with_duckdb, folder, column)),
                seconds(partial(decode_with_pyarrow, folder, column)),
            )
            for _ in range(3)
        ]
        own, by_duckdb, by_pyarrow = map(min, zip(*rounds, strict=True))
        size = sum(file.stat().st_size for file in folder.with_suffix(".segfilter").iterdir())
        print(f"{column}: index {own:.3f} s, {size / 1e6:.1f} MB; ", end="")
        print(f"decoding: DuckDB {by_duckdb:.3f} s, PyArrow {by_pyarrow:.3f} s")
        at_most(f"index over the faster decoder, {column}", own / min(by_duckdb, by_pyarrow), 2)

    added, times = [folder / f"added-{number}.parquet" for number in range(7)], []
    try:
        for number, path in enumerate(added):
            write_traces(path, FILES + number)
            time.sleep(0.1)  # A file written in the last 20 ms is waited for.
            times.append(seconds(partial(subprocess.check_output, [tool, "index", folder])))
    finally:
        for path in added:
            path.unlink(missing_ok=True)
    print(f"adding one file, median: {statistics.median(times) * 1e3:.1f} ms")
    at_most("adding one file, in percent of indexing all", 100 * statistics.median(times) / own, 2)


def memory(tool: str, folder: Path) -> None:
    for budget in [512, 128]:
        shutil.rmtree(folder.with_suffix(".segfilter"), ignore_errors=True)
        command = [tool, "index", str(folder), "--column", "id", "--memory", str(budget)]
        start, peak = time.perf_counter(), 0.0
        # The peak that `wait4` reports would include this process's own memory at the fork.
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
            while process.poll() is None:
                status = Path(f"/proc/{process.pid}/status").read_text().splitlines()
                peak = max(
                    [peak, *(int(line.split()[1]) / 1024 for line in status if line.startswith("VmHWM"))]
                )
                time.sleep(0.02)
        if process.returncode != 0:
            sys.exit("indexing failed")
        print(f"200M rows, budget {budget} MiB: {time.perf_counter() - start:.1f} s, peak {peak:.0f} MiB")
        at_most(f"peak memory over a budget of {budget} MiB", peak / budget, 1)


def main() -> None:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    tool, scratch, sections = sys.argv[1], Path(sys.argv[2]), sys.argv[3:]
    traces = generate(scratch / "traces", FILES, write_traces)
    large = generate(scratch / "large", LARGE_FILES, write_large)
    for section, folder in [(prune, traces), (index, traces), (memory, large)]:
        if not sections or section.__name__ in sections:
            section(tool, folder)


if __name__ == "__main__":
    main()
