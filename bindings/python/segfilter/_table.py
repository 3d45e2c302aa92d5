"""What Delta Lake and Iceberg tables have in common: a list of live files, and columns that outlast their names.

The index knows each column by a name that never changes, and each file by the name that `file_name` makes.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Any
from urllib.parse import quote

from . import _native
from ._errors import DamagedError, InvalidError
from ._folder import NULL_PARTITION
from ._source import Candidate, Keys, Place, Request, Source, View


@dataclass(frozen=True)
class TableColumn:
    """A column, or a struct's field."""

    name: str
    """Its dotted path today."""
    stable_name: str
    """Its name in the index."""
    field_id: int | None
    stored_names: Sequence[str]
    """Its names in files that have no field ids."""
    has_fallback: bool = False
    """Whether the table may give it a value in a file that lacks it."""
    partition_key: str | None = None
    """The key under which every file's name has its value, if there is one."""
    is_stored: bool = True


def file_name(root: str, location: str, stamp: str, partitions: Mapping[str, int | str | date | None]) -> str:
    """`src/lakes/table_files.rs` describes these names, and reads them. Neither argument is percent-encoded."""
    if location.startswith(root):
        path = location[len(root) :]
    elif "://" in location:
        folder, _, name = location.rpartition("/")
        path = f"{quote(folder, safe='/:@')}/{name}"
    else:
        path = location
    folders = (
        f"{key}={NULL_PARTITION if value is None else quote(str(value), '')}/"
        for key, value in partitions.items()
    )
    return f"{''.join(folders)}{path.replace('%', '%25').replace('/', '%2F')}@{stamp}"


def without_file_scheme(location: str) -> str:
    for scheme in ("file://localhost/", "file:///", "file:/"):
        if location.startswith(scheme):
            return location[len(scheme) - 1 :]
    return location


class Snapshot(ABC):
    """One version of a table."""

    version: Hashable
    schema: Any
    columns: Sequence[TableColumn]
    locations: dict[str, str]
    """The path or URL of each live file, by its name."""
    unindexable: frozenset[str] = frozenset()
    """The names of files that are not Parquet."""

    def prepare(self, candidates: Sequence[Candidate]) -> None:
        """Fetches what reading these needs from the table object, which may have moved on by then."""

    @abstractmethod
    def read(self, candidate: Candidate) -> Iterator[Any]:
        """As `View.read`."""

    def indexable(self) -> list[str]:
        return [name for name in self.locations if name not in self.unindexable]

    def by_name(self) -> dict[str, TableColumn]:
        """By their names in lower case, less any that two share."""
        counts = Counter(column.name.lower() for column in self.columns)
        return {column.name.lower(): column for column in self.columns if counts[column.name.lower()] == 1}


class Table(Source):
    place: Place
    _indexed: Snapshot

    @abstractmethod
    def version(self) -> Hashable:
        """Changes whenever the files or the schema that the table object shows do."""

    @abstractmethod
    def snapshot(self) -> Snapshot: ...

    def view(self, index: _native.Index, last: View | None) -> View:
        if isinstance(last, TableView) and last.snapshot.version == self.version():
            return last
        return TableView(self.snapshot(), index)

    def prepare(self, request: Request) -> Request:
        if request.exclude:
            raise InvalidError("exclude is for folders: a table's files are all live")
        self._indexed = snapshot = self.snapshot()
        by_name = snapshot.by_name()

        def stable(names: Sequence[str]) -> list[str]:
            for name in names:
                if name.lower() not in by_name:
                    known = ", ".join(repr(column.name) for column in by_name.values())
                    raise InvalidError(f"the table has no column {name!r}; it has {known}")
                if not by_name[name.lower()].is_stored:
                    raise InvalidError(f"{name!r} is a partition column, which prunes without being indexed")
            return [by_name[name.lower()].stable_name for name in names]

        columns, bounds, substrings = map(stable, (request.columns, request.bounds, request.substrings))
        named = {*columns, *bounds, *substrings}
        remembered = set() if request.rebuild and named else self._remembered()
        indexed = [own for own in snapshot.columns if own.stable_name in named | remembered]
        aliases = [(own.stable_name, name) for own in indexed for name in own.stored_names]
        # Files without ids may be added later under today's names, and a new alias would mean a rebuild.
        aliases += [
            (own.stable_name, own.name)
            for own in indexed
            if not own.stored_names and own.stable_name not in remembered
        ]
        return replace(
            request,
            columns=columns,
            bounds=bounds,
            substrings=substrings,
            field_ids=[(own.stable_name, own.field_id) for own in indexed if own.field_id is not None],
            aliases=aliases,
            files=snapshot.indexable(),
        )

    def _remembered(self) -> set[str]:
        try:
            return {name for name, _, _ in _native.Index(self.place.lake).columns()}
        except (InvalidError, DamagedError):
            # There is no index yet, or the indexer will say what is wrong with it.
            return set()

    def explain(self, report: dict[str, Any]) -> dict[str, Any]:
        names = {column.stable_name.lower(): column.name for column in self._indexed.columns}
        return report | {
            "columns": [names[name.lower()] for name in report["columns"] if name.lower() in names],
            "unreadable": [(self._indexed.locations[name], cause) for name, cause in report["unreadable"]],
        }


class TableView(View):
    def __init__(self, snapshot: Snapshot, index: _native.Index) -> None:
        self.snapshot, self._index = snapshot, index.covering(snapshot.indexable())
        indexed = {name.lower(): (field_id, aliases) for name, field_id, aliases in index.columns()}
        # What each column is called in the index, and the same without those that it misreads in some files.
        self._names: dict[str, list[str]] = {}
        self._safe_names: dict[str, list[str]] = {}
        self._misread: set[str] = set()
        for name, column in snapshot.by_name().items():
            names = safe_names = [column.partition_key] if column.partition_key else []
            field_id, aliases = indexed.get(column.stable_name.lower(), (-1, []))
            if column.is_stored and field_id == column.field_id:
                misread = self._misread_files(column, aliases)
                self._misread.update(misread)
                names = [*names, column.stable_name]
                safe_names = safe_names if misread else names
            self._names.update({name: names} if names else {})
            self._safe_names.update({name: safe_names} if safe_names else {})

    def _misread_files(self, column: TableColumn, aliases: Sequence[str]) -> list[str]:
        """The files in which the table's library reads other values for a column than the index has."""
        searched = {name.lower() for name in (column.stable_name, *aliases)}
        misread = []
        for stored_name, has_ids, files in self._index.stored_as(column.stable_name):
            is_by_id = has_ids and column.field_id is not None
            if stored_name is None:
                was_searched = is_by_id or all(name.lower() in searched for name in column.stored_names)
                is_alike = was_searched and not column.has_fallback
            else:
                is_alike = is_by_id or stored_name in column.stored_names
            misread += [] if is_alike else files
        return misread

    @property
    def schema(self) -> Any:
        return self.snapshot.schema

    def prune(self, condition: str | None, keys: Keys) -> tuple[list[Candidate], list[str]]:
        found, steps = self._index.prune(condition, keys, self._names)
        if self._misread:
            cautious, _ = self._index.prune(condition, keys, self._safe_names)
            found = [file for file in found if file[0] not in self._misread]
            found += [file for file in cautious if file[0] in self._misread]
        candidates = [Candidate(*file) for file in found]
        candidates += [Candidate(name, None) for name in sorted(self.snapshot.unindexable)]
        self.snapshot.prepare(candidates)
        return candidates, [self._in_todays_names(step) for step in steps]

    def _in_todays_names(self, step: str) -> str:
        first, _, rest = step.partition(" ")
        return next((f"{name} {rest}" for name, names in self._names.items() if first in names), step)

    def full_name(self, name: str) -> str:
        return self.snapshot.locations[name]

    def read(self, candidate: Candidate) -> Iterator[Any]:
        return self.snapshot.read(candidate)
