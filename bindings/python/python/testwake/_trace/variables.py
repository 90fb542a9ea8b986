"""Notes the environment variables that are read."""

from __future__ import annotations

import os
import sys

from testwake._trace.places import LIBRARY, LOOSE, MACHINERY, STANDARD

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType

    from testwake._trace.tracer import Tracer

#: Callers that copy the environment only to restore it or to hand it on.
_CARRIERS = tuple(os.sep + it for it in ("mock.py", "subprocess.py", "pytester.py"))

#: Variables that the shell and pytest set afresh for each command.
_BOOKKEEPING = frozenset(["_", "OLDPWD", "SHLVL", "PYTEST_CURRENT_TEST", "PYTEST_VERSION"])


class Variables:
    def __init__(self, tracer: Tracer) -> None:
        self._tracer = tracer
        #: The variables that were last seen in a listing, each with where that was made.
        self._listed: dict[str, tuple[int, int]] = {}

    def install(self) -> None:
        for mapping in (os.environ, getattr(os, "environb", None)):
            self._tracer.hook(mapping, "encodekey", self._on_variable)
            self._tracer.hook(mapping, "decodekey", self._on_all_variables)

    def _on_variable(self, name: object) -> None:
        frame = sys._getframe(1)
        if frame.f_code.co_name != "__getitem__" or not isinstance(name, (str, bytes)):
            return
        reader = self._reader(frame)
        if reader is None:
            return
        (owner, package, position), name = reader, os.fsdecode(name)
        # `dict(os.environ)` lists the names and then reads each, which is no read by name.
        is_copy = self._listed.pop(name, None) == position
        if not is_copy and name not in _BOOKKEEPING and not name.startswith("PYTEST_XDIST_"):
            name = name.encode(errors="replace").decode()
            self._tracer.note("env", name)
            if owner == LIBRARY:
                self._tracer.credit(("package", package), "env", name)

    def _on_all_variables(self, name: str | bytes) -> None:
        if reader := self._reader(sys._getframe(1)):
            self._listed[os.fsdecode(name)] = reader[2]
            self._tracer.note("env", "*")

    def _reader(self, frame: FrameType) -> tuple[str, str, tuple[int, int]] | None:
        """The owner and the instruction on whose behalf a read is made, unless it is no input."""
        owner_of, outer = self._tracer.places.owner, frame.f_back
        while outer:
            owner, package = owner_of(outer)
            if owner == MACHINERY:
                return None
            if owner != STANDARD:
                return owner, package, (id(outer.f_code), outer.f_lasti)
            if outer.f_code.co_filename.endswith(_CARRIERS):
                return None
            outer = outer.f_back
        return LOOSE, "", (id(frame.f_code), frame.f_lasti)
