"""Finds the caches that are guarded by native code, where the first-call rule sees no call.

A use of such a cache is invisible. So whoever holds the function depends on all that it did.
"""

from __future__ import annotations

import functools
import gc
import sys
from importlib.machinery import EXTENSION_SUFFIXES
from typing import TYPE_CHECKING

from testwake._trace.functions import LRU_CACHE, code_behind
from testwake._trace.places import globals_of

if TYPE_CHECKING:
    from collections.abc import Iterator

    from testwake._trace.tracer import Tracer

#: Packages whose native objects call the functions that they hold afresh each time.
_KEEP_NO_RESULTS = frozenset(["greenlet", "pydantic_core", "testwake"])
#: The flag of a class whose instances can hold other objects.
_HAS_REFERENTS = 1 << 14


def _native_classes() -> Iterator[type]:
    """The classes of installed extension modules."""
    suffixes, passed_over = tuple(EXTENSION_SUFFIXES), sys.stdlib_module_names | _KEEP_NO_RESULTS
    for name, module in list(sys.modules.items()):
        package, names = name.partition(".")[0], globals_of(module)
        file = names.get("__file__")
        is_extension = isinstance(file, str) and file.endswith(suffixes)
        if is_extension and package not in passed_over:
            for value in list(names.values()):
                if type(value) is type and value.__flags__ & _HAS_REFERENTS:
                    # PyO3 leaves a class in `builtins` unless it is told otherwise.
                    is_unplaced = value.__name__ not in globals_of(sys.modules["builtins"])
                    if value.__module__ == name or (value.__module__ == "builtins" and is_unplaced):
                        yield value


class Caches:
    def __init__(self, tracer: Tracer) -> None:
        self._tracer = tracer
        self._has_searched = False

    def install(self) -> None:
        # `lru_cache` looks this up whenever it is applied, whatever it was imported as.
        self._tracer.hook(functools, "update_wrapper", self._on_wrapper)

    def _on_wrapper(
        self, wrapper: object = None, wrapped: object = None, *_: object, **__: object
    ) -> None:
        if type(wrapper) is LRU_CACHE:
            for code in code_behind(wrapped):
                self._tracer.memoized[id(code)] = code
                self._tracer.cached.add(self._tracer.native.memoize(code))

    def find_native_holders(self) -> None:
        """Looks, once, for the functions that objects of extension modules hold."""
        if not self._has_searched:
            self._has_searched = True
            self._tracer.native.observe(self._search)

    def _search(self) -> None:
        classes, pending = set(), list(_native_classes())
        while pending:
            classes.add(id(found := pending.pop()))
            pending += type.__subclasses__(found)
        holders = [it for it in gc.get_objects() if id(type(it)) in classes] if classes else []
        held = {id(it): it for it in gc.get_referents(*holders) if callable(it)}
        for target in (it for key, it in held.items() if key not in classes):
            for code in code_behind(target):
                self._tracer.cached.add(self._tracer.native.hold_natively(code))
