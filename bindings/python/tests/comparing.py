"""Rows in a form that can be compared, whatever engine gave them."""

import duckdb
import pyarrow as pa


def rows(table):
    return sorted((sorted(row.items()) for row in pa.table(table).to_pylist()), key=repr)


def matching(table, where):
    """The rows that DuckDB keeps of a full scan."""
    return rows(duckdb.from_arrow(pa.table(table)).filter(where))


def assert_finds(found, whole, where):
    wanted = matching(whole, where)
    assert rows(found.to_arrow()) == wanted, where
    assert rows(found.to_duckdb()) == wanted, where
    assert rows(found.to_polars()) == wanted, where
    assert list(found.to_pandas().columns) == pa.table(whole).column_names
