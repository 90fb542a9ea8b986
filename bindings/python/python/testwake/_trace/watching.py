"""Tells the process watcher what the tracer knows, so that the core can say whose each event is."""

from __future__ import annotations

import json
import os
import sys
from glob import escape, glob
from os import fstat
from typing import TYPE_CHECKING

from testwake import _native
from testwake._trace.places import MACHINERY

if TYPE_CHECKING:
    from socket import socket

    from testwake._trace.places import Places
    from testwake._trace.tracer import Item, Tracer

#: What `readline`, which pytest imports, and the C library's lookup of users ask for.
_OF_THE_MACHINE = ("~/.inputrc", "~/.editrc", "~/.terminfo", "/var/run")


def request(places: Places) -> str:
    """The core's `WatchRequest`."""
    ignore = [*places.unwatched, os.path.join(sys.prefix, "pyvenv.cfg")]
    ignore += map(os.path.expanduser, _OF_THE_MACHINE)
    for program in (sys.executable, os.path.realpath(sys.executable)):
        ignore += glob(os.path.join(escape(os.path.dirname(program)), "python*"))
    ignore += [os.path.realpath(path) for path in ignore]
    return json.dumps({"ignore": ignore, "warns_of_threads": sys.version_info >= (3, 12)})


def _identity(descriptor: int) -> int | None:
    try:
        return fstat(descriptor).st_ino
    except OSError:
        return None


class Watching:
    """Each program and connection is an item, which the core replaces with what that one used."""

    def __init__(self, watcher: _native.Watcher, tracer: Tracer) -> None:
        self._watcher = watcher
        self._tracer = tracer
        self._pid = os.getpid()
        self._marked: tuple[int, int | None, bool] | None = None
        #: The items that a test started and may have left running, with each connection's socket.
        self._programs: set[int] = set()
        self._connections: dict[int, tuple[int, int | None]] = {}
        self._in_test: int | None = None

    def install(self) -> None:
        self._watcher.overlook(self._tracer.native)
        self._tracer.observers["socket.connect"] = self._on_connect
        finders = sys.modules["_frozen_importlib_external"]
        self._tracer.replace(finders, "_path_stat", _native.ImportStat(finders._path_stat, fstat))
        self._tracer.watching = self
        self.mark()

    def mark(self, item: int | None = None, *, is_program: bool = False) -> None:
        mark = self._tracer.native.scope(), item, is_program
        # A forked child stays with the item under which it was started.
        if mark != self._marked and not self._tracer.sink:
            self._marked = mark
            self._watcher.mark(*mark)

    def pause(self) -> None:
        """Until the next mark, what happens is testwake's own doing."""
        self._marked = None
        self._watcher.pause()

    def begin_test(self, scope: int) -> None:
        """A server or connection that an earlier test left open may serve this one."""
        if self._programs or self._connections:
            self._tracer.native.observe(self._keep_lingering)
        for item in (*self._programs, *self._connections):
            self._tracer.native.note(item)
        self._in_test = scope

    def _keep_lingering(self) -> None:
        self._programs = self._programs and self._watcher.running(self._programs)
        self._connections = {
            item: (descriptor, identity)
            for item, (descriptor, identity) in self._connections.items()
            if _identity(descriptor) == identity
        }

    def before_program(self, *, is_input: bool) -> None:
        """Call `mark` once it has started."""
        item = self._new_item(is_program=True, is_input=is_input)
        if item is not None:
            self._programs.add(item)

    def _on_connect(self, connection: socket, *_: object) -> None:
        is_input = self._tracer.places.caller(sys._getframe().f_back)[0] != MACHINERY
        item, descriptor = self._new_item(is_program=False, is_input=is_input), connection.fileno()
        if item is not None and descriptor >= 0:
            self._connections[item] = descriptor, _identity(descriptor)

    def _new_item(self, *, is_program: bool, is_input: bool) -> int | None:
        """Gives the item if it is a test's own, since shared work has its users already."""
        tracer = self._tracer
        if tracer.sink:
            return None
        item = tracer.number(("watched", len(tracer.items)))
        self.mark(item, is_program=is_program)
        if not is_input:
            return None
        tracer.native.note(item)
        return item if tracer.native.scope() == self._in_test else None

    def complete(
        self, report: dict[str, object], scopes: list[object], *, has_workers: bool
    ) -> dict[str, object]:
        """Adds what was watched to the tracer's report."""
        of_children = [item[1:] for item in self._tracer.items if item[0] == "seen"]
        seen: list[Item] = [(self._pid, *use) for use in self._tracer.seen]
        seen += [(pid, None, path, opened) for pid, path, opened in of_children]
        account = {
            "scopes": scopes,
            "seen": [(pid, scope, _text(path), opened) for pid, scope, path, opened in seen],
            "scratch": list(map(_text, self._tracer.places.scratch)),
            "has_workers": has_workers,
        }
        return dict(json.loads(self._watcher.complete(json.dumps(report), json.dumps(account))))


def _text(path: str) -> str:
    return path.encode(errors="replace").decode()
