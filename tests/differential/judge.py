"""Holds the tool's answers for one lake against the engines' answers."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conditions import ANYTHING, Condition, quoted
from duckdb_process import connect
from engines import SLOW, Refused


class Judge:
    def __init__(self, lake, engines):
        self.lake, self.engines, self.db = lake, engines, connect()
        # How many conditions each engine answered, and how many the tool had to prune by.
        self.answered, self.pruned = Counter(), 0
        self.row_group_of = {}
        for path in lake.data.rglob("*.parquet"):
            sizes = f"SELECT DISTINCT row_group_id, row_group_num_rows FROM parquet_metadata({quoted(path)})"
            groups = [group for group, rows in sorted(self.rows(sizes)) for _ in range(rows)]
            for (rid,), group in zip(self.rows(f"SELECT rid FROM {quoted(path)}"), groups, strict=True):
                self.row_group_of[rid] = (str(path.relative_to(lake.data)), group)
        self.everything = set(self.row_group_of.values())
        self.is_loaded = False

    def rows(self, sql):
        return self.db.execute(sql).fetchall()

    def row_groups(self, rids):
        return {self.row_group_of[rid] for rid in rids}

    def allowed(self, may_keep):
        """The row groups for which a `Condition`'s aggregate is true."""
        if not self.is_loaded:
            places = [{"rid": rid, "place": str(place)} for rid, place in self.row_group_of.items()]
            self.db.register("places", pa.Table.from_pylist(places))
            files = f"read_parquet({quoted(self.lake.data / '**/*.parquet')}, union_by_name = true)"
            self.db.execute(f"CREATE TABLE t AS FROM {files} JOIN places USING (rid)")
            self.add_defaults()
            self.is_loaded = True
        found = self.rows(f"SELECT min(rid) FROM t GROUP BY place HAVING {may_keep}")
        return self.row_groups(rid for (rid,) in found)

    def add_defaults(self):
        """Where one file cannot hold nulls in a column, ClickHouse may read the others' nulls as 0 or ''."""
        required = {
            column.path
            for path in self.lake.data.rglob("*.parquet")
            for column in pq.read_metadata(path).schema
            if column.max_definition_level == 0
        }
        for name, kind, *_ in self.rows("DESCRIBE t"):
            if name in required:
                default = "" if kind == "VARCHAR" else "epoch" if kind.startswith(("DATE", "TIME")) else "0"
                replaced = f"'{default}'::{kind} AS {name}"
                self.db.execute(f"INSERT INTO t SELECT * REPLACE ({replaced}) FROM t WHERE {name} IS NULL")

    def prune(self, where, *options):
        """The row groups kept, or `None` if the tool refuses the condition, which loses nothing."""
        done = self.lake.run("prune", self.lake.data, "--json", f"--where={where}", *options, status=None)
        assert done.returncode in (0, 2), (where, done.stderr)
        return self.lake.row_groups(done) if done.returncode == 0 else None

    def faults(self, condition, *options):
        """Says which engines' rows the tool loses, and what it should have pruned."""
        found = {}
        with ThreadPoolExecutor(1) as beside:
            pruning = beside.submit(self.prune, condition.sql, *options)
            for name, engine in self.engines.items():
                with suppress(Refused):
                    found[name] = self.row_groups(engine.find(self.lake.data, condition))
        self.answered.update(found.keys())
        kept, asked = pruning.result(), " ".join([condition.sql, *options])
        needs_pruning = ANYTHING != condition.may_keep
        allowed = self.allowed(condition.may_keep) if needs_pruning else self.everything
        if kept is None:
            if allowed != self.everything:
                yield f"refused: {asked}"
            return
        if losers := [name for name, groups in found.items() if groups - kept]:
            yield f"lost for {', '.join(losers)}: {asked}: {sorted(found[losers[0]] - kept)}"
        if in_vain := kept - allowed.union(*found.values()):
            yield f"not pruned: {asked}: {sorted(in_vain)}"
        self.pruned += allowed != self.everything

    def check(self, conditions):
        """Every third condition is pruned with `--exact`, which must keep every match just the same."""
        faults = []
        for number, condition in enumerate(conditions):
            faults += self.faults(condition, *["--exact"] * (number % 3 == 2))
        if faults:
            pytest.fail("\n".join([f"{len(faults)} faults in {self.lake.data}", *faults]))

    def keeps(self, where, rid, by, arrow=None):
        """The engines named in `by` find this row, and so the tool must keep it or refuse the condition.

        The tool is held to a slow engine's answer even in a run without that engine.
        """
        for name in by.split():
            if name in self.engines or name not in SLOW:
                found = self.engines[name].find(self.lake.data, Condition(where, arrow=arrow))
                assert rid in found, f"{name} no longer finds the row: {where}"
        for options in [], ["--exact"]:
            kept = self.prune(where, *options)
            assert kept is None or self.row_group_of[rid] in kept, f"lost for {by}: {where} {options}"
        # Otherwise a tool that refused the whole lake would pass.
        assert self.lake.kept("true") == self.everything
