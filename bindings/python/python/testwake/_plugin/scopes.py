"""Tells the tracer which test, fixture or file pytest is working on, and gathers the results."""

import os
import re
import sys
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass, field
from types import FrameType, ModuleType
from typing import Any

import pytest

from testwake._plugin.context import HIDDEN_VARIABLES
from testwake._plugin.names import Names
from testwake._trace.functions import code_behind
from testwake._trace.recording import Recording


@dataclass
class Result:
    nodeid: str
    failed: bool = False
    fixtures: list[str] = field(default_factory=list)

    def may_use(self, fixture: "pytest.FixtureDef[object]") -> bool:
        visible = fixture.baseid == "." or self.nodeid.startswith(fixture.baseid)
        return visible and fixture.argname in self.fixtures


def _list_requests(request: pytest.FixtureRequest, names: list[str]) -> None:
    """Adds to `names` each fixture that is asked for through `request` from now on."""
    find = request._get_active_fixturedef

    def find_and_list(argname: str) -> Any:
        __tracebackhide__ = True
        names.append(argname)
        return find(argname)

    request._get_active_fixturedef = find_and_list  # type: ignore[method-assign]


class Scopes:
    def __init__(self, config: pytest.Config, recording: Recording, names: Names) -> None:
        self._names = names
        self._config = config
        self._recording = recording
        self._tracer = recording.tracer
        self._items: dict[str, list[pytest.Item]] = {}
        self._filtered: set[int] = set()
        #: Files of which only a part, or nothing, could be collected.
        self._partial: set[str] = set()
        self._collected = False
        self._results: list[Result] = []
        self._running: Result | None = None
        self._decided = False
        self._debugged = False
        self._calls = 0
        self._tearing_down: dict[int, int] = {}
        #: The wide fixtures that the running test has torn down.
        self._torn_down: list[pytest.FixtureDef[object]] = []
        #: For each module that has fixtures, its file if that is the project's.
        self._homes: dict[str, str | None] = {}
        #: The wide fixtures that are set up.
        self.alive: set[int] = set()

    def report(self, skipped_files: set[str], usual_folder: str) -> dict[str, object]:
        config = self._config
        for name in HIDDEN_VARIABLES:
            self._tracer.credit(("session",), "env", name)
        if config.inipath:
            self._tracer.credit(("session",), "settings", self._name(config.inipath))
        # `--lf` drops tests before any hook sees them.
        whole = self._collected and not config.getoption("lf", False)
        named = {
            self._name(config.invocation_params.dir / argument.partition("::")[0])
            for argument in config.args
            if "::" in argument
        }
        whole = whole and not (named and config.getoption("pyargs"))
        files = self._items.keys() - self._partial - named if whole else ()
        everywhere = (
            whole
            and config.args_source != pytest.Config.ArgsSource.ARGS
            and self._tracer.places.folder == usual_folder
        )
        modules = (it for it in config.pluginmanager.get_plugins() if isinstance(it, ModuleType))
        plugins = filter(None, map(self._module_file, modules))
        rest: dict[str, object] = {
            "results": [self._result(result) for result in self._results],
            "collected": [self._collection(file) for file in sorted(files)],
            "plugins": sorted(it for it in plugins if os.path.basename(it) != "conftest.py"),
            "candidates": sorted(self._items.keys() | skipped_files) if everywhere else None,
        }
        return self._recording.report(rest, has_workers=config.pluginmanager.has_plugin("dsession"))

    def _result(self, result: Result) -> dict[str, object]:
        test = self._names.id(result.nodeid)
        return {"id": test, "failed": result.failed, "fixtures": result.fixtures}

    def _collection(self, file: str) -> dict[str, object]:
        members: list[str] = []
        filtered: list[str] = []
        for item in self._items[file]:
            (filtered if id(item) in self._filtered else members).append(
                self._names.id(item.nodeid)
            )
        return {"file": file, "members": sorted(members), "filtered": filtered}

    def _fixture_scope(self, fixture: "pytest.FixtureDef[object]") -> tuple[str, str, str]:
        return "fixture", self._names.id(fixture.baseid), fixture.argname

    def _name(self, path: object) -> str:
        places = self._tracer.places
        return places.name(places.absolute(path) or "")

    def _module_file(self, module: ModuleType | None) -> str | None:
        path = self._tracer.places.absolute(getattr(module, "__file__", None))
        return self._name(path) if path and self._tracer.places.in_project(path) else None

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, Any, None]:
        source = collector.getparent(pytest.File)  # type: ignore[type-abstract]
        if source is None or isinstance(source, pytest.Package):
            yield
            return
        file = self._names.file(collector.nodeid)
        self._items.setdefault(file, [])
        scope = self._tracer.enter(("collection", file))
        outcome = yield
        self._tracer.leave(scope)
        # A file that skipped itself may not do so next time. One outside the root has an id that
        # does not say where it is.
        if outcome.excinfo or not outcome.get_result().passed or file != self._name(source.path):
            self._partial.add(file)

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        self._items.setdefault(self._names.file(item.nodeid), []).append(item)

    def pytest_deselected(self, items: list[pytest.Item]) -> None:
        frame: FrameType | None = sys._getframe()
        while frame and frame.f_code.co_name != "deselect_by_mark":
            frame = frame.f_back
        if frame:
            self._filtered.update(map(id, items))

    # pytest calls this only after a collection that nothing cut short.
    @pytest.hookimpl(specname="pytest_collection_modifyitems")
    def pytest_collection_is_whole(self) -> None:
        self._collected = True

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, Any, None]:
        result = self._running = Result(item.nodeid)
        self._decided = self._debugged = False
        self._calls = 0
        self._torn_down.clear()
        scope = self._tracer.enter(("test", self._names.id(item.nodeid)))
        self._tracer.rearm()
        if self._tracer.watching:
            self._tracer.watching.begin_test(scope)
        self._tracer.native.observe(lambda: self._note_definition(item))
        outcome = yield
        self._recording.note_lingering_children(scope)
        self._tracer.leave(scope)
        self._running = None
        finished = self._decided and not self._debugged and not outcome.excinfo
        if (finished or result.failed) and self._names.file(item.nodeid) == self._name(item.path):
            self._results.append(result)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_call(self) -> Iterator[None]:
        # Some plugins try a test again without reporting the try that failed.
        self._calls += 1
        if self._running and self._calls > 1:
            self._running.failed = True
        yield

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if self._running and self._running.nodeid == report.nodeid:
            # A failure that a rerun made up for is still one.
            self._running.failed |= report.outcome not in ("passed", "skipped")
            self._decided |= report.when == "call" or report.skipped
            if report.failed and self._torn_down:
                # pytest blames a fixture's teardown on whichever test came last, which may not
                # even use it. The error shows again only if the fixture's users stay due.
                self._results = [
                    it
                    for it in self._results
                    if it.failed or not any(map(it.may_use, self._torn_down))
                ]

    def pytest_enter_pdb(self) -> None:
        # What is typed at the prompt can make a test pass, and is not traced.
        self._debugged = True

    def _note_definition(self, item: pytest.Item) -> None:
        """Notes what makes the test what it is, which need not run."""
        note, file = self._tracer.note, self._names.file(item.nodeid)
        if not any(
            map(self._tracer.places.source_of, code_behind(getattr(item, "function", None)))
        ):
            # No function of the project says what it can get at.
            note("scope", ("frameworks",))
        if isinstance(item, pytest.Function):
            for cls in getattr(item.cls, "__mro__", ()):
                if home := self._module_file(sys.modules.get(cls.__module__)):
                    note("binding", home, f"{cls.__qualname__}.{item.originalname}")
        elif isinstance(item, pytest.DoctestItem) and file.endswith(".py"):
            test = item.dtest
            own = test.name.removeprefix(str(test.globs.get("__name__"))).removeprefix(".")
            note("docstring", file, own or "__doc__")
            text = "\n".join(example.source for example in test.examples)
            for name in set(re.findall(r"(?<![\w.])[^\W\d]\w*", text)):
                note("binding", file, name)
        else:
            note("read", file)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_teardown(self, item: pytest.Item) -> Iterator[None]:
        # Only now is it known which fixtures the test asked for as it ran.
        self._tracer.native.observe(lambda: self._note_fixtures(item))
        yield

    def _note_fixtures(self, item: pytest.Item) -> None:
        request = getattr(item, "_request", None)
        if request and self._running:
            self._running.fixtures = list(request.fixturenames)
            self._note_wide_fixtures(request, request._fixture_defs)
            if self._uses_installed_fixture(item, request):
                self._tracer.note("scope", ("frameworks",))

    def _uses_installed_fixture(self, item: pytest.Item, request: pytest.FixtureRequest) -> bool:
        """Whether the test, or the project for it, asked for a fixture of an installed plugin."""
        info, active = item._fixtureinfo, request._fixture_defs  # type: ignore[attr-defined]
        asked = {*info.argnames, *(active.keys() - set(info.names_closure))}
        asked.update(name for mark in item.iter_markers("usefixtures") for name in mark.args)
        installed = set()
        for name, fixture in active.items():
            module = getattr(fixture.func, "__module__", None) or ""
            if module not in self._homes:
                self._homes[module] = self._module_file(sys.modules.get(module))
            if self._homes[module]:
                asked.update(fixture.argnames)
            elif not module.startswith("_pytest."):
                installed.add(name)
        return not asked.isdisjoint(installed)

    def _note_wide_fixtures(self, request: pytest.FixtureRequest, names: Iterable[str]) -> None:
        for name in request._fixture_defs.keys() & names:
            active = request._fixture_defs[name]
            # A fixture that asks for its own name builds on the one that it overrides.
            builds_on = name in active.argnames
            for fixture in request._arg2fixturedefs.get(name, ()) if builds_on else [active]:
                if fixture.scope != "function":
                    self._tracer.note("scope", self._fixture_scope(fixture))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_fixture_setup(
        self, fixturedef: "pytest.FixtureDef[object]", request: pytest.FixtureRequest
    ) -> Iterator[None]:
        if fixturedef.scope == "function":
            yield
            return
        key = self._fixture_scope(fixturedef)
        self.alive.add(id(fixturedef))
        self._tracer.note("scope", key)
        scope = self._tracer.enter(key)
        asked = list(fixturedef.argnames)
        if "request" in asked:
            _list_requests(request, asked)
        yield
        self._tracer.native.observe(lambda: self._note_wide_fixtures(request, asked))
        self._recording.note_served_children()
        self._tracer.leave(scope)

        def begin_teardown() -> None:
            self._recording.count_survivors()
            if fixturedef.scope == "session":
                self._recording.caches.find_native_holders()
            self._tearing_down[id(fixturedef)] = self._tracer.enter(key)

        # Finalizers run last to first, so this one comes before the fixture's own.
        fixturedef.addfinalizer(begin_teardown)

    def pytest_fixture_post_finalizer(self, fixturedef: "pytest.FixtureDef[object]") -> None:
        self.alive.discard(id(fixturedef))
        scope = self._tearing_down.pop(id(fixturedef), None)
        if scope is not None:
            self._torn_down.append(fixturedef)
            self._tracer.leave(scope)
