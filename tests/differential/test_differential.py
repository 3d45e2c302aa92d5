"""Pruning against DuckDB's answers, in both directions, over seeded random schemas and predicates."""

import os
import random

import duckdb
import pyarrow as pa
import pytest
from families import FAMILIES

FILES, GROUPS, ROWS = 4, 3, 3
SEEDS = range(int(os.environ.get("SEGFILTER_SEEDS", "19")))
STRANGERS = ["text", "small", "money", "double", "far", "day", "blob"]
EVERYTHING = {(f"{file}.parquet", group) for file in range(FILES) for group in range(GROUPS)}


def column(rng, family):
    kind = rng.choice(family.types)
    values = [None if rng.random() < 0.1 else rng.choice(family.values) for _ in range(GROUPS * ROWS)]
    if pa.types.is_dictionary(kind):
        return pa.array(values).dictionary_encode()
    return pa.array(values, kind)


def write(lake, rng, names, stranger):
    """The last file gives `stranger` a type from another family. Each name is also a struct's field."""
    for file in range(FILES):
        columns = {name: column(rng, FAMILIES[name]) for name in names if file == 0 or rng.random() > 0.1}
        if file == FILES - 1:
            columns[stranger] = column(rng, FAMILIES[rng.choice(STRANGERS)])
        fields = [column(rng, FAMILIES[name]) for name in names]
        missing = pa.array([rng.random() < 0.1 for _ in range(GROUPS * ROWS)])
        columns["s"] = pa.StructArray.from_arrays(fields, names, mask=missing)
        columns["file"] = [f"{file}.parquet"] * (GROUPS * ROWS)
        columns["grp"] = [row // ROWS for row in range(GROUPS * ROWS)]
        lake.write(
            f"{file}.parquet",
            dict(rng.sample(list(columns.items()), len(columns))),
            row_group_size=ROWS,
            compression=rng.choice(["none", "snappy", "gzip", "brotli", "lz4", "zstd"]),
            use_dictionary=rng.random() < 0.5,
            data_page_version=rng.choice(["1.0", "2.0"]),
            store_decimal_as_integer=rng.random() < 0.5,
            use_deprecated_int96_timestamps="instant" not in names and rng.random() < 0.3,
        )


def comparison(rng, names, stranger):
    """SQL, and whether pruning must leave exactly the row groups that match."""
    name = rng.choice(names)
    family, path = FAMILIES[name], rng.choice([name, name.upper(), f"s.{name}"])
    is_exact = rng.random() < 0.6

    def literal():
        spell = family.exact if is_exact or rng.random() < 0.3 else family.loose
        return rng.choice(spell(rng.choice(family.values)))

    plain = [f"{path} = {literal()}", f"{literal()} = {path}", f"{path} IN ({literal()}, {literal()}, NULL)"]
    if is_exact:
        return rng.choice([*plain, f"{path} IS NULL"]), path.lower() != stranger
    others = [f"{path} NOT IN ({literal()})", f"{path} <> {literal()}", f"{path} IS NOT NULL", "grp = 1"]
    others += [f"{path} BETWEEN {literal()} AND {literal()}", f"{path} IS DISTINCT FROM {literal()}"]
    return rng.choice(plain * 4 + others), False


def predicate(rng, names, stranger, depth):
    if depth == 0 or rng.random() < 0.6:
        return comparison(rng, names, stranger)
    (left, left_exact), (right, right_exact) = (predicate(rng, names, stranger, depth - 1) for _ in range(2))
    return rng.choice(
        [
            (f"{left} OR {right}", left_exact and right_exact),
            (f"{left} AND {right}", False),
            (f"({left}) AND ({right})", False),
            (f"NOT {left} OR {right}", False),
            (f"({left}) IS NULL", False),
        ]
    )


def connect():
    db = duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1})
    db.execute("SET TimeZone = 'Asia/Tokyo'")
    return db


@pytest.mark.parametrize("seed", SEEDS)
def test_random_schemas_and_predicates(lake, seed):
    rng, db = random.Random(seed), connect()
    first = list(FAMILIES)[seed % len(FAMILIES)]
    stranger = rng.choice([name for name in STRANGERS if name != first])
    names = [first, stranger, *rng.sample([name for name in FAMILIES if name not in (first, stranger)], 2)]
    load = f"CREATE TABLE t AS FROM read_parquet('{lake.data}/*.parquet', union_by_name = true)"
    for _ in range(50):
        write(lake, rng, names, stranger)
        try:
            db.execute(load)
            break
        except (duckdb.Error, UnicodeDecodeError):
            continue  # DuckDB has no common type for the stranger.
    assert not lake.index(*names, *(f"s.{name}" for name in names)).stderr

    answered = pruned = 0
    for _ in range(120):
        where, is_exact = predicate(rng, names, stranger, depth=2)
        kept = lake.kept(where)
        try:
            matching = set(db.execute(f"SELECT file, grp FROM t WHERE {where}").fetchall())
        except (duckdb.ConversionException, duckdb.BinderException):
            continue
        assert matching <= kept, f"rows lost: {where}"
        assert not is_exact or kept == matching, f"not pruned: {where}"
        answered += 1
        pruned += is_exact and kept != EVERYTHING
    assert answered >= 60
    assert pruned >= 15


DUCKDB_COLUMNS = {
    "TINYINT": "n - 60",
    "UTINYINT": "n + 130",
    "USMALLINT": "n + 65000",
    # Past the signed range, DuckDB's V2 writes deltas that neither PyArrow nor the `parquet` crate reads.
    "UINTEGER": "n + 2147483000",
    "UBIGINT": "n + 9223372036854775000",
    "BIGINT": "n * -1000000007",
    "DECIMAL(4, 1)": "n / 2 - 9",
    "DECIMAL(18, 3)": "n / 8 - 9",
    "DECIMAL(38, 10)": "n * -1000000007",
    "FLOAT": "n / 4",
    "DOUBLE": "n / -8",
    "VARCHAR": "md5(n::TEXT)",
    "JSON": "to_json([n])",
    "BLOB": "encode(md5(n::TEXT))",
    "UUID": "md5(n::TEXT)",
    "DATE": "DATE '1969-12-01' + n::INT",
    "TIME": "TIME '12:00:00' + to_microseconds(n)",
    "TIMETZ": "(TIME '12:00:00' + to_microseconds(n))::TEXT || '+00'",
    "TIMESTAMP_S": "make_timestamp(n * 1000000)",
    "TIMESTAMP_MS": "make_timestamp(n * -1000)",
    "TIMESTAMP": "make_timestamp(n)",
    "TIMESTAMP_NS": "make_timestamp_ns(n - 50)",
    "TIMESTAMPTZ": "to_timestamp(n)",
}


@pytest.mark.parametrize("version", ["V1", "V2"])
def test_files_written_by_duckdb(lake, version):
    """The file has the even values, so each odd one is absent but within the minimum and maximum."""
    db = connect()
    columns = [f"({value})::{kind} AS c{at}" for at, (kind, value) in enumerate(DUCKDB_COLUMNS.items())]
    db.execute(f"CREATE TABLE t AS SELECT n, {', '.join(columns)} FROM range(100) numbers(n)")
    for name, copies in [("plain", 1), ("repeated", 50)]:
        rows = f"SELECT t.* FROM t, range({copies}) WHERE n % 2 = 0"
        db.execute(f"COPY ({rows}) TO '{lake.path(name)}' (FORMAT parquet, PARQUET_VERSION {version})")
    lake.index(*(f"c{at}" for at in range(len(columns))))
    for at, kind in enumerate(DUCKDB_COLUMNS):
        texts = [f"'{text}'" for (text,) in db.execute(f"SELECT c{at}::TEXT FROM t ORDER BY n").fetchall()]
        each_present = " AND ".join(f"c{at} = {text}" for text in texts[::2])
        assert lake.kept(each_present) == {("plain", 0), ("repeated", 0)}, kind
        assert lake.kept(f"c{at} IN ({', '.join(texts[1::2])})") == set(), kind
