"""Gives a column of keys the type of the column that they are looked up in, so that all engines agree."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from ._columns import is_arrow, is_instance, refuse_single_key
from ._errors import InvalidError, KeyTypeError


class Column(NamedTuple):
    """A column, or a struct's field, by the names that lead to it."""

    path: tuple[str, ...]
    type: Any

    def of(self, table: Any) -> Any:
        values = table.column(self.path[0])
        for name in self.path[1:]:
            values = pc.struct_field(values, [name])
        return values if values.type == self.type else values.cast(self.type)


class KeySet(NamedTuple):
    """Distinct keys without nulls, in their column's type."""

    column: Column
    values: Any

    def for_the_index(self) -> list[tuple[str, Any]]:
        """The name and the values to prune by. There are none if a time lies beyond what nanoseconds can count."""
        try:
            return [(".".join(self.column.path), self.values.cast(widest(self.values.type)))]
        except pa.ArrowInvalid:
            return []


def find_column(schema: Any, name: str) -> Column | None:
    """The one column with this dotted name. As in SQL, letter case does not count."""
    folded = name.lower()

    def search(fields: Any, above: tuple[str, ...]) -> Iterator[Column]:
        for field in fields:
            path = (*above, field.name)
            own = ".".join(path).lower()
            if own == folded:
                yield Column(path, _plain(field.type))
            elif folded.startswith(f"{own}.") and pa.types.is_struct(field.type):
                yield from search(field.type, path)

    found = list(search(schema, ()))
    return found[0] if len(found) == 1 else None


def _plain(own: Any) -> Any:
    """The type in which Arrow can compare a column's values."""
    if pa.types.is_dictionary(own):
        return _plain(own.value_type)
    if isinstance(own, pa.UuidType):
        return own.storage_type
    return {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}.get(own, own)


def widest(own: Any) -> Any:
    """The type that holds all values of this one's kind, or None if keys cannot be of that kind."""
    types = pa.types
    if types.is_integer(own):
        return own if own == pa.uint64() else pa.int64()
    if types.is_string(own) or types.is_large_string(own):
        return pa.large_string()
    if types.is_binary(own) or types.is_large_binary(own) or types.is_fixed_size_binary(own):
        return pa.large_binary()
    if types.is_timestamp(own):
        return pa.timestamp("ns", own.tz and "UTC")
    if types.is_decimal128(own) or types.is_boolean(own):
        return own
    return pa.date32() if types.is_date(own) else None


def key_set(schema: Any, name: str, keys: Any) -> KeySet:
    column = find_column(schema, name)
    if column is None:
        raise InvalidError(f"no one column is named {name!r}; there are {', '.join(map(repr, schema.names))}")
    values = _to_arrow(keys)
    if len(values) == values.null_count and widest(column.type):
        return KeySet(column, pa.array([], column.type))
    values = values.cast(_plain(values.type)).drop_null()
    if not _is_same_kind(values.type, column.type):
        raise KeyTypeError(f"keys of {values.type} cannot be looked up in {name!r}, which is {column.type}")
    if pa.types.is_integer(column.type):
        values = _within_range(values, column.type)
    try:
        return KeySet(column, pc.unique(values.cast(column.type)))
    except pa.ArrowInvalid as error:
        raise InvalidError(f"a key does not fit {name!r}, which is {column.type}: {error}") from None


def _to_arrow(keys: Any) -> Any:
    refuse_single_key(keys)
    try:
        if is_instance(keys, "pandas", "Series", "Index") or hasattr(keys, "__arrow_c_array__"):
            return pa.array(keys)
        if is_arrow(keys):
            return pa.chunked_array(keys)
        if is_instance(keys, "numpy", "ndarray"):
            return pa.array(keys)
        keys = list(keys)
        try:
            return pa.array(keys)
        except OverflowError:
            return pa.array(keys, pa.uint64())
    except (pa.ArrowInvalid, pa.ArrowTypeError, OverflowError) as error:
        raise KeyTypeError(f"the keys are not all of one type: {error}") from None


def _is_same_kind(one: Any, other: Any) -> bool:
    if any(is_kind(one) and is_kind(other) for is_kind in (pa.types.is_integer, pa.types.is_decimal128)):
        return True
    return widest(one) is not None and widest(one) == widest(other)


def _within_range(values: Any, target: Any) -> Any:
    """An integer that a column's type cannot hold is in no row."""

    def ends(own: Any) -> tuple[int, int]:
        is_signed = pa.types.is_signed_integer(own)
        size = 1 << (own.bit_width - is_signed)
        return -size * is_signed, size - 1

    lows, highs = zip(ends(values.type), ends(target))
    low, high = pa.scalar(max(lows), values.type), pa.scalar(min(highs), values.type)
    return values.filter(pc.and_(pc.greater_equal(values, low), pc.less_equal(values, high)))
