"""What decides outcomes besides the project's files: the interpreter, options and plugins."""

import json
import os
import sys

import pytest

from testwake._trace.places import FOLDER, Places

#: Variables that the interpreter or the C library reads out of the tracer's sight.
HIDDEN_VARIABLES = ("TZ", "LANG", "LC_ALL")

#: Options that choose which tests run, where, or how results are shown. Any other may change an
#: outcome.
_HARMLESS = frozenset(
    """
    file_or_dir keyword markexpr deselect ignore ignore_glob pyargs keepduplicates maxfail
    collectonly continue_on_collection_errors lf failedfirst newfirst last_failed_no_failures
    cacheclear cacheshow verbose quiet no_header no_summary reportchars disable_warnings
    showlocals tbstyle xfail_tb showcapture fulltrace color code_highlight fold_skipped
    force_short_summary durations durations_min capture xmlpath junitprefix pastebin usepdb
    usepdb_cls trace traceconfig debug basetemp rootdir inifilename setuponly setupshow setupplan
    showfixtures show_fixtures_per_test doctestreport doctest_continue_on_failure numprocesses
    maxprocesses maxworkerrestart dist distload tx px loadgroup loadscopereorder maxschedchunk
    testrunuid rsyncdir rsyncignore looponfail htmlpath self_contained_html only_rerun
    no_testwake
    """.split()  # noqa: SIM905
)
_HARMLESS_PREFIXES = (
    *("testwake", "stepwise", "cov_", "no_cov", "randomly", "rerun"),
    *("log_cli", "log_file", "json_report", "report_log", "allure_"),
)
_HARMLESS_PLUGINS = (
    "testwake",
    "xdist",
    "pytest_cov",
    "pytest_randomly",
    "randomly",
    "cacheprovider",
)


def platform() -> str:
    """Evidence is kept apart for each value of this."""
    machine = os.uname().machine if hasattr(os, "uname") else os.environ["PROCESSOR_ARCHITECTURE"]
    version = "{}.{}".format(*sys.version_info)
    return f"{sys.implementation.name} {version} {sys.platform} {machine}"


def search_path(places: Places) -> list[str]:
    """The folders that imports are found in, other than the project's own."""
    folders = filter(None, map(places.absolute, sys.path))
    return list(dict.fromkeys(places.name(it) for it in folders if not places.in_project(it)))


def environment(places: Places) -> dict[str, str]:
    """The variables as the core's own process would read them."""

    def clean(text: str) -> str:
        return os.fsencode(text).decode(errors="replace")

    folder = {} if places.folder == places.root else {FOLDER: places.name(places.folder)}
    return {clean(name): clean(value) for name, value in os.environ.items()} | folder


def options(config: pytest.Config, parser: pytest.Parser) -> str:
    """Text that differs whenever the same tests on the same files could end differently."""
    defaults = vars(parser.parse_known_args([]))
    given = {
        name: value
        for name, value in vars(config.option).items()
        if name not in _HARMLESS
        and not name.startswith(_HARMLESS_PREFIXES)
        and name in defaults
        and value != defaults[name]
    }
    loaded = [getattr(it, "__name__", "") for it, _ in config.pluginmanager.list_plugin_distinfo()]
    plugins = {*loaded, *given.pop("plugins", ())}
    facts = {
        "options": given,
        "plugins": sorted(
            p for p in plugins if not p.removeprefix("no:").startswith(_HARMLESS_PLUGINS)
        ),
        "configuration": config.inipath and os.path.relpath(config.inipath, config.rootpath),
        "interpreter": [*sys.version_info, sys.flags.optimize, sys.flags.dev_mode, sys.warnoptions],
        "text": [sys.flags.utf8_mode, sys.flags.bytes_warning, sys.flags.warn_default_encoding],
    }

    def describe(value: object) -> str:
        text = repr(sorted(value, key=repr) if isinstance(value, (set, frozenset)) else value)
        return type(value).__name__ if " at 0x" in text else text

    return json.dumps(facts, default=describe).replace(json.dumps(str(config.rootpath))[1:-1], "")
