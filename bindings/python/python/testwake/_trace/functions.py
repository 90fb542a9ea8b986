"""Finds the code behind a callable, without running any of the project's code."""

from __future__ import annotations

# Every traced child loads this module, and `functools` is slow to import.
from _functools import _lru_cache_wrapper, partial  # type: ignore[import-not-found]
from types import FunctionType, MethodType

from testwake._trace.places import globals_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType
    from typing import Any

#: The class of what `functools.lru_cache` and `functools.cache` give.
LRU_CACHE = _lru_cache_wrapper

_CONSTRUCTORS = ("__new__", "__init__", "__post_init__")
_MAX_WRAPPERS = 16


def code_behind(target: object) -> list[CodeType]:
    """That of a function and of those that it says it wraps, or of the constructors of a class."""
    if type(target) is FunctionType and "__wrapped__" not in target.__dict__:
        return [target.__code__]
    if not issubclass(type(target), type):
        return _unwrapped(target)
    bases = [
        type.__dict__["__dict__"].__get__(it) for it in type.__dict__["__mro__"].__get__(target)
    ]
    constructors = (names[name] for names in bases for name in names.keys() & _CONSTRUCTORS)
    return [code for constructor in constructors for code in _unwrapped(constructor)]


def _unwrapped(target: Any) -> list[CodeType]:
    found = []
    for _ in range(_MAX_WRAPPERS):
        if type(target) in (MethodType, staticmethod, classmethod):
            target = target.__func__
        if type(target) is FunctionType:
            found.append(target.__code__)
        target = target.func if type(target) is partial else globals_of(target).get("__wrapped__")
        if target is None:
            break
    return found
