"""Says whose a file is, and on whose behalf a call is made."""

from __future__ import annotations

import os
import sys

# Tests replace these in `os`, and the tracer must not call their doubles.
from os import fsdecode, getcwd, sep
from os.path import dirname, isabs, join, normpath, realpath
from time import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType, FrameType

PROJECT = "project"
LIBRARY = "library"
#: Code with no file, or with one that is neither the project's nor installed.
LOOSE = "loose"
#: Acts on behalf of its caller.
STANDARD = "standard"
#: pytest, the import system and the like, whose own reads are no input of a test.
MACHINERY = "machinery"

#: Stands among the variables for the folder that the run starts in, if that is not the usual one.
FOLDER = "<working folder>"

_RUNNER = frozenset(
    [
        "_pytest",
        "pytest",
        "pluggy",
        "iniconfig",
        "xdist",
        "execnet",
        "coverage",
        "pytest_cov",
        "pytest_randomly",
        "pytest_rerunfailures",
        "debugpy",
    ]
)
_RUNNER_PARTS = {
    # Helpers that tests call.
    "_pytest/_py/": STANDARD,
    "_pytest/outcomes.py": STANDARD,
    "_pytest/pytester.py": STANDARD,
    "_pytest/fixtures.py": STANDARD,
    # It drains the generators that tests give as parameters.
    "_pytest/mark/structures.py": LOOSE,
}
_SITES = (f"{sep}site-packages{sep}", f"{sep}dist-packages{sep}")


def _folder(path: str) -> str:
    return path.rstrip(sep) + sep


def globals_of(module: object) -> dict[str, object]:
    """A module's names, read so that a lazy module is not woken."""
    try:
        names: dict[str, object] = object.__getattribute__(module, "__dict__")
    except AttributeError:
        return {}
    return names


class Places:
    def __init__(self, root: str, *, in_child: bool) -> None:
        self.root = root
        self.folder = getcwd()
        self.started = time()
        self._inside = _folder(root)
        self._in_child = in_child
        self._standard = _folder(dirname(os.__file__))
        #: testwake's own folder.
        self.own = _folder(dirname(dirname(__file__)))
        prefixes = {_folder(sys.prefix), _folder(sys.base_prefix)}
        self._installed = (self._standard, *(p for p in prefixes if not self._inside.startswith(p)))
        sites = (_folder(entry) for entry in sys.path if _folder(entry).endswith(_SITES))
        libraries = (join(prefix, "lib", "") for prefix in self._installed[1:])
        #: The folders of the interpreter and its packages, which the process watcher passes over.
        self.unwatched = (self._standard, *sites, *libraries)
        #: Folders whose content the run makes for itself.
        self.scratch: tuple[str, ...] = ()
        self._owners: dict[str, tuple[str, str]] = {}
        self._sources: dict[str, str | None] = {}
        self._real_folders: dict[str, str] = {}

    def absolute(self, path: object) -> str | None:
        """A path argument in full, through any link that leads into the project."""
        if not isinstance(path, (str, bytes, os.PathLike)):
            return None
        text = fsdecode(path)
        if "\0" in text:
            return None
        try:
            full = normpath(text if isabs(text) else join(getcwd(), text))
        except OSError:
            return None
        if full.startswith(self._inside):
            return full
        folder, _, name = full.rpartition(sep)
        real = self._real_folders.get(folder)
        if real is None:
            real = self._real_folders[folder] = _folder(realpath(folder or sep))
        return real + name if real.startswith(self._inside) else full

    def is_installed(self, path: str) -> bool:
        own_part = path[len(self.root) :] if path.startswith(self._inside) else path
        return path.startswith(self._installed) or any(it in own_part + sep for it in _SITES)

    def in_project(self, path: str) -> bool:
        return (path + sep).startswith(self._inside) and not self.is_installed(path)

    def name(self, path: str) -> str:
        """How the store names a path: from the root, unless they share nothing."""
        if path.startswith(self._inside):
            path = path[len(self._inside) :]
        elif path.split(sep)[:2] == self.root.split(sep)[:2]:
            path = os.path.relpath(path, self.root)
        return path.replace(sep, "/").encode(errors="replace").decode()

    def source_of(self, code: CodeType) -> str | None:
        """The name of the project's Python source that some code is from, if it is."""
        filename = code.co_filename
        if filename not in self._sources:
            kind, path = self._owners.get(filename, (PROJECT, ""))
            path = path or self.absolute(filename) or ""
            is_source = kind == PROJECT and path.endswith(".py") and self.in_project(path)
            self._sources[filename] = self.name(path) if is_source else None
        return self._sources[filename]

    def is_reported(self, path: str) -> bool:
        """False for what is pytest's or the interpreter's own. The core judges every other path."""
        return not (
            path.startswith(self.scratch) or "__pycache__" in path or self.is_installed(path)
        )

    def owner(self, frame: FrameType) -> tuple[str, str]:
        """Whose code a frame runs, with its path or its top-level package."""
        filename = frame.f_code.co_filename
        known = self._owners.get(filename)
        if known is None:
            known = self._owners[filename] = self._find_owner(filename, frame)
        return known

    def _find_owner(self, filename: str, frame: FrameType) -> tuple[str, str]:
        if filename.startswith(("<frozen importlib._bootstrap", "<frozen zipimport")):
            return MACHINERY, "importlib"
        if filename.startswith("<"):
            return (STANDARD if filename.startswith("<frozen ") else LOOSE), ""
        # Bytecode that pytest cached keeps the path that its checkout had at the time.
        actual = frame.f_globals.get("__file__")
        if isinstance(actual, str) and actual.rpartition(sep)[2] == filename.rpartition(sep)[2]:
            filename = actual
        path = self.absolute(filename) or filename
        if path.startswith(self.own):
            return STANDARD, ""
        if self.in_project(path):
            return PROJECT, path
        for site in _SITES:
            if site in path:
                inner = path.rpartition(site)[2].replace(sep, "/")
                package = inner.partition("/")[0].partition(".")[0]
                if package not in _RUNNER or self._in_child:
                    return LIBRARY, package
                parts = (kind for part, kind in _RUNNER_PARTS.items() if inner.startswith(part))
                return next(parts, MACHINERY), ""
        return (STANDARD, "") if path.startswith(self._standard) else (LOOSE, path)

    def caller(self, frame: FrameType | None) -> tuple[str, str, FrameType | None]:
        """The nearest frame that acts for itself, with its owner."""
        while frame is not None:
            kind, name = self.owner(frame)
            # A loader's `get_data` also serves `pkgutil.get_data`.
            if kind != STANDARD and (name != "importlib" or frame.f_code.co_name != "get_data"):
                return kind, name, frame
            frame = frame.f_back
        return LOOSE, "", None
