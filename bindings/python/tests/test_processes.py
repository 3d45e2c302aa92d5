"""Threads, forks, Ctrl-C, terminals and missing engines."""

import fcntl
import multiprocessing
import os
import pickle
import pty
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import segfilter
from lakes import awkward_folder


def python(code, *arguments, **options):
    return subprocess.Popen([sys.executable, "-c", f"import sys, segfilter\n{code}", *arguments], **options)


def count(index):
    return index.scan("id IN (2, 5)").to_arrow().num_rows


def test_threads_share_an_index(tmp_path):
    index = segfilter.Index(awkward_folder(tmp_path))
    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(count, [index, pickle.loads(pickle.dumps(index))] * 20)) == [3] * 40


@pytest.mark.parametrize("is_remote", [False, True])
def test_a_forked_child_uses_its_parents_index(tmp_path, request, is_remote):
    source, options = awkward_folder(tmp_path), None
    if is_remote:
        source, (options, files) = "s3://lake/forked", request.getfixturevalue("s3")
        for name, ids in [("a", [2, 5]), ("b", [2, 3])]:
            pq.write_table(pa.table({"id": ids}), f"lake/forked/{name}.parquet", filesystem=files)
        segfilter.index(source, "id", storage_options=options)
    index = segfilter.Index(source, storage_options=options)
    assert count(index) == 3

    def work():
        assert count(index) == 3
        assert segfilter.index(source, storage_options=options, rebuild=True).rebuilt
        assert 1 in segfilter.Filter.build(range(10_000))

    child = multiprocessing.get_context("fork").Process(target=work, daemon=True)
    child.start()
    child.join(300)
    assert (child.exitcode, count(index)) == (0, 3)


def test_a_long_call_releases_the_gil_shows_progress_and_stops_on_ctrl_c(tmp_path):
    data = awkward_folder(tmp_path)
    code = """
import signal, threading
signal.signal(signal.SIGINT, signal.default_int_handler)
threading.Thread(target=lambda: print(input(), flush=True)).start()
try:
    segfilter.index(sys.argv[1])
except KeyboardInterrupt:
    print("interrupted", flush=True)
for thread in set(threading.enumerate()) - {threading.current_thread()}:
    thread.join()
"""
    ours, theirs = pty.openpty()
    # The call lasts for as long as another writer has the index.
    with open(f"{data}.segfilter/lock") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": theirs}
        with python(code, data, env=os.environ | {"TERM": "xterm"}, text=True, **pipes) as child:
            os.close(theirs)
            shown = b""
            while b"indexing" not in shown:
                shown += os.read(ours, 1000)
            print("another thread ran", file=child.stdin, flush=True)
            assert child.stdout.readline() == "another thread ran\n"
            child.send_signal(signal.SIGINT)
            assert child.stdout.readline() == "interrupted\n"
    os.close(ours)
    assert (child.returncode, segfilter.index(data).indexed) == (0, 1)


def test_endless_keys_stop_on_a_signal():
    code = """
import itertools, signal
signal.signal(signal.SIGALRM, lambda *_: sys.exit(7))
signal.setitimer(signal.ITIMER_REAL, 0.1)
segfilter.Bloom(100).update(itertools.count())
"""
    assert python(code).wait(300) == 7


@pytest.mark.parametrize("engine", ["", "pyarrow", "polars", "duckdb"])
def test_each_engine_works_alone_and_a_missing_one_is_named(tmp_path, engine):
    code = """
for name in {"pyarrow", "polars", "duckdb", "pandas", "numpy"} - {sys.argv[2]}:
    sys.modules[name] = None
found = segfilter.scan(sys.argv[1], "id IN (2, 5)")
for name, read in [("pyarrow", found.to_arrow), ("polars", found.to_polars), ("duckdb", found.to_duckdb)]:
    try:
        assert len(read()) == 3 and name == sys.argv[2]
    except segfilter.MissingEngineError as error:
        assert error.name == name != sys.argv[2] and f"pip install {name}" in str(error)
"""
    assert python(code, awkward_folder(tmp_path), engine).wait() == 0
