"""Leaves out the files and tests that the core passes over, and puts the rest in its order."""

import os
from collections.abc import Iterator
from pathlib import Path

import pytest

from testwake import _native
from testwake._plugin.names import Names
from testwake._trace.places import Places


class Choosing:
    def __init__(self, config: pytest.Config, run: _native.Run, names: Names) -> None:
        self._run = run
        self._names = names
        self._places = Places(run.root(), in_child=False)
        named = (config.invocation_params.dir / it.partition("::")[0] for it in config.args)
        #: Where pytest was told to look, unless that was given as modules.
        self._named = set() if config.option.pyargs else {Path(os.path.abspath(it)) for it in named}
        #: The files that were not imported, and all the tests that were left out.
        self.files: set[str] = set()
        self.tests: set[str] = set()

    # Last, so that a file which the user ignores is not counted as one that we left out.
    @pytest.hookimpl(trylast=True)
    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        file = self._places.name(self._places.absolute(collection_path) or "")
        tests = self._run.skipped_file(file)
        if tests is None:
            return None
        # On its way to a path that was named, pytest also offers the files beside it.
        if self._named and self._named.isdisjoint(collection_path.parents):
            return None
        self.files.add(file)
        self.tests.update(tests)
        return True

    # Outermost, so that other plugins see the whole collection, and a shuffle stays unless an
    # order was asked for.
    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(
        self, config: pytest.Config, items: list[pytest.Item]
    ) -> Iterator[None]:
        yield
        tests = [self._names.id(item.nodeid) for item in items]
        chosen = self._run.choose(tests)
        passed_over = sorted(set(range(len(items))).difference(chosen))
        left_out = [items[index] for index in passed_over]
        items[:] = [items[index] for index in chosen]
        if left_out:
            self.tests.update(tests[index] for index in passed_over)
            config.hook.pytest_deselected(items=left_out)
