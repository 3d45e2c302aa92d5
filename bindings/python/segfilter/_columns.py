"""Finds the memory behind a column of keys, and gives answers back as a column of the same library.

It imports no library that the caller has not, since a column of that library could not exist.
"""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

from ._errors import KeyTypeError, need

if TYPE_CHECKING:
    from ._native import Answers


def is_instance(value: object, module: str, *names: str) -> bool:
    library = sys.modules.get(module)
    return library is not None and isinstance(value, tuple(getattr(library, name) for name in names))


def is_arrow(value: object) -> bool:
    return hasattr(value, "__arrow_c_array__") or hasattr(value, "__arrow_c_stream__")


def refuse_single_key(keys: object) -> None:
    """A string can be iterated over, and its letters would be taken for the keys."""
    if isinstance(keys, (str, bytes, bytearray, memoryview)) or not (
        is_arrow(keys) or hasattr(keys, "__iter__")
    ):
        raise KeyTypeError(f"expected a collection of keys, and got one {type(keys).__name__}")


def unwrap(keys: Any) -> tuple[str, Any, int]:
    """The form that the keys have, what holds them, and the units in each if they are padded."""
    refuse_single_key(keys)
    if is_instance(keys, "pandas", "Series", "Index"):
        if is_instance(keys.dtype, "numpy", "dtype"):
            keys = keys.to_numpy()
        else:
            return "arrow", need("pyarrow", "a column of one of pandas's own types").array(keys), 0
    if is_instance(keys, "numpy", "ndarray") and not hasattr(keys, "mask"):
        return _unwrap_numpy(keys)
    return ("arrow" if is_arrow(keys) else "objects"), keys, 0


def _unwrap_numpy(keys: Any) -> tuple[str, Any, int]:
    numpy, kind = sys.modules["numpy"], keys.dtype.kind
    if keys.ndim != 1 or kind not in "iuSUOT" and keys.size:
        raise KeyTypeError(
            f"keys are one row of strings, bytes or integers, and not {keys.shape} of {keys.dtype}"
        )
    if kind not in "iuSU" or not keys.itemsize:
        return "objects", keys, 0
    dtype = f"{kind}8" if kind in "iu" else keys.dtype.newbyteorder("=")
    data = numpy.require(keys, dtype, ["C_CONTIGUOUS", "ALIGNED"]).view("u1")
    if kind in "iu":
        return "integers", data, 0
    return ("padded bytes", data, keys.itemsize) if kind == "S" else ("padded text", data, keys.itemsize // 4)


def wrap(keys: Any, answers: Answers) -> Any:
    if is_instance(keys, "pandas", "Series", "Index"):
        pandas = sys.modules["pandas"]
        if answers.has_nulls:
            values = pandas.BooleanDtype().__from_arrow__(sys.modules["pyarrow"].array(answers))
        else:
            values = _to_numpy(answers)
        is_series = isinstance(keys, pandas.Series)
        return pandas.Series(values, index=keys.index, name=keys.name, copy=False) if is_series else values
    if is_instance(keys, "numpy", "ndarray"):
        return _to_numpy(answers)
    if is_instance(keys, "polars", "Series"):
        return sys.modules["polars"].Series(answers).rename(keys.name)
    if is_arrow(keys):
        return need("pyarrow", "answering an Arrow column").array(answers)
    return memoryview(answers.to_bytearray()).cast("?").tolist()


def _to_numpy(answers: Answers) -> Any:
    return sys.modules["numpy"].frombuffer(answers.to_bytearray(), "?")
