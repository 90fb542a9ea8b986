"""What decides outcomes besides the project's files: the interpreter, options and plugins."""

import json
import os
import sys

import pytest

from testwake._trace.places import FOLDER, Places

#: Variables that the interpreter or the C library reads out of the tracer's sight.
HIDDEN_VARIABLES = ("TZ", "LANG", "LC_ALL", "PYTHONHASHSEED")

#: Options that choose which tests run, where, or how results are shown, by their exact names. Any
#: other may change an outcome, as `--log-cli-level` does by lowering the root logger's level.
_HARMLESS = frozenset(
    """
    file_or_dir keyword markexpr deselect ignore ignore_glob pyargs keepduplicates maxfail
    collectonly continue_on_collection_errors lf failedfirst newfirst last_failed_no_failures
    stepwise stepwise_skip stepwise_reset cacheclear cacheshow verbose quiet no_header no_summary
    reportchars disable_warnings showlocals tbstyle xfail_tb showcapture fulltrace color
    code_highlight fold_skipped force_short_summary durations durations_min xmlpath junitprefix
    pastebin usepdb usepdb_cls trace traceconfig debug basetemp rootdir inifilename setuponly
    setupshow setupplan showfixtures show_fixtures_per_test doctestreport
    doctest_continue_on_failure capture
    log_cli_format log_cli_date_format log_file log_file_mode log_file_format log_file_date_format
    numprocesses maxprocesses maxworkerrestart dist distload tx px loadgroup loadscopereorder
    maxschedchunk testrunuid rsyncdir rsyncignore looponfail
    cov_source cov_report cov_config cov_fail_under cov_append cov_branch cov_precision cov_context
    no_cov no_cov_on_fail
    reruns reruns_delay only_rerun rerun_except
    randomly_seed randomly_reorganize
    htmlpath self_contained_html json_report json_report_file report_log allure_report_dir
    testwake testwake_all testwake_audit testwake_why testwake_base testwake_shard
    testwake_shard_plan testwake_manifest testwake_ordering testwake_suite testwake_request
    no_testwake
    """.split()  # noqa: SIM905
)
#: Plugins that change no outcome by being on or off, by the first part of their names.
_HARMLESS_PLUGINS = frozenset(
    ["testwake", "xdist", "pytest_cov", "pytest_randomly", "randomly", "cacheprovider"]
)


def platform() -> str:
    """Evidence is kept apart for each value of this."""
    machine = os.uname().machine if hasattr(os, "uname") else os.environ["PROCESSOR_ARCHITECTURE"]
    is_free_threaded = "t" in getattr(sys, "abiflags", "") or "free-threading" in sys.version
    version = "{}.{}".format(*sys.version_info) + "t" * is_free_threaded
    return f"{sys.implementation.name} {version} {sys.platform} {machine}"


def search_path(places: Places) -> list[str]:
    """The folders that imports are found in, other than the project's own."""
    folders = filter(None, map(places.absolute, sys.path))
    return list(dict.fromkeys(places.name(it) for it in folders if not places.in_project(it)))


def environment(places: Places, usual_folder: str) -> dict[str, str]:
    """The variables as the core's own process would read them."""

    def clean(text: str) -> str:
        return os.fsencode(text).decode(errors="replace")

    folder = {} if places.folder == usual_folder else {FOLDER: places.name(places.folder)}
    return {clean(name): clean(value) for name, value in os.environ.items()} | folder


def command(config: pytest.Config) -> str:
    """What is known of `options` before any `conftest.py` is loaded."""
    given = map(str, config.invocation_params.args)
    arguments = [it for it in given if not it.startswith("--testwake-request=")]
    variables = list(map(os.environ.get, ["PYTEST_ADDOPTS", "PYTEST_PLUGINS"]))
    plugins = sorted(it.project_name for _, it in config.pluginmanager.list_plugin_distinfo())
    interpreter = [sys.version, str(sys.flags), sys.warnoptions]
    folder = os.path.relpath(config.invocation_params.dir, config.rootpath)
    return json.dumps([arguments, variables, plugins, interpreter, folder])


def options(config: pytest.Config, parser: pytest.Parser) -> str:
    """Text that differs whenever the same tests on the same files could end differently."""
    defaults = vars(parser.parse_known_args([]))
    given = {
        name: value
        for name, value in vars(config.option).items()
        if name not in _HARMLESS and name in defaults and value != defaults[name]
    }
    loaded = [getattr(it, "__name__", "") for it, _ in config.pluginmanager.list_plugin_distinfo()]
    plugins = {*loaded, *given.pop("plugins", ())}
    facts = {
        "options": given,
        "plugins": sorted(
            p for p in plugins if p.removeprefix("no:").partition(".")[0] not in _HARMLESS_PLUGINS
        ),
        "configuration": config.inipath and os.path.relpath(config.inipath, config.rootpath),
        "interpreter": [*sys.version_info, sys.flags.optimize, sys.flags.dev_mode, sys.warnoptions],
        "text": [sys.flags.utf8_mode, sys.flags.bytes_warning, sys.flags.warn_default_encoding],
    }

    def describe(value: object) -> str:
        text = repr(sorted(value, key=repr) if isinstance(value, (set, frozenset)) else value)
        return type(value).__name__ if " at 0x" in text else text

    return json.dumps(facts, default=describe).replace(json.dumps(str(config.rootpath))[1:-1], "")
