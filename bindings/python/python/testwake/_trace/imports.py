"""Notes imports, also of modules that are loaded already, and finds what each one meant."""

from __future__ import annotations

import builtins
import os
import sys

from testwake import _native
from testwake._trace.functions import code_behind
from testwake._trace.places import LIBRARY, MACHINERY, PROJECT, STANDARD, globals_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence
    from types import FrameType

    from testwake._trace.tracer import Item, Tracer

    After = Callable[[object], None] | None

#: The opcode of an import statement, found without loading `dis`.
_STATEMENT = next(
    op
    for op in compile("import a", "", "exec").co_code[::2]
    if op not in compile("a = 0, b; a = 0; a = None", "", "exec").co_code[::2]
)

_BYSTANDERS = (STANDARD, MACHINERY)
_OF_THE_PROJECT = ("loaded", "namespace", "exists")
_NOT_INPUTS = sys.stdlib_module_names | {"_pytest"}


def _absolute(name: str, package: object, level: int) -> str:
    if level <= 0 or not isinstance(package, str):
        return name
    return ".".join(filter(None, [package.rsplit(".", level - 1)[0], name]))


def _patch_target(frame: FrameType | None) -> list[str] | None:
    """The names in the string that `mock.patch` or `monkeypatch` is resolving, if one is."""
    names: list[str] = []
    for _ in range(8):
        if frame is None:
            break
        function, file = frame.f_code.co_name, frame.f_code.co_filename.rpartition(os.sep)[2]
        if (function, file) in (("resolve_name", "pkgutil.py"), ("_importer", "mock.py")):
            names += str(frame.f_locals.get("name") or frame.f_locals.get("target")).split(".")
        elif (function, file) == ("derive_importpath", "monkeypatch.py"):
            return str(frame.f_locals.get("import_path")).split(".")
        elif (function, file) == ("__enter__", "mock.py") and names:
            return [*names, str(getattr(frame.f_locals.get("self"), "attribute", ""))]
        frame = frame.f_back
    return None


def _submodules_named(package: str, frame: FrameType | None) -> list[str]:
    """The loaded submodules on the way of a dotted name that `frame` is resolving step by step."""
    found = []
    if frame and "__path__" in globals_of(sys.modules.get(package)):
        for value in list(frame.f_locals.values()):
            if type(value) is str and value.startswith(f"{package}."):
                parts = value[len(package) + 1 :].replace(":", ".").split(".")
                found += [".".join(parts[: end + 1]) for end in range(len(parts))]
    return [it for it in found if f"{package}.{it}" in sys.modules]


class Imports:
    def __init__(self, tracer: Tracer) -> None:
        self._tracer = tracer
        self._places = tracer.places
        self._has_django = False
        #: For each import, the module that it found and the items that it stands for.
        self._seen: dict[Item, tuple[int, list[Item]]] = {}

    def install(self) -> None:
        self._tracer.hook(builtins, "__import__", self._on_import)
        # `importlib.import_module` looks this up on each call, whoever holds a reference to it.
        self._tracer.hook(sys.modules["_frozen_importlib"], "_gcd_import", self._on_import_module)
        self._tracer.hook(sys.modules.get("importlib.util"), "find_spec", self._on_find_spec)

    def note_loaded(self) -> None:
        """Notes the modules that were imported before tracing began."""
        installed = set(sys.stdlib_module_names)
        for name, module in sorted(sys.modules.items(), key=lambda it: it[0]):
            top = name.partition(".")[0]
            if top not in installed and not top.startswith("__"):
                path = self._file(module)
                if path and self._places.in_project(path):
                    self._tracer.note("untraced", self._places.name(path))
                elif path:
                    installed.add(top)
                    self._tracer.note("scope", ("package", top))

    def _on_import(
        self,
        name: object = None,
        globals: object = None,
        locals: object = None,
        fromlist: Sequence[str] | None = None,
        level: int = 0,
    ) -> After:
        frame = sys._getframe().f_back
        if not isinstance(name, str):
            return None
        kind, owner = self._places.owner(frame) if frame else (STANDARD, "")
        if kind in _BYSTANDERS and (level > 0 or name.partition(".")[0] in _NOT_INPUTS):
            return None
        if frame is None or frame.f_code.co_code[frame.f_lasti] != _STATEMENT:
            package = globals.get("__package__") if isinstance(globals, dict) else None
            return self._by_name(_absolute(name, package, level), frame, fromlist or ())
        if kind in _BYSTANDERS or (kind == LIBRARY and level > 0):
            return None
        name = _absolute(name, frame.f_globals.get("__package__"), level)
        importer = self._places.name(owner) if kind == PROJECT else ""
        return self._watch(("statement", name, importer, tuple(fromlist or ())), None)

    def _on_import_module(self, name: object, package: object = None, level: int = 0) -> After:
        if not isinstance(name, str):
            return None
        return self._by_name(_absolute(name, package, level), sys._getframe().f_back, ())

    def _on_find_spec(self, name: object = None, package: object = None) -> None:
        if isinstance(name, str) and self._places.caller(sys._getframe().f_back)[0] != MACHINERY:
            level = len(name) - len(name.lstrip("."))
            for item in self._candidates(_absolute(name[level:], package, level)):
                self._tracer.note(*item)

    def _by_name(self, name: str, frame: FrameType | None, members: Sequence[str]) -> After:
        """An import by a computed name. Whoever gets the module may read anything in it."""
        if name.partition(".")[0] in sys.stdlib_module_names:
            return None
        if names := _patch_target(frame):
            return self._watch(("statement", name, "", tuple(names)), None)
        if frame and frame.f_globals.get("__name__") == "runpy":
            return None
        kind, owner, _ = self._places.caller(frame)
        if kind == MACHINERY:
            return None
        # A framework loads a module such as its list of routes once, and keeps what it found.
        keeper = owner if kind == LIBRARY else None
        how = "by the project" if kind == PROJECT else "computed"
        return self._watch((how, name, "", (*members, *_submodules_named(name, frame))), keeper)

    def _watch(self, key: Item, keeper: str | None) -> After:
        tracer, name = self._tracer, key[1]
        top = name.partition(".")[0]
        if top in sys.stdlib_module_names and top not in sys.builtin_module_names:
            path = self._file(sys.modules.get(top))
            if top in sys.modules and not (path and self._places.in_project(path)):
                return None
        loading = name not in sys.modules
        scope = tracer.enter(("package", top), apart=False) if loading else None

        def after(_result: object) -> None:
            module = sys.modules.get(name)
            seen = self._seen.get(key)
            if seen is None or seen[0] != id(module):
                seen = self._seen[key] = id(module), list(self._meaning(*key))
            if scope is not None:
                tracer.leave(scope, keep=("scope", ("package", top)) in seen[1] and bool(module))
            for item in seen[1]:
                self._note(item, name, keeper)
            if top == "django" and not self._has_django:
                setup = globals_of(sys.modules.get(top)).get("setup")
                tracer.boundaries += code_behind(setup)
                hook = tracer.hook(sys.modules.get(top), "setup", self._on_django_setup)
                self._has_django = hook is not None

        return after

    def _on_django_setup(self, *_: object, **__: object) -> After:
        """What its applications do as they get ready is for Django's users. Imports are for all."""
        tracer = self._tracer
        if tracer.sink or tracer.native.scope() != tracer.scopes[("session",)]:
            return None
        before, scope = set(sys.modules), tracer.enter(("frameworks",))

        def after(_result: object) -> None:
            tracer.leave(scope)
            loaded = [module for name, module in list(sys.modules.items()) if name not in before]
            for path in filter(None, map(self._file, loaded)):
                if self._places.in_project(path):
                    tracer.note("effects", self._places.name(path))

        return after

    def _note(self, item: Item, module: str, keeper: str | None) -> None:
        # Django applies its settings, such as the time zone, to the whole process.
        is_contained = keeper and _native.is_framework(keeper) and item[0] in _OF_THE_PROJECT
        if (
            is_contained
            and not self._tracer.sink
            and module != os.environ.get("DJANGO_SETTINGS_MODULE")
        ):
            self._tracer.credit(("frameworks",), *item)
            if item[0] != "loaded":
                return
            item = ("effects", item[1])
        self._tracer.note(*item)
        if keeper:
            self._tracer.credit(("package", keeper), *item)

    def _meaning(
        self, how: str, name: str, importer: str, members: Sequence[str]
    ) -> Iterator[Item]:
        places, top = self._places, name.partition(".")[0]
        module = sys.modules.get(name)
        path = self._file(module)
        if module is None:
            # Analysis follows a statement's failure, since it knows where the module would be.
            if not importer:
                yield from self._candidates(name)
            return
        if path is None or not places.in_project(path):
            if path and top not in sys.stdlib_module_names:
                yield "scope", ("package", top)
                if how == "by the project":
                    yield "scope", ("frameworks",)
                yield from self._home(top)
            if path:
                return
        elif how != "statement":
            yield from [("loaded", places.name(path)), ("namespace", places.name(path))]
        else:
            yield "import", importer, places.name(path), tuple(members)
        for member in members:
            if f"{name}.{member}" in sys.modules:
                yield from self._meaning(how, f"{name}.{member}", importer, ())
        # `import a.b` hands out `a`, and runs it first.
        if "." in name and not members and how == "statement":
            yield from self._meaning(how, name.rpartition(".")[0], importer, ())

    def _home(self, top: str) -> Iterator[Item]:
        """The folder that an outside module was found in, unless it is an ordinary one."""
        module = sys.modules.get(top)
        path = self._file(module)
        if path:
            is_package = "__path__" in globals_of(module)
            folder = path.rsplit(os.sep, 2 if is_package else 1)[0]
            if self._places.is_reported(path) or folder not in sys.path:
                yield "found", self._places.name(folder)

    def _candidates(self, name: str) -> Iterator[Item]:
        """What decides whether there is a module of this name."""
        parts = name.split(".")
        if parts[0] in sys.stdlib_module_names:
            return
        yield "scope", ("package", parts[0])
        folders: object = sys.path
        for depth, part in enumerate(parts):
            for folder in map(self._places.absolute, folders if isinstance(folders, list) else []):
                if folder and self._places.in_project(folder):
                    for entry in (part, part + ".py"):
                        yield "exists", self._places.name(os.path.join(folder, entry))
            inner = globals_of(sys.modules.get(".".join(parts[: depth + 1]))).get("__path__")
            folders = list(inner) if hasattr(inner, "__iter__") else []

    def _file(self, module: object) -> str | None:
        return self._places.absolute(globals_of(module).get("__file__"))
