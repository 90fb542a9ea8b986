"""Notes the files and folders that are used."""

from __future__ import annotations

import os
import sys
from os import getcwd, lstat, stat
from os.path import isabs
from stat import S_ISDIR

from testwake import _native
from testwake._trace.functions import LRU_CACHE
from testwake._trace.places import FOLDER, LIBRARY, MACHINERY, STANDARD
from testwake._trace.variables import Variables

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType

    from testwake._trace.tracer import Tracer

#: Callers of `stat` that look only at whether a path is a file, a folder or absent.
_EXISTENCE = frozenset(
    [
        "exists",
        "lexists",
        "isfile",
        "isdir",
        "islink",
        "ismount",
        "is_file",
        "is_dir",
        "is_symlink",
        "realpath",
        "_joinrealpath",
        "resolve",
        "samefile",
        "_access_check",
    ]
)
#: Code that Python runs only while its result is missing.
_RUN_ON_A_MISS = frozenset(["__get__", "__getattr__", "__missing__", "<module>"])


def _cannot_be_made(path: object, flags: int) -> bool:
    """Whether opening leaves what is there as it is. `tempfile` opens its folder in this way."""
    try:
        mode = stat(path).st_mode  # type: ignore[arg-type]
    except (OSError, ValueError, TypeError):
        return False
    return S_ISDIR(mode) or bool(flags & os.O_EXCL)


def _quotes_a_function(frame: FrameType | None, caller: FrameType | None) -> bool:
    """Whether `caller` looks up a function's source, as FastAPI does for its error messages."""
    while frame and frame.f_back is not caller:
        frame = frame.f_back
    if frame is None or frame.f_globals.get("__name__") != "inspect":
        return False
    return frame.f_code.co_name in ("getsourcefile", "getsourcelines")


class Inputs:
    def __init__(self, tracer: Tracer) -> None:
        self._tracer = tracer
        self._places = tracer.places
        #: What the run created, each with the scope that did.
        self._made: dict[str, int] = {}
        #: The files other than sources that pytest and its kin opened, each with the open scope.
        self._runner_reads: set[tuple[int, str]] = set()
        self._written: set[str] = set()

    def install(self) -> None:
        tracer = self._tracer
        tracer.observers.update(
            {
                "open": self._on_open,
                "os.listdir": self._on_list,
                "os.scandir": self._on_list,
                "os.mkdir": self._on_mkdir,
                "os.remove": self._on_change,
                "os.rmdir": self._on_upkeep,
                "os.chdir": self._on_upkeep,
                "os.utime": self._on_change,
                "os.chmod": self._on_change,
                "os.rename": self._on_rename,
                "sqlite3.connect": self._on_database,
                "ctypes.dlopen": self._on_library,
            }
        )
        # The audit system says nothing of these.
        accessor = getattr(sys.modules.get("pathlib"), "_NormalAccessor", None)
        for name, observer in [
            ("stat", self._on_stat),
            ("lstat", self._on_stat),
            ("access", self._on_probe),
            ("readlink", self._on_stat),
        ]:
            original, hook = getattr(os, name), tracer.hook(os, name, observer)
            tracer.hook(accessor, name, observer)
            for able in ("dir_fd", "fd", "follow_symlinks", "effective_ids"):
                functions = getattr(os, "supports_" + able)
                if original in functions:
                    functions.add(hook)
        for name in ("exists", "lexists", "isfile", "isdir", "islink"):
            if not hasattr(getattr(os.path, name), "__code__"):
                tracer.hook(os.path, name, self._on_probe)
        tracer.hook(sys.modules["_frozen_importlib_external"], "_path_stat", self._on_upkeep_stat)
        tracer.hook(os, "getcwd", self._on_getcwd)
        Variables(tracer).install()
        # It serves a second reader from a cache.
        tracer.hook(sys.modules.get("linecache"), "getlines", self._on_source_lines)

    def use(
        self, kind: str, argument: object, frame: FrameType | None, *, opened: bool = False
    ) -> None:
        """Notes a read, a listing or a probe that `frame` asked for."""
        path = self._places.absolute(argument)
        if path is None:
            return
        self._tracer.account_for(path, opened=opened)
        owner, package, caller = self._places.caller(frame)
        if owner == MACHINERY:
            if opened and kind == "read" and not path.endswith(".py"):
                self._on_runner_read(path, is_import=package == "importlib")
            return
        if not isabs(argument):  # type: ignore[arg-type]
            self.use_folder()
        folder, _, file = path.rpartition(os.sep)
        if folder.endswith(".dist-info") and kind == "read":
            named = folder.rpartition(os.sep)[2].partition("-")[0]
            if owner != LIBRARY or file == "entry_points.txt":
                self._tracer.note("distribution", "*" if file == "entry_points.txt" else named)
        elif self._places.is_reported(path) and not self._made_here(path):
            name = self._places.name(path)
            if (
                owner == LIBRARY
                and _native.is_framework(package)
                and _quotes_a_function(frame, caller)
            ):
                return
            if opened:
                self._tracer.note_file(frame, kind, name)
            else:
                self._tracer.note(kind, name)
            if owner == LIBRARY and self._is_kept_unseen(caller):
                self._tracer.credit(("package", package), kind, name)

    def _on_runner_read(self, path: str, *, is_import: bool) -> None:
        if not self._places.in_project(path) or not self._places.is_reported(path):
            return
        if self._tracer.sink:
            self._tracer.note("read", self._places.name(path))
        elif self._tracer.watching:
            # What is imported stays loaded, so it counts for the session, which is the first scope.
            self._runner_reads.add((0 if is_import else self._tracer.native.scope(), path))

    def credit_runner_reads(self) -> None:
        """What pytest and its kin read, such as settings, is an input unless the run wrote it."""
        scopes = list(self._tracer.scopes)
        for scope, path in self._runner_reads:
            if path not in self._written and self._places.is_reported(path):
                self._tracer.credit(scopes[scope], "read", self._places.name(path))

    def _on_upkeep(self, path: object, *_: object, opened: bool = True) -> None:
        if full := self._places.absolute(path):
            self._tracer.account_for(full, opened=opened)

    def _on_upkeep_stat(self, path: object) -> None:
        self._on_upkeep(path, opened=False)

    def use_folder(self) -> None:
        """Notes a use of the current folder, unless the test has chosen that itself."""
        try:
            if getcwd() == self._places.folder:
                self._tracer.note("env", FOLDER)
        except FileNotFoundError:
            return

    def _on_getcwd(self) -> None:
        if self._places.caller(sys._getframe().f_back)[0] != MACHINERY:
            self.use_folder()

    def _made_here(self, path: str) -> bool:
        scope = self._tracer.native.scope()
        while self._made and path:
            if self._made.get(path) == scope:
                return True
            path = path.rpartition(os.sep)[0]
        return False

    def _is_kept_unseen(self, frame: FrameType | None) -> bool:
        """Whether a library may hand out what it reads again, with no call that could be seen."""
        while frame and self._places.owner(frame)[0] in (LIBRARY, STANDARD):
            code = frame.f_code
            # One that was wrapped before tracing began is known by its name.
            named = frame.f_globals.get(code.co_name)
            is_cached = id(code) in self._tracer.memoized or type(named) is LRU_CACHE
            if is_cached or code.co_name in _RUN_ON_A_MISS:
                return True
            frame = frame.f_back
        return False

    def _wrote(self, argument: object, *, anew: bool) -> None:
        path = self._places.absolute(argument)
        if path:
            self._tracer.account_for(path, opened=True)
        if path and self._places.is_reported(path):
            self._written.add(path)
            self._tracer.note("wrote", self._places.name(path))
            if anew:
                self._made[path] = self._tracer.native.scope()

    def _on_open(self, path: object, _mode: object, flags: int) -> None:
        frame = sys._getframe().f_back
        if frame and frame.f_code.co_name.startswith("_rmtree"):
            return
        anew = bool(flags & (os.O_TRUNC | os.O_EXCL))
        if anew and _cannot_be_made(path, flags):
            self.use("exists", path, frame, opened=True)
            return
        if not anew and not flags & os.O_WRONLY:
            self.use("read", path, frame, opened=True)
        if flags & (os.O_WRONLY | os.O_RDWR):
            self._wrote(path, anew=anew)

    def _on_list(self, path: object) -> None:
        self.use("listing", "." if path is None else path, sys._getframe().f_back, opened=True)

    def _on_mkdir(self, path: str, *_: object) -> None:
        self._on_upkeep_stat(path)
        try:
            lstat(path)
        except (OSError, ValueError):
            self._wrote(path, anew=True)

    def _on_change(self, path: object, *_: object) -> None:
        self._wrote(path, anew=False)

    def _on_rename(self, source: object, target: object, *_: object) -> None:
        self.use("read", source, sys._getframe().f_back)
        self._wrote(source, anew=False)
        self._wrote(target, anew=True)

    def _on_database(self, database: object) -> None:
        if isinstance(database, (bytes, os.PathLike)):
            database = os.fsdecode(database)
        if isinstance(database, str) and database.startswith("file:"):
            from urllib.parse import unquote, urlsplit

            database = unquote(urlsplit(database).path)
        if database not in ("", ":memory:"):
            self.use("read", database, sys._getframe().f_back)
            self._wrote(database, anew=False)
            for suffix in ("-journal", "-wal", "-shm"):
                self._on_upkeep(f"{database}{suffix}")

    def _on_library(self, name: object) -> None:
        if name and os.sep in str(name):
            self.use("read", name, sys._getframe().f_back, opened=True)

    def _on_probe(self, path: object = None, *_: object, **__: object) -> None:
        self.use("exists", path, sys._getframe().f_back)

    def _on_stat(self, path: object = None, *_: object, **options: object) -> None:
        if options.get("dir_fd") is not None:
            return
        frame = asker = sys._getframe().f_back
        while asker and asker.f_code.co_name in ("stat", "lstat"):
            asker = asker.f_back
        self.use("exists" if asker and asker.f_code.co_name in _EXISTENCE else "read", path, frame)

    def _on_source_lines(self, filename: object = None, *_: object, **__: object) -> None:
        if isinstance(filename, str) and not filename.startswith("<"):
            self.use("read", filename, sys._getframe().f_back)
