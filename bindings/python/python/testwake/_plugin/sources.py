"""Checks on edited sources that only the interpreter can make. They run none of the code."""

import sys
import warnings
from contextlib import suppress
from importlib.util import cache_from_source
from pathlib import Path


def cannot_compile(source: Path) -> bool:
    """The compiler rejects some programs that parse, such as a `nonlocal` with no binding."""
    try:
        with warnings.catch_warnings(record=True) as warned:
            warnings.simplefilter("always")
            compile(source.read_bytes(), str(source), "exec", dont_inherit=True)
    except (SyntaxError, ValueError, OSError, RecursionError, MemoryError):
        return True
    # The project's filters may turn a warning into an error.
    return bool(warned)


def drop_stale_bytecode(source: Path) -> None:
    """Python trusts bytecode if size and second match, and would run the text before an edit."""
    if sys.implementation.cache_tag is None:
        return
    cached = Path(cache_from_source(str(source)))
    with suppress(OSError):
        edited = source.stat().st_ctime_ns
        for bytecode in cached.parent.iterdir():
            if (
                bytecode.name.startswith(f"{source.stem}.")
                and bytecode.stat().st_mtime_ns <= edited
            ):
                bytecode.unlink()
