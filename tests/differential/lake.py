"""A folder of Parquet files, and the tool run on it."""

import json
import subprocess
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq


class Lake:
    def __init__(self, data):
        self.data = data
        self.rows = 0
        data.mkdir(parents=True)

    def path(self, name):
        path = self.data / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def write(self, name, columns, **options):
        pq.write_table(pa.table(columns), self.path(name), **options)

    def numbered(self, columns):
        """The table with a column `rid`, which numbers the lake's rows so that an engine can name them."""
        table = pa.table(columns)
        self.rows += len(table)
        return table.append_column("rid", pa.array(range(self.rows - len(table), self.rows)))

    def add(self, name, columns, footer=None, **options):
        """Writes numbered rows, by default each in a row group of its own."""
        table = self.numbered(columns).replace_schema_metadata(footer)
        self.write(name, table, **{"row_group_size": 1, **options})

    def run(self, *arguments, status=0, stdin=None):
        command = ["segfilter", *map(str, arguments)]
        done = subprocess.run(command, input=stdin, capture_output=True, text=True, check=False)
        assert status in (None, done.returncode), (command, done.stderr)
        return done

    def index(self, *columns, bounds=(), substrings=()):
        """So precisely that a test meets no false candidate."""
        options = {"--column": columns, "--bounds": bounds, "--substring": substrings}
        named = [f"{option}={name}" for option, names in options.items() for name in names]
        return self.run("index", self.data, "--false-candidates", "1e-7", *named)

    def kept(self, where, *options):
        """The (file, row group) pairs that survive."""
        return self.row_groups(self.run("prune", self.data, "--json", f"--where={where}", *options))

    def row_groups(self, done):
        return {
            (str(Path(file["path"]).relative_to(self.data)), group)
            for file in json.loads(done.stdout)
            for group in file["row_groups"]
        }
