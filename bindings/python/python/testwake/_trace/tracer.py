"""Starts and stops tracing, and notes which code runs."""

from __future__ import annotations

import sys
from os import getpid

from testwake import _native
from testwake._trace.places import LIBRARY, LOOSE, MACHINERY, PROJECT, STANDARD, Places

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

#: The ids that nothing claims, and then the optimisers' and the profilers'.
_TOOL_IDS = (4, 3, 5, 2)
#: What the native side calls the code that is not the project's.
_FOREIGN_ROLES = {LIBRARY: "library", STANDARD: "standard", MACHINERY: "boundary"}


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
        #: The code that a cache in native code wraps, by identity.
        self.memoized: dict[int, CodeType] = {}
        #: The items of the project's code that such a cache, or a descriptor, may keep results of.
        self.cached: set[int | None] = set()
        #: The functions of packages that open a scope, so that their callers guard nothing in it.
        self.boundaries: list[CodeType] = []
        self.observers: dict[str, Callable[..., None]] = {}
        self.watching: Watching | None = None
        #: What Python did with files: the scope, the path, and whether that was opened.
        self.seen: set[tuple[int, str, bool]] = set()
        self._monitoring: Any = getattr(sys, "monitoring", None)
        self.native = _native.Tracer(self._classify, self._monitoring and self._monitoring.DISABLE)
        self._watches = watches
        self._undo: list[Callable[[], object]] = []

    def start(self) -> None:
        if self._monitoring:
            self._monitor()
        else:
            self._profile()
        _native.Auditor(self.native, self.observers).listen()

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

    def note_file(self, frame: FrameType | None, *item: object) -> None:
        """Notes a file that `frame` reads, which any call that led there may keep."""
        if self.sink:
            self.number(item)
        else:
            self.native.note_file(self.number(item), frame)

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

    def on_stop(self, undo: Callable[[], object]) -> None:
        self._undo.append(undo)

    def replace(self, holder: object, name: str, value: object) -> None:
        """Sets an attribute until tracing stops."""
        original = getattr(holder, name)
        setattr(holder, name, value)

        def undo() -> None:
            if getattr(holder, name) is value:
                setattr(holder, name, original)

        self._undo.append(undo)

    def hook(
        self, holder: object, name: str, before: Callable[..., Callable[[Any], object] | None]
    ) -> object:
        """Has `before` see each call of a function, if the function exists."""
        original = getattr(holder, name, None)
        if original is None:
            return None
        home = f"{holder.__name__}:{name}" if isinstance(holder, type(sys)) else None
        hook = _native.Hook(self.native, original, before, home)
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
        if len(free) < 2:
            raise RuntimeError("other tools hold the ids of sys.monitoring, and two are needed")
        # One tool meets each code object once. The other follows the code that is of interest.
        finder, follower = free[:2]
        native = self.native
        for tool, event, callback in [
            (finder, events.PY_START, native.on_new),
            (finder, events.PY_RESUME, native.on_new),
            (follower, events.PY_START, native.on_start),
            (follower, events.PY_RESUME, native.on_start),
            (follower, events.CALL, native.on_call),
            (follower, events.PY_THROW, native.on_throw),
            (follower, events.PY_RETURN, native.on_return),
            (follower, events.PY_YIELD, native.on_yield),
            (follower, events.PY_UNWIND, native.on_unwind),
        ]:
            if monitoring.get_tool(tool) is None:
                monitoring.use_tool_id(tool, "testwake")
            monitoring.register_callback(tool, event, callback)

        def release() -> None:
            native.disarm()
            for tool in (finder, follower):
                monitoring.set_events(tool, 0)
                monitoring.free_tool_id(tool)

        self._undo.append(release)
        # An earlier run in this process has switched off the code that it met.
        if getattr(sys, "_testwake_traced", False):
            monitoring.restart_events()
        sys._testwake_traced = True  # type: ignore[attr-defined]
        starts = events.PY_START | events.PY_RESUME
        whole = starts | events.PY_RETURN | events.PY_YIELD
        native.monitor((monitoring.set_local_events, follower, whole, events.CALL), self.places.own)
        monitoring.set_events(follower, events.PY_THROW | events.PY_UNWIND)
        monitoring.set_events(finder, starts)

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
            kind = MACHINERY if code in self.boundaries else kind
            is_own = code.co_filename.startswith(self.places.own)
            is_followed = kind in _FOREIGN_ROLES and not is_own and not self.sink
            return (0, _FOREIGN_ROLES[kind], "") if is_followed else None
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
            elif cache := self._cache_around(code, frame):
                self.cached.add(item)
                role, holder = cache
            elif not anonymous:
                role, holder = self._watches.get(name, {}).get(code.co_firstlineno, (role, holder))
        return None if self.sink else (item, role, holder)

    def _cache_around(self, code: CodeType, frame: FrameType) -> tuple[str, str] | None:
        """The role and holder of a function whose result a later use may get with no call."""
        # The interpreter evaluates lazy annotations once.
        if id(code) in self.memoized or code.co_name == "__annotate__":
            return "memoized", ""
        if frame.f_back and frame.f_back.f_code.co_name == "__get__":
            return ("kept", code.co_varnames[0]) if code.co_argcount else ("memoized", "")
        return None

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
