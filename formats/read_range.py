"""An independent reader of range filters, written from range-filter.md. It answers for single keys.

Usage: python read_range.py FILE KEY...
"""

import sys
import zlib
from pathlib import Path

from read_filter import MASK, mix, number, require


class Cursor:
    def __init__(self, data: bytes) -> None:
        self.rest = data

    def take(self, count: int) -> bytes:
        require(count <= len(self.rest))
        taken, self.rest = self.rest[:count], self.rest[count:]
        return taken

    def numbers(self, *widths: int) -> list[int]:
        return [number(self.take(width), 0, width) for width in widths]


def filled(key: bytes, start: int, end: int) -> bytes:
    return key.ljust(end, b"\0")[start:end]


def word(key: bytes, at: int) -> int:
    return int.from_bytes(filled(key, at, at + 8), "big")


def check_of(hidden: bytes) -> int:
    whole = 0
    for at in range(0, len(hidden), 8):
        whole = mix(whole ^ word(hidden, at))
    return mix(word(hidden, 0) >> 48) >> 60 << 4 | whole >> 60


def read_cells(cursor: Cursor, taken: int, buckets: int, low_bits: int) -> set[int]:
    cursor.take(-(-buckets // 32))
    bits = int.from_bytes(cursor.take(-(-(buckets + taken * (low_bits + 1)) // 8)), "little")
    ones = [at for at in range(buckets + taken) if bits >> at & 1]
    lows = bits >> buckets + taken
    return {(at - i) << low_bits | (lows >> i * low_bits) % 2**low_bits for i, at in enumerate(ones)}


def read_groups(cursor: Cursor, count: int, varying: int) -> list[tuple[bytes, int, int, int]]:
    """Each group's stored bytes, head length, check and weight."""
    branches = [cursor.take(2) for _ in range(count)]
    columns = [cursor.take(count) if varying >> column & 1 else cursor.take(1) * count for column in range(4)]
    groups, stored = [], b""
    for branch, rest_len, head_len, check, weight in zip(branches, *columns, strict=True):
        stored = stored[: 255 - branch[1]] + branch[:1] + cursor.take(rest_len)
        groups.append((stored, max(head_len, len(stored)), check, weight))
    return groups


class Partition:
    def __init__(self, data: bytes) -> None:
        cursor = Cursor(data)
        fence_len, prefix_len, taken, buckets, low_bits = cursor.numbers(4, 4, 2, 2, 1)
        positions, groups, varying, self.base, self.span, self.multiplier = cursor.numbers(1, 2, 1, 8, 8, 8)
        self.fence = cursor.take(fence_len)
        self.prefix = self.fence[:prefix_len]
        runs = [cursor.take(4) for _ in range(positions)]
        self.alphabets = [[*range(a, a + a_len), *range(b, b + b_len)] for a, a_len, b, b_len in runs]
        self.cells = read_cells(cursor, taken, buckets, low_bits) if taken else set()
        self.groups = read_groups(cursor, groups, varying) if groups else [(b"", 0, check_of(b""), 1)]

    def may_contain(self, key: bytes) -> bool:
        if filled(key, 0, len(self.prefix)) != self.prefix:
            return False
        rest, before = key[len(self.prefix) :], 0
        for stored, head_len, check, weight in self.groups:
            if filled(rest, 0, len(stored)) == stored:
                if check_of(filled(rest, len(stored), head_len)) != check:
                    return False
                return not self.cells or self.cell(key, rest[head_len:], before, weight) in self.cells
            before += weight
        return False

    def cell(self, key: bytes, tail: bytes, before: int, weight: int) -> int | None:
        value = 0 if self.alphabets else word(key, 0)
        for byte, alphabet in zip(filled(tail, 0, len(self.alphabets)), self.alphabets, strict=True):
            if byte not in alphabet:
                return None
            value = value * len(alphabet) + alphabet.index(byte)
        if not self.base <= value <= self.base + self.span:
            return None
        row = ((self.span + 1) * self.multiplier >> 64) + 1
        return before * row + ((value - self.base + 1) * min(weight * self.multiplier, MASK) >> 64)


class RangeFilter:
    def __init__(self, block: bytes) -> None:
        require(block[:4] == b"SEGF", "foreign")
        require(len(block) >= 64 and zlib.crc32(block[:60]) == number(block, 60, 4))
        require(block[7] == 7, "unsupported")
        self.scheme, self.keys, self.signed = block[8], number(block, 24, 6), block[56]
        require(
            number(block, 4, 2) == 1 and block[6] <= 1 and self.scheme in (1, 2) and block[9] == 0, "newer"
        )
        require(self.signed <= 1 and not any(block[57:60]), "newer")
        require(number(block, 30, 6) == number(block, 36, 6) == len(block) - 64)
        require(zlib.crc32(block[64:]) == number(block, 12, 4))

        count, window, passed = Cursor(block[42:]).numbers(4, 4, 6)
        cursor = Cursor(block[64:])
        self.first, self.last = (cursor.take(*cursor.numbers(4)) for _ in range(2))
        require(self.first <= self.last and passed <= self.keys and min(count, 1) <= window <= count)
        require(len(cursor.rest) >= max(8, 16 * count))
        if self.keys == 0:
            require(self.last == b"" and count == 0)
        elif self.scheme == 2:
            require(len(self.first) == len(self.last) == 8)
        cursor.take(8 * count)
        offsets = cursor.numbers(*[4] * count)
        cursor.take(4 * count)
        self.partitions = [Partition(cursor.rest[offset:]) for offset in offsets]

    def may_contain(self, key: bytes | int) -> bool:
        if isinstance(key, int):
            key += self.signed << 63
            if not 0 <= key <= MASK:
                return False
            key = key.to_bytes(8, "big")
        if self.keys == 0 or not self.first <= key <= self.last:
            return False
        owners = [partition for partition in self.partitions if partition.fence <= key]
        return not owners or owners[-1].may_contain(key)


if __name__ == "__main__":
    opened = RangeFilter(Path(sys.argv[1]).read_bytes())
    for text in sys.argv[2:]:
        print(
            text,
            "maybe" if opened.may_contain(int(text) if opened.scheme == 2 else text.encode()) else "absent",
        )
