"""Measures `segfilter index` and `segfilter prune` beside DuckDB, on generated logs.

    cargo build --release
    python benches/prune_duckdb.py target/release/segfilter SCRATCH [SECTION...] [--older TOOL]

The first run writes about 5 GB of Parquet files into SCRATCH, and later runs use them again.
The section `data` only writes them.
"""

import argparse
from collections.abc import Callable
from pathlib import Path

from pruning import indexing, lookups
from pruning.lakes import Lakes
from pruning.tool import Tool

SECTIONS: dict[str, Callable[[Tool, Lakes], None]] = {
    "data": lambda _, lakes: lakes.write_all(),
    "ids": lookups.ids,
    "range": lookups.rare_range,
    "unpruned": lookups.unpruned,
    "long-list": lookups.long_list,
    "many-files": lookups.many_files,
    "substring": indexing.substring,
    "equality": indexing.equality,
    "copied": indexing.copied,
    "added": indexing.added,
    "memory": indexing.memory,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tool", type=Path)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("sections", nargs="*", help=f"all by default: {', '.join(SECTIONS)}")
    parser.add_argument(
        "--older", type=Path, help="an earlier segfilter, to compare the time of indexing with"
    )
    options = parser.parse_intermixed_args()
    if unknown := set(options.sections) - set(SECTIONS):
        parser.error(f"no section is named {', '.join(unknown)}")
    scratch = options.scratch.resolve()
    tool = Tool(options.tool, scratch / "indexes", options.older)
    for name in options.sections or SECTIONS:
        SECTIONS[name](tool, Lakes(scratch))


if __name__ == "__main__":
    main()
