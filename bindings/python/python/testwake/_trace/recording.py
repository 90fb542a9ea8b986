"""All of tracing in the process that runs the tests, and its report."""

from __future__ import annotations

import gc
import os
import shutil
import sys
import tempfile
from datetime import date
from enum import EnumMeta
from pathlib import Path
from typing import TYPE_CHECKING
from uuid import UUID

from testwake._trace.caches import Caches
from testwake._trace.children import Children, read_log
from testwake._trace.imports import Imports
from testwake._trace.inputs import Inputs
from testwake._trace.places import Places
from testwake._trace.reflection import Reflection
from testwake._trace.tracer import Tracer
from testwake._trace.watching import Watching

if TYPE_CHECKING:
    from types import CodeType

    from testwake import _native
    from testwake._trace.tracer import Item, Watches

#: Items that describe the run, and that no scope depends on.
_REMARKS = ("found", "process", "child", "seen", "watched")


def _encode(item: Item) -> object:
    """An item or a scope as the core's JSON has it."""
    kind, *details = item
    if kind == "scope":
        return {kind: _encode(details[0])}
    if not details:
        return kind
    return {kind: details[0] if len(details) == 1 else details}


def _is_running(log: str) -> bool:
    for item in read_log(log):
        if item[0] == "process":
            try:
                os.kill(item[1], 0)
            except OSError:
                return False
            return True
    return False


class Recording:
    def __init__(self, root: str, watches: Watches) -> None:
        self.tracer = Tracer(Places(root, in_child=False), watches)
        self._inputs = Inputs(self.tracer)
        self._imports = Imports(self.tracer)
        self._children = Children(self.tracer, self._inputs, self._log_folder)
        self.caches = Caches(self.tracer)
        self._folder: str | None = None
        self._lingering: list[str] = []

    def start(self, watcher: _native.Watcher | None) -> None:
        if watcher:
            watcher.pause()
        self.tracer.enter(("session",))
        try:
            self._imports.note_loaded()
            self.tracer.native.set_value_classes([int, date, UUID, type(Path())], EnumMeta)
            reflection = Reflection(self.tracer)
            for part in (self._inputs, self._imports, self._children, self.caches, reflection):
                part.install()
            self.tracer.start()
            if watcher:
                Watching(watcher, self.tracer).install()
        except BaseException:
            self.tracer.stop()
            raise

    def stop(self) -> None:
        self.tracer.stop()
        self.tracer.native.finish()
        self.tracer.watching = None
        if self._folder:
            shutil.rmtree(self._folder, ignore_errors=True)

    def note_served_children(self) -> None:
        """What a fork server has started since the last call was for the scope now ending."""
        if self._folder and "multiprocessing.forkserver" in sys.modules:
            self.tracer.native.observe(self._children.adopt_served)

    def note_lingering_children(self, test: int) -> None:
        """A pool, server or subinterpreter from an earlier test may serve the test now ending."""
        self.note_served_children()
        self._children.note_other_interpreters()
        for log in self._lingering:
            self.tracer.note("child", log)
        new = [log for log, scope in self._children.started if scope == test]
        self._children.started.clear()
        if new or self._lingering:
            self.tracer.native.observe(lambda: self._keep_running(new))

    def _keep_running(self, new: list[str]) -> None:
        self._lingering = list(filter(_is_running, self._lingering + new))

    def count_survivors(self) -> None:
        """Objects that are alive now have outlived the tests that cached results on them."""
        if self.tracer.native.survivors(count=False):
            gc.collect()
            self.tracer.native.survivors(count=True)

    def report(self, rest: dict[str, object], *, has_workers: bool) -> dict[str, object]:
        """Stops, and gives the core's `Report`, of which `rest` is pytest's part."""
        watching, self.tracer.watching = self.tracer.watching, None
        if watching:
            watching.pause()
        report = self._traced() | rest | {"watched": False, "disturbed": []}
        if watching is None:
            return report
        scopes = list(map(_encode, self.tracer.scopes))
        return watching.complete(report, scopes, has_workers=has_workers)

    def _traced(self) -> dict[str, object]:
        tracer = self.tracer
        self._inputs.credit_runner_reads()
        self.count_survivors()
        self.caches.find_native_holders()
        tracer.stop()
        accounts = tracer.native.finish()
        items, scopes = list(tracer.items), list(tracer.scopes)

        def scope_of(kind: str, first: int, second: int) -> Item:
            if kind == "scope":
                return scopes[first]
            if kind == "first_call":
                return kind, *self._name_of(tracer.native.code_of_work(first)), first
            if items[first][0] != "code":
                return ("session",)
            if kind == "state" and first in tracer.cached:
                kind = "cached"
            _, path, line, _ = items[first]
            if kind == "held":
                return kind, path, line, "::".join(scopes[second][1:]) or "start-up"
            return kind, path, second if kind == "statement" else line

        shared = {key for _, _, others in accounts for key in others}
        numbers_of = {key: tracer.number(("scope", scope_of(*key))) for key in sorted(shared)}
        used = [
            (scope_of(*key), plain + [numbers_of[other] for other in others])
            for key, plain, others in accounts
        ]
        # A template that is compiled is seen each time that it runs, so it needs no keeper.
        compiled = {tracer.items.get(("read", name)) for name in tracer.templates}
        used += [(scope, list(numbers - compiled)) for scope, numbers in tracer.credits.items()]
        logs = {n: it[1] for n, it in enumerate(items) if it[0] == "child"}
        inherited = {n: [tracer.number(it) for it in read_log(log)] for n, log in logs.items()}
        for _, numbers in used if inherited else ():
            numbers += [it for child in inherited.keys() & numbers for it in inherited[child]]

        items = list(tracer.items)
        return {
            "items": ["remark" if it[0] in _REMARKS else _encode(it) for it in items],
            "scopes": [(_encode(scope), numbers) for scope, numbers in used],
            "found_path": [it[1] for it in items if it[0] == "found"],
        }

    def _name_of(self, code: CodeType) -> tuple[str, str]:
        """The project's file that a function is in, if any, and how to name the function."""
        source = self.tracer.places.source_of(code)
        place = source or code.co_filename.rpartition(f"-packages{os.sep}")[2]
        if os.path.isabs(place):
            place = os.path.basename(place)
        return source or "", f"{getattr(code, 'co_qualname', code.co_name)} in {place}"

    def _log_folder(self) -> str:
        if self._folder is None:
            # Its name tells a child whether this process is its parent.
            self._folder = tempfile.mkdtemp(prefix="testwake-", suffix=f"-of-{os.getpid()}")
            self.tracer.places.scratch += (self._folder,)
        return self._folder
