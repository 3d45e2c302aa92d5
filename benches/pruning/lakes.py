"""The folders that are measured. Each is written when it is first asked for."""

import io
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from pruning.columns import MESSAGES, SERVICES, Columns

FILES, GROUPS, GROUP_ROWS = 1000, 4, 2500
ROWS = GROUPS * GROUP_ROWS
# One file in this many has failed requests.
FAILING_EVERY = 50
LARGE_FILES, LARGE_ROWS = 100, 2_000_000
MANY_FILES, FOLDER_FILES, SMALL_ROWS = 100_000, 1000, 10


def file_name(file: int) -> str:
    return f"part-{file:04}.parquet"


def log_table(file: int) -> pa.Table:
    made = Columns(file, ROWS)
    service = made.choice("service", SERVICES)
    statuses = [200] * 960 + [204, 301, 404] * 13 + [503 if file % FAILING_EVERY == 7 else 429]
    # Each row has two elements, and two entries: an id, and the service.
    offsets = pa.arange(0, 2 * ROWS + 1, 2).cast(pa.int32())
    places = pa.arange(0, 2 * ROWS)
    is_second = pc.bit_wise_and(places, 1)
    in_turn = pc.add(pc.shift_right(places, 1), pc.multiply(is_second, ROWS))
    tags, values = (
        pa.concat_arrays([made.hexadecimal(name), service]).take(in_turn) for name in ("tag", "user")
    )
    return pa.table(
        {
            "time": made.times().cast(pa.timestamp("ms", "UTC")),
            "trace_id": made.hexadecimal("trace"),
            "span_id": made.integers("span", pa.int64()),
            "service": service,
            "status": made.choice("status", statuses).cast(pa.int32()),
            "took": made.below("took", 900).cast(pa.int32()),
            "tags": pa.ListArray.from_arrays(offsets, tags),
            "attributes": pa.MapArray.from_arrays(
                offsets, pa.array(["user", "service"]).take(is_second), values
            ),
            "message": made.application(),
        }
    )


def write_logs(folder: Path, file: int) -> None:
    """With a Bloom filter for each column that is looked up by value, which DuckDB may use."""
    looked_up = ["trace_id", "span_id", "tags.list.element", "attributes.key_value.value"]
    bloom = {name: {"ndv": GROUP_ROWS, "fpp": 0.01} for name in looked_up}
    pq.write_table(log_table(file), folder / file_name(file), GROUP_ROWS, bloom_filter_options=bloom)


def write_messages(shape: str, folder: Path, file: int) -> None:
    pq.write_table(
        pa.table({"message": MESSAGES[shape](Columns(file, ROWS))}), folder / file_name(file), GROUP_ROWS
    )


def write_large(folder: Path, file: int) -> None:
    pq.write_table(
        pa.table({"id": Columns(file, LARGE_ROWS).integers("id", pa.int64())}), folder / file_name(file)
    )


def small_ids(file: int) -> pa.Array:
    return Columns(file, SMALL_ROWS).integers("id", pa.int64())


def write_small(folder: Path, file: int) -> None:
    path, written = folder / f"batch-{file // FOLDER_FILES:03}" / file_name(file), io.BytesIO()
    path.parent.mkdir(exist_ok=True)
    pq.write_table(pa.table({"id": small_ids(file)}), written)
    path.write_bytes(written.getvalue())


class Lakes:
    def __init__(self, scratch: Path) -> None:
        self.scratch = scratch

    def generate(self, name: str, files: int, write: Callable[[Path, int], None]) -> Path:
        folder = self.scratch / name
        if not folder.exists():
            unfinished = folder.with_suffix(".unfinished")
            unfinished.mkdir(parents=True, exist_ok=True)
            for file in range(files):
                write(unfinished, file)
            unfinished.rename(folder)
        return folder

    def logs(self) -> Path:
        return self.generate("logs", FILES, write_logs)

    def messages(self, shape: str) -> Path:
        """A lake whose column `message` has this shape."""
        return (
            self.logs()
            if shape == "application"
            else self.generate(shape, FILES, partial(write_messages, shape))
        )

    def large(self) -> Path:
        return self.generate("large", LARGE_FILES, write_large)

    def many(self) -> Path:
        return self.generate("many", MANY_FILES, write_small)

    def write_all(self) -> None:
        for shape in MESSAGES:
            self.messages(shape)
        self.large()
        self.many()
