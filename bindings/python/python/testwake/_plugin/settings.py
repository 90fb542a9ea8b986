"""Reads the plugin's own flags and ini keys into the core's `PluginOptions`."""

from typing import Any

import pytest

from testwake._plugin import ORDERINGS


def plugin_options(config: pytest.Config) -> dict[str, object]:
    """It works before pytest has parsed the options that `conftest.py` files add."""
    flags = vars(config.known_args_namespace)

    def setting(name: str) -> Any:
        return flags[f"testwake_{name}"] or config.getini(f"testwake_{name}") or None

    def path(name: str) -> str | None:
        """A flag's path is from the working folder, and an ini key's from the rootdir."""
        start = config.invocation_params.dir if flags[f"testwake_{name}"] else config.rootpath
        return setting(name) and str(start / setting(name))

    if setting("ordering") not in (None, *ORDERINGS):
        raise pytest.UsageError(f"testwake_ordering must be one of {', '.join(ORDERINGS)}")
    select = {name: setting(name) for name in ("base", "shard", "ordering", "suite")}
    select |= {name: path(name) for name in ("shard_plan", "manifest")}
    return {
        "select": {name: value for name, value in select.items() if value},
        **{name: bool(setting(name)) for name in ("all", "audit", "why")},
    }
