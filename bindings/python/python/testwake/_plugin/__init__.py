"""The pytest plugin's entry point. Unless testwake is asked for, it only declares its options."""

import argparse
import sys
from collections.abc import Iterator

import pytest

ORDERINGS = ("deterministic", "duration", "predictive")

_SWITCHES = {
    "testwake": "run only the tests that can be affected by what changed since they last passed",
    "testwake_all": "run every test, and record",
    "testwake_audit": "run every test anyway, and report failures that would have been skipped",
    "testwake_why": "list the reason why each test ran",
}
_VALUES = {
    "testwake_base": "also run what is affected by the changes since the merge base with this ref",
    "testwake_shard": "run part I, from 1, of N parts of the selection; a test's id decides",
    "testwake_shard_plan": "split as this file from `testwake plan` says, to balance by duration",
    "testwake_manifest": "the manifest, if it is not impacted_tests.json in the rootdir",
    "testwake_suite": "the suite of the manifest that this run is, if its folder does not tell",
    "testwake_ordering": "the order of the tests: as collected, longest or likeliest failure first",
}


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("testwake", "test selection by testwake")
    for name, text in _SWITCHES.items():
        group.addoption("--" + name.replace("_", "-"), action="store_true", help=text)
        parser.addini(name, text, type="bool", default=False)
    group.addoption("--testwake-base", metavar="REF", help=_VALUES["testwake_base"])
    group.addoption("--testwake-shard", metavar="I/N", help=_VALUES["testwake_shard"])
    group.addoption("--testwake-shard-plan", metavar="PATH", help=_VALUES["testwake_shard_plan"])
    group.addoption("--testwake-manifest", metavar="PATH", help=_VALUES["testwake_manifest"])
    group.addoption("--testwake-suite", metavar="NAME", help=_VALUES["testwake_suite"])
    group.addoption("--testwake-ordering", choices=ORDERINGS, help=_VALUES["testwake_ordering"])
    for name, text in _VALUES.items():
        parser.addini(name, text, default="")
    group.addoption("--no-testwake", action="store_true", help="turn testwake off for this run")
    # The file in which `testwake run` and the gate pass their request.
    group.addoption("--testwake-request", help=argparse.SUPPRESS)


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(
    early_config: pytest.Config, parser: pytest.Parser
) -> Iterator[None]:
    # Tracing must begin before any conftest.py or plugin imports the project.
    given = vars(early_config.known_args_namespace)
    # In the ini file, the other options only say how to work once asked.
    always = any(map(early_config.getini, ["testwake", "testwake_all"]))
    asked = always or any(map(given.get, [*_SWITCHES, *_VALUES]))
    if asked and not any(map(given.get, ["no_testwake", "help", "version"])):
        # pytest would rewrite a plugin's modules, and do so on every run where it cannot cache.
        finders = sys.meta_path
        rewriter: object = early_config.pluginmanager.rewrite_hook
        sys.meta_path = [it for it in finders if it is not rewriter]
        try:
            from testwake._plugin.session import Session
        finally:
            sys.meta_path = finders

        Session(early_config, parser).begin()
    yield
