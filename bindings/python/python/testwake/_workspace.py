"""The public entry point."""

import json
import math
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from testwake import _native
from testwake._errors import UsageError, translated
from testwake._replies import Explanation, GraphSize, Selection, build

_Path = str | os.PathLike[str]
_Semiring = Literal["boolean", "viterbi", "tropical", "cost"]
_Runner = Literal["pytest", "jest", "vitest", "node", "ctest", "meson", "bazel", "command"]
_Ordering = Literal["deterministic", "duration", "predictive"]


def _changes(files: Iterable[_Path] | None, base: str | None, head: str | None) -> object:
    if files is not None and base is not None:
        raise UsageError("give `files` or `base`, not both")
    if head is not None and base is None:
        raise UsageError("`head` needs `base`")
    if isinstance(files, (str, os.PathLike)):
        raise UsageError("`files` takes a list of paths, not one path")
    if files is not None:
        return {"files": [os.fspath(it) for it in files]}
    return "since_last_pass" if base is None else {"base": {"base": base, "head": head}}


def _text(path: _Path | None) -> str | None:
    return None if path is None else os.fspath(path)


class Workspace:
    """The project that `folder` is in. Calls release the GIL, and threads may share one."""

    def __init__(self, folder: _Path = ".") -> None:
        with translated():
            self._native = _native.Workspace(folder, discover=True)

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
        reasons: bool = False,
        save: bool = True,
        manifest: _Path | None = None,
    ) -> Selection:
        """The tests that a change can affect. The arguments are the flags of `testwake select`.

        `reasons` fills in each test's `why` and the selection's `untested`.
        """
        if budget is not None and not math.isfinite(budget):
            raise UsageError("`budget` must be a finite number of seconds")
        request = {
            "changes": _changes(files, base, head),
            "semiring": semiring,
            "ordering": ordering,
            "max_tests": max_tests,
            "budget": budget,
            "shard": shard,
            "reasons": reasons,
            "save": save,
            "manifest": _text(manifest),
        }
        with translated():
            return build(Selection, json.loads(self._native.select(json.dumps(request))))

    def explain(
        self,
        test: str,
        *,
        files: Iterable[_Path] | None = None,
        base: str | None = None,
        head: str | None = None,
        selection: str | None = None,
        manifest: _Path | None = None,
    ) -> Explanation:
        """Why `test` is or is not selected, now or in the saved `selection` (an id, or "last")."""
        request = {"changes": _changes(files, base, head), "manifest": _text(manifest)}
        subject: object = {"fresh": request}
        if selection is not None:
            if files is not None or base is not None:
                raise UsageError("a saved `selection` has its own changes; drop `files` and `base`")
            subject = {"saved": selection}
        with translated():
            return build(Explanation, json.loads(self._native.explain(test, json.dumps(subject))))

    def scan(
        self,
        *,
        runner: _Runner | None = None,
        build_dir: _Path | None = None,
        manifest: _Path | None = None,
    ) -> GraphSize:
        """Brings the graph up to date from the sources or build tree, and remembers the runner."""
        request = {"runner": runner, "build_dir": _text(build_dir), "manifest": _text(manifest)}
        with translated():
            return build(GraphSize, json.loads(self._native.scan(json.dumps(request))))

    def import_graph(self, path: _Path) -> GraphSize:
        """Replaces the imported graph with a graph file, whole or not at all."""
        with translated():
            return build(GraphSize, json.loads(self._native.import_graph(path)))
