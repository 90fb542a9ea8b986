"""Leaves out the files and tests that the plan lists. Whatever it does not list runs."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from testwake import _native
from testwake._trace.places import Places


class Choosing:
    def __init__(self, config: pytest.Config, plan: dict[str, Any]) -> None:
        self._places = Places(str(config.rootpath.resolve()), in_child=False)
        named = (config.invocation_params.dir / it.partition("::")[0] for it in config.args)
        #: Where pytest was told to look, unless that was given as modules.
        self._named = set() if config.option.pyargs else {Path(os.path.abspath(it)) for it in named}
        self._skip_files: dict[str, list[str]] = plan["skip_files"]
        self._skip_tests: dict[str, float] = plan["skip_tests"]
        self._order: list[str] | None = plan["order"]
        self._shard: str | None = plan["shard"]
        self._shard_plan: str | None = plan["shard_plan"]
        #: The files that were not imported, and all the tests that were left out.
        self.files: set[str] = set()
        self.tests: set[str] = set()

    # Last, so that a file which the user ignores is not counted as one that we left out.
    @pytest.hookimpl(trylast=True)
    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        file = self._places.name(self._places.absolute(collection_path) or "")
        if file not in self._skip_files:
            return None
        # On its way to a path that was named, pytest also offers the files beside it.
        if self._named and self._named.isdisjoint(collection_path.parents):
            return None
        self.files.add(file)
        self.tests.update(self._skip_files[file])
        return True

    # Outermost, so that other plugins see the whole collection, and a shuffle stays unless an
    # order was asked for.
    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(
        self, config: pytest.Config, items: list[pytest.Item]
    ) -> Iterator[None]:
        yield
        skipped = set(self._skip_tests)
        if self._shard:
            tests = [item.nodeid for item in items]
            taken = _native.in_shard(self._shard, self._shard_plan, tests)
            skipped.update(test for test, ours in zip(tests, taken, strict=True) if not ours)
        left_out = [item for item in items if item.nodeid in skipped]
        items[:] = [item for item in items if item.nodeid not in skipped]
        if self._order is not None:
            # A test that the plan does not know is new, and goes first.
            ranks = {test: rank for rank, test in enumerate(self._order)}
            items.sort(key=lambda item: ranks.get(item.nodeid, -1))
        if left_out:
            self.tests.update(item.nodeid for item in left_out)
            config.hook.pytest_deselected(items=left_out)
