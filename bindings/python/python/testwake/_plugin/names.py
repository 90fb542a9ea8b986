"""Translates pytest's node ids, which are from its rootdir, to ids from the project's root."""

import os
import posixpath
from pathlib import Path


class Names:
    def __init__(self, root: str, rootdir: Path) -> None:
        self._rootdir = Path(os.path.relpath(rootdir.resolve(), root)).as_posix()

    def id(self, nodeid: str) -> str:
        """An empty node id stands for no place, and stays empty."""
        if self._rootdir == "." or not nodeid:
            return nodeid
        path, separator, rest = nodeid.partition("::")
        return posixpath.normpath(f"{self._rootdir}/{path}") + separator + rest

    def file(self, nodeid: str) -> str:
        return self.id(nodeid).partition("::")[0]
