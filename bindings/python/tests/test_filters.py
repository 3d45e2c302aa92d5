"""Filters take every form of key and column, and are the same files as the tool's."""

import pickle
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import segfilter
from segfilter import Bloom, Filter, ScalableBloom

TEXTS = ["", "é€😀", "a\0b", *(f"user:{number:020}" for number in range(1000))]
NUMBERS = [-(2**63), -1, 2**63 - 1, *range(1000)]
ENCODED = [text.encode() for text in TEXTS]
COLUMNS = {
    "list": (TEXTS, TEXTS),
    "bytes": (TEXTS, ENCODED),
    "numpy text": (TEXTS, np.array(TEXTS)),
    "numpy big-endian text": (TEXTS, np.array(TEXTS, ">U30")),
    "numpy bytes": (TEXTS, np.array(ENCODED)),
    "numpy objects": (TEXTS, np.array(TEXTS, object)),
    "arrow": (TEXTS, pa.array(["cut", *TEXTS])[1:]),
    "arrow chunks": (TEXTS, pa.chunked_array([ENCODED[:5], [], ENCODED[5:]], pa.large_binary())),
    "arrow dictionary": (TEXTS, pa.array(TEXTS).dictionary_encode()),
    "polars": (TEXTS, pl.Series(TEXTS)),
    "polars categories": (TEXTS, pl.Series(TEXTS, dtype=pl.Categorical)),
    "pandas": (TEXTS, pd.Series(TEXTS)),
    "pandas categories": (TEXTS[3:], pd.Series(TEXTS[3:], dtype="category")),
    "integers": (NUMBERS, NUMBERS),
    "numpy strided": (NUMBERS, np.repeat(np.array(NUMBERS, ">i8"), 2)[::2]),
    "numpy narrow": (range(-99, 99), np.arange(-99, 99, dtype="i1")),
    "numpy scalars": (range(9), list(np.arange(9))),
    "arrow narrow": (range(-99, 99), pa.array(range(-99, 99), pa.int8())),
    "arrow unsigned": ([2**64 - 2], pa.array([2**64 - 2], pa.uint64())),
    "polars integers": (NUMBERS, pl.Series(NUMBERS)),
    "pandas integers": (NUMBERS, pd.Series(NUMBERS)),
    "pandas index": (NUMBERS, pd.Index(NUMBERS)),
}
MUTABLE = [lambda: Bloom(100_000, 1e-6), lambda: ScalableBloom(1e-6)]


def tool(*arguments, stdin=None):
    done = subprocess.run(["segfilter", *arguments], input=stdin, capture_output=True, text=True, check=True)
    return done.stdout


def as_list(column):
    return column.to_pylist() if isinstance(column, pa.Array) else list(column)


@pytest.mark.parametrize("name", COLUMNS)
def test_every_column_gives_the_keys_of_its_values(name):
    keys, column = COLUMNS[name]
    assert Filter.build(column).to_bytes() == Filter.build(iter(keys)).to_bytes()
    some = list(keys)[::3]
    for filter_ in [Filter.build(some, "ribbon:fpr=0.000001"), *(make() for make in MUTABLE)]:
        if not isinstance(filter_, Filter):
            filter_.update(some)
        wanted = [number % 3 == 0 for number in range(len(keys))]
        assert [key in filter_ for key in keys] == wanted == as_list(filter_.may_contain_batch(column))


def test_answers_are_a_column_of_the_same_library_and_nulls_stay_null():
    keys = [1, None, 2]
    filter_ = Filter.build(pa.array([None, 1]), "fuse:fpr=1e-9")
    assert filter_.key_count == 1
    assert filter_.may_contain_batch(pa.array(keys)) == pa.array([True, None, False])
    assert filter_.may_contain_batch(pl.Series("id", keys)).equals(
        pl.Series("id", [True, None, False]), check_names=True
    )
    answers = filter_.may_contain_batch(pd.Series(keys, [7, 8, 9], "Int64"))
    assert answers.equals(pd.Series([True, None, False], [7, 8, 9], "boolean"))
    assert filter_.may_contain_batch(np.array([1, 2])).dtype == bool
    assert filter_.may_contain_batch(pl.Series([None])).to_list() == [None]
    assert filter_.may_contain_batch(np.array([], int)).size == 0


def test_long_columns_keep_their_order():
    filter_, count = Filter.build(np.arange(0, 600_000, 7), "fuse:fpr=1e-9"), 600_001
    wanted = np.arange(count) % 7 == 0
    for column in [np.arange(count), range(count), pa.array(np.arange(count))]:
        assert np.array_equal(filter_.may_contain_batch(column), wanted)
    with_nulls = filter_.may_contain_batch(pa.array(np.arange(count), mask=np.arange(count) % 5 == 0))
    assert with_nulls == pa.array(wanted, mask=np.arange(count) % 5 == 0)


@pytest.mark.parametrize("kind", ["ribbon", "fuse", "xor", "split-block", "bloom"])
def test_files_are_the_tools(kind, tmp_path):
    for keys, notation in [(TEXTS[3:], "text"), (NUMBERS, "u64")]:
        ours, theirs, lines = tmp_path / "ours", tmp_path / notation, "".join(f"{key}\n" for key in keys)
        Filter.build(keys, f"{kind}:fpr=0.001").save(ours)
        assert tool("query", ours, stdin=lines) == lines
        tool("build", "-", "-o", theirs, "--kind", kind, "--fpr=0.001", "--keys", notation, stdin=lines)
        for opened in [Filter.load(theirs), Filter.map(theirs), pickle.loads(pickle.dumps(Filter.map(ours)))]:
            assert all(opened.may_contain_batch(keys))
            assert opened.nbytes == ours.stat().st_size


@pytest.mark.parametrize("make", [*MUTABLE, None])
def test_a_key_of_another_type_is_an_error(make):
    for key, other in [("17", 17), (17, "17")]:
        filter_ = make() if make else Filter.build([key])
        if make:
            filter_.add(key)
        for wrong in [other, 17.0, True, None, ("17",), bytearray(b"17")]:
            calls = [filter_.__contains__, lambda key, own=filter_: own.may_contain_batch([key])]
            for call in calls + ([filter_.add, lambda key, own=filter_: own.update([key])] if make else []):
                with pytest.raises(segfilter.KeyTypeError):
                    call(wrong)
        for column in [
            "17",
            np.array([1.0]),
            np.zeros((1, 1), int),
            pa.array([1.0]),
            pl.DataFrame({"a": [1]}),
            pd.DataFrame({key: [1]}),
            7,
        ]:
            with pytest.raises(segfilter.KeyTypeError):
                filter_.may_contain_batch(column)


def test_bad_input_is_named(tmp_path):
    block = Filter.build(["a"], segment=7).to_bytes()
    assert "a" in pickle.loads(pickle.dumps(Filter.from_bytes(block, 7)))
    for error, words, call in [
        (segfilter.KeyTypeError, "int", lambda: Filter.build(["a", 1])),
        (segfilter.InvalidError, "64 bits", lambda: Filter.build([2**64])),
        (segfilter.InvalidError, "cuckoo", lambda: Filter.build([1], "cuckoo")),
        (segfilter.InvalidError, "segment 7", lambda: Filter.from_bytes(block)),
        (segfilter.InvalidError, "rate", lambda: Bloom(10, 2)),
        (segfilter.DamagedError, "damaged", lambda: Filter.from_bytes(block[:-1], 7)),
        (segfilter.StorageError, "missing", lambda: Filter.load(tmp_path / "missing")),
    ]:
        with pytest.raises(error, match=words):
            call()


def test_an_empty_filter_lacks_keys_of_any_type():
    for empty in [Filter.build([]), Bloom(10), ScalableBloom(), pickle.loads(pickle.dumps(Bloom(10)))]:
        assert (1 in empty, "a" in empty, empty.may_contain_batch([1])) == (False, False, [False])


@pytest.mark.parametrize("make", MUTABLE)
@pytest.mark.parametrize("keys", [TEXTS, NUMBERS])
def test_a_mutable_filter_is_saved_and_takes_more(make, keys, tmp_path):
    seen = make()
    assert (seen.add(keys[0]), seen.add(keys[0])) == (True, False)
    seen.save(tmp_path / "seen")
    assert keys[0] in Filter.load(tmp_path / "seen")
    for copy in [type(seen).load(tmp_path / "seen"), pickle.loads(pickle.dumps(seen))]:
        copy.update(keys[1:])
        assert all(copy.to_filter().may_contain_batch(keys))
        assert (copy.key_count, seen.key_count) == (len(keys), 1)
        copy.clear()
        assert keys[0] not in copy


@pytest.mark.parametrize("keys", [["a", "b", "c"], [1, 2, 3]])
def test_union_and_intersection(keys):
    one, other, empty = (Bloom(1000, 1e-6) for _ in range(3))
    one.update(keys[:2])
    other.update(keys[1:])
    assert (one | other).may_contain_batch(keys) == [True, True, True]
    assert (one & other).may_contain_batch(keys) == [False, True, False]
    assert (empty | one).may_contain_batch(keys) == [True, True, False]
    same = one
    one |= other
    one &= one
    assert same.may_contain_batch(keys) == [True, True, True]
    with pytest.raises(segfilter.InvalidError, match="unlike"):
        one | Bloom(5)


@pytest.mark.parametrize("make", MUTABLE)
def test_threads_share_a_mutable_filter(make):
    seen = make()

    def work(start):
        seen.update(np.arange(start, start + 20_000))
        return all(seen.add(key) is not None and key in seen for key in range(start, start + 25_000))

    with ThreadPoolExecutor(4) as threads:
        assert all(threads.map(work, range(0, 100_000, 25_000)))
    assert seen.may_contain_batch(np.arange(100_000)).all()
