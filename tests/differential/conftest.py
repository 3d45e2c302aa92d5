"""Runs the tool that the environment variable SEGFILTER names."""

import json
import os
import subprocess
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest


class Lake:
    """A data folder, and the tool run on it."""

    def __init__(self, data):
        self.data = data
        data.mkdir()

    def path(self, name):
        path = self.data / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def write(self, name, columns, **options):
        pq.write_table(pa.table(columns), self.path(name), **options)

    def run(self, *arguments, status=0, stdin=None):
        command = ["segfilter", *map(str, arguments)]
        done = subprocess.run(command, input=stdin, capture_output=True, text=True, check=False)
        assert done.returncode == status, (command, done.stderr)
        return done

    def index(self, *columns):
        """So precisely that a test meets no false candidate."""
        return self.run(
            "index", self.data, "--false-candidates", "1e-7", *(f"--column={name}" for name in columns)
        )

    def kept(self, where):
        """The (file, row group) pairs that survive."""
        files = json.loads(self.run("prune", self.data, "--json", f"--where={where}").stdout)
        return {
            (str(Path(f["path"]).relative_to(self.data)), group) for f in files for group in f["row_groups"]
        }


@pytest.fixture
def lake(tmp_path, monkeypatch):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/segfilter").symlink_to(Path(os.environ["SEGFILTER"]).resolve(strict=True))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
    return Lake(tmp_path / "data")
