"""One run under testwake: plan, let the tests run, record, and say what happened.

With pytest-xdist the controller plans and records, and each worker chooses and traces. Once the
options are accepted, whatever goes wrong here is reported, and leaves the user's run whole.
"""

import json
import os
import sys
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pytest

from testwake import _native
from testwake._plugin import context, sources, startup
from testwake._plugin.choosing import Choosing
from testwake._plugin.names import Names
from testwake._plugin.outputs import outputs
from testwake._plugin.reporting import Reporting
from testwake._plugin.scopes import Scopes
from testwake._plugin.settings import plugin_options
from testwake._trace import early, watching
from testwake._trace.places import Places
from testwake._trace.recording import Recording

#: Options under which no test really runs, so that nothing is recorded.
_DRY = ("collectonly", "setuponly", "setupplan", "showfixtures", "show_fixtures_per_test")


class Session:
    def __init__(self, config: pytest.Config, parser: pytest.Parser) -> None:
        self._config = config
        self._parser = parser
        self._warnings: list[str] = []
        self._request: str | None = config.known_args_namespace.testwake_request
        options = json.dumps(plugin_options(config))
        try:
            self._run = _native.Run(config.rootpath, options, self._request)
        except _native.Failure as failure:
            raise pytest.UsageError(f"testwake: {failure.args[1]}") from None
        self._names = Names(self._run.root(), config.rootpath)
        #: Nothing is recorded without a plan, since the run's options would be unknown.
        self._is_planned = False
        #: Set once the run has its snapshot, and is traced unless no test is expected to run.
        self._places: Places | None = None
        self._edited: list[str] = []
        self._recording: Recording | None = None
        self._scopes: Scopes | None = None
        self._choosing: Choosing | None = None
        self._reporting: Reporting | None = None
        self._notes: list[str] = []
        self._reports: list[str] = []
        self._chosen: list[str] = []
        self._has_chosen = False
        self._objections: list[str] = []
        self._skipped: set[str] = set()
        self._partial_coverage = False
        self._cut_short = False

    @contextmanager
    def _guarded(self, consequence: str) -> Iterator[None]:
        try:
            yield
        except (KeyboardInterrupt, SystemExit):
            raise
        except BaseException as error:  # A panic in the core is no Exception.
            cause = error.args[1] if isinstance(error, _native.Failure) else repr(error)
            self._warnings.append(f"{consequence}: {cause}")

    @contextmanager
    def _unwatched(self) -> Iterator[None]:
        """The core's own use of files and git is no input of any test."""
        watched = self._recording.tracer.watching if self._recording else None
        if watched:
            watched.pause()
        try:
            yield
        finally:
            if watched:
                watched.mark()

    def begin(self) -> None:
        self._config.pluginmanager.register(self, "testwake-session")
        with self._guarded("every test runs, and none is recorded"):
            root = self._run.root()
            places = Places(root, in_child=False)
            interpreter = {
                "platform": context.platform(),
                "search_path": context.search_path(places),
                "environment": context.environment(places, self._run.folder()),
                "command": context.command(self._config),
            }
            setup = json.loads(self._run.begin(json.dumps(interpreter)))
            for name in setup["edited"]:
                sources.drop_stale_bytecode(Path(root, name))
            if setup["is_idle"]:
                early.stop()
            else:
                self._trace(places, setup["watches"])
            self._edited, self._places = setup["edited"], places

    def _trace(self, places: Places, functions: dict[str, list[dict[str, Any]]]) -> None:
        watches = {
            path: {watch["line"]: (watch["kind"], watch["holder"]) for watch in listed}
            for path, listed in functions.items()
        }
        recording = Recording(places.root, watches)
        used = list(startup.inputs(self._config, places))
        watcher, notice = self._run.watch(watching.request(places))
        self._notes += filter(None, [notice])
        recording.start(watcher)
        for item in used if watcher else ():
            recording.tracer.credit(("session",), *item)
        self._config.add_cleanup(recording.stop)
        self._recording = recording

    # Outermost, so that it sees what pytest raises while it cleans up after the session.
    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Generator[None, Any, None]:
        if not hasattr(config, "workerinput"):
            with self._guarded("this run cannot be reported"):
                self._reporting = Reporting(self._request, self._names)
                config.pluginmanager.register(self._reporting, "testwake-reporting")
        outcome = yield
        if self._reporting:
            error = outcome.excinfo[1] if outcome.excinfo else None
            try:
                self._reporting.finish(1 if error else int(outcome.get_result() or 0), error)
            except _native.Failure as failure:
                warning = f"testwake: warning: this run was not recorded: {failure.args[1]}"
                print(warning, file=sys.stderr)

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self) -> None:
        config, recording = self._config, self._recording
        if hasattr(config, "workerinput"):
            # Workers must collect alike, so each follows the plan even if it cannot trace.
            self._run.follow(config.workerinput["testwake"])
        elif self._places:
            with self._guarded("every test runs"), self._unwatched():
                self._make_plan()
        self._choosing = Choosing(config, self._run, self._names)
        config.pluginmanager.register(self._choosing, "testwake-choosing")
        # A controller may prepare files or services for its workers, so it reports too.
        if recording:
            places = recording.tracer.places
            if basetemp := places.absolute(config.getoption("basetemp")):
                places.scratch += (basetemp,)
            if config.pluginmanager.has_plugin("cacheprovider"):
                places.scratch += (os.path.join(config.cache._cachedir, ""),)
            self._scopes = Scopes(config, recording, self._names)
            config.pluginmanager.register(self._scopes, "testwake-scopes")

    def _make_plan(self) -> None:
        root = Path(self._run.root())
        request = {
            "options": context.options(self._config, self._parser),
            "narrowing": {
                "filter": self._config.getoption("markexpr") or "",
                "remembered_failures": self._remembered_failures(),
            },
            "broken": [name for name in self._edited if sources.cannot_compile(root / name)],
        }
        self._run.plan(json.dumps(request))
        self._is_planned = True

    def _remembered_failures(self) -> list[str]:
        """`--lf` and its kin ask for what pytest saw fail, perhaps in a run without testwake."""
        if not any(self._config.getoption(it, False) for it in ("lf", "failedfirst", "stepwise")):
            return []
        return list(map(self._names.id, self._config.cache.get("cache/lastfailed", {})))

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["testwake"] = self._run.plan_for_workers()

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids: list[str]) -> None:
        # Each worker reports the same list.
        if not self._has_chosen:
            self._choose(ids)

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        # A worker that crashed has no output, so its tests stay due.
        output = json.loads(getattr(node, "workeroutput", {}).get("testwake", "{}"))
        self._reports += output.get("reports", ())
        self._warnings += output.get("warnings", ())
        self._skipped.update(output.get("skipped", ()))
        self._excuse_coverage()

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self._chosen = [self._names.id(item.nodeid) for item in session.items]
        if self._choosing:
            self._skipped |= self._choosing.tests
        self._excuse_coverage()

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Iterator[None]:
        if not self._config.pluginmanager.has_plugin("dsession"):
            self._choose([item.nodeid for item in session.items])
        yield

    def _is_dry(self) -> bool:
        return any(self._config.getoption(name, False) for name in _DRY)

    def _choose(self, nodeids: list[str]) -> None:
        self._chosen, self._has_chosen = list(map(self._names.id, nodeids)), True
        if self._reporting:
            self._reporting.choose(self._chosen, 0)
            if self._is_planned and not self._is_dry():
                with self._guarded("this run is not recorded"), self._unwatched():
                    self._run.begin_tests(self._reporting.journal)

    def _excuse_coverage(self) -> None:
        coverage = self._config.pluginmanager.get_plugin("_cov")
        if self._skipped and coverage and not self._config.getoption("no_cov", False):
            coverage.options.cov_fail_under = 0
            self._partial_coverage = True

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if session.exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED and self._skipped:
            session.exitstatus = pytest.ExitCode.OK
        if self._reporting:
            self._reporting.choose([], len(self._skipped))
            self._reporting.end_tests(session.exitstatus, self._config)
            if session.exitstatus == pytest.ExitCode.OK and not self._is_dry():
                self._objections = self._reporting.journal.objections()
            if self._objections:
                session.exitstatus = pytest.ExitCode.TESTS_FAILED
        self._cut_short = bool(self._scopes and self._scopes.alive)
        if not self._cut_short:
            self._record()

    # After Ctrl-C, pytest tears fixtures down in this hook, and that too must be traced.
    @pytest.hookimpl(specname="pytest_sessionfinish", trylast=True)
    def pytest_sessionfinish_after_teardown(self) -> None:
        if self._cut_short:
            self._record()

    def _record(self) -> None:
        config = self._config
        if self._is_dry():
            return
        with self._guarded("this run was not recorded"):
            if self._scopes and self._choosing and self._recording:
                report = self._scopes.report(self._choosing.files, self._run.folder())
                self._reports.append(json.dumps(report))
                if error := self._recording.tracer.native.error():
                    self._warnings.append(f"some tests will run on any change; tracing met {error}")
            if self._is_planned and self._places and self._reporting:
                written = outputs(config, self._places)
                recorded = json.loads(
                    self._run.record(self._reporting.journal, self._reports, written)
                )
                self._notes += recorded["notes"]
                self._warnings += recorded["warnings"]
        if hasattr(config, "workeroutput"):
            output = {
                "reports": self._reports,
                "warnings": self._warnings,
                "skipped": list(self._skipped),
            }
            config.workeroutput["testwake"] = json.dumps(output)

    def pytest_terminal_summary(self, terminalreporter: "pytest.TerminalReporter") -> None:
        write = terminalreporter.write_line
        summary = json.loads(self._run.summary(self._chosen, list(self._skipped)))
        if summary["reasons"]:
            terminalreporter.section("why each test was selected")
        for line in summary["reasons"]:
            write(line)
        for line in summary["overview"] + self._notes:
            write(f"testwake: {line}")
        if self._partial_coverage:
            write("testwake: coverage totals are partial, so no threshold applies", yellow=True)
        for warning in dict.fromkeys(self._warnings):
            write(f"testwake: warning: {warning}", yellow=True)
        for objection in self._objections:
            write(f"testwake: error: {objection}", red=True)
