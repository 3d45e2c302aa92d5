"""Every column type against every engine, with seeded values, literals and conditions."""

import random
from functools import partial
from itertools import pairwise
from numbers import Number

import pyarrow as pa
import pyarrow.compute as pc
import pytest
from conditions import ANYTHING, MIRRORED, OPERATORS, Condition, compound, some
from duckdb_process import connect
from families import FAMILIES
from judge import Judge

FILES, GROUPS, ROWS, CONDITIONS = 3, 4, 2, 25
STRANGERS = ["text", "small", "money", "double", "far", "instant", "day", "blob", "flag"]
# Reading one of these families' types as another changes no value, so a mix of them must still prune.
LOSSLESS = ["small", "word", "text", "day"]


def write(lake, rng, name, family, kind, nested):
    """Writes the values as a column `c`, a struct's field `s.c`, a list `l` and a map `m`."""

    def values(count=GROUPS * ROWS):
        return family.array(
            [None if rng.random() < 0.1 else rng.choice(family.values) for _ in range(count)], kind
        )

    def missing():
        return pa.array([rng.random() < 0.1 for _ in range(GROUPS * ROWS)])

    offsets = [0]
    for _ in range(GROUPS * ROWS):
        offsets.append(offsets[-1] + rng.randrange(3))
    keys = [key for start, end in pairwise(offsets) for key in rng.sample("jk", end - start)]
    columns = {"c": values()}
    if nested:
        columns["s"] = pa.StructArray.from_arrays([values()], ["c"], mask=missing())
        columns["l"] = pa.ListArray.from_arrays(offsets, values(offsets[-1]), mask=missing())
        columns["m"] = pa.MapArray.from_arrays(offsets, pa.array(keys, pa.string()), values(offsets[-1]))
    lake.add(
        name,
        columns,
        row_group_size=ROWS,
        compression=rng.choice(["none", "snappy", "gzip", "brotli", "lz4", "zstd"]),
        use_dictionary=rng.random() < 0.5,
        data_page_version=rng.choice(["1.0", "2.0"]),
        store_decimal_as_integer=rng.random() < 0.5,
    )


def exact_comparison(rng, name, paths, must_prune):
    """A comparison whose literals every engine reads alike, or `None` if the value has no such literal."""
    family, path = FAMILIES[name], rng.choice(paths)
    value, other = rng.choices(family.values, k=2)
    if not family.exact(value) or not family.exact(other):
        return None
    literal, second = rng.choice(family.exact(value)), rng.choice(family.exact(other))
    field, scalar = pc.field(*path.lower().split(".")), family.array([value], family.types[0])[0]
    sign = rng.choice(list(OPERATORS))
    # DuckDB takes a value's first spelling for any of the family's types.
    plain, other_plain = family.exact(value)[0], family.exact(other)[0]
    # A row group whose bound is the literal itself may stay, and so may one with a NaN.
    nan = f" OR isnan({path})" if isinstance(value, float) else ""
    at_most, at_least = (some(f"{path} {side} {plain}{nan}") for side in ("<=", ">="))
    ranges = (at_most, at_least) if "<" in sign else (at_least, at_most)
    # Engines differ on the order of UUIDs, and of a string against any number but an integer.
    is_quoted_number = isinstance(value, Number) and "'" in literal
    is_disputed = name == "uuid" or is_quoted_number and not all(map(pa.types.is_integer, family.types))
    if is_disputed or len(literal) > 30:  # A long bound may be shortened.
        ranges = (ANYTHING, ANYTHING)
    equal = some(f"{path} = {plain}")
    choices = [
        Condition(f"{path} = {literal}", equal, arrow=field == scalar),
        Condition(f"{literal} = {path}", equal),
        Condition(f"{path} <> {literal}", ANYTHING, equal, field != scalar),
        Condition(f"{path} IN ({literal}, {second}, NULL)", f"{equal} OR {some(f'{path} = {other_plain}')}"),
        Condition(f"{path} IS NULL", some(f"{path} IS NULL"), some(f"{path} IS NOT NULL"), field.is_null()),
        Condition(f"{path} {sign} {literal}", *ranges, OPERATORS[sign](field, scalar)),
        Condition(f"{literal} {MIRRORED[sign]} {path}", *ranges),
    ]
    chosen = rng.choice(choices)
    return chosen if must_prune else Condition(chosen.sql, arrow=chosen.arrow)


def any_literal(rng, family):
    value = rng.choice(family.values)
    return rng.choice(family.loose(value) + family.exact(value) * 2)


def loose_comparison(rng, families, paths):
    path, literal = rng.choice(paths), partial(any_literal, rng, rng.choice(families))
    sign = rng.choice(["=", "=", "<>", *OPERATORS])
    choices = [f"{path} {sign} {literal()}"] * 4 + [
        f"{path} IN ({literal()}, {literal()})",
        f"{path} IN [{literal()}, NULL]",
        f"{path} NOT IN ({literal()}, NULL)",
        f"{path} BETWEEN {literal()} AND {literal()}",
        f"{path} NOT BETWEEN {literal()} AND {literal()}",
        f"{path} IS NOT DISTINCT FROM {literal()}",
        f"({path}, c) IN (({literal()}, {literal()}), ({literal()}, NULL))",
    ]
    if "s.c" in paths:
        contains = [f"array_contains(l, {literal()})", f"has(l, {literal()})", f"{literal()} IN l"]
        choices += [*contains, f"{literal()} = ANY(l)", *[f"m['k'] {sign} {literal()}"] * 3, "m['k'] IS NULL"]
    return Condition(rng.choice(choices))


LAKES = [(name, files) for name in FAMILIES for files in ("alike", "strange")]
LAKES += [
    (name, files) for name in FAMILIES for files in ("narrow_first", "wide_first") if FAMILIES[name].types[1:]
]


@pytest.mark.parametrize(("name", "files"), LAKES)
def test_no_engine_loses_rows_and_exact_literals_prune(lake, engines, name, files, seed):
    """The files have one type, or several of the family's, or one file has another family's type."""
    rng, family = random.Random(f"{name} {files} {seed}"), FAMILIES[name]
    rising = [family.types[0], rng.choice(family.types), family.types[-1]]
    kinds = {"narrow_first": rising, "wide_first": rising[::-1]}.get(
        files, [rng.choice(family.types)] * FILES
    )
    families = [family] * FILES
    if files == "strange":
        at = rng.choice([0, -1])
        families[at] = FAMILIES[rng.choice([other for other in STRANGERS if other != name])]
        kinds[at] = rng.choice(families[at].types)
    # Engines refuse a whole lake if they cannot reconcile any one column.
    nested = files != "strange"
    for number in range(FILES):
        write(lake, rng, f"{number}.parquet", families[number], kinds[number], nested)
    paths = ["c", "c", "C", "s.c"] if nested else ["c"]
    lake.index("c", *["s.c", "l", "m"] * nested)
    must_prune = files == "alike" or files != "strange" and name in LOSSLESS

    def comparison():
        exact = exact_comparison(rng, name, paths, must_prune) if rng.random() < 0.5 else None
        return exact or loose_comparison(rng, families, paths)

    judge = Judge(lake, engines)
    # Inside a larger condition, the other comparisons often keep a row group that one has lost.
    signs = rng.choices(["=", "=", "=", *OPERATORS], k=CONDITIONS)
    alone = [Condition(f"c {sign} {any_literal(rng, rng.choice(families))}") for sign in signs]
    judge.check([*alone, *(compound(rng, comparison) for _ in range(CONDITIONS))])
    assert judge.answered["duckdb_by_name"] >= CONDITIONS / 2 or files == "strange"
    assert judge.pruned or not must_prune or family.finest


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
    # Some engines cut nanoseconds to microseconds, so only values in different microseconds are told apart.
    "TIMESTAMP_NS": "make_timestamp_ns((n - 50) * 2001)",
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
        if kind == "DECIMAL(38, 10)":  # Spark compares with a string as doubles, which have fewer digits.
            texts = [text.strip("'").partition(".")[0] for text in texts]
        each_present = " AND ".join(f"c{at} = {text}" for text in texts[::2])
        assert lake.kept(each_present) == {("plain", 0), ("repeated", 0)}, kind
        assert lake.kept(f"c{at} IN ({', '.join(texts[1::2])})") == set(), kind
