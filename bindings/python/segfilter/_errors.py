"""The package's exceptions. An engine's own errors pass through as they are."""

from importlib import import_module
from typing import Any


class Error(Exception):
    """The base of all the others."""


class InvalidError(Error, ValueError):
    """An argument makes no sense, or is past a limit."""


class KeyTypeError(Error, TypeError):
    """A key is not of the type that the filter or the column has."""


class DamagedError(Error):
    """A filter or an index is cut short, fails a checksum, or is none at all."""


class StorageError(Error, OSError):
    """The file system or the object store refused."""


class UnsupportedError(Error):
    """This version cannot give a right answer for the file or the table."""


class ConflictError(Error):
    """Other writers kept coming first. Try again."""


class MissingEngineError(Error, ImportError):
    """An optional package is not installed. `name` is its name."""


def need(module: str, purpose: str) -> Any:
    """Imports a module of an optional package."""
    package = module.partition(".")[0]
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] != package:
            raise
        raise MissingEngineError(f"{purpose} needs {package}: pip install {package}", name=package) from None
