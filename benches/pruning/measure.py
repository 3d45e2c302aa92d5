"""Timing, and the line that each goal prints."""

import time
from collections.abc import Callable
from typing import TypeVar

Result = TypeVar("Result")


def timed(work: Callable[[], Result]) -> tuple[float, Result]:
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def report(goal: str, measured: float, wanted: str, is_met: bool) -> None:
    print(f"goal: {goal}: {measured:.4g}, {wanted}: {'met' if is_met else 'missed'}", flush=True)


def at_most(goal: str, measured: float, wanted: float) -> None:
    report(goal, measured, f"at most {wanted:g}", measured <= wanted)


def under(goal: str, measured: float, wanted: float) -> None:
    report(goal, measured, f"under {wanted:g}", measured < wanted)


def at_least(goal: str, measured: float, wanted: float) -> None:
    report(goal, measured, f"at least {wanted:g}", measured >= wanted)
