"""The tests take their programs from environment variables.

- SEGFILTER: the tool.
- SEGFILTER_DUCKDB1: a Python that has DuckDB 1.x, as `tests/install_duckdb1.sh` makes one.
- SEGFILTER_SLOW_ENGINES: if set, Spark and ClickHouse take part. `tests/slow_engines.sh` sets it.
- SEGFILTER_SEEDS: how many times the seeded tests are repeated with other data, 1 by default.
"""

import os
from contextlib import ExitStack
from pathlib import Path

import pytest

pytest.register_assert_rewrite("lake", "judge")

from engines import start
from lake import Lake


@pytest.fixture
def lake(tmp_path, monkeypatch):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/segfilter").symlink_to(Path(os.environ["SEGFILTER"]).resolve(strict=True))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
    return Lake(tmp_path / "data")


@pytest.fixture(scope="session")
def engines(tmp_path_factory):
    with ExitStack() as stack:
        yield start(stack, tmp_path_factory.mktemp("engines"))


@pytest.fixture
def spark(engines):
    return engines.get("spark") or pytest.skip("tests/slow_engines.sh runs Spark")


@pytest.fixture
def clickhouse(engines):
    return engines.get("clickhouse") or pytest.skip("tests/slow_engines.sh runs ClickHouse")


@pytest.fixture(params=range(int(os.environ.get("SEGFILTER_SEEDS", "1"))))
def seed(request):
    return request.param
