"""The files that decided how pytest started, before tracing could begin."""

import os
from collections.abc import Iterator
from pathlib import Path

import pytest

from testwake._trace import early
from testwake._trace.places import Places

#: In each folder pytest takes the first of these that has settings for it.
_CONFIGURATIONS = (
    "pytest.toml",
    ".pytest.toml",
    "pytest.ini",
    ".pytest.ini",
    "pyproject.toml",
    "tox.ini",
    "setup.cfg",
)


def inputs(config: pytest.Config, places: Places) -> Iterator[tuple[str, str]]:
    """Each as the kind of an item, and a path in the project."""
    start = config.invocation_params.dir
    listed = (start / it[1:] for it in map(str, config.invocation_params.args) if it[:1] == "@")
    opened = (path for path in early.stop() if not path.endswith(".py"))
    for kind, paths in [("settings", _configurations(config)), ("read", [*listed, *opened])]:
        for path in filter(None, map(places.absolute, paths)):
            if places.in_project(path) and places.is_reported(path):
                yield kind, places.name(path)
    # An archive that appears there would be imported from.
    for entry in filter(None, map(places.absolute, config.getini("pythonpath"))):
        if not os.path.isdir(entry):
            yield "exists", places.name(entry)


def _configurations(config: pytest.Config) -> Iterator[Path]:
    """The files that would have been pytest's configuration, had they any settings for it."""
    start = config.invocation_params.dir
    for folder in (start, *start.parents):
        for name in _CONFIGURATIONS:
            if folder / name == config.inipath:
                return
            yield folder / name
