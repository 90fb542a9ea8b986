"""Tells the core what pytest did, step by step, so that it can reconcile the run."""

import json
import sys
from collections.abc import Sequence
from types import FrameType

import pytest

from testwake import _native
from testwake._plugin.names import Names

#: What pytest means by these is no test's doing.
_BROKEN = (pytest.ExitCode.INTERNAL_ERROR, pytest.ExitCode.USAGE_ERROR)
_FROM_BEST_TO_WORST = (None, "passed", "skipped", "failed")


def _outcome(report: pytest.TestReport) -> str | None:
    """How a phase ends its test, if it does."""
    if report.outcome not in ("passed", "skipped"):
        # Also a failure that a plugin is about to run again.
        return "failed"
    if report.passed:
        return "passed" if report.when == "call" else None
    failed_as_expected = report.when == "call" and hasattr(report, "wasxfail")
    return "passed" if failed_as_expected else "skipped"


def _lacks_coverage(config: pytest.Config) -> bool:
    """Whether pytest-cov fails the run."""
    coverage = config.pluginmanager.get_plugin("_cov")
    if coverage is None or coverage.cov_total is None:
        return False
    return bool(coverage.cov_total < (coverage.options.cov_fail_under or 0))


def _is_own_process() -> bool:
    """Whether the process ends when pytest does, unlike one that calls `pytest.main`."""
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_code.co_name not in ("console_main", "_console_main"):
        frame = frame.f_back
    return frame is not None


class Reporting:
    """A plugin for the process that hears of every test. With xdist, that is the controller."""

    def __init__(self, request: str | None, names: Names) -> None:
        self.journal = _native.Journal(request)
        self._names = names
        #: The tests that have started and not finished: how each stands, and its seconds so far.
        self._running: dict[str, tuple[str | None, float]] = {}
        self._interrupted = False

    def _add(self, event: object) -> None:
        self.journal.add(json.dumps(event))

    def _add_result(self, nodeid: str, outcome: str, seconds: float) -> None:
        test = self._names.id(nodeid)
        self._add({"result": {"id": test, "outcome": outcome, "duration": seconds}})

    def choose(self, tests: Sequence[str], passed_over: int) -> None:
        self._add({"chosen": {"tests": tests, "passed_over": passed_over}})

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self._add({"started": self._names.id(nodeid)})

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        outcome, seconds = self._running.get(report.nodeid, (None, 0.0))
        phase = _outcome(report)
        if phase == "failed":
            # A crashed xdist worker's test never finishes.
            self._add_result(report.nodeid, phase, 0)
        # The worst report decides, since a test whose subtest was skipped has not run in full.
        if phase != "skipped" or report.when != "teardown":
            outcome = max(outcome, phase, key=_FROM_BEST_TO_WORST.index)
        self._running[report.nodeid] = (outcome, seconds + max(report.duration, 0))

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        outcome, seconds = self._running.pop(nodeid, (None, 0.0))
        if outcome:
            self._add_result(nodeid, outcome, seconds)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            what = self._names.id(report.nodeid) or "the suite"
            self._add({"error": f"{what} could not be collected"})

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        # pytest also comes here when it stops by itself, with subclasses and for `pytest.exit`.
        self._interrupted = excinfo.type is KeyboardInterrupt

    def end_tests(self, status: int, config: pytest.Config) -> None:
        if status == pytest.ExitCode.TESTS_FAILED and _lacks_coverage(config):
            # If its passes counted, the next run would skip them, and be held to no threshold.
            self._add({"problem": "coverage is under its threshold"})
        if self._interrupted:
            self._add("interrupted")
        elif status in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED):
            # A plugin that runs tests in its own way need not say that each has finished.
            for test in list(self._running):
                self.pytest_runtest_logfinish(test)
        if status in _BROKEN:
            self._add({"problem": f"pytest exited with status {int(status)}"})

    def finish(self, status: int, error: BaseException | None) -> None:
        """Takes how pytest's main function ended, after all its clean-up."""
        if error is not None:
            self._add({"problem": f"pytest raised {type(error).__name__} outside any test"})
        self._add("finished")
        if _is_own_process():
            self.journal.settle_at_exit(status)
        else:
            self.journal.settle(status)
