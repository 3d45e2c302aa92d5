"""Filters, and indexed lookups on Parquet folders, Delta Lake tables and Iceberg tables.

A filter answers "absent", which is certain, or "maybe". A scan returns exactly the rows of a full scan.
"""

from ._errors import (
    ConflictError,
    DamagedError,
    Error,
    InvalidError,
    KeyTypeError,
    MissingEngineError,
    StorageError,
    UnsupportedError,
)
from ._index import Index, IndexReport, index, scan
from ._native import Bloom, Filter, ScalableBloom, __version__
from ._scan import Scan

__all__ = [
    "Bloom",
    "ConflictError",
    "DamagedError",
    "Error",
    "Filter",
    "Index",
    "IndexReport",
    "InvalidError",
    "KeyTypeError",
    "MissingEngineError",
    "ScalableBloom",
    "Scan",
    "StorageError",
    "UnsupportedError",
    "__version__",
    "index",
    "scan",
]
