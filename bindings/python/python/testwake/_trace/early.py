"""Notes the files that are opened before the plugin starts, as when other plugins are imported.

`testwake.pth` calls `start` if the command line asks for testwake.
"""

import os
import sys

from testwake import _native

#: The modules through which pytest reads its settings. Only its own part of those files counts.
_READ_OWN_SETTINGS = ("_pytest.config.findpaths", "iniconfig")

_observers: dict[str, object] = {}
_opened: set[str] = set()


def _on_open(path: object, _mode: object, flags: int) -> None:
    if isinstance(path, (str, bytes, os.PathLike)) and not flags & (os.O_WRONLY | os.O_TRUNC):
        frame = sys._getframe().f_back
        while frame and str(frame.f_globals.get("__name__")).startswith("pathlib"):
            frame = frame.f_back
        if not frame or frame.f_globals.get("__name__") not in _READ_OWN_SETTINGS:
            _opened.add(os.path.abspath(os.fsdecode(path)))


def start() -> None:
    _observers["open"] = _on_open
    tracer = _native.Tracer(lambda _code, _frame: None, None)
    _native.Auditor(tracer, _observers).listen()  # type: ignore[arg-type]


def stop() -> set[str]:
    _observers.clear()
    return _opened
