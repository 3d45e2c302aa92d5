"""Whichever engine wrote a lake of logs, no engine loses rows, and everyday conditions prune."""

import random

import logs
import pytest
from conditions import Condition, compound
from engines import WRITERS
from judge import Judge

CONDITIONS = 150
# Spark reads no nanoseconds.
LAKES = [(writer, "us") for writer in WRITERS] + [(writer, "ns") for writer in WRITERS if writer != "spark"]


def write(lake, rng, engines, writers, unit):
    files, rows = logs.generate(rng, unit)
    source = lake.data.with_name("source")
    source.mkdir()
    for number, (name, table) in enumerate(files):
        lake.write(source / f"{number}.parquet", lake.numbered(table), row_group_size=logs.ROWS)
        engines[writers[number % len(writers)]].copy(source / f"{number}.parquet", lake.path(name), logs.ROWS)
    lake.index(*logs.INDEXED, bounds=logs.BOUNDED, substrings=["message"])
    return rows


@pytest.mark.parametrize(("writer", "unit"), LAKES)
def test_one_writer(lake, engines, writer, unit, seed):
    rng = random.Random(f"{writer} {unit} {seed}")
    rows = write(lake, rng, engines, [writer], unit)

    def comparison():
        return rng.choice(rng.choice(logs.KINDS)(rng, *rng.sample(rows, 2)))

    judge = Judge(lake, engines)
    judge.check(compound(rng, comparison) for _ in range(CONDITIONS))
    assert judge.pruned >= CONDITIONS / 3
    for name in engines:
        assert judge.answered[name] >= 10 or (name, unit) == ("spark", "ns"), judge.answered


def test_all_writers_in_one_lake(lake, engines, seed):
    rng = random.Random(seed)
    rows = write(lake, rng, engines, rng.sample(WRITERS, len(WRITERS)), "us")

    def comparison():
        kind = rng.choice(logs.KINDS)
        chosen = rng.choice(kind(rng, *rng.sample(rows, 2)))
        # Spark's instants are INT96, which other engines read without a zone, so the files disagree on the type.
        return Condition(chosen.sql) if kind is logs.times and "spark" in WRITERS else chosen

    judge = Judge(lake, engines)
    judge.check(compound(rng, comparison) for _ in range(CONDITIONS))
    assert judge.pruned >= CONDITIONS / 3
