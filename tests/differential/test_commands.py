"""The commands as a user meets them, on files that PyArrow and DuckDB wrote."""

import datetime as dt
import json

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq


def test_prune_prints_paths_and_explains(lake):
    lake.write("k=1/a.parquet", {"id": ["x", "y"], "n": [1, 2]}, row_group_size=1)
    lake.write("k=2/b.parquet", {"id": ["z"], "n": [3]})
    assert (
        "run `segfilter index` first" in lake.run("prune", lake.data, "--where", "id = 'y'", status=2).stderr
    )
    assert '"id", "n"' in lake.run("index", lake.data, "--column", "nope", status=2).stderr
    assert "partition column" in lake.run("index", lake.data, "--column", "k", status=2).stderr
    assert "2 read, 0 unchanged" in lake.index("id").stdout
    assert "0 read, 2 unchanged" in lake.run("index", lake.data).stdout

    def prune(where, *options):
        done = lake.run("prune", lake.data, "--where", where, *options)
        return done.stdout, done.stderr

    assert prune("id = 'y' AND n > 1") == (f"{lake.data}/k=1/a.parquet\n", "")
    assert prune("id = 'none'") == ("", "")
    assert prune("id = 'none'", "--json") == ("[]\n", "")
    assert '"di" is not indexed' in prune("di = 'y'")[1]
    assert prune("id = 'y' AND n > 1", "--explain")[1].splitlines() == [
        "segfilter: id = 'y': leaves 1 row group",
        'segfilter: n > 1: keeps everything: "n" is not indexed; the index has "id"',
        "segfilter: kept 1 of 2 files and 1 of 3 row groups; pruned 2 row groups",
    ]
    lake.write("c.parquet", {"id": ["w"]})
    assert prune("id = 'none'")[1] == f"segfilter: {lake.data}/c.parquet: kept: new since indexing\n"


def test_values_from_a_file(lake, tmp_path):
    lake.write("a", {"id": list(range(0, 400, 2))}, row_group_size=50)
    lake.index("id")
    values = "".join(f"{value}\r\n" for value in [102, 398, *range(1, 100_000, 2)])
    (tmp_path / "ids").write_text(values)
    command = ["prune", lake.data, "--json", "--column", "id", "--values-from"]
    assert json.loads(lake.run(*command, tmp_path / "ids").stdout)[0]["row_groups"] == [1, 3]
    assert json.loads(lake.run(*command, "-", "--where", "id = 100", stdin=values).stdout)[0][
        "row_groups"
    ] == [1]
    # DuckDB rounds 1.6 to 2.
    assert json.loads(lake.run(*command, "-", stdin="1\n1.6\n").stdout)[0]["row_groups"] == [0]
    inexact = lake.run(*command, "-", stdin="1\nx\n")
    assert json.loads(inexact.stdout)[0]["row_groups"] == [0, 1, 2, 3]
    assert "'x' as integer" in inexact.stderr


def test_unused_dictionary_entries_are_not_indexed(lake):
    lake.write("a", {"tag": pa.array(["x", "y", "z"]).dictionary_encode()}, row_group_size=1)
    lake.index("tag")
    assert lake.kept("tag = 'y'") == {("a", 1)}


def test_odd_files_are_reported_and_names_stay_text(lake):
    lake.write(".hidden.parquet", {"id": [1]})
    lake.write("two\nlines", {"id": [2]})
    lake.path("\x1b[31m.parquet").write_text("not Parquet")
    notes = lake.index("id").stderr
    assert ".hidden.parquet: indexed, though it is hidden" in notes
    assert "[31m.parquet: cannot be read" in notes
    assert "\x1b" not in notes
    assert "use --json" in lake.run("prune", lake.data, "--where", "id = 2", status=2).stderr
    assert json.loads(lake.run("prune", lake.data, "--where", "id = 2", "--json").stdout) == [
        {"path": f"{lake.data}/\x1b[31m.parquet", "row_groups": None},
        {"path": f"{lake.data}/two\nlines", "row_groups": [0]},
    ]


def test_an_index_elsewhere_is_damaged_and_rebuilt(lake, tmp_path):
    lake.write("a", {"id": [1]})
    place = [lake.data, "--index", tmp_path / "elsewhere"]
    lake.run("index", *place, "--column", "id")
    assert not (tmp_path / "data.segfilter").exists()
    lake.run("verify", tmp_path / "elsewhere")
    manifest = tmp_path / "elsewhere/manifest"
    manifest.write_bytes(manifest.read_bytes()[:-1])
    failed = lake.run("prune", *place, "--where", "id = 1", status=2)
    assert (failed.stdout, "--rebuild" in failed.stderr) == ("", True)
    lake.run("index", *place, "--rebuild", "--column", "id")
    assert lake.run("prune", *place, "--where", "id = 1").stdout == f"{lake.data}/a\n"


def test_a_filter_from_a_column(lake, tmp_path):
    days = [dt.date(2024, 1, 1) + dt.timedelta(days=number) for number in range(200)]
    lake.write("a.parquet", {"day": [*days[::2], None], "other": days[:101]})
    file, out = lake.path("a.parquet"), tmp_path / "days.segf"
    assert "100 keys" in lake.run("build", file, "--column", "day", "--fpr", "1e-6", "-o", out).stdout
    assert lake.run("query", out, *days).stdout.split() == [str(day) for day in days[::2]]
    assert "date" in lake.run("query", out, "2024-01-01 13:00", status=2).stderr
    lake.run("verify", out, "--against", file, "--column", "day")
    assert (
        "50 of its keys" in lake.run("verify", out, "--against", file, "--column", "other", status=2).stderr
    )


def test_inspect_lists_the_bloom_filters_that_duckdb_does(lake):
    file = lake.path("a.parquet")
    duckdb.execute(f"COPY (SELECT n % 100 AS id FROM range(10000) t(n)) TO '{file}' (ROW_GROUP_SIZE 4096)")
    wanted = duckdb.execute(
        f"SELECT row_group_id, path_in_schema, bloom_filter_offset, bloom_filter_length FROM parquet_metadata('{file}')"
    ).fetchall()
    filters = json.loads(lake.run("inspect", file, "--json").stdout)["files"][0]["bloom_filters"]
    assert [(own["row_group"], own["column"], own["offset"], own["bytes"]) for own in filters] == wanted
    assert len(wanted) > 1


def test_columns_go_before_or_after_the_folder(lake):
    lake.write("f", {"a": [1], "b": [2], "c": [3]})
    assert "index: a in" in lake.run("index", "--column", "a", lake.data).stdout
    assert "index: a, b, c in" in lake.run("index", lake.data, "--column", "b", "c").stdout
    lake.run("index", lake.data, "b", status=2)


def test_a_blank_line_finds_the_empty_string(lake):
    lake.write("f", {"text": ["a", "", "b"], "n": [1, 2, 3]}, row_group_size=1)
    lake.index("text", "n")
    for column, values, wanted in [("text", "a\n\n", [0, 1]), ("text", "a\n", [0]), ("n", "1\n\n", [0])]:
        found = lake.run("prune", lake.data, "--json", "--column", column, "--values-from", "-", stdin=values)
        assert json.loads(found.stdout)[0]["row_groups"] == wanted


def test_exact_drops_every_false_candidate(lake, tmp_path):
    for file in range(20):
        ids = range(file, 20_000, 40)
        lake.write(f"{file}.parquet", {"id": ids, "text": [f"u{id}" for id in ids]}, row_group_size=100)
    lake.run("index", lake.data, "--column", "id", "text", "--false-candidates", "0.5")
    asked = [3, 19_967, *(id for id in range(20_000) if id % 40 >= 20)]
    for column, prefix in [("id", ""), ("text", "u")]:
        (tmp_path / "ids").write_text("".join(f"{prefix}{id}\n" for id in asked))
        command = ["prune", lake.data, "--json", "--column", column, "--values-from", tmp_path / "ids"]
        wanted = {("3.parquet", 0), ("7.parquet", 4)}
        assert lake.row_groups(lake.run(*command)) > wanted
        assert lake.row_groups(lake.run(*command, "--exact")) == wanted


def test_bounds_come_from_the_values_and_not_from_the_statistics(lake):
    least, greatest, lie = (number.to_bytes(8, "little") for number in (1_000_001, 9_000_009, 2_000_002))
    lake.write("a.parquet", {"n": [1_000_001, 9_000_009]}, compression="none")
    stored = lake.path("a.parquet").read_bytes()
    footer = len(stored) - 8 - int.from_bytes(stored[-8:-4], "little")
    assert least in stored[footer:]
    lake.path("a.parquet").write_bytes(stored[:footer] + stored[footer:].replace(greatest, lie))
    assert pq.read_metadata(lake.path("a.parquet")).row_group(0).column(0).statistics.max == 2_000_002
    lake.index(bounds=["n"])
    assert lake.kept("n > 9000000") == {("a.parquet", 0)}
    assert lake.kept("n > 9000010") == set()
