"""Indexing on one executor process and on two, each with one core."""

import os
import sys
import tempfile
from functools import partial
from importlib import import_module
from pathlib import Path

import segfilter
from pruning.lakes import Lakes, file_name
from pruning.measure import at_least, timed


def executors(scratch: Path) -> None:
    pyspark = import_module("pyspark")
    logs, seconds = Lakes(scratch).logs(), {}
    with tempfile.TemporaryDirectory(dir=scratch) as name:
        # Executors keep their logs in Spark's home, so they get one of their own.
        home, small = Path(name), Path(name, "small")
        for part in Path(pyspark.__path__[0]).iterdir():
            (home / part.name).symlink_to(part)
        os.environ.update(SPARK_HOME=name, SPARK_SCALA_VERSION="2.13", PYSPARK_PYTHON=sys.executable)
        os.environ.update(SPARK_LOCAL_IP="127.0.0.1", SPARK_LOCAL_HOSTNAME="127.0.0.1")
        small.mkdir()
        for file in range(2):
            (small / file_name(file)).symlink_to(logs / file_name(file))
        for count in [1, 2]:
            settings = {"spark.ui.enabled": "false", "spark.default.parallelism": str(count)}
            builder = import_module("pyspark.sql").SparkSession.builder.config(map=settings)
            with builder.master(f"local-cluster[{count},1,1024]").getOrCreate() as session:
                index = partial(
                    segfilter.index,
                    columns=["trace_id", "tags"],
                    substrings="message",
                    rebuild=True,
                    spark=session,
                )
                # Start-up ends when every executor has done a task.
                session.sparkContext.parallelize(range(count), count).barrier().mapPartitions(list).collect()
                index(small)
                seconds[count] = min(timed(partial(index, logs, index=home / "index"))[0] for _ in range(2))
    print(f"indexing: one executor {seconds[1]:.2f} s, two {seconds[2]:.2f} s")
    at_least("two executors, times as fast as one", seconds[1] / seconds[2], 1.6)
