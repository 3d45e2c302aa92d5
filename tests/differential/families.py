"""Families of column types: how files may store one, its values, and how SQL may write them."""

import datetime as dt
import math
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal

import pyarrow as pa
from conditions import quoted


@dataclass
class Family:
    # Types that widen to each other.
    types: list
    values: list
    # Spellings that must prune exactly, and spellings that only must lose nothing.
    exact: Callable
    loose: Callable
    # For values that only the finest type holds: that type. The others get them cut.
    finest: pa.DataType | None = None

    def array(self, values, kind):
        if pa.types.is_dictionary(kind):
            return pa.array(values, pa.string()).dictionary_encode()
        return pa.array(values, self.finest).cast(kind, safe=False) if self.finest else pa.array(values, kind)


def numbers(types, values):
    def exact(value):
        plain = f"{Decimal(value):f}"
        # Some engines take a literal with a point, or a string beside a decimal, for a double.
        if len(plain) > 15:
            return [plain]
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
            quoted(plain),
            plain + ("0" if "." in plain else ".0"),
            *(f"{text}::{kind}" for text in (plain, near) for kind in ("FLOAT", "BIGINT")),
            f"CAST({plain} AS TINYINT)",
            f"CAST({near} AS DECIMAL(18, 1))",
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
        return [quoted(value), quoted(value.isoformat())]

    def zoned(value):
        east = value + dt.timedelta(hours=5, minutes=30)
        return [quoted(f"{value}Z"), f"TIMESTAMPTZ '{east}+05:30'"]

    def loose(value):
        tokyo = value + dt.timedelta(hours=9)
        near = f"{value.isoformat(timespec='microseconds')}4"
        others = [quoted(near), quoted(near + "Z"), f"TIMESTAMP '{near}'", f"TIMESTAMPTZ '{near}Z'"]
        others += [f"DATE '{value.date()}'", f"TIMESTAMPTZ '{tokyo}'", f"TIMESTAMP '{tokyo}+09'"]
        others += [f"TIMESTAMP '{value}'", f"'{tokyo}'::TIMESTAMP", quoted(f"{value}+09:00")]
        return local(value) + local(tokyo) + zoned(value) + zoned(value - dt.timedelta(hours=9)) + others

    return Family([pa.timestamp(unit, zone) for unit in units], values, zoned if zone else local, loose)


def fine_times(types, keyword, suffix=""):
    """Values finer than a millisecond, on both sides of each point where an engine may round."""
    finest = types[-1]
    fractions = [
        0,
        400,
        499_999,
        123_000_000,
        123_456_000,
        123_456_499,
        123_456_789,
        123_999_600,
        999_999_600,
    ]
    seconds = [0, 3600] if pa.types.is_time(finest) else [-1, 1_704_067_200]

    def loose(value):
        spellings = []
        for step in 1, 1000, 10**6, 10**9:
            for near in value // step * step, (value // step + 1) * step:
                text = pa.scalar(near, finest).cast(pa.string()).as_py().removesuffix("Z")
                text = text.rstrip("0").removesuffix(".") + suffix
                spellings += [quoted(text), f"{keyword} '{text}'"]
        return spellings

    values = [second * 10**9 + fraction for second in seconds for fraction in fractions]
    return Family(types, values, lambda value: [], loose, finest)


def fine_numbers(types, finest, texts):
    """Fractions that an engine rounds when it reads them as the first file's type."""

    def loose(value):
        rounded = [f"{value:.{digits}f}" for digits in (0, 1, 2, 4)] + [str(math.ceil(value))]
        return rounded + [quoted(text) for text in rounded]

    values = [float(text) if finest == pa.float64() else Decimal(text) for text in texts]
    return Family(types, values, lambda value: [], loose, finest)


def escaped(value):
    return "".join(f"\\x{byte:02X}" for byte in value)


def binaries(types, values):
    return Family(
        types,
        values,
        lambda value: [f"X'{value.hex()}'", f"BLOB '{escaped(value)}'"],
        lambda value: [
            quoted(escaped(value)),
            quoted(value.hex()),
            f"'{escaped(value)}'::BLOB",
            "'ab'",
            "''",
        ],
    )


MOMENTS = [
    dt.datetime.fromisoformat(text) for text in ["1969-12-31 23:59:59.999", "1970-01-01", "2024-01-01"]
]
MOMENTS += [
    MOMENTS[-1] + dt.timedelta(hours=hours, milliseconds=ms) for hours in (0, 9, 13) for ms in (1, 250)
]
UNITS = ["ms", "us", "ns"]
LAST_DAY = dt.datetime.fromisoformat("9999-12-31")
CENTS = [Decimal(text) for text in ["0.00", "5.00", "5.01", "5.10", "50.00", "-5.00", "-0.01", "9999999.99"]]
FRACTIONS = ["7", "7.004", "7.005", "6.9951", "6.5", "7.5", "0.1", "-0.004", "-7.005", "-6.5"]
TEXTS = ["", "007", "7", "7.0", "a", "A", "a ", "it's", "é", "\\x61", "true", "2024-01-01"]
TEXTS += ["\uffff", "\U00010000", "z" * 300, "z" * 300 + "a", "é" * 150 + "\U0010ffff"]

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
        lambda value: [] if "\\" in value else [quoted(value)],
        lambda value: [
            quoted(value),
            "7",
            "true",
            f"{quoted(value)} COLLATE nocase",
            "X'61'",
            "DATE '2024-01-01'",
        ],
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
    "local": timestamps(UNITS, None, MOMENTS),
    "far": timestamps(["ms", "us"], None, [*MOMENTS[:3], LAST_DAY]),
    "instant": timestamps(UNITS, "UTC", MOMENTS),
    "fine_local": fine_times([pa.timestamp(unit) for unit in UNITS], "TIMESTAMP"),
    "fine_instant": fine_times([pa.timestamp(unit, "UTC") for unit in UNITS], "TIMESTAMPTZ", "Z"),
    "fine_clock": fine_times([pa.time32("ms"), pa.time64("us"), pa.time64("ns")], "TIME"),
    "fine_decimal": fine_numbers(
        [pa.int64(), pa.decimal128(9, 2), pa.decimal128(12, 4)], pa.decimal128(12, 4), FRACTIONS
    ),
    "fine_float": fine_numbers([pa.int64(), pa.float32(), pa.float64()], pa.float64(), FRACTIONS),
}
