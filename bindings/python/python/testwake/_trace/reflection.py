"""Notes the signatures and docstrings that are read, of functions that need not run."""

from __future__ import annotations

import sys
from types import FunctionType

from testwake import _native
from testwake._trace.class_docstrings import ClassDocstrings
from testwake._trace.functions import code_behind
from testwake._trace.places import MACHINERY

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType

    from testwake._trace.tracer import Tracer


def _only_hands_on(frame: FrameType | None) -> bool:
    """Whether the docstring is being copied to another function, where a read of it is seen too."""
    return bool(
        frame
        and frame.f_code.co_name == "update_wrapper"
        and frame.f_globals.get("__name__") == "functools"
        and type(frame.f_locals.get("wrapper")) is FunctionType
    )


class Reflection:
    def __init__(self, tracer: Tracer) -> None:
        self._tracer = tracer

    def install(self) -> None:
        tracer = self._tracer
        for attribute in ("__defaults__", "__kwdefaults__"):
            tracer.observers[attribute] = self._on_signature
        tracer.hook(sys.modules.get("inspect"), "_signature_from_function", self._on_signature)
        tracer.hook(sys.modules.get("typing"), "get_type_hints", self._on_signature)
        original = vars(FunctionType)["__doc__"]
        observed = _native.Attribute(tracer.native, original, self._on_docstring)
        _native.set_on_class(FunctionType, "__doc__", observed)
        tracer.on_stop(lambda: _native.set_on_class(FunctionType, "__doc__", original))
        ClassDocstrings(tracer).install()

    def _on_signature(self, *arguments: object, **_: object) -> None:
        for argument in arguments[:2]:
            if callable(argument) and not issubclass(type(argument), type):
                self._note("signature", argument, sys._getframe().f_back)

    def _on_docstring(self, function: FunctionType) -> None:
        self._note("docstring_at", function, sys._getframe().f_back)

    def _note(self, kind: str, target: object, frame: FrameType | None) -> None:
        places = self._tracer.places
        if places.caller(frame)[0] == MACHINERY:
            return
        for code in code_behind(target):
            name = places.source_of(code)
            if name and not _only_hands_on(frame):
                self._tracer.note(kind, name, code.co_firstlineno)
