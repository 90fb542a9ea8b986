"""The files that pytest and its plugins write where the tracer does not see it."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import pytest

from testwake._trace.places import Places

_OPTIONS = ("xmlpath", "htmlpath", "json_report_file", "report_log", "log_file", "basetemp")
_COVERAGE_SETTINGS = {
    "xml": "xml:output",
    "json": "json:output",
    "lcov": "lcov:output",
    "html": "html:directory",
}


def outputs(config: pytest.Config, places: Places) -> list[str]:
    found: list[str] = []
    targets = [*map(vars(config.option).get, _OPTIONS), *_of_coverage(config), *_redirections()]
    for target in filter(None, targets):
        path = places.absolute(config.invocation_params.dir / target)
        if path and places.in_project(path):
            found += _written_in(path, places.started) if os.path.isdir(path) else [path]
    return list(map(places.name, found))


def _redirections() -> Iterator[str]:
    """The files that the shell sends output to, where the system tells."""
    for descriptor in (1, 2):
        with suppress(OSError):
            target = os.readlink(f"/proc/self/fd/{descriptor}")
            if os.path.isfile(target):
                yield target


def _of_coverage(config: pytest.Config) -> Iterator[str]:
    """Under pytest-xdist the controller writes these, and it is not traced."""
    controller = getattr(config.pluginmanager.get_plugin("_cov"), "cov_controller", None)
    coverage = getattr(controller, "cov", None)
    if coverage is None:
        return
    yield coverage.get_option("run:data_file")
    for kind, target in (config.getoption("cov_report") or {}).items():
        if kind in _COVERAGE_SETTINGS:
            yield target or coverage.get_option(_COVERAGE_SETTINGS[kind])
        elif kind == "annotate" and not target:
            yield from (f"{source},cover" for source in coverage.get_data().measured_files())
        elif not kind.startswith("term"):
            yield target


def _written_in(folder: str, started: float) -> Iterator[str]:
    """A report's folder may also hold the user's own files, and those are older than the run."""
    for path in Path(folder).rglob("*"):
        with suppress(OSError):
            if (path.is_symlink() or path.is_file()) and path.lstat().st_ctime >= started:
                yield str(path)
