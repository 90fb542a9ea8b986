"""One run under testwake: plan, let the tests run, record, and say what happened.

With pytest-xdist the controller plans and records, and each worker chooses and traces. Whatever
goes wrong here is reported, and leaves the user's run whole.
"""

import json
import sys
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pytest

from testwake import _native
from testwake._plugin import ORDERINGS, context, sources, summary
from testwake._plugin.choosing import Choosing
from testwake._plugin.outputs import outputs
from testwake._plugin.reporting import Reporting
from testwake._plugin.scopes import Scopes
from testwake._trace.places import Places
from testwake._trace.recording import Recording

#: Options under which no test really runs, so that nothing is recorded.
_DRY = ("collectonly", "setuponly", "setupplan", "showfixtures", "show_fixtures_per_test")


class Session:
    def __init__(self, config: pytest.Config, parser: pytest.Parser) -> None:
        self._config = config
        self._parser = parser
        self._warnings: list[str] = []
        self._run: _native.Run | None = None
        self._edited: list[str] = []
        self._recording: Recording | None = None
        self._scopes: Scopes | None = None
        self._choosing: Choosing | None = None
        self._reporting: Reporting | None = None
        self._selection: dict[str, Any] | None = None
        self._plan: dict[str, Any] = {
            "skip_files": {},
            "skip_tests": {},
            "order": None,
            "shard": None,
            "shard_plan": None,
        }
        self._notes: list[str] = []
        self._reports: list[str] = []
        self._chosen: list[str] = []
        self._has_chosen = False
        self._objections: list[str] = []
        self._skipped: set[str] = set()
        self._remembered: set[str] = set()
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

    def _setting(self, name: str) -> Any:
        return self._config.getoption(name) or self._config.getini(name)

    def begin(self) -> None:
        self._config.pluginmanager.register(self, "testwake-session")
        with self._guarded("every test runs, and none is recorded"):
            workspace = _native.Workspace(self._config.rootpath, discover=False)
            root = workspace.root()
            places = Places(root, in_child=False)
            start = {
                "platform": context.platform(),
                "search_path": context.search_path(places),
                "environment": context.environment(places),
                "orders": self._config.known_args_namespace.testwake_orders,
            }
            run, text = workspace.begin(json.dumps(start))
            briefing = json.loads(text)
            for name in briefing["edited"]:
                sources.drop_stale_bytecode(Path(root, name))
            watches = {
                path: {it["line"]: (it["kind"], it["holder"]) for it in listed}
                for path, listed in briefing["watches"].items()
            }
            recording = Recording(root, watches)
            recording.start()
            self._config.add_cleanup(recording.stop)
            self._run, self._edited, self._recording = run, briefing["edited"], recording

    # Outermost, so that it sees what pytest raises while it cleans up after the session.
    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Generator[None, Any, None]:
        if not hasattr(config, "workerinput"):
            with self._guarded("this run cannot be reported"):
                self._reporting = Reporting(config.getoption("testwake_orders"))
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
        ordering = self._setting("testwake_ordering") or ORDERINGS[0]
        if ordering not in ORDERINGS:
            raise pytest.UsageError(f"testwake_ordering must be one of {', '.join(ORDERINGS)}")
        self._check_shard()
        if hasattr(config, "workerinput"):
            # Workers must collect alike, so each follows the plan even if it cannot trace.
            self._plan = json.loads(config.workerinput["testwake"])
        elif recording:
            with self._guarded("every test runs"):
                self._make_plan(recording, ordering)
        self._choosing = Choosing(config, self._plan)
        config.pluginmanager.register(self._choosing, "testwake-choosing")
        if recording and config.pluginmanager.has_plugin("dsession"):
            recording.stop()
        elif recording:
            if basetemp := recording.tracer.places.absolute(config.getoption("basetemp")):
                recording.tracer.places.scratch += (basetemp,)
            self._scopes = Scopes(config, recording)
            config.pluginmanager.register(self._scopes, "testwake-scopes")

    def _check_shard(self) -> None:
        shard, plan = self._setting("testwake_shard"), self._path("testwake_shard_plan")
        if plan and not shard:
            raise pytest.UsageError("--testwake-shard-plan needs --testwake-shard")
        if not shard:
            return
        try:
            _native.in_shard(shard, plan, [])
        except _native.Failure as failure:
            raise pytest.UsageError(f"--testwake-shard: {failure.args[1]}") from None
        if self._setting("testwake_audit"):
            raise pytest.UsageError("an audit runs every test, so it takes no shard")
        # A shard needs no store, so it holds even if no plan can be made.
        if not self._config.getoption("testwake_orders"):
            self._plan |= {"shard": shard, "shard_plan": plan}

    def _path(self, name: str) -> str | None:
        """A flag's path is from the working folder, and an ini key's from the rootdir."""
        if given := self._config.getoption(name):
            return str(self._config.invocation_params.dir / given)
        written = self._config.getini(name)
        return str(self._config.rootpath / written) if written else None

    def _make_plan(self, recording: Recording, ordering: str) -> None:
        # Nothing is recorded under a plan that was never made: its options would be unknown.
        run, self._run = self._run, None
        assert run is not None
        base, shard = self._setting("testwake_base"), self._setting("testwake_shard") or None
        audit, everything = self._setting("testwake_audit"), self._setting("testwake_all")
        changes = {"all": True} if everything and shard else {"base": base or None}
        everything = everything and not shard and not audit
        root = Path(recording.tracer.places.root)
        asked = {
            "request": {
                **changes,
                "shard": shard,
                "shard_plan": self._path("testwake_shard_plan"),
                "manifest": self._path("testwake_manifest"),
                "ordering": ordering,
                "semiring": "cost" if everything else "boolean",
                "reasons": self._setting("testwake_why"),
                "save": not everything,
            },
            "audit": audit,
            "options": context.options(self._config, self._parser),
            "filter": self._config.getoption("markexpr") or "",
            "broken": [name for name in self._edited if sources.cannot_compile(root / name)],
        }
        plan = json.loads(run.plan(json.dumps(asked)))
        self._run, self._selection = run, plan.pop("selection")
        assert self._selection is not None
        if ordering != ORDERINGS[0]:
            ranked = {test["id"]: test["value"] for test in self._selection["tests"]}
            ranked |= plan["skip_tests"]
            plan["order"] = list(ranked)
            if everything and ordering == "duration":
                plan["order"].sort(key=ranked.get, reverse=True)
        if everything:
            plan |= {"skip_files": {}, "skip_tests": {}}
        self._keep_remembered_failures(plan)
        self._plan |= plan

    def _keep_remembered_failures(self, plan: dict[str, Any]) -> None:
        """`--lf` and its kin ask for what pytest saw fail, perhaps in a run without testwake."""
        if any(self._config.getoption(it, False) for it in ("lf", "failedfirst", "stepwise")):
            for test in self._config.cache.get("cache/lastfailed", {}):
                plan["skip_files"].pop(test.partition("::")[0], None)
                if plan["skip_tests"].pop(test, None) is not None:
                    self._remembered.add(test)

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["testwake"] = json.dumps(self._plan)

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids: list[str]) -> None:
        # Each worker reports the same list.
        if not self._has_chosen:
            self._choose(list(ids))

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        # A worker that crashed has no output, so its tests stay due.
        output = json.loads(getattr(node, "workeroutput", {}).get("testwake", "{}"))
        self._reports += output.get("reports", ())
        self._warnings += output.get("warnings", ())
        self._skipped.update(output.get("skipped", ()))
        self._excuse_coverage()

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self._chosen = [item.nodeid for item in session.items]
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

    def _choose(self, tests: list[str]) -> None:
        self._chosen, self._has_chosen = tests, True
        if self._reporting:
            self._reporting.choose(tests, 0)
            if self._run and not self._is_dry():
                with self._guarded("this run is not recorded"):
                    self._run.begin_tests(self._reporting.journal)

    def _excuse_coverage(self) -> None:
        coverage = self._config.pluginmanager.get_plugin("_cov")
        if self._skipped and coverage and not self._config.getoption("no_cov", False):
            coverage.options.cov_fail_under = 0
            self._partial_coverage = True

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.failed and self._run and not hasattr(self._config, "workerinput"):
            with self._guarded("a failure was not recorded"):
                self._run.fail(report.nodeid)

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
                self._reports.append(json.dumps(self._scopes.report(self._choosing.files)))
                if error := self._recording.tracer.native.error():
                    self._warnings.append(f"some tests will run on any change; tracing met {error}")
            if self._run and self._recording and self._reporting:
                written = outputs(config, self._recording.tracer.places)
                self._notes = self._run.record(self._reporting.journal, self._reports, written)
        if hasattr(config, "workeroutput"):
            output = {
                "reports": self._reports,
                "warnings": self._warnings,
                "skipped": list(self._skipped),
            }
            config.workeroutput["testwake"] = json.dumps(output)

    def pytest_terminal_summary(self, terminalreporter: "pytest.TerminalReporter") -> None:
        write = terminalreporter.write_line
        if selection := self._selection:
            flags = [it for it in ("all", "audit") if self._setting(f"testwake_{it}")]
            if self._setting("testwake_why") and self._chosen:
                terminalreporter.section("why each test was selected")
                otherwise = f"--testwake-{flags[0]} runs it" if flags else "it is new"
                for line in summary.reasons(selection, self._chosen, self._remembered, otherwise):
                    write(line)
            saved = sum(self._plan["skip_tests"].get(test, 0) for test in self._skipped)
            for line in summary.overview(selection, len(self._chosen), len(self._skipped), saved):
                write(f"testwake: {line}")
            if self._skipped:
                write(f"testwake: `testwake explain TEST --selection {selection['id']}` says why")
        for note in self._notes:
            write(f"testwake: {note}")
        if self._partial_coverage:
            write("testwake: coverage totals are partial, so no threshold applies", yellow=True)
        for warning in dict.fromkeys(self._warnings):
            write(f"testwake: warning: {warning}", yellow=True)
        for objection in self._objections:
            write(f"testwake: error: {objection}", red=True)
