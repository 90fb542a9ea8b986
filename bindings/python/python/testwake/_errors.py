"""The exceptions of the public API."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from testwake import _native


class Error(Exception):
    """The base of every testwake error."""


class UsageError(Error, ValueError):
    """The arguments contradict each other, or one is out of range."""


class InvalidGraphError(Error, ValueError):
    """A graph file is malformed. The previous import stays."""


class NoGraphError(Error):
    """Nothing has been recorded, scanned or imported yet."""


class UnknownTestError(Error, LookupError):
    """No test has this id. `near` holds the ids that resemble it."""

    near: Sequence[str] = ()


class UnknownSelectionError(Error, LookupError):
    """No saved selection has this id."""


class StoreError(Error):
    """The store cannot be read or written."""


class FileError(Error):
    """Another file cannot be read or written."""


class RunnerError(Error):
    """A runner or build tool cannot be started, or its files cannot be understood."""


_BY_CODE: dict[str, type[Error]] = {
    "usage": UsageError,
    "invalid_graph": InvalidGraphError,
    "no_graph": NoGraphError,
    "unknown_test": UnknownTestError,
    "unknown_selection": UnknownSelectionError,
    "runner": RunnerError,
    "store": StoreError,
    "io": FileError,
}


@contextmanager
def translated() -> Iterator[None]:
    """Raises the core's failures as the classes above."""
    try:
        yield
    except _native.Failure as failure:
        code, message, near = failure.args
        error = _BY_CODE.get(code, Error)(message)
        if isinstance(error, UnknownTestError):
            error.near = tuple(near)
        raise error from None
