"""What folders and tables have in common."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

from . import _native

Path: TypeAlias = str | os.PathLike[str]
Keys: TypeAlias = Sequence[tuple[str, Any]]


@dataclass(frozen=True)
class Request:
    """What to index. The last three fields are a table's."""

    columns: Sequence[str] = ()
    bounds: Sequence[str] = ()
    substrings: Sequence[str] = ()
    exclude: Sequence[str] = ()
    false_candidates: float | None = None
    memory: int | None = None
    threads: int | None = None
    rebuild: bool = False
    field_ids: Sequence[tuple[str, int]] = ()
    aliases: Sequence[tuple[str, str]] = ()
    files: Sequence[str] | None = None


@dataclass
class Place:
    """Where the data and its index are. It can be pickled and inherited, as connections cannot."""

    data: Path
    index: Path | None
    options: dict[str, str] = field(repr=False)
    is_table: bool
    _lakes: dict[int, _native.Lake] = field(default_factory=dict, repr=False)

    @property
    def lake(self) -> _native.Lake:
        """This process's own. A parent's is kept, since closing it here could disturb its connections."""
        if os.getpid() not in self._lakes:
            self._lakes[os.getpid()] = _native.Lake(self.data, self.index, self.options, self.is_table)
        return self._lakes[os.getpid()]

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process may have another working directory."""
        index = self.index and (self.index if is_url(self.index) else os.path.abspath(self.index))
        return Place, (self.lake.local_root or self.data, index, self.options, self.is_table)


def is_url(location: Path) -> bool:
    return "://" in os.fspath(location) or os.fspath(location).startswith("file:/")


class Candidate(NamedTuple):
    """A file to read, by the name that the index knows it by. Without `row_groups`, all of it is read."""

    name: str
    row_groups: list[int] | None


class View(ABC):
    """A source's files at one moment, and what the index knows of them."""

    @property
    @abstractmethod
    def schema(self) -> Any:
        """The Arrow schema of a full scan."""

    @abstractmethod
    def prune(self, condition: str | None, keys: Keys) -> tuple[list[Candidate], list[str]]:
        """The candidates, and what each comparison achieved."""

    @abstractmethod
    def full_name(self, name: str) -> str:
        """A file's path or URL."""

    @abstractmethod
    def read(self, candidate: Candidate) -> Iterator[Any]:
        """A candidate's live rows, as Arrow tables of `schema`."""


class Source(ABC):
    """A folder or a table."""

    place: Place

    def prepare(self, request: Request) -> Request:
        """Puts a request in the index's own terms."""
        return request

    def explain(self, report: dict[str, Any]) -> dict[str, Any]:
        """Puts the indexer's report in the user's terms."""
        return report

    @abstractmethod
    def view(self, index: _native.Index, last: View | None) -> View:
        """The files that it has now. That may be `last`, a view through the same index."""
