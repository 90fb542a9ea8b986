"""Picks the tests that a code change can affect, and explains why.

PYTEST_DONT_REWRITE
"""

# pytest and every traced child process import this package, so it loads nothing until it is used.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from testwake._errors import (
        Error,
        FileError,
        InvalidGraphError,
        NoGraphError,
        RunnerError,
        StoreError,
        UnknownSelectionError,
        UnknownTestError,
        UsageError,
    )
    from testwake._replies import (
        Edge,
        Explanation,
        Fallback,
        GraphSize,
        OpaqueFile,
        Rule,
        Scanned,
        SelectedTest,
        Selection,
        SelectionStats,
    )
    from testwake._workspace import Workspace

    __version__: str
else:

    def __getattr__(name: str) -> object:
        if name == "__version__":
            from testwake._native import VERSION

            return VERSION
        if name not in __all__:
            raise AttributeError(f"module 'testwake' has no attribute {name!r}")
        from testwake import _errors, _replies, _workspace

        home = next(it for it in (_errors, _replies, _workspace) if hasattr(it, name))
        return getattr(home, name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]


__all__ = [
    "Edge",
    "Error",
    "Explanation",
    "Fallback",
    "FileError",
    "GraphSize",
    "InvalidGraphError",
    "NoGraphError",
    "OpaqueFile",
    "Rule",
    "RunnerError",
    "Scanned",
    "SelectedTest",
    "Selection",
    "SelectionStats",
    "StoreError",
    "UnknownSelectionError",
    "UnknownTestError",
    "UsageError",
    "Workspace",
]
