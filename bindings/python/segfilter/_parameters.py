"""Writes a condition's parameters into it, as each engine reads literals."""

from __future__ import annotations

import math
import operator
import re
from collections.abc import Mapping, Sequence
from datetime import UTC, date, datetime, time
from decimal import Decimal
from typing import Any, Literal, TypeAlias
from uuid import UUID

from ._errors import InvalidError, KeyTypeError

Dialect: TypeAlias = Literal["duckdb", "polars", "spark"]
Parameters: TypeAlias = Sequence[Any] | Mapping[str, Any]

# Strings, quoted names and comments are matched only so that what lies in them is passed over.
_TOKENS = re.compile(
    r"""'[^']*'|"[^"]*"|`[^`]*`|--[^\r\n]*|/\*.*?\*/|(?P<tag>\$\w*\$).*?(?P=tag)|(?P<place>\?|(?<!\w)\$\w+)""",
    re.DOTALL,
)


def bind(condition: str, parameters: Parameters | None, dialect: Dialect) -> str:
    """Replaces each `?` with the next of a sequence, or each `$name` with its entry in a mapping."""
    if isinstance(parameters, (str, bytes)):
        raise InvalidError("parameters are a list or a dict, and not one string")
    if parameters and re.search(r"""\\['"]""", condition):
        raise InvalidError(
            "engines differ on a quote that follows a backslash: pass that string as a parameter"
        )
    if isinstance(parameters, Mapping):
        values = {f"${name}": value for name, value in parameters.items()}
    else:
        values = {f"${number}": value for number, value in enumerate(parameters or (), 1)}
    unused, count = set(values), 0

    def replace(token: re.Match[str]) -> str:
        nonlocal count
        if not (place := token["place"]):
            return token[0]
        count += place == "?"
        name = f"${count}" if place == "?" else place
        if name not in values:
            raise InvalidError(f"the condition's parameter {name} has no value")
        unused.discard(name)
        return f" {_literal(values[name], dialect)} "

    bound = _TOKENS.sub(replace, condition)
    if unused:
        raise InvalidError(f"the condition has no parameter {min(unused)}")
    return bound


def quote(text: str) -> str:
    """A string as DuckDB and Polars read it."""
    return "'" + str.replace(text, "'", "''") + "'"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _literal(value: Any, dialect: Dialect) -> str:
    match value:
        case None:
            return "NULL"
        case bool():
            return str(value)
        case str():
            return _text(value, dialect)
        case UUID():
            return quote(str(value))
        case bytes() if dialect == "duckdb":
            return "'" + "".join(f"\\x{byte:02X}" for byte in value) + "'::BLOB"
        case bytes():
            return f"X'{value.hex()}'"
        case float() if math.isfinite(value):
            return _number(f"{value:.17e}")
        case float():
            return f"CAST('{Decimal(value)}' AS DOUBLE)"
        case Decimal() if value.is_finite():
            return _number(f"{value:f}")
        case datetime():
            return _timestamp(value, dialect)
        case date():
            return f"DATE '{value.isoformat()}'"
        case time() if value.tzinfo is None:
            return f"TIME '{value.isoformat()}'"
        case list() | tuple() | set() | frozenset():
            if not value:
                raise InvalidError("SQL has no empty list: pass values that may be none as keys=")
            return "(" + ", ".join(_literal(item, dialect) for item in value) + ")"
        case _ if hasattr(value, "__index__"):
            return _number(str(operator.index(value)))
    raise KeyTypeError(f"a parameter cannot be {value!r}")


def _number(digits: str) -> str:
    return f"({digits})" if digits.startswith("-") else digits


def _text(text: str, dialect: Dialect) -> str:
    # What Spark makes of quotes, backslashes and `${…}` depends on its version and its settings.
    if dialect == "spark" and not re.fullmatch(r"[\w .:/%@+-]*", text):
        return f"CAST(X'{text.encode().hex()}' AS STRING)"
    if dialect == "duckdb" and "\0" in text:
        return f"decode({_literal(text.encode(), dialect)})"
    return quote(text)


def _timestamp(value: datetime, dialect: Dialect) -> str:
    if getattr(value, "nanosecond", 0):
        raise InvalidError(f"SQL's timestamps end at microseconds, and {value} does not")
    if value.utcoffset() is None:
        return f"{'TIMESTAMP_NTZ' if dialect == 'spark' else 'TIMESTAMP'} '{value.isoformat(' ')}'"
    return f"{'TIMESTAMP' if dialect == 'spark' else 'TIMESTAMPTZ'} '{value.astimezone(UTC).isoformat(' ')}'"
