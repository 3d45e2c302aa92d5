"""An independent reader of filter blocks and RocksDB blocks, written from their pages in this folder.

Usage: python read_filter.py FILE KEY...   (needs the xxhash and zstandard packages)
"""

import sys
import zlib
from collections.abc import Callable
from pathlib import Path

import read_bloom
import xxhash
import zstandard

MASK = 2**64 - 1
MIX = (0xBF58476D1CE4E5B9, 0x94D049BB133111EB)
SALTS = (0x47B6137B, 0x44974D91, 0x8824AD5B, 0xA2B7289D, 0x705495C7, 0x2DF1424B, 0x9EFC4947, 0x5C6BFB31)

STRETCHED, FUSE, XOR, SPLIT_BLOCK, BLOOM, SHIFTED = FAMILIES = range(1, 7)
BYTES, INTEGERS, PREHASHED, PARQUET_HASHES, COLUMN_VALUES, INDEXED_COLUMNS = SCHEMES = range(1, 7)

Probe = Callable[[int], bool]


class RefusedError(Exception):
    """Its argument is the reason: foreign, damaged or newer."""


def require(condition: bool, otherwise: str = "damaged") -> None:
    if not condition:
        raise RefusedError(otherwise)


def number(data: bytes, at: int, width: int) -> int:
    return int.from_bytes(data[at : at + width], "little")


def mix(x: int) -> int:
    x = (x ^ x >> 30) * MIX[0] & MASK
    x = (x ^ x >> 27) * MIX[1] & MASK
    return x ^ x >> 31


def unmix(x: int) -> int:
    x = (x ^ x >> 31 ^ x >> 62) * pow(MIX[1], -1, 2**64) & MASK
    x = (x ^ x >> 27 ^ x >> 54) * pow(MIX[0], -1, 2**64) & MASK
    return x ^ x >> 30 ^ x >> 60


def murmur(x: int) -> int:
    x = (x ^ x >> 33) * 0xFF51AFD7ED558CCD & MASK
    x = (x ^ x >> 33) * 0xC4CEB9FE1A85EC53 & MASK
    return x ^ x >> 33


def ribbon(is_shifted: bool, geometry: bytes, payload: bytes) -> Probe:
    buckets, groups, first_wide, homes = (number(geometry, at, 4) for at in (0, 4, 8, 13))
    columns = geometry[12]
    require(buckets >= 1 and 3 <= groups < 2**27 and 1 <= columns <= 24 and geometry[17] == 0)
    require(first_wide < (groups if columns > 1 else 1))
    require(groups <= 67_000_000 and 1 <= homes <= 32 * groups if is_shifted else homes == 0)
    table = 4 * (groups * columns - first_wide)
    table_length = buckets if is_shifted else buckets + 6 * -(-buckets // 32)
    require(len(payload) == table + max(table_length, 4 * (-columns % 8)))

    def word(group: int, column: int) -> int:
        return number(payload, 4 * (group * columns - min(group, first_wide) + column), 4)

    def shifted_slot(h: int) -> int:
        at = table + ((h >> 32) * buckets >> 32)
        return ((h >> 32) * homes >> 32) + 8 * int.from_bytes(payload[at : at + 1], signed=True)

    def stretched_slot(h: int) -> int:
        bucket, fraction = divmod(h * buckets, 2**64)
        record, j = table + 38 * (bucket // 32), bucket % 32
        stride, edge, next_edge = payload[record + 4], payload[record + 5 + j], payload[record + 6 + j]
        within = fraction * ((stride + next_edge - edge) % 2**32) >> 64
        return (number(payload, record, 4) + j * stride + edge + within) % 2**32

    def probe(h: int) -> bool:
        start = min(max(shifted_slot(h) if is_shifted else stretched_slot(h), 0), 32 * groups - 65)
        group, row = start // 32, (h * 0x9E3779B97F4A7C15 & MASK | 1) << start % 32
        slots = (
            sum(word(group + i, c) << 32 * i for i in range(3)) for c in range(columns - (group < first_wide))
        )
        return all((column & row).bit_count() % 2 == 0 for column in slots)

    return probe


def peeled(is_fuse: bool, geometry: bytes, payload: bytes) -> Probe:
    seed, length, count = number(geometry, 0, 8), number(geometry, 8, 4), number(geometry, 12, 4)
    bits, rehash = geometry[16:]
    if is_fuse:
        require(length.bit_count() == 1 and count >= 1 and bits in (8, 16, 32))
    else:
        require(length >= 1 and count == 3 and bits in (8, 16))
    require(rehash <= 2 and len(payload) == (count + 2 * is_fuse) * length * bits // 8)

    def probe(h: int) -> bool:
        x = murmur((h if rehash == 1 else unmix(h)) + seed & MASK) if rehash else h
        if is_fuse:
            a = x * count * length >> 64
            slots = [a, (a + length) ^ (x >> 18) % length, (a + 2 * length) ^ x % length]
        else:
            slots = [
                i * length + (((x << 21 * i | x >> 64 - 21 * i) & MASK) * length >> 64) for i in range(3)
            ]
        first, second, third = (number(payload, slot * bits // 8, bits // 8) for slot in slots)
        return first ^ second ^ third == (x ^ x >> 32) & (1 << bits) - 1

    return probe


def split_block(geometry: bytes, payload: bytes) -> Probe:
    require(not any(geometry) and len(payload) > 0 and len(payload) % 32 == 0)

    def probe(h: int) -> bool:
        at = 32 * ((h >> 32) * (len(payload) // 32) >> 32)
        return all(
            number(payload, at + 4 * i, 4) >> (h * salt % 2**32 >> 27) & 1 for i, salt in enumerate(SALTS)
        )

    return probe


def open_family(family: int, keys: int, geometry: bytes, payload: bytes) -> Probe:
    require(family in FAMILIES, "newer")
    if family == SPLIT_BLOCK:
        return split_block(geometry, payload)
    if family == BLOOM:
        try:
            arrays = read_bloom.read_arrays(geometry, keys, payload)
        except read_bloom.Refused as refusal:
            raise RefusedError("newer" if "newer" in str(refusal) else "damaged") from refusal
        return lambda h: any(array.contains(h) for array in arrays)
    if keys == 0 and not any(geometry) and not payload:
        return lambda _: False
    if family in (FUSE, XOR):
        return peeled(family == FUSE, geometry, payload)
    require(keys > 0)
    return ribbon(family == SHIFTED, geometry, payload)


def open_rocksdb_block(block: bytes) -> Callable[[bytes], bool]:
    require(block[-5:-2] == b"\0SG", "foreign")
    require(block[-2] == 1, "newer")
    covered = len(block).to_bytes(4, "little") + block[-27:]
    require(len(block) >= 31 and zlib.crc32(covered) == number(block, len(block) - 31, 4))
    probe = open_family(block[-1], number(block, len(block) - 9, 4), block[-27:-9], block[:-31])
    return lambda key: probe(xxhash.xxh3_64_intdigest(key))


class Filter:
    def __init__(self, block: bytes) -> None:
        require(b"SEGF".startswith(block[:4]), "foreign")
        require(len(block) >= 64 and zlib.crc32(block[:60]) == number(block, 60, 4))
        flags, family, self.scheme, codec = block[6:10]
        known = number(block, 4, 2) == 1 and flags < 4 and codec < 2
        require(known and family in FAMILIES and self.scheme in SCHEMES, "newer")
        self.segment = number(block, 16, 8) if flags & 1 else None
        keys, stored_length, plain_length = (number(block, at, 6) for at in (24, 30, 36))
        geometry, payload = block[42:60], block[64:]
        require(len(payload) == stored_length and zlib.crc32(payload) == number(block, 12, 4))
        if codec == 1:
            require(zstandard.frame_content_size(payload) == plain_length <= 2**32)
            payload = zstandard.decompress(payload)
        secret_length = 16 if flags & 2 else 0
        require(len(payload) == plain_length >= secret_length)
        self.secret = payload[:secret_length]
        self.probe = open_family(family, keys, geometry, payload[secret_length:])

    def may_contain(self, key: bytes | int) -> bool:
        """Schemes 1 and 4 take bytes, and 2 and 3 integers. For any other, give `probe` the key's hash."""
        if isinstance(key, bytes) and self.scheme in (BYTES, PARQUET_HASHES):
            data = key
            h = xxhash.xxh3_64_intdigest(key) if self.scheme == BYTES else xxhash.xxh64_intdigest(key)
        elif isinstance(key, int) and self.scheme in (INTEGERS, PREHASHED):
            data, h = (key & MASK).to_bytes(8, "little"), mix(key & MASK)
        else:
            return True
        return self.probe(read_bloom.siphash(self.secret, data) if self.secret else h)


if __name__ == "__main__":
    opened = Filter(Path(sys.argv[1]).read_bytes())
    for text in sys.argv[2:]:
        key = int(text) if opened.scheme in (INTEGERS, PREHASHED) else text.encode()
        print(text, "maybe" if opened.may_contain(key) else "absent")
