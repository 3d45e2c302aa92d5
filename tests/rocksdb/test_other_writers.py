"""The tool on databases that other programs wrote: Debian's db_bench and rocksdict, each with its own RocksDB."""

import json
import os
import re
import subprocess

import pytest
from rocksdict import BlockBasedOptions, Options, Rdict

KEYS = 60_000


def tool(*arguments, keys="", status=0):
    command = [os.environ["SEGFILTER"], *map(str, arguments), "--json"]
    done = subprocess.run(command, input=keys, capture_output=True, text=True, check=False)
    assert done.returncode == status, done.stderr
    return json.loads(done.stdout)


def db_bench(folder, benchmarks, *flags):
    sizes = [
        "--write_buffer_size=200000",
        "--target_file_size_base=100000",
        "--max_bytes_for_level_base=400000",
    ]
    command = ["db_bench", f"--db={folder}", f"--benchmarks={benchmarks}", f"--num={KEYS}", "--value_size=20"]
    subprocess.run([*command, "--seed=1", *sizes, *flags], capture_output=True, check=True, timeout=600)


def ldb(folder, *arguments):
    return subprocess.check_output(["ldb", f"--db={folder}", *arguments], text=True)


@pytest.mark.parametrize(
    "flags",
    [
        [],
        ["--format_version=2"],
        ["--use_ribbon_filter", "--compression_type=zstd"],
        ["--partition_index_and_filters", "--metadata_block_size=256"],
        ["--compaction_style=1", "--checksum_type=1"],
    ],
    ids=" ".join,
)
def test_db_bench(tmp_path, flags):
    flags = ["--bloom_bits=8", *flags]
    db_bench(tmp_path, "fillrandom,flush", *flags)
    found = tool("inspect", tmp_path)
    listed = re.findall(r"\d+\.sst", ldb(tmp_path, "list_live_files_metadata"))
    assert sorted(os.path.basename(table["path"]) for table in found["files"]) == sorted(listed)
    assert {table["filter"] for table in found["files"]} == {"in use"}

    stored = re.findall(r"^0x\w+", ldb(tmp_path, "scan", "--hex"), re.MULTILINE)
    assert (
        tool("query", tmp_path, "--keys=hex", "--count", keys="\n".join(stored))["count"] == len(stored) > 0
    )
    absent = tool("query", tmp_path, "--keys=hex", keys="\n".join(key + "00" for key in stored))
    reads = sum(len(key["tables"]) for key in absent["keys"]) / len(stored)
    assert reads == pytest.approx(found["families"][0]["needless_reads"], rel=0.25)

    advice = tool("advise", tmp_path)["families"][0]
    assert advice["advised"]["bytes"] <= advice["today"]["bytes"]
    assert advice["advised"]["needless_reads"] < advice["today"]["needless_reads"]
    assert len(tool("build", tmp_path)["written"]) == len(listed)
    assert len(tool("verify", tmp_path)["sidecars_ok"]) == len(listed)


@pytest.mark.parametrize("raw", [True, False])
def test_rocksdict_while_it_is_open(tmp_path, raw):
    options, table = Options(raw_mode=raw), BlockBasedOptions()
    table.set_bloom_filter(20, False)
    options.set_block_based_table_factory(table)
    db = Rdict(str(tmp_path), options)
    users = db.create_column_family("users", options)
    for number in range(0, 2000, 2):
        users[b"user:%d" % number] = b""
    users.flush()

    # Outside raw mode, rocksdict puts a byte for its type before each key, and has a comparator of its own.
    def stored(number):
        return (b"user:%d" % number if raw else b"\x01user:%d" % number).hex()

    found = tool("query", tmp_path, "--keys=hex", keys="\n".join(map(stored, range(2000))))
    assert {key["key"] for key in found["keys"]} >= set(map(stored, range(0, 2000, 2)))
    assert found["count"] < 1005
    assert [(family["name"], family["keys"]) for family in tool("inspect", tmp_path)["families"]] == [
        ("default", 0),
        ("users", 1000),
    ]
    assert tool("advise", tmp_path)["families"][0]["untrusted_comparator"] == (None if raw else "rocksdict")
    del users
    db.close()
