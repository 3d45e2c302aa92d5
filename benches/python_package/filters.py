"""Filters beside rbloom, abloom, pybloom-live and pyfusefilter, at 1M keys."""

import subprocess
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import abloom
import numpy as np
import pyarrow as pa
import pybloom_live
import pyfusefilter
import rbloom
import segfilter
import xxhash
from pruning.measure import at_least, at_most, timed, under

KEYS, RATE, ROUNDS = 1_000_000, 0.01, 7
# pybloom-live takes microseconds a key, so it is timed on a part.
SLOW_KEYS = 50_000


def key_sets() -> dict[str, tuple[list[Any], list[Any]]]:
    """For each type, the keys to add and those to ask for, of which half are present."""
    numbers = np.random.default_rng(15).integers(0, 2**62, KEYS * 3 // 2).tolist()
    texts = [f"user:{number:016x}" for number in numbers]
    mixed = np.random.default_rng(16).permutation(np.arange(KEYS // 2, KEYS * 3 // 2)).tolist()
    # Fresh objects, so that a loop over them walks through memory in order.
    return {
        "strings": (texts[:KEYS], [f"user:{numbers[at]:016x}" for at in mixed]),
        "integers": (numbers[:KEYS], np.array(numbers)[mixed].tolist()),
    }


def blooms(kind: str) -> dict[str, Callable[[], Any]]:
    """Each in a mode that can be saved. For rbloom that takes a hash of the caller's, the fastest that is stable."""
    digest = xxhash.xxh3_64_intdigest
    stable_hash: Any = (lambda key: digest(key.encode())) if kind == "strings" else int
    return {
        "segfilter": lambda: segfilter.Bloom(KEYS, RATE),
        "abloom": lambda: abloom.BloomFilter(KEYS, RATE, serializable=True),
        "rbloom": lambda: rbloom.Bloom(KEYS, RATE, stable_hash),
        "pybloom-live": lambda: pybloom_live.BloomFilter(KEYS, RATE),
    }


def add_each(filter_: Any, keys: Sequence[Any]) -> None:
    for key in keys:
        filter_.add(key)


def ask_each(filter_: Any, keys: Sequence[Any]) -> None:
    for key in keys:
        key in filter_  # noqa: B015


def least(work: Callable[[], Any], rounds: int = ROUNDS) -> float:
    return min(timed(work)[0] for _ in range(rounds))


def single_keys() -> None:
    for kind, (present, asked) in key_sets().items():
        times: dict[tuple[str, str], float] = {}
        ribbon = segfilter.Filter.build(present)
        for _ in range(ROUNDS):
            rounds = {("key in Filter", "segfilter"): timed(partial(ask_each, ribbon, asked))[0] / KEYS}
            for name, make in blooms(kind).items():
                filter_, count = make(), SLOW_KEYS if name == "pybloom-live" else KEYS
                rounds["Bloom.add", name] = timed(partial(add_each, filter_, present[-count:]))[0] / count
                seconds = timed(partial(ask_each, filter_, asked[:count]))[0] / count
                rounds["key in Bloom", name] = seconds
                rounds.setdefault(("key in Filter", name), seconds)
            times = {key: min(seconds, times.get(key, seconds)) for key, seconds in rounds.items()}
        for call in ["key in Filter", "key in Bloom", "Bloom.add"]:
            own = {name: times[call, name] * 1e9 for name in blooms(kind)}
            print(f"{call}, {kind}:", ", ".join(f"{name} {nanos:.1f} ns" for name, nanos in own.items()))
            best = min(own["abloom"], own["rbloom"])
            at_most(f"{call}, {kind}, time over the faster of rbloom and abloom", own["segfilter"] / best, 1)
            at_least(
                f"{call}, {kind}, times as fast as pybloom-live", own["pybloom-live"] / own["segfilter"], 20
            )


def column_of(keys: list[Any]) -> Any:
    return pa.array(keys) if isinstance(keys[0], str) else np.array(keys)


def probe_column(crate_probe: Path, scratch: Path) -> None:
    """No peer takes a column, so each is given a list that is already made, and mapped over it."""
    for kind, (present, asked) in key_sets().items():
        filter_, column = segfilter.Filter.build(present), column_of(asked)
        ours = least(partial(filter_.may_contain_batch, column), 30)
        filter_.save(scratch / "filter.segf")
        (scratch / "keys").write_bytes("".join(asked).encode() if kind == "strings" else column.tobytes())
        width = len(asked[0]) if kind == "strings" else 0
        command = [str(crate_probe), f"{scratch}/filter.segf", f"{scratch}/keys", str(width)]
        crate, passed = map(float, subprocess.check_output(command).split())
        if passed != np.count_nonzero(filter_.may_contain_batch(column)):
            sys.exit("the crate and the package disagree")
        peers = {}
        for name in ["abloom", "rbloom"]:
            peer = blooms(kind)[name]()
            peer.update(present)
            ways: list[Callable[[], Any]] = [
                lambda: list(map(peer.__contains__, asked)),  # noqa: B023
                lambda: [key in peer for key in asked],  # noqa: B023
            ]
            peers[name] = min(map(least, ways))
        figures = {"segfilter": ours, "the crate": crate, **peers}
        print(
            f"a column of {kind}:", ", ".join(f"{name} {own * 1e3:.2f} ms" for name, own in figures.items())
        )
        at_most(f"a column of {kind}, time over the crate's", ours / crate, 1.2)
        at_least(f"a column of {kind}, times as fast as the best peer", min(peers.values()) / ours, 5)


def build() -> None:
    """At the false-positive rate of pyfusefilter's Fuse8, which is given a list that is already made."""
    for kind, (present, _) in key_sets().items():
        ours = partial(segfilter.Filter.build, column_of(present), f"ribbon:fpr={1 / 256}")
        theirs = partial(pyfusefilter.Fuse8, present)
        seconds, sizes = [least(ours), least(theirs, 3)], [ours().nbytes, theirs().size_in_bytes()]
        for name, own, size in zip(["segfilter", "pyfusefilter"], seconds, sizes):
            print(f"building from {kind}: {name} {own * 1e3:.1f} ms, {size * 8 / KEYS:.2f} bits a key")
        at_least(f"building from {kind}, times as fast as pyfusefilter", seconds[1] / seconds[0], 5)
        under(f"building from {kind}, size over pyfusefilter's", sizes[0] / sizes[1], 1)
