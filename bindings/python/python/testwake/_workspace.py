"""The public entry point."""

import json
import math
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Literal, TypeVar

from testwake import _native
from testwake._errors import UsageError, translated
from testwake._replies import Explanation, GraphSize, Scanned, Selection, build

_Reply = TypeVar("_Reply")
_Path = str | os.PathLike[str]
_Semiring = Literal["boolean", "viterbi", "tropical", "cost"]
_Runner = Literal["pytest", "jest", "vitest", "node", "ctest", "meson", "bazel", "command"]
_Ordering = Literal["deterministic", "duration", "predictive"]


def _files(files: Iterable[_Path] | None) -> list[str] | None:
    if isinstance(files, (str, os.PathLike)):
        raise UsageError("`files` takes a list of paths, not one path")
    return None if files is None else [os.fspath(it) for it in files]


def _text(path: _Path | None) -> str | None:
    return None if path is None else os.fspath(path)


class Workspace:
    """The project that `folder` is in. Calls release the GIL, and threads may share one."""

    def __init__(self, folder: _Path = ".") -> None:
        with translated():
            self._native = _native.Workspace(folder)

    def __repr__(self) -> str:
        return f"Workspace({self._native.root()!r})"

    @property
    def root(self) -> Path:
        """The project's root."""
        return Path(self._native.root())

    def select(
        self,
        *,
        files: Iterable[_Path] | None = None,
        base: str | None = None,
        head: str | None = None,
        semiring: _Semiring = "boolean",
        ordering: _Ordering = "deterministic",
        max_tests: int | None = None,
        budget: float | None = None,
        shard: str | None = None,
        shard_plan: _Path | None = None,
        reasons: bool = False,
        save: bool = True,
        manifest: _Path | None = None,
        suite: str | None = None,
    ) -> Selection:
        """The tests that a change can affect. The arguments are the flags of `testwake select`.

        `reasons` fills in each test's `why` and the selection's `untested`.
        """
        if budget is not None and not math.isfinite(budget):
            raise UsageError("`budget` must be a finite number of seconds")
        request = {
            "files": _files(files),
            "base": base,
            "head": head,
            "semiring": semiring,
            "ordering": ordering,
            "max_tests": max_tests,
            "budget": budget,
            "shard": shard,
            "shard_plan": _text(shard_plan),
            "reasons": reasons,
            "save": save,
            "manifest": _text(manifest),
            "suite": suite,
        }
        return self._call("select", request, Selection)

    def explain(
        self,
        test: str,
        *,
        files: Iterable[_Path] | None = None,
        base: str | None = None,
        head: str | None = None,
        selection: str | None = None,
        manifest: _Path | None = None,
        suite: str | None = None,
    ) -> Explanation:
        """Why `test` is or is not selected, now or in the saved `selection` (an id, or "last")."""
        request = {"files": _files(files), "base": base, "head": head, "manifest": _text(manifest)}
        request |= {"test": test, "selection": selection, "suite": suite}
        return self._call("explain", request, Explanation)

    def scan(
        self,
        *,
        runner: _Runner | None = None,
        build_dir: _Path | None = None,
        manifest: _Path | None = None,
        suite: str | None = None,
    ) -> Scanned:
        """Brings the graph up to date from the sources or build tree, and remembers the runner."""
        request = {"runner": runner, "build_dir": _text(build_dir), "manifest": _text(manifest)}
        return self._call("scan", {**request, "suite": suite}, Scanned)

    def import_graph(self, graph: _Path | Mapping[str, object]) -> GraphSize:
        """Replaces the imported graph, whole or not at all, with a graph file or its content."""
        if isinstance(graph, Mapping):
            return self._call("import", dict(graph), GraphSize)
        with translated():
            return build(GraphSize, json.loads(self._native.import_graph(graph)))

    def _call(self, name: str, request: object, kind: type[_Reply]) -> _Reply:
        with translated():
            return build(kind, json.loads(self._native.call(name, json.dumps(request))))
