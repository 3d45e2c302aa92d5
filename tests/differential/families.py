"""Families of column types: how files may store one, its values, and how SQL may write them."""

import datetime as dt
import math
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal

import pyarrow as pa


@dataclass
class Family:
    # Types that widen to each other. Every one holds every value.
    types: list
    values: list
    # Spellings that must prune exactly, and spellings that only must lose nothing.
    exact: Callable
    loose: Callable


def quoted(text):
    return "'" + str(text).replace("'", "''") + "'"


def numbers(types, values):
    def exact(value):
        plain = f"{Decimal(value):f}"
        return [plain, quoted(plain), plain + ("0" if "." in plain else ".0")]

    def loose(value):
        plain = f"{Decimal(value):f}"
        near = plain + ("4" if "." in plain else ".4")
        return [
            near,
            quoted(near),
            f"{plain}e0",
            quoted(f" {plain}"),
            quoted(f"{plain}e0"),
            f"{plain}::FLOAT",
            "true",
        ]

    return Family(types, values, exact, loose)


def floats(types, values):
    def exact(value):
        if not math.isfinite(value):
            return [quoted(value)]
        return [f"{value:.17e}"] + ([f"{value}", quoted(value)] if (value * 8).is_integer() else [])

    def loose(value):
        near = value * (1 + 1e-9)
        return [quoted(value), quoted(near)] + (
            [f"{value:.3f}", f"{near:.12f}", f"{near:e}"] * math.isfinite(value)
        )

    return Family(types, values, exact, loose)


def timestamps(units, zone, values):
    def local(value):
        return [quoted(value), f"TIMESTAMP '{value.isoformat()}'"]

    def zoned(value):
        east = value + dt.timedelta(hours=5, minutes=30)
        return [quoted(f"{value}Z"), f"TIMESTAMPTZ '{east}+05:30'"]

    def loose(value):
        tokyo = value + dt.timedelta(hours=9)
        near = f"{value.isoformat(timespec='microseconds')}4"
        others = [quoted(near), quoted(near + "Z"), f"TIMESTAMP '{near}'", f"TIMESTAMPTZ '{near}Z'"]
        others += [f"DATE '{value.date()}'", f"TIMESTAMPTZ '{tokyo}'", f"TIMESTAMP '{tokyo}+09'"]
        return local(value) + local(tokyo) + zoned(value) + zoned(value - dt.timedelta(hours=9)) + others

    return Family([pa.timestamp(unit, zone) for unit in units], values, zoned if zone else local, loose)


def escaped(value):
    return "".join(f"\\x{byte:02X}" for byte in value)


def binaries(types, values):
    return Family(
        types,
        values,
        lambda value: [f"X'{value.hex()}'", f"BLOB '{escaped(value)}'"],
        lambda value: [quoted(escaped(value)), quoted(value.hex()), f"'{escaped(value)}'::BLOB", "'ab'"],
    )


MOMENTS = [
    dt.datetime.fromisoformat(text) for text in ["1969-12-31 23:59:59.999", "1970-01-01", "2024-01-01"]
]
MOMENTS += [
    MOMENTS[-1] + dt.timedelta(hours=hours, milliseconds=ms) for hours in (0, 9, 13) for ms in (1, 250)
]
LAST_DAY = dt.datetime.fromisoformat("9999-12-31")
CENTS = [Decimal(text) for text in ["0.00", "5.00", "5.01", "5.10", "50.00", "-5.00", "-0.01", "9999999.99"]]
TEXTS = ["", "007", "7", "7.0", "a", "A", "a ", "it's", "é", "\\x61", "true", "2024-01-01"]

FAMILIES = {
    "small": numbers([pa.int8(), pa.int16(), pa.int32(), pa.int64()], [-128, -30, -1, 0, 1, 2, 7, 44, 127]),
    "byte": numbers(
        [pa.uint8(), pa.uint16(), pa.int16(), pa.decimal128(5, 1)], [0, 1, 2, 127, 128, 150, 255]
    ),
    "word": numbers([pa.uint32(), pa.int64(), pa.uint64()], [0, 2**24, 2**24 + 1, 2**31, 2**32 - 1]),
    "long": numbers([pa.int64(), pa.decimal128(20, 0)], [-(2**63), -1, 0, 2**53, 2**53 + 1, 2**63 - 1]),
    "huge": numbers([pa.uint64(), pa.decimal128(30, 2)], [0, 1, 2**63, 2**64 - 2, 2**64 - 1]),
    "money": numbers([pa.decimal128(9, 2), pa.decimal128(18, 4), pa.decimal128(30, 3)], CENTS),
    "half": floats(
        [pa.float16(), pa.float32(), pa.float64()], [0.0, -0.0, 1.5, -2.25, 7.0, math.nan, math.inf]
    ),
    "single": floats(
        [pa.float32(), pa.float64()], [0.10000000149011612, 0.5, 16777216.0, 16777218.0, -math.inf]
    ),
    "double": floats([pa.float64()], [0.1, 0.3, 0.1 + 0.2, 19.99, 2.0**53, -0.0, math.nan]),
    "flag": Family(
        [pa.bool_()], [True, False], lambda v: [str(v), quoted(v)], lambda v: [str(int(v)), "'t'"]
    ),
    "text": Family(
        [pa.string(), pa.large_string(), pa.dictionary(pa.int32(), pa.string())],
        TEXTS,
        lambda value: [quoted(value)],
        lambda value: ["7", "true", f"{quoted(value)} COLLATE nocase", "X'61'", "DATE '2024-01-01'"],
    ),
    "blob": binaries([pa.binary()], [b"", b"\xff\x00", b"\xff", b"ab", b"\\", b"ff00"]),
    "fixed": binaries([pa.binary(2), pa.binary()], [b"\xff\x00", b"\x00\xff", b"ab", b"\x00\x00"]),
    "uuid": Family(
        [pa.uuid()],
        [uuid.UUID(int=number * (2**128 - 1) // 7).bytes for number in range(8)],
        lambda value: [quoted(uuid.UUID(bytes=value)), quoted(value.hex().upper()), f"UUID '{value.hex()}'"],
        lambda value: [
            quoted(f"{{{uuid.UUID(bytes=value)}}}"),
            f"X'{value.hex()}'",
            f"'{value.hex()}'::UUID",
        ],
    ),
    "day": Family(
        [pa.date32(), pa.date64()],
        [dt.date(1, 1, 1), dt.date(1969, 12, 31), dt.date(2024, 1, 1), dt.date(2024, 2, 29), LAST_DAY.date()],
        lambda value: [quoted(value), f"DATE '{value}'"],
        lambda value: [
            quoted(f"{value} 13:00:00"),
            f"TIMESTAMP '{value}'",
            f"TIMESTAMPTZ '{value} 00:00:00+09'",
        ],
    ),
    "clock": Family(
        [pa.time32("ms"), pa.time64("us"), pa.time64("ns")],
        sorted({moment.time() for moment in MOMENTS}),
        lambda value: [quoted(value), f"TIME '{value}'"],
        lambda value: [
            quoted(f"{value}+09"),
            quoted(value.isoformat("microseconds") + "4"),
            f"TIMETZ '{value}'",
        ],
    ),
    "local": timestamps(["ms", "us", "ns"], None, MOMENTS),
    "far": timestamps(["ms", "us"], None, [*MOMENTS[:3], LAST_DAY]),
    "instant": timestamps(["ms", "us", "ns"], "UTC", MOMENTS),
}
