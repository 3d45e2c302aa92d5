"""A reader of Bloom filter blocks, written from bloom.md and sharing no code with the library.

Run without arguments, it checks itself against the golden files. Given a block and text keys, it
prints those that may be present. It needs the xxhash and zstandard packages.
"""

import struct
import sys
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import xxhash
import zstandard

MASK = 2**64 - 1
FIXED, SCALABLE, BBLOOM_ANY_STEP, BBLOOM_ODD_STEP = 1, 2, 3, 4


class Refused(Exception):
    """The block breaks a rule of the format."""


def require(holds: bool, rule: str) -> None:
    if not holds:
        raise Refused(rule)


def number(data: bytes, at: int, width: int) -> int:
    return int.from_bytes(data[at : at + width], "little")


def siphash(secret: bytes, key: bytes) -> int:
    """SipHash-2-4."""
    initial = b"somepseudorandomlygeneratedbytes"
    v = [word ^ number(secret, 8 * (i % 2), 8) for i, word in enumerate(struct.unpack(">4Q", initial))]

    def rotate(word: int, by: int) -> int:
        return (word << by | word >> 64 - by) & MASK

    def rounds(count: int) -> None:
        for a, b, by, turn in [(0, 1, 13, 32), (2, 3, 16, 0), (0, 3, 21, 0), (2, 1, 17, 32)] * count:
            v[a] = v[a] + v[b] & MASK
            v[b] = rotate(v[b], by) ^ v[a]
            v[a] = rotate(v[a], turn)

    for (word,) in struct.iter_unpack("<Q", key + bytes(7 - len(key) % 8) + bytes([len(key) % 256])):
        v[3] ^= word
        rounds(2)
        v[0] ^= word
    v[2] ^= 0xFF
    rounds(4)
    return int(v[0] ^ v[1] ^ v[2] ^ v[3])


@dataclass
class Array:
    form: int
    hashes: int
    shards: int
    data: bytes

    def positions(self, key_hash: int) -> Iterator[int]:
        bits = 8 * len(self.data) // self.shards
        if self.form == FIXED:
            shard, state = divmod(key_hash * self.shards, 2**64)
            for _ in range(self.hashes):
                yield shard * bits + (state * bits >> 64)
                state = state * 0xD1342543DE82EF95 + 0x9E3779B97F4A7C15 & MASK
        else:
            first = key_hash >> 64 - (bits.bit_length() - 1)
            step = key_hash | 1 if self.form == BBLOOM_ODD_STEP else key_hash
            yield from ((first + j * step) % bits for j in range(self.hashes))

    def contains(self, key_hash: int) -> bool:
        return all(self.data[i // 8] >> i % 8 & 1 for i in self.positions(key_hash))


def read_arrays(geometry: bytes, keys: int, payload: bytes) -> list[Array]:
    form, hashes_or_growth, parts = struct.unpack_from("<BBH", geometry)
    capacity, (rate,) = number(geometry, 4, 6), struct.unpack_from("<d", geometry, 10)
    require(FIXED <= form <= BBLOOM_ODD_STEP, "a newer form")
    require(1 <= capacity <= 2**43 and 0 < rate < 1, "capacity and rate")
    if form != SCALABLE:
        require(hashes_or_growth > 0 and parts > 0, "hashes and shards")
        require(0 < len(payload) <= 2**40 and len(payload) % (8 * parts) == 0, "shards of whole words")
        require(form == FIXED or (parts == 1 and len(payload).bit_count() == 1), "a power of two")
        return [Array(form, hashes_or_growth, parts, payload)]

    require(hashes_or_growth in (2, 4) and 1 <= parts <= 48 and rate >= 1e-9, "growth, stages and rate")
    arrays, at = [], 16 * parts
    for stage in range(parts):
        words, held, hashes, zero = (
            number(payload, 16 * stage + i, n) for i, n in [(0, 6), (6, 6), (12, 1), (13, 3)]
        )
        require(hashes > 0 and zero == 0, "a stage's record")
        require(held <= capacity * hashes_or_growth**stage <= 64 * words, "a stage's keys and bits")
        arrays.append(Array(FIXED, hashes, 1, payload[at : at + 8 * words]))
        at, keys = at + 8 * words, keys - held
    require(at == len(payload) and keys == 0, "the stages' totals")
    return arrays


class Filter:
    """A Bloom filter of byte keys that is bound to no segment."""

    def __init__(self, block: bytes) -> None:
        require(block[:4] == b"SEGF" and zlib.crc32(block[:60]) == number(block, 60, 4), "the header")
        version, flags, kind, scheme, codec = struct.unpack_from("<HBBBB", block, 4)
        require((version, kind, scheme) == (1, 5, 1) and flags in (0, 2) and codec < 2, "not for this reader")
        payload = block[64:]
        require(
            (len(payload), zlib.crc32(payload)) == (number(block, 30, 6), number(block, 12, 4)), "the payload"
        )
        payload = zstandard.decompress(payload) if codec else payload
        self.secret = payload[:16] if flags else b""
        self.arrays = read_arrays(block[42:60], number(block, 24, 6), payload[len(self.secret) :])

    def may_contain(self, key: str) -> bool:
        key_hash = (
            siphash(self.secret, key.encode()) if self.secret else xxhash.xxh3_64_intdigest(key.encode())
        )
        return any(array.contains(key_hash) for array in self.arrays)


def conforms(path: Path) -> bool:
    try:
        bloom = Filter(path.read_bytes())
    except Refused:
        return path.name.startswith("invalid-")
    passing = [key for i in range(1000, 3000) if bloom.may_contain(key := f"key-{i}")]
    holds_all = all(bloom.may_contain(f"key-{i}") for i in range(100))
    listed = path.with_suffix(".false-positives.txt")
    return holds_all and listed.exists() and passing == listed.read_text().split()


def main() -> None:
    if len(sys.argv) > 1:
        print(*filter(Filter(Path(sys.argv[1]).read_bytes()).may_contain, sys.argv[2:]), sep="\n")
        return
    paths = sorted((Path(__file__).parent / "golden" / "bloom").glob("*.segf"))
    wrong = [path.name for path in paths if not conforms(path)]
    if wrong or not paths:
        sys.exit(f"of {len(paths)} golden files, these are read wrongly: {wrong}")
    print(f"{len(paths)} golden files are read as specified")


if __name__ == "__main__":
    main()
