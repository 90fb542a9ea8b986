"""Starts and stops tracing, and notes which code runs."""

from __future__ import annotations

import sys
from os import getpid

from testwake import _native
from testwake._trace.places import LOOSE, MACHINERY, PROJECT, STANDARD, Places

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import CodeType, FrameType
    from typing import Any

    from testwake._trace.watching import Watching

    #: A kind, then its details, as the core's `Item` and `Scope` have them.
    Item = tuple[Any, ...]
    Watches = dict[str, dict[int, tuple[str, str]]]

#: The tracer itself failed.
_LOST = ("lost",)
#: Another profiler has taken the hook, so calls go unseen.
_UNSEEN_CODE = ("escaped", "code")

#: The ids that debuggers, coverage and optimisers do not claim, and then the profilers'.
_TOOL_IDS = (4, 3, 2)


def _is_top_level_class(frame: FrameType) -> bool:
    """A test class's body is traced line by line, so each test has only its own parameters."""
    is_function = frame.f_code.co_flags & 1
    return not is_function and bool(frame.f_back and frame.f_back.f_code.co_name == "<module>")


class Tracer:
    """Credits items to scopes or, in a child process, hands each one to `sink` once."""

    def __init__(self, places: Places, watches: Watches) -> None:
        self.places = places
        self.sink: Callable[[Item], None] | None = None
        #: The native side knows the first item as its own failure.
        self.items: dict[Item, int] = {_LOST: 0}
        self.scopes: dict[Item, int] = {}
        #: Items for scopes that were not open when they were used.
        self.credits: dict[Item, set[int]] = {}
        #: The files that were run as code though they are not Python sources.
        self.templates: set[str] = set()
        self.observers: dict[str, Callable[..., None]] = {}
        self.watching: Watching | None = None
        #: What Python did with files: the scope, the path, and whether that was opened.
        self.seen: set[tuple[int, str, bool]] = set()
        self._monitoring: Any = getattr(sys, "monitoring", None)
        self.native = _native.Tracer(self._classify, self._monitoring and self._monitoring.DISABLE)
        self._watches = watches
        self._tool = 0
        self._undo: list[Callable[[], object]] = []

    def start(self) -> None:
        if self._monitoring:
            self._monitor()
        else:
            self._profile()
        sys.addaudithook(_native.Auditor(self.native, self.observers).hear)

    def stop(self) -> None:
        self.observers.clear()
        while self._undo:
            self._undo.pop()()

    def divert(self, sink: Callable[[Item], None]) -> None:
        """From now on, hands items to `sink`, whether or not they were seen before."""
        self.sink = sink
        self.items = {}
        self.native.forget()

    def number(self, item: Item) -> int:
        number = self.items.get(item)
        if number is None:
            number = self.items[item] = len(self.items)
            if self.sink:
                self.sink(item)
        return number

    def note(self, *item: object) -> None:
        self.native.note(self.number(item))

    def credit(self, scope: Item, *item: object) -> None:
        self.credits.setdefault(scope, set()).add(self.number(item))

    def account_for(self, path: str, *, opened: bool) -> None:
        """Says that a use of a path, which the process watcher also sees, is not native code's."""
        if path.startswith(self.places.unwatched) or "__pycache__" in path:
            return
        if self.sink:
            self.number(("seen", getpid(), path, opened))
        elif self.watching:
            self.seen.add((self.native.scope(), path, opened))

    def enter(self, scope: Item, *, apart: bool = True) -> int:
        number = self.scopes.setdefault(scope, len(self.scopes))
        self.native.enter(number, apart)
        if self.watching and apart:
            self.watching.mark()
        return number

    def leave(self, number: int, *, keep: bool = True) -> None:
        self.native.leave(number, keep)
        if self.watching:
            self.watching.mark()

    def replace(self, holder: object, name: str, value: object) -> None:
        """Sets an attribute until tracing stops."""
        original = getattr(holder, name)
        setattr(holder, name, value)

        def undo() -> None:
            if getattr(holder, name) is value:
                setattr(holder, name, original)

        self._undo.append(undo)

    def hook(
        self, holder: object, name: str, before: Callable[..., Callable[[], object] | None]
    ) -> object:
        """Has `before` see each call of a function, if the function exists."""
        original = getattr(holder, name, None)
        if original is None:
            return None
        hook = _native.Hook(self.native, original, before)
        self.replace(holder, name, hook)
        return hook

    def rearm(self) -> None:
        """Takes the profile hook back if another profiler has dropped it."""
        if self._monitoring or sys.getprofile() is self.native:
            return
        if sys.getprofile() is None:
            self.native.profile()
        else:
            self.note(*_UNSEEN_CODE)

    def _monitor(self) -> None:
        monitoring, events = self._monitoring, self._monitoring.events
        free = [tool for tool in _TOOL_IDS if monitoring.get_tool(tool) is None]
        if not free:
            raise RuntimeError("other tools hold every id of sys.monitoring")
        tool = self._tool = free[0]
        monitoring.use_tool_id(tool, "testwake")
        self._undo.append(lambda: monitoring.free_tool_id(tool))
        for event, callback in [
            (events.PY_START, self.native.on_start),
            (events.PY_RESUME, self.native.on_start),
            (events.PY_THROW, self.native.on_throw),
            (events.PY_RETURN, self.native.on_end),
            (events.PY_YIELD, self.native.on_end),
            (events.PY_UNWIND, self.native.on_end),
        ]:
            monitoring.register_callback(tool, event, callback)
        # An earlier run in this process has switched off the code that was not its own.
        if getattr(sys, "_testwake_traced", False):
            monitoring.restart_events()
        sys._testwake_traced = True  # type: ignore[attr-defined]
        everywhere = events.PY_START | events.PY_RESUME | events.PY_THROW | events.PY_UNWIND
        monitoring.set_events(tool, everywhere)
        self._undo.append(lambda: monitoring.set_events(tool, 0))

    def _profile(self) -> None:
        import threading

        previous, for_threads = sys.getprofile(), threading.getprofile()
        threading.setprofile(self.native)
        self.native.profile()
        self._undo += [lambda: sys.setprofile(previous), lambda: threading.setprofile(for_threads)]
        self.observers["sys.setprofile"] = self._on_setprofile

    def _on_setprofile(self) -> None:
        if sys.getprofile() is self.native:
            self.note(*_UNSEEN_CODE)

    def _classify(self, code: CodeType, frame: FrameType) -> tuple[int, str, str] | None:
        kind, path = self.places.owner(frame)
        is_module = code.co_name == "<module>"
        if kind == LOOSE and path and is_module and self.places.is_reported(path):
            self.note("read", self.places.name(path))
        if kind != PROJECT:
            return None
        name, role, holder = self.places.name(path), "plain", ""
        if not name.endswith(".py"):
            self.templates.add(name)
            item = self.number(("read", name))
        elif is_module:
            if not self._on_module(name, frame):
                return None
            item, role = self.number(("code", name, 0, False)), "module"
        else:
            anonymous = code.co_name.startswith("<")
            item = self.number(("code", name, code.co_firstlineno, anonymous))
            if code.co_name.startswith("Test") and _is_top_level_class(frame):
                role = "module"
            elif not anonymous:
                role, holder = self._watches.get(name, {}).get(code.co_firstlineno, (role, holder))
        if self.sink:
            return None
        if role != "plain" and self._monitoring:
            events = self._monitoring.events
            self._monitoring.set_local_events(self._tool, code, events.PY_RETURN | events.PY_YIELD)
        return item, role, holder

    def _on_module(self, name: str, frame: FrameType) -> bool:
        """Notes how a module came to run; true if its statements are to be told apart."""
        is_main = frame.f_globals.get("__name__") == "__main__"
        outer = frame.f_back
        while outer and outer.f_code.co_name != "_find_and_load":
            if self.places.owner(outer) not in ((STANDARD, ""), (MACHINERY, "importlib")):
                break
            outer = outer.f_back
        by_hand = outer is not None and self.places.owner(outer)[0] != MACHINERY
        if by_hand:
            self.note("namespace", name)
        if by_hand or is_main or self.sink:
            self.note("program", name, is_main)
        return not is_main and not self.sink
