"""Finds the functions behind a callable, without running any of the project's code."""

from __future__ import annotations

from types import FunctionType, MethodType

from testwake._trace.places import globals_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

_MAX_WRAPPERS = 16


def functions_behind(target: object) -> Iterator[FunctionType]:
    """A function and those that it says it wraps, or the constructors of a class."""
    if issubclass(type(target), type):
        for base in type.__dict__["__mro__"].__get__(target):
            names = type.__dict__["__dict__"].__get__(base)
            for name in names.keys() & ("__new__", "__init__", "__post_init__"):
                yield from _unwrapped(names[name])
    else:
        yield from _unwrapped(target)


def _unwrapped(target: object) -> Iterator[FunctionType]:
    for _ in range(_MAX_WRAPPERS):
        if type(target) in (MethodType, staticmethod, classmethod):
            target = target.__func__  # type: ignore[attr-defined]
        if type(target) is FunctionType:
            yield target
        names = globals_of(target)
        # A `functools.partial` has its function in a slot.
        is_partial = type(target).__module__ == "functools" and type(target).__name__ == "partial"
        target = target.func if is_partial else names.get("__wrapped__")  # type: ignore[attr-defined]
        if target is None:
            return
