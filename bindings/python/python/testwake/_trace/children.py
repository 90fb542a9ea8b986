"""Traces the Python processes that a test starts, and leaves any other program to the watcher.

Each child gets a log of its own, through a variable that it removes again, and appends every item
as it first uses it. So a child that is killed has lost nothing, and one that never wrote its first
line was not traced.
"""

from __future__ import annotations

import marshal
import os
import sys

from testwake._trace.places import LIBRARY, MACHINERY, STANDARD

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence
    from types import FrameType
    from typing import Any

    from testwake._trace.inputs import Inputs
    from testwake._trace.tracer import Item, Tracer

VARIABLE = "TESTWAKE_TRACE"

#: Starts the name of the log of a fork server's child.
_SERVED = "served-"
_UNSEEN_CHILD = ("escaped", "children")

#: Programs that read no file but those that their arguments name.
_FILTERS = frozenset(
    [
        "cat",
        "echo",
        "false",
        "head",
        "less",
        "more",
        "sleep",
        "sort",
        "tail",
        "tee",
        "true",
        "uname",
        "wc",
    ]
)
#: Modules of the standard library that run programs only to learn about the machine.
_SURVEYORS = frozenset(["platform", "ctypes.util", "uuid"])

_open, _write, _close, _getpid = os.open, os.write, os.close, os.getpid


def log_to(path: str) -> Callable[[Item], None]:
    """A sink that opens the log for each item, since a child may close every descriptor."""

    def sink(item: Item) -> None:
        try:
            log = _open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        except FileNotFoundError:
            return  # The run that asked has ended.
        try:
            _write(log, marshal.dumps(item))
        finally:
            _close(log)

    return sink


def read_log(path: str) -> Iterator[Item]:
    """The items of a child and of its children."""
    items = []
    try:
        with open(path, "rb") as log:
            while log.peek(1):
                items.append(marshal.load(log))
    except (OSError, EOFError, ValueError):
        yield _UNSEEN_CHILD
    for item in items:
        yield from read_log(item[1]) if item[0] == "child" else [item]


def _is_python(program: bytes) -> bool:
    name = program.rpartition(b"/")[2]
    if name.startswith(b"python") or program == os.fsencode(sys.executable):
        return True
    with open(program, "rb") as file:
        first = file.readline(512)
    return first.startswith(b"#!") and b"python" in first


class Children:
    def __init__(self, tracer: Tracer, inputs: Inputs, folder: Callable[[], str]) -> None:
        self._tracer = tracer
        self._inputs = inputs
        self._folder = folder
        self._count = 0
        self._forking: str | None = None
        self._served: set[str] = set()
        self._interpreters: Any = None
        self._is_runners_child = False
        #: The logs of the children that this process started, each with the scope that did.
        self.started: list[tuple[str, int]] = []

    def install(self) -> None:
        tracer = self._tracer
        for event in ("os.system", "os.exec", "os.spawn", "os.startfile"):
            tracer.observers[event] = self._on_untraceable
        if sys.version_info >= (3, 13):
            try:
                self._interpreters = __import__("_interpreters")
            except ImportError:
                self._interpreters = None
            tracer.hook(self._interpreters, "create", self._on_interpreter)
        if sys.platform == "win32":
            tracer.observers["_winapi.CreateProcess"] = self._on_untraceable
            return
        import _posixsubprocess

        fork_exec = self._wrap_fork_exec(_posixsubprocess.fork_exec)
        tracer.replace(_posixsubprocess, "fork_exec", fork_exec)
        if hasattr(sys.modules.get("subprocess"), "_fork_exec"):
            tracer.replace(sys.modules["subprocess"], "_fork_exec", fork_exec)
        for name in ("posix_spawn", "posix_spawnp"):
            if hasattr(os, name):
                tracer.replace(os, name, self._wrap_spawn(getattr(os, name)))
        tracer.hook(os, "system", self._on_system)
        tracer.observers["os.fork"] = tracer.observers["os.forkpty"] = self._on_fork
        os.register_at_fork(after_in_child=self._in_fork, after_in_parent=self._after_fork)

    def _wrap_fork_exec(self, original: Callable[..., int]) -> Callable[..., int]:
        def fork_exec(*given: Any) -> int:
            arguments = list(given)
            token = self._prepare(programs=given[1], argv=given[0], cwd=given[4])
            if token is not None and arguments[5] is not None:
                arguments[5] = [*arguments[5], os.fsencode(f"{VARIABLE}={token}")]
            return self._inheriting(token, lambda: original(*arguments))

        return fork_exec

    def _wrap_spawn(self, original: Callable[..., int]) -> Callable[..., int]:
        def posix_spawn(path: Any, argv: Any, env: Any, **options: Any) -> int:
            token = self._prepare(programs=[path], argv=argv, cwd=None)
            if token is not None and env is not None:
                env = {**env, VARIABLE: token}
            return self._inheriting(token, lambda: original(path, argv, env, **options))

        return posix_spawn

    def _inheriting(self, token: str | None, spawn: Callable[[], int]) -> int:
        if token is not None:
            os.putenv(VARIABLE, token)
        try:
            return spawn()
        finally:
            if token is not None:
                os.unsetenv(VARIABLE)
            self._after_program()

    def _before_program(self, frame: FrameType | None) -> None:
        """What pytest runs, or the standard library to learn about the machine, is no input."""
        if self._tracer.watching:
            owner, _, caller = self._tracer.places.caller(frame)
            while (
                frame and frame is not caller and frame.f_globals.get("__name__") not in _SURVEYORS
            ):
                frame = frame.f_back
            self._tracer.watching.before_program(is_input=owner != MACHINERY and frame is caller)

    def _after_program(self) -> None:
        if self._tracer.watching:
            self._tracer.watching.mark()

    def _on_system(self, *_: object, **__: object) -> Callable[[object], None]:
        self._before_program(sys._getframe().f_back)
        return lambda _status: self._after_program()

    def _prepare(self, programs: Sequence[Any], argv: Sequence[Any], cwd: Any) -> str | None:
        """Notes a program that is about to run, and gives the variable's value if it is Python."""
        frame = sys._getframe(1)
        token = self._tracer.native.observe(lambda: self._on_program(programs, argv, cwd, frame))
        return token if isinstance(token, str) else None

    def _on_program(
        self, programs: Sequence[Any], argv: Sequence[Any], cwd: Any, frame: FrameType
    ) -> str | None:
        self._before_program(frame)
        if self._is_incidental(frame):
            return None
        if cwd is None:
            self._inputs.use_folder()
        folder = os.fsencode(cwd or ".")
        for program in (os.path.join(folder, os.fsencode(it)) for it in programs):
            if not os.path.isfile(program):
                self._inputs.use("exists", program, frame)
                continue
            if os.access(program, os.R_OK) and _is_python(program):
                return f"{self._tracer.places.root}\n{self._new_log()}"
            self._inputs.use("read", program, frame)
            path = self._tracer.places.absolute(program) or ""
            if path.rpartition("/")[2] not in _FILTERS or self._tracer.places.in_project(path):
                self._tracer.note(*_UNSEEN_CHILD)
            for argument in argv[1:]:
                named = os.path.join(folder, os.fsencode(argument))
                if len(named) < 1024 and b"\0" not in named and os.path.isfile(named):
                    self._inputs.use("read", named, frame)
            break
        return None

    def _is_incidental(self, frame: FrameType | None) -> bool:
        """Whether a program is run by pytest, or by a library as it is imported or looks around."""
        while frame and self._tracer.places.owner(frame)[0] in (STANDARD, LIBRARY):
            if frame.f_globals.get("__name__") in _SURVEYORS or frame.f_code.co_name == "<module>":
                return frame.f_globals.get("__name__") != "__main__"
            last, frame = frame, frame.f_back
            if frame and self._tracer.places.owner(frame)[0] == MACHINERY:
                return self._tracer.places.owner(last)[0] == STANDARD
        return False

    def _new_log(self, *, is_served: bool = False) -> str:
        self._count += 1
        log = os.path.join(self._folder(), f"{_SERVED * is_served}{_getpid()}-{self._count}")
        if not is_served:
            self._adopt(log)
        return log

    def _adopt(self, log: str) -> None:
        self._tracer.note("child", log)
        self.started.append((log, self._tracer.native.scope()))

    def adopt_served(self) -> None:
        """Takes the new children of fork servers for the current scope's own."""
        for name in set(os.listdir(self._folder())) - self._served:
            self._served.add(name)
            if name.startswith(_SERVED):
                self._adopt(os.path.join(self._folder(), name))

    def _on_interpreter(self, *_: object, **__: object) -> None:
        for sense in ("code", "variables"):
            self._tracer.note("escaped", sense)

    def note_other_interpreters(self) -> None:
        """Nothing that runs in a subinterpreter is traced."""
        if self._interpreters and len(self._interpreters.list_all()) > 1:
            self._on_interpreter()

    def _on_untraceable(self, *_: object) -> None:
        if not self._is_incidental(sys._getframe().f_back):
            self._tracer.note(*_UNSEEN_CHILD)

    def _on_fork(self) -> None:
        frame = sys._getframe().f_back
        self._before_program(frame)
        # A fork server lasts for the whole run, and each child is for whoever asked for it.
        is_server = frame and frame.f_globals.get("__name__") == "multiprocessing.forkserver"
        self._forking = self._new_log(is_served=bool(is_server and self._is_runners_child))

    def _after_fork(self) -> None:
        self._forking = None
        self._after_program()

    def _in_fork(self) -> None:
        log, self._forking = self._forking, None
        if log is not None:
            self._tracer.native.observe(lambda: self.become_child(log))

    def become_child(self, log: str) -> None:
        runner = self._folder().rpartition("-of-")[2]
        self._is_runners_child = os.path.basename(log).startswith(f"{runner}-")
        self._tracer.divert(log_to(log))
        self._tracer.number(("process", _getpid()))
        # The import system looked in these while the interpreter started.
        for folder in filter(
            None, map(self._tracer.places.absolute, list(sys.path_importer_cache))
        ):
            self._tracer.account_for(folder, opened=os.path.isdir(folder))
        self._tracer.account_for(log, opened=True)
