"""Measures the Python package beside its peers from PyPI.

    pip install ./bindings/python --requirement tests/requirements.txt --requirement benches/requirements.txt
    cargo build --release --package segfilter-python --example crate_probe
    python benches/python.py target/release/examples/crate_probe SCRATCH [SECTION...]

The first run writes 1.7 GB of Parquet files into SCRATCH. The section `data` only writes and indexes them.
"""

import argparse
from collections.abc import Callable
from pathlib import Path

from python_package import filters, lookups, spark

SECTIONS: dict[str, Callable[[Path, Path], None]] = {
    "data": lambda _, scratch: lookups.write_all(scratch),
    "keys": lambda _, __: filters.single_keys(),
    "column": filters.probe_column,
    "build": lambda _, __: filters.build(),
    "folder": lambda _, scratch: lookups.folder(scratch),
    "delta": lambda _, scratch: lookups.delta(scratch),
    "iceberg": lambda _, scratch: lookups.iceberg(scratch),
    "spark": lambda _, scratch: spark.executors(scratch),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("crate_probe", type=Path)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("sections", nargs="*", help=f"some of {', '.join(SECTIONS)}; by default, all")
    arguments = parser.parse_args()
    arguments.scratch.mkdir(parents=True, exist_ok=True)
    for section in arguments.sections or SECTIONS:
        SECTIONS[section](arguments.crate_probe, arguments.scratch.resolve())


if __name__ == "__main__":
    main()
