"""Each engine at its default settings, as a reader and as a writer.

`find` gives the `rid` of every row of a folder that matches a condition, or raises `Refused`.
`copy` writes a Parquet file again in the engine's own way, with row groups of about `rows` rows.
"""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import duckdb_process
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
from conditions import quoted
from duckdb_process import ZONE

QUICK = ["duckdb", "duckdb_by_name", "duckdb1", "duckdb1_by_name", "polars", "pyarrow"]
SLOW = ["spark", "clickhouse"]
NAMES = QUICK + SLOW * ("SEGFILTER_SLOW_ENGINES" in os.environ)
WRITERS = [name for name in NAMES if not name.endswith("_by_name")]


class Refused(Exception):
    """The engine cannot read the files or the condition, so it has no rows to lose."""


class DuckDB:
    def __init__(self, answer, by_name):
        self.answer, self.by_name = answer, by_name

    def sql(self, text):
        reply = self.answer(text)
        if "error" in reply:
            raise Refused(reply["error"])
        return reply["rows"]

    def find(self, folder, condition):
        files = f"read_parquet({quoted(folder / '**/*.parquet')}, union_by_name = {self.by_name})"
        return {rid for (rid,) in self.sql(f"SELECT rid FROM {files} t WHERE {condition.sql}")}

    def copy(self, source, target, rows):
        self.sql(f"COPY (FROM {quoted(source)}) TO {quoted(target)} (ROW_GROUP_SIZE {rows})")


class Polars:
    def find(self, folder, condition):
        try:
            tables = pl.SQLContext(t=pl.scan_parquet(folder))
            return set(tables.execute(f"SELECT rid FROM t WHERE {condition.sql}").collect()["rid"])
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
            raise Refused(str(error)) from error

    def copy(self, source, target, rows):
        pl.read_parquet(source).write_parquet(target, row_group_size=rows)


class PyArrow:
    def find(self, folder, condition):
        if condition.arrow is None:
            raise Refused("PyArrow has no such expression")
        try:
            table = ds.dataset(folder, partitioning="hive").to_table(["rid"], filter=condition.arrow)
        except pa.ArrowException as error:
            raise Refused(str(error)) from error
        return set(table["rid"].to_pylist())

    def copy(self, source, target, rows):
        pq.write_table(pq.read_table(source), target, row_group_size=rows)


class Spark:
    def __init__(self, scratch):
        from pyspark.sql import SparkSession

        os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
        settings = {
            "spark.driver.host": "127.0.0.1",
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.sql.session.timeZone": ZONE,
            "spark.sql.warehouse.dir": str(scratch),
            # Compiling would take longer than these tiny queries do.
            "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
            "spark.sql.codegen.wholeStage": "false",
            "spark.sql.codegen.factoryMode": "NO_CODEGEN",
        }
        self.session = SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()
        self.session.sparkContext.setLogLevel("OFF")
        self.folder = None

    def find(self, folder, condition):
        from py4j.protocol import Py4JJavaError
        from pyspark.errors import PySparkException

        try:
            if folder != self.folder:
                self.session.read.parquet(str(folder)).createOrReplaceTempView("t")
                self.folder = folder
            return {rid for (rid,) in self.session.sql(f"SELECT rid FROM t WHERE {condition.sql}").collect()}
        except (PySparkException, Py4JJavaError) as error:
            raise Refused(type(error).__name__) from error

    def save(self, frame, target, **options):
        with tempfile.TemporaryDirectory() as scratch:
            frame.coalesce(1).write.options(**options).parquet(scratch, mode="overwrite")
            (part,) = Path(scratch).glob("*.parquet")
            shutil.move(part, target)

    def copy(self, source, target, rows):
        self.save(self.session.read.parquet(str(source)), target, **{"parquet.block.row.count.limit": rows})


class ClickHouse:
    def __init__(self):
        from chdb.session import Session

        self.session = Session()
        self.sql(f"SET session_timezone = '{ZONE}'")

    def sql(self, text):
        try:
            return self.session.query(text, "TSV").bytes()
        except (RuntimeError, UnicodeDecodeError) as error:
            raise Refused(str(error)) from error

    def find(self, folder, condition):
        # ClickHouse takes the schema from the first file, and `*` would leave the order to the file system.
        names = sorted(str(path.relative_to(folder)) for path in folder.rglob("*.parquet"))
        files = quoted(f"{folder}/{{{','.join(names)}}}")
        return set(map(int, self.sql(f"SELECT rid FROM file({files}) t WHERE {condition.sql}").split()))

    def copy(self, source, target, rows):
        self.sql(
            f"INSERT INTO FUNCTION file({quoted(target)}) SETTINGS output_format_parquet_row_group_size = {rows},"
            f" use_hive_partitioning = 0 SELECT * FROM file({quoted(source)}) ORDER BY rid"
        )


def start(stack, scratch):
    """The engines of `NAMES`, which stop when the `ExitStack` does."""
    command = [os.environ["SEGFILTER_DUCKDB1"], duckdb_process.__file__]
    old = stack.enter_context(
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    )

    def ask_old(sql):
        print(json.dumps(sql), file=old.stdin, flush=True)
        return json.loads(old.stdout.readline())

    engines = {"polars": Polars(), "pyarrow": PyArrow()}
    for name, answer in [("duckdb", duckdb_process.Session().answer), ("duckdb1", ask_old)]:
        engines |= {name: DuckDB(answer, by_name=False), f"{name}_by_name": DuckDB(answer, by_name=True)}
    assert engines["duckdb1"].sql("SELECT version()")[0][0].startswith("v1.")
    if "spark" in NAMES:
        engines |= {"spark": Spark(scratch), "clickhouse": ClickHouse()}
        stack.callback(engines["spark"].session.stop)
        stack.callback(engines["clickhouse"].session.close)
    return engines
