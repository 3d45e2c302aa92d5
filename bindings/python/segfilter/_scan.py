"""The result of a lookup, and the ways to read it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from . import _duckdb, _spark
from ._errors import InvalidError, need
from ._folder import FolderView
from ._parameters import Dialect, Parameters, bind
from ._source import Candidate, View

if TYPE_CHECKING:
    from ._keys import KeySet


class Scan:
    """The files that may hold a lookup's rows. Each `to_…` method reads them, and returns the rows that match."""

    def __init__(
        self, view: View, where: str | None, parameters: Parameters | None, keys: Mapping[str, Any] | None
    ) -> None:
        if where is None and parameters:
            raise InvalidError("there are parameters, but no condition")
        self._view = view
        # Parameters are written out now, as the caller may change their list later.
        dialects: tuple[Dialect, ...] = ("duckdb", "polars", "spark")
        self._where = {} if where is None else {own: bind(where, parameters, own) for own in dialects}
        self._keys: list[KeySet] = []
        if keys:
            need("pyarrow", "keys=")
            from ._keys import key_set

            self._keys = [key_set(view.schema, name, values) for name, values in keys.items()]
        self._candidates, self._steps = view.prune(
            self._where.get("duckdb"), [column for own in self._keys for column in own.for_the_index()]
        )

    @property
    def files(self) -> list[str]:
        """The candidates' paths or URLs. A table's may also hold deleted rows."""
        return list(self.row_groups)

    @property
    def row_groups(self) -> dict[str, list[int] | None]:
        """For each candidate, the row groups that may match. None is all of them."""
        return {self._view.full_name(file.name): file.row_groups for file in self._candidates}

    def explain(self) -> str:
        """What each comparison achieved, or why it could not use the index."""
        return "\n".join(self._steps)

    def to_arrow(self) -> Any:
        """A `pyarrow.Table`. The condition is read as DuckDB reads it."""
        return self._through_arrow(self._view, "to_arrow()")

    def to_pandas(self) -> Any:
        """A `pandas.DataFrame` of what `to_arrow` returns."""
        need("pandas", "to_pandas()")
        return self._through_arrow(self._view, "to_pandas()").to_pandas()

    def to_polars(self) -> Any:
        """A `polars.DataFrame`. The condition is read by Polars."""
        pl = need("polars", "to_polars()")
        from . import _polars

        view = self._view.with_hidden() if isinstance(self._view, FolderView) else self._view
        matches = pl.sql_expr(self._where["polars"]) if self._where else pl.lit(True)
        if isinstance(view, FolderView) and view.root and _polars.can_read(view):
            return _polars.read_folder(view, self._candidates_in(view), self._keys).filter(matches).collect()

        def mask(table: Any) -> Any:
            return pl.from_arrow(table).with_columns(matches.alias("matches"))["matches"].to_arrow()

        return pl.from_arrow(self._through_arrow(view, "to_polars() on a table or a URL", [mask])).filter(
            matches
        )

    def to_duckdb(self, connection: Any = None) -> Any:
        """A DuckDB relation, on `connection` or else on DuckDB's default one. The condition is read by DuckDB."""
        database = need("duckdb", "to_duckdb()").default_connection() if connection is None else connection
        view = self._view.with_hidden() if isinstance(self._view, FolderView) else self._view
        if isinstance(view, FolderView) and view.root and view.samples:
            rows = _duckdb.read_folder(database, view, self._candidates_in(view), self._keys)
        else:
            # The connection's own settings, such as its time zone, decide what the condition means.
            rows = database.from_arrow(self._through_arrow(view, "to_duckdb() on a table or a URL", []))
        return rows.filter(f"({self._where['duckdb']}\n)") if self._where else rows

    def to_spark(self, session: Any) -> Any:
        """A Spark DataFrame. The condition is read by Spark."""
        view = self._view
        if isinstance(view, FolderView) and view.root and view.samples:
            rows = _spark.read_folder(session, view, self._candidates_in(view), self._keys)
        else:
            rows = session.createDataFrame(
                self._through_arrow(view, "to_spark() on a table or a URL", [], "spark")
            )
        return rows.where(self._where["spark"]) if self._where else rows

    def _candidates_in(self, view: View) -> list[Candidate]:
        return [
            file for file in self._candidates if not isinstance(view, FolderView) or view.reads(file.name)
        ]

    def _through_arrow(
        self,
        view: View,
        purpose: str,
        otherwise: list[Callable[[Any], Any]] | None = None,
        dialect: Dialect = "duckdb",
    ) -> Any:
        """The rows that have the keys and match the condition. If that is not plain, `otherwise` takes its place."""
        pa = need("pyarrow", purpose)
        from ._rows import duckdb_mask, is_in, plain_mask, read_rows

        if not view.schema.names:
            return pa.table({})
        masks = [is_in(*keys) for keys in self._keys]
        if condition := self._where.get(dialect):
            # Spark has its own meaning for quotes and backslashes.
            plain = (
                None
                if dialect == "spark" and any(mark in condition for mark in ('"', "\\", "''", "$"))
                else plain_mask(view.schema, condition)
            )
            if plain:
                masks.append(plain)
            else:
                masks += [duckdb_mask(view.schema, condition)] if otherwise is None else otherwise
        return read_rows(view, self._candidates_in(view), masks)

    def __repr__(self) -> str:
        return f"<segfilter.Scan: {len(self._candidates)} files>"
