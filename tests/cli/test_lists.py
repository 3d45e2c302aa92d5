"""Lists of keys beside Parquet files: as `prune` takes them, and lists that are Parquet files themselves."""

import datetime as dt
import os
import subprocess
import uuid
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

TOOL = Path(os.environ["SEGFILTER"]).resolve()


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(command, status=0):
    done = subprocess.run(
        [TOOL, *command.split()], check=False, capture_output=True, text=True, errors="replace"
    )
    assert done.returncode == status, done.stderr
    return done


def write(name, **columns):
    pq.write_table(pa.table(columns), name)


def index(values):
    """One file for each value of the column `key`."""
    os.mkdir("d")
    values = pa.array(values)
    for number in range(len(values)):
        write(f"d/{number}.parquet", key=values[number : number + 1])
    run("index d --column key --false-candidates 1e-7")


def kept(name, contents=None, options=""):
    if contents is not None:
        Path(name).write_bytes(contents)
    done = run(f"prune d --column key --values-from {name} {options}")
    return sorted(int(Path(path).stem) for path in done.stdout.split())


def test_prune_reads_a_table():
    index(["ann@example.org", "Smith, Bo", "key", "", "other"])
    assert kept("t.csv", b'Erasure\r\n\r\nasked;Key\r\n1;"ann@example.org"\r\n;\r\n2;Smith, Bo\r\n') == [0, 1]
    assert kept("t.csv", b"key,mail\nother,ann@example.org\n", "--from-column mail") == [0]
    assert kept("t.csv", b"key,x\n,1\n") == [3]
    assert kept("t.csv", b'mail\n"Smith, Bo"\n') == [1]
    # In a list of one column, the column's name may be a value.
    assert kept("t.csv", b"ann@example.org\nkey\n") == [0, 2]
    assert kept("t.csv", b"key\nother\n", "--from-column key") == [4]
    Path("t.csv").write_text("id,mail\n1,a\n")
    assert '"id", "mail"' in run("prune d --column key --values-from t.csv", 2).stderr
    Path("t.csv").write_text("")
    assert "has no values" in run("prune d --column key --values-from t.csv").stderr


def test_prune_keeps_the_candidates_of_every_reading():
    index(["ann", " ann ", '"ann"', "café", "Иван", "other"])
    assert kept("ids", b" ann \n") == [0, 1]
    assert kept("ids", b'"ann"\n') == [0, 2]
    assert kept("ids", "café\n".encode("cp1252") + "Иван\n".encode("cp1251")) == [3, 4]
    assert "ids:1" in run("prune d --column key --values-from ids").stderr


def test_headings_padding_and_quotes_do_not_stop_numbers_from_pruning():
    index([7, 8, 9])
    assert kept("ids", b' 7 \n"9"\n\n') == [0, 2]
    assert kept("t.csv", b"A title\n\nuser id\n8\n") == [1]
    assert kept("ids", b"7\n8\n" * 500_000) == [0, 1]


def test_hexadecimal_finds_a_binary_value_and_so_does_its_text():
    digest = uuid.UUID(int=12345 << 100)
    index([b"\xab\xcd", b"abcd", b"\x01\x02", digest.bytes, b"\xff\xfe\xfd"])
    assert kept("ids", b"abcd\n") == [0, 1]
    assert kept("ids", b'"0X0102"\n' + str(digest).encode() + b"\n\xff\xfe\xfd") == [2, 3, 4]
    run("build d/0.parquet --column key -o f.segf --fpr 1e-6")
    assert run(r"query f.segf ABCD 0xabcd \xAB\xCD \xabcd abce").stdout.split() == [
        "ABCD",
        "0xabcd",
        r"\xAB\xCD",
        r"\xabcd",
    ]
    Path("ids").write_text("abcd\n")
    run("verify f.segf --against ids")


DAY = dt.datetime(2024, 3, 6, 12, 30, 15, 123456)
COLUMNS = [
    pa.array([" a", '"b"', "a", "b"]),
    pa.array([b"\xff\\", b"0102", b"\x00", b"\x01\x02"]),
    pa.array([-1, 2**62, 0, 1]),
    pa.array([0.1, 1e30, 0.2, 3.0], pa.float32()),
    pa.array([0.1, 1e-300, 0.2, 3.0]),
    pa.array([Decimal(text) for text in ("1.50", "-0.07", "1.05", "0.07")]),
    pa.array([DAY.date() + dt.timedelta(days) for days in range(4)]),
    pa.array([DAY.replace(microsecond=micros).time() for micros in range(4)]),
    pa.array([DAY.replace(microsecond=micros) for micros in range(4)]),
    pa.array([DAY.replace(microsecond=micros, tzinfo=dt.UTC) for micros in range(4)]),
    pa.array([uuid.UUID(int=number).bytes for number in range(4)], pa.uuid()),
]


@pytest.mark.parametrize("values", COLUMNS, ids=lambda values: str(values.type))
def test_a_parquet_column_is_a_list_of_exact_values(values):
    index(values)
    write("some.parquet", other=values.take([0, None, 1, 0]))
    write("all.parquet", n=range(4), key=values)
    assert kept("some.parquet") == [0, 1]
    assert kept("all.parquet") == [0, 1, 2, 3]
    run("build some.parquet -o f.segf --fpr 1e-7")
    run("verify f.segf --against some.parquet")
    assert run("query f.segf --from all.parquet --from-column key --count").stdout == "2\n"
    assert "2 of its keys" in run("verify f.segf --against all.parquet --from-column key", 2).stderr
    for command in "build all.parquet -o f.segf", "query f.segf --from all.parquet":
        assert '"n", "key"' in run(command, 2).stderr


def test_a_parquet_column_serves_a_filter_of_lines():
    write("t.parquet", text=["a", "7"], number=[7, 8], digest=[b"\xab", b"\xcd"], size=[7.0, 1.5])
    for column, keys, line in ("text", "text", "a"), ("number", "u64", "7"), ("digest", "hex", "ab"):
        Path("keys").write_text(line)
        run(f"build keys --keys {keys} -o f.segf --fpr 1e-7")
        assert run(f"query f.segf --from t.parquet --from-column {column}").stdout == line + "\n"
        assert "1 of its keys" in run(f"verify f.segf --against t.parquet --column {column}", 2).stderr
        assert "several ways" in run("query f.segf --from t.parquet --from-column size", 2).stderr
        run(f"build t.parquet --column {column} --keys {keys} -o f.segf")
        run("verify f.segf --against keys")
