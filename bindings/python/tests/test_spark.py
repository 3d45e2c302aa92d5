"""Spark as a reader, and as an indexer with two executor processes. tests/slow_engines.sh runs these."""

import os
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import segfilter
from comparing import rows
from deltalake import DeltaTable, write_deltalake
from lakes import LOOKUPS, TEXTS, write
from manual import run_examples
from segfilter import _spark

pytestmark = pytest.mark.skipif("SEGFILTER_SLOW_ENGINES" not in os.environ, reason="Spark is slow to start")


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    import pyspark
    from pyspark.sql import SparkSession

    folder = tmp_path_factory.mktemp("spark")
    # Executors keep their logs in Spark's home, so they get one of their own.
    (folder / "home").mkdir()
    for part in Path(pyspark.__file__).parent.iterdir():
        (folder / "home" / part.name).symlink_to(part)
    with pytest.MonkeyPatch.context() as patch:
        for name, value in {
            "SPARK_HOME": folder / "home",
            "SPARK_LOCAL_IP": "127.0.0.1",
            "SPARK_LOCAL_HOSTNAME": "127.0.0.1",
            "SPARK_SCALA_VERSION": "2.13",
            "PYSPARK_PYTHON": sys.executable,
        }.items():
            patch.setenv(name, str(value))
        settings = {
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.ui.enabled": "false",
            "spark.default.parallelism": "2",
            "spark.sql.warehouse.dir": str(folder),
        }
        session = SparkSession.builder.master("local-cluster[2,1,1024]").config(map=settings).getOrCreate()
        yield session
        session.stop()


def test_a_scan_gives_the_rows_of_sparks_own(spark, tmp_path):
    data = tmp_path / "data"
    write(data / "day=1/k=7/a[1].parquet", {"id": [1, 2]})
    write(data / "day=1/k=7/a1.parquet", {"id": [5, 6]})
    write(data / "day=1/k=07/*?.parquet", {"id": [3]})
    write(data / "day=2/k=x/{b}.parquet", {"id": [2, 4], "extra": ["only", "here"]})
    segfilter.index(data, "id")
    whole = spark.read.option("mergeSchema", True).parquet(str(data))
    for where, count in LOOKUPS:
        found = segfilter.scan(data, where).to_spark(spark)
        assert found.schema == whole.schema
        assert rows(found.toArrow()) == rows(whole.where(where).toArrow())
        assert found.count() == count
    assert segfilter.scan(data, keys={"id": [2, 2, 3]}).to_spark(spark).count() == 3


def test_parameters_stay_values_in_a_table(spark, tmp_path):
    write_deltalake(tmp_path / "t", pa.table({"s": TEXTS}))
    table = DeltaTable(tmp_path / "t")
    assert segfilter.index(table, "s", spark=spark).indexed == 1
    for text in TEXTS:
        assert [row.s for row in segfilter.scan(table, "s = ?", [text]).to_spark(spark).collect()] == [text]
    assert segfilter.scan(table, "s = 'none'").to_spark(spark).count() == 0


@pytest.mark.parametrize("is_remote", [False, True])
def test_executors_make_the_index_of_a_local_run(spark, tmp_path, request, monkeypatch, is_remote):
    options, files = request.getfixturevalue("s3") if is_remote else (None, pa.fs.LocalFileSystem())
    root = "lake/spark" if is_remote else f"{tmp_path}/data"
    source, marks = f"s3://{root}" if is_remote else root, tmp_path / "marks"
    files.create_dir(root)
    marks.mkdir()

    def fails_once(place, request, task):
        """Each task's first attempt does all its work, and then its process dies."""
        from pyspark import TaskContext
        from segfilter._spark import run_shard

        answer, context = run_shard(place, request, task), TaskContext.get()
        (marks / f"{context.stageId()}-{context.partitionId()}-{context.attemptNumber()}").touch()
        return answer if context.attemptNumber() else os._exit(1)

    monkeypatch.setattr(_spark, "run_shard", fails_once)
    local = {"index": tmp_path / "local", "storage_options": options}
    for numbers in [range(6), range(6, 9)]:
        for number in numbers:
            table = pa.table(
                {"id": range(number, 900, 9), "text": [f"line {number} of the log: {number}"] * 100}
            )
            pq.write_table(table, f"{root}/{number}.parquet", filesystem=files, row_group_size=25)
        wanted = {"columns": "id", "substrings": "text", "false_candidates": 1e-7}
        report = segfilter.index(source, **wanted, storage_options=options, spark=spark)
        assert (report.indexed, report.rebuilt) == (len(numbers), False)
        assert report.row_groups == segfilter.index(source, **wanted, **local).row_groups
        ours, theirs = segfilter.Index(source, storage_options=options), segfilter.Index(source, **local)
        for where in [*(f"id = {own}" for own in range(0, 1000, 37)), "id > 880"]:
            assert ours.scan(where).row_groups == theirs.scan(where).row_groups
        assert ours.scan("text LIKE '%ine 3 of the log: 3%'").to_arrow().num_rows == 100
    assert len(list(marks.iterdir())) == 8
    assert not [
        file
        for file in files.get_file_info(pa.fs.FileSelector(f"{root}.segfilter"))
        if "shard-" in file.base_name
    ]


def test_the_manuals_examples(spark, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert run_examples("docs/python.md", session=spark) > 0
