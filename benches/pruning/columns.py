"""Seeded columns of logs. Arrow's kernels make them, since rows made in Python would take many minutes."""

import hashlib

import pyarrow as pa
import pyarrow.compute as pc

PATHS = ["/", "/login", "/api/v1/orders", "/api/v1/users/me", "/static/app.js", "/search?q=shoes", "/cart"]
AGENTS = [
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 Chrome/122.0 Safari/537.36",
    "Mozilla/5.0 (iPhone; CPU iPhone OS 17_3 like Mac OS X) AppleWebKit/605.1.15 Mobile/15E148",
    "Mozilla/5.0 (X11; Linux x86_64; rv:123.0) Gecko/20100101 Firefox/123.0",
    "curl/8.5.0",
]
EVENTS = [
    "request finished",
    "cache miss, asking the origin",
    "payment authorised",
    "retrying after a timeout",
]
SERVICES = ["checkout", "catalog", "search", "billing", "gateway", "accounts", "shipping", "mail"]
LEVELS = ["INFO"] * 12 + ["DEBUG"] * 3 + ["WARN"]
FRAMES = [
    f"\n\tat com.example.{service}.{kind}.handle({kind}.java:{line})"
    for service in SERVICES
    for kind, line in [("Controller", 88), ("Repository", 214), ("Client", 131)]
]
# The first file's first second, in March 2024. Each file holds one minute.
START = 1_709_251_200


def noise(seed: str, length: int) -> bytes:
    return hashlib.shake_128(seed.encode()).digest(length)


def random_integers(seed: str, rows: int, kind: pa.DataType) -> pa.Array:
    return pa.Array.from_buffers(kind, rows, [None, pa.py_buffer(noise(seed, rows * kind.byte_width))])


class Columns:
    """One file's columns. The same name always gives the same values."""

    def __init__(self, file: int, rows: int) -> None:
        self.file, self.rows = file, rows

    def integers(self, name: str, kind: pa.DataType) -> pa.Array:
        return random_integers(f"{name} {self.file}", self.rows, kind)

    def below(self, name: str, limit: int) -> pa.Array:
        return pc.shift_right(pc.multiply(self.integers(name, pa.uint32()).cast(pa.int64()), limit), 32)

    def number(self, name: str, limit: int) -> pa.Array:
        return self.below(name, limit).cast(pa.string())

    def choice(self, name: str, values: list[str] | list[int]) -> pa.Array:
        return pa.array(values).take(self.below(name, len(values)))

    def hexadecimal(self, name: str) -> pa.Array:
        digits = pa.py_buffer(noise(f"{name} {self.file}", 16 * self.rows).hex().encode())
        return pa.Array.from_buffers(pa.binary(32), self.rows, [None, digits]).cast(pa.string())

    def times(self) -> pa.Array:
        return pc.add(self.below("time", 60_000).sort(), (START + 60 * self.file) * 1000).cast(
            pa.timestamp("ms")
        )

    def address(self) -> pa.Array:
        return joined(
            "10.", self.number("network", 4), ".", self.number("subnet", 64), ".", self.number("host", 256)
        )

    def application(self) -> pa.Array:
        """Short lines, each with an id of its own."""
        event, took = self.choice("event", EVENTS), self.number("took", 900)
        user, request = self.number("user", 50_000), self.hexadecimal("request")
        return joined(event, " request_id=", request, " user=", user, " took=", took, "ms")

    def access(self) -> pa.Array:
        """A web server's lines: long, and mostly the same."""
        asked = joined('] "GET ', self.choice("path", PATHS), ' HTTP/1.1" 200 ', self.number("bytes", 20_000))
        agent = joined(' "', self.choice("agent", AGENTS), '" ')
        return joined(
            self.address(),
            " - - [",
            self.times().cast(pa.string()),
            asked,
            agent,
            self.hexadecimal("request"),
        )

    def structured(self) -> pa.Array:
        """JSON, in which about four lines in a row share a trace's id."""
        trace = self.hexadecimal("request").take(self.below("trace", self.rows // 4).sort())
        head = joined(
            '{"time":"', self.times().cast(pa.string()), '","level":"', self.choice("level", LEVELS)
        )
        body = joined(
            '","service":"', self.choice("service", SERVICES), '","msg":"', self.choice("event", EVENTS)
        )
        return joined(head, body, '","trace_id":"', trace, '","attempt":', self.number("attempt", 3), "}")

    def errors(self) -> pa.Array:
        """Plain lines without an id, and one in sixteen with an id and a stack trace."""
        plain = joined(
            self.choice("level", LEVELS), " ", self.choice("event", EVENTS), " from ", self.address()
        )
        stack = [self.choice(f"frame {depth}", FRAMES) for depth in range(8)]
        failure = joined(
            "ERROR request ", self.hexadecimal("request"), " failed: java.io.IOException", *stack
        )
        return pc.if_else(pc.equal(self.below("fails", 16), 0), failure, plain)


def joined(*parts: pa.Array | str) -> pa.Array:
    return pc.binary_join_element_wise(*parts, "")


MESSAGES = {
    "application": Columns.application,
    "access": Columns.access,
    "structured": Columns.structured,
    "errors": Columns.errors,
}
