"""Notes who reads the docstring of one of the project's classes.

A descriptor takes the docstring's place in the class. Where a read could go round it, the class
keeps or regains its plain docstring, and its statement counts as a reader. All of the class's users
then depend on the docstring.
"""

from __future__ import annotations

import builtins
import sys
from _weakref import ref
from abc import ABCMeta
from types import FunctionType

from testwake import _native
from testwake._trace.places import MACHINERY, globals_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import CodeType
    from typing import Any

    from testwake._trace.tracer import Tracer

_names_of = vars(type)["__dict__"].__get__
_bases_of = vars(type)["__mro__"].__get__

#: The opcode by which a class's body reads a name, found without loading `dis`.
_LOAD_NAME = next(
    op
    for op in compile("a = b", "", "exec").co_code[::2]
    if op not in compile("a = None", "", "exec").co_code[::2]
)
#: Built-in functions through which a class's body can get at all its names.
_SEE_ALL_NAMES = frozenset(["eval", "exec", "locals", "vars"])


def _is(value: object, module: str, name: str) -> bool:
    return value is globals_of(sys.modules.get(module)).get(name)


def _may_have_been_read(cls: type, body: CodeType) -> bool:
    """Whether any code that ran while the class was made could get at its docstring."""
    if type(cls) is not type and type(cls) is not ABCMeta:
        return True
    index = body.co_names.index("__doc__")
    if bytes((_LOAD_NAME, index % 256)) in body.co_code or _SEE_ALL_NAMES & set(body.co_names):
        return True
    for base in _bases_of(cls)[1:-1]:
        if "__init_subclass__" in _names_of(base) and not _is(base, "typing", "Generic"):
            return True
    kinds = {id(type(value)): type(value) for value in _names_of(cls).values()}
    return any(
        "__set_name__" in _names_of(base)
        for kind in kinds.values()
        if kind is not property and not _is(kind, "functools", "cached_property")
        for base in _bases_of(kind)
    )


class _Docstring(str):
    """It is a string too, since `pydoc` takes it from the class as if that were an instance."""

    __slots__ = ("line", "path", "watch")
    line: int
    path: str
    watch: ClassDocstrings

    def __get__(self, _instance: object, _owner: object = None) -> str:
        watch, path, line = _details(self)
        watch.note_read(path, line)
        return str.__str__(self)

    def __getattribute__(self, name: str) -> Any:
        return getattr(_Docstring.__get__(self, None), name)


def _details(docstring: _Docstring) -> tuple[ClassDocstrings, str, int]:
    read = object.__getattribute__
    return read(docstring, "watch"), read(docstring, "path"), read(docstring, "line")


class ClassDocstrings:
    def __init__(self, tracer: Tracer) -> None:
        self._tracer = tracer
        self._classes: list[ref[type]] = []

    def install(self) -> None:
        tracer, original = self._tracer, vars(type)["__dict__"]
        tracer.hook(builtins, "__build_class__", self._on_class)
        observed = _native.Attribute(tracer.native, original, self._on_names)
        _native.set_on_class(type, "__dict__", _native.names_descriptor(observed))
        tracer.on_stop(lambda: _native.set_on_class(type, "__dict__", original))
        tracer.on_stop(self._restore_all)

    def note_read(self, path: str, line: int) -> None:
        tracer, frame = self._tracer, sys._getframe(1).f_back

        def note() -> None:
            if tracer.places.caller(frame)[0] != MACHINERY:
                tracer.note("class_docstring", path, line)

        tracer.native.observe(note)

    def _on_class(
        self, body: object = None, /, *_: object, **__: object
    ) -> Callable[[object], None] | None:
        if type(body) is not FunctionType or "__doc__" not in body.__code__.co_names:
            return None
        code, frame = body.__code__, sys._getframe().f_back
        # A class in a function is part of that function.
        if frame is None or "<locals>" in body.__qualname__:
            return None
        # This settles where the frame's file really is.
        self._tracer.places.owner(frame)
        path = self._tracer.places.source_of(code)
        return None if path is None else lambda made: self._observe(made, code, path)

    def _observe(self, cls: Any, body: CodeType, path: str) -> None:
        text = None if _may_have_been_read(cls, body) else _names_of(cls).get("__doc__")
        if type(text) is not str:
            self._tie_to_class(path, body.co_firstlineno)
            return
        docstring = _Docstring(text)
        docstring.watch, docstring.path, docstring.line = self, path, body.co_firstlineno
        cls.__doc__ = docstring
        self._classes.append(ref(cls))

    def _on_names(self, cls: type) -> None:
        """Whoever has the `__dict__` reads the docstring unseen, and must find a plain one."""
        if type(_names_of(cls).get("__doc__")) is _Docstring and (place := self._restore(cls)):
            self._tie_to_class(*place)

    def _restore(self, cls: type) -> tuple[str, int] | None:
        docstring = _names_of(cls).get("__doc__")
        if type(docstring) is not _Docstring:
            return None
        watch, path, line = _details(docstring)
        if watch is not self:
            return None
        cls.__doc__ = str.__str__(docstring)
        return path, line

    def _restore_all(self) -> None:
        for held in self._classes:
            if (cls := held()) is not None:
                self._restore(cls)

    def _tie_to_class(self, path: str, line: int) -> None:
        if self._tracer.sink:
            self._tracer.note("class_docstring", path, line)
        else:
            self._tracer.credit(("statement", path, line), "class_docstring", path, line)
