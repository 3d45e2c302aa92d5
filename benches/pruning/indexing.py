"""The time that an index takes to build, its size, and its false candidates."""

import os
import re
import shutil
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import pyarrow.parquet as pq

from pruning.columns import MESSAGES, Columns
from pruning.lakes import FILES, GROUP_ROWS, GROUPS, ROWS, Lakes, file_name, write_logs
from pruning.lookups import connect
from pruning.measure import at_least, at_most, timed, under
from pruning.tool import Index, Tool

# The tool waits for a file that was written a moment ago, in case it is still changing.
SETTLING_SECONDS = 0.1


def decode_with_pyarrow(lake: Path, column: str) -> None:
    def decode(path: Path) -> None:
        pq.ParquetFile(path).read([column], use_threads=False)

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(decode, lake.iterdir()))


def decoding(lake: Path, column: str) -> float:
    """The seconds that the faster of DuckDB and PyArrow takes to decode the column."""
    db = connect()
    # The cheapest question that statistics cannot answer.
    value = column if column == "span_id" else f"strlen({column})"
    query = f"SELECT bit_xor({value}) FROM read_parquet(?)"
    by_duckdb = min(timed(lambda: db.execute(query, [f"{lake}/*.parquet"]).fetchall())[0] for _ in range(3))
    by_pyarrow = min(timed(partial(decode_with_pyarrow, lake, column))[0] for _ in range(2))
    print(f"decoding {column} of {lake.name}: DuckDB {by_duckdb:.3f} s, PyArrow {by_pyarrow:.3f} s")
    return min(by_duckdb, by_pyarrow)


def stored_bytes(lake: Path, column: str) -> int:
    query = "SELECT sum(total_compressed_size) FROM parquet_metadata(?) WHERE path_in_schema = ?"
    return int(connect().execute(query, [f"{lake}/*.parquet", column]).fetchall()[0][0])


def kept_in_vain(index: Index, shape: str, digits: int) -> float:
    """The mean number of other row groups that a search for this much of an id keeps."""
    counts = []
    for file in range(7, FILES, 25):
        messages = MESSAGES[shape](Columns(file, ROWS)).to_pylist()
        ids = (re.search("[0-9a-f]{32}", message) for message in messages[file * 7 :])
        piece = next(found[0] for found in ids if found)[:digits]
        holders = {row // GROUP_ROWS for row, message in enumerate(messages) if piece in message}
        kept = index.prune("--where", f"message LIKE '%{piece}%'")
        if not holders <= set(kept.get(str(index.lake / file_name(file)), [])):
            sys.exit(f"rows lost for {piece}")
        counts.append(sum(map(len, kept.values())) - len(holders))
    return statistics.mean(counts)


def substring(tool: Tool, lakes: Lakes) -> None:
    for shape in MESSAGES:
        index = tool.index(lakes.messages(shape), "substring")
        decoded, stored = decoding(index.lake, "message"), stored_bytes(index.lake, "message")
        built = min(index.rebuild("--substring=message") for _ in range(2))
        print(
            f"{shape} logs: built in {built:.2f} s, {index.size() / 1e6:.1f} MB for {stored / 1e6:.1f} MB stored"
        )
        goal = f"substring index, {shape} logs"
        under(f"{goal}, percent of the stored column", 100 * index.size() / stored, 30)
        at_most(f"{goal}, building over decoding", built / decoded, 4)
        under(f"{goal}, row groups that 32 digits keep in vain", kept_in_vain(index, shape, 32), 1)
        share = kept_in_vain(index, shape, 16) / (FILES * GROUPS)
        under(f"{goal}, percent of row groups that 16 bytes keep in vain", 100 * share, 5)


def equality(tool: Tool, lakes: Lakes) -> None:
    for column in ["span_id", "trace_id"]:
        index = tool.index(lakes.logs(), "equality")
        indexes = [
            index,
            *([replace(tool.index(index.lake, "older"), program=tool.older)] if tool.older else []),
        ]
        decoded = decoding(index.lake, column)
        rounds = [[each.rebuild(f"--column={column}") for each in indexes] for _ in range(5)]
        built, *older = map(min, zip(*rounds, strict=True))
        print(
            f"{column}: built in {built:.3f} s, {built / decoded:.2f} times decoding, {index.size() / 1e6:.1f} MB"
        )
        at_most(f"equality index, {column}, bytes a distinct value", index.size() / (FILES * ROWS), 3.5)
        for seconds in older:
            at_most(
                f"equality index, {column}, building over the older tool's {seconds:.3f} s",
                built / seconds,
                1,
            )


def copied(tool: Tool, lakes: Lakes) -> None:
    """The lake and its index are both copied, so every file has a new inode and new times."""
    original, rounds = tool.index(lakes.logs(), "original"), []
    copy = tool.index(lakes.scratch / "copy", "copy")
    try:
        shutil.rmtree(copy.lake, ignore_errors=True)
        shutil.copytree(original.lake, copy.lake)
        os.sync()  # Otherwise the kernel would write the copy out during the timing.
        original.rebuild("--column=trace_id")
        for _ in range(3):
            copy.remove()
            shutil.copytree(original.folder, copy.folder)
            rounds.append((copy.update(), copy.rebuild("--column=trace_id")))
    finally:
        shutil.rmtree(copy.lake, ignore_errors=True)
    recognised, rebuilt = map(min, zip(*rounds, strict=True))
    print(f"a copied lake: index {recognised:.3f} s, rebuild {rebuilt:.3f} s")
    at_least("indexing a copied lake, times as fast as a rebuild", rebuilt / recognised, 4)


def added(tool: Tool, lakes: Lakes) -> None:
    index, files, times = tool.index(lakes.logs(), "added"), range(FILES, FILES + 7), []
    whole = index.rebuild("--column=trace_id")
    try:
        for file in files:
            write_logs(index.lake, file)
            time.sleep(SETTLING_SECONDS)
            times.append(index.update())
    finally:
        for file in files:
            (index.lake / file_name(file)).unlink(missing_ok=True)
    print(f"adding one file: {statistics.median(times) * 1e3:.1f} ms; indexing all: {whole:.3f} s")


def memory(tool: Tool, lakes: Lakes) -> None:
    index = tool.index(lakes.large(), "memory")
    for budget in [512, 128]:
        index.remove()
        command = ["/usr/bin/time", "-qf%M", *index.command("index", "--column=id", f"--memory={budget}")]
        seconds, done = timed(partial(subprocess.run, command, check=True, capture_output=True))
        peak = int(done.stderr.split()[-1]) / 1024
        print(f"200M rows, budget {budget} MiB: {seconds:.1f} s, peak {peak:.0f} MiB")
        at_most(f"peak memory over a budget of {budget} MiB", peak / budget, 1)
    index.remove()
