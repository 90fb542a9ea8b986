"""An environment for real build tools, without a developer's own settings and compiler caches."""

import os
from pathlib import Path

KEPT = ("PATH", "LD_LIBRARY_PATH", "LANG", "LC_ALL", "TMPDIR", "USER", "CI")
CACHES = ("ccache", "sccache")

#: For commands that must keep the rest of the environment, such as cargo, pip and npm.
OVERRIDES = {"CCACHE_DISABLE": "1", "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}


def compiler(name: str) -> str:
    """The first one on PATH that is not a cache under the compiler's name."""
    found = (Path(folder, name) for folder in os.get_exec_path())
    return str(next((it for it in found if it.is_file() and it.resolve().name not in CACHES), name))


def environment(*first_on_path: Path | str) -> dict[str, str]:
    kept = {name: os.environ[name] for name in KEPT if name in os.environ}
    return {
        **kept,
        **OVERRIDES,
        "PATH": os.pathsep.join([*map(str, first_on_path), kept["PATH"]]),
        "HOME": "/nonexistent",
        # Meson puts a cache in front of a compiler only if it has to find the compiler itself.
        "CC": compiler("cc"),
        "CXX": compiler("c++"),
    }
