"""Hold the installed plugin to every scenario, and the judge to its verdicts."""

import os
import sys
import sysconfig
from pathlib import Path

import pytest

from scenarios.run import HERE, RUNNERS, Ruling, audit, judge

PYTEST = RUNNERS["pytest"]

# pytest-randomly shuffles wherever it can be imported, so the Makefile keeps it off the path.
SHUFFLER = Path(sys.prefix, "shuffler")

# One for each way in which the tracer leans on the interpreter's version.
REPRESENTATIVE = {
    "cache-closure",
    "child-forked",
    "child-spawned-pool",
    "child-traced-finely",
    "compiled-template",
    "docstring-read-through-wrappers",
    "environment-at-import",
    "folder-walked",
    "generator-resumed",
    "import-time-work-per-statement",
    "method-body",
    "once-in-a-coroutine",
    "once-in-a-package-for-each-object",
    "optional-import-appears",
    "probed-path-disappears",
    "shared-fixture",
    "source-inspected",
    "sqlite-file",
    "thread-and-coroutine",
}
# What workers do once, or pass on, is what differs under pytest-xdist.
IN_WORKERS = {"cache-closure", "child-forked", "environment-at-import", "shared-fixture"}


def scenario(name: str) -> Path:
    return HERE / "python" / f"{name}.txt"


def environment(**extra: str) -> dict[str, str]:
    """Put this interpreter's `pytest` and `python` first, whether or not it was activated."""
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    return {**os.environ, "PATH": path, **extra}


def require_ok(ruling: Ruling) -> None:
    if ruling.verdict != "ok":
        pytest.fail(f"{ruling.verdict}: {ruling.detail}", pytrace=False)


@pytest.mark.scenarios
@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[pytest.mark.representative] if name in REPRESENTATIVE else [])
        for name in sorted({path.stem for path in PYTEST.scenarios()} | REPRESENTATIVE)
    ],
)
def test_scenario(name: str) -> None:
    require_ok(judge(scenario(name), PYTEST, env=environment()))


@pytest.mark.xdist_scenarios
@pytest.mark.parametrize(
    "name",
    [
        pytest.param(path.stem, marks=[] if path.stem in IN_WORKERS else [pytest.mark.further])
        for path in PYTEST.scenarios()
    ],
)
def test_scenario_under_xdist(name: str) -> None:
    require_ok(judge(scenario(name), PYTEST, "pytest --testwake -n 2", env=environment()))


@pytest.mark.shuffled_scenarios
@pytest.mark.skipif(not SHUFFLER.is_dir(), reason="`make wheel` brings pytest-randomly")
@pytest.mark.parametrize("name", ["cache-global-dict", "function-body", "shared-fixture"])
def test_scenario_shuffled(name: str) -> None:
    """Another seed changes which test fills a cache, and is no reason to run more."""
    ruling = judge(
        scenario(name),
        PYTEST,
        tool="pytest --testwake --randomly-seed=2",
        record="pytest --testwake --randomly-seed=1",
        env=environment(PYTHONPATH=str(SHUFFLER)),
    )
    require_ok(ruling)


@pytest.mark.parametrize(
    ("tool", "verdict"),
    [
        ("pytest -k affected", "ok"),
        ("pytest -k unrelated", "MISSED"),
        ("pytest", "WASTED"),
        ("pytest --no-such-option", "BROKEN"),
    ],
)
def test_judge_tells_selectors_apart(tool: str, verdict: str) -> None:
    # Were this variable to leak in, no inner run would start.
    env = environment(PYTEST_ADDOPTS="--no-such-option")
    assert judge(scenario("function-body"), PYTEST, tool, env=env).verdict == verdict


def test_audit_rejects_a_failure_that_depends_on_order(tmp_path: Path) -> None:
    path = tmp_path / "ordered.txt"
    path.write_text(
        "-- tests/test_order.py --\n"
        "SEEN = []\n"
        "def test_first(): pass\n"
        "def test_affected(): assert not SEEN\n"
        "-- record --\n"
        "-- edit tests/test_order.py --\n"
        "- pass\n"
        "+ SEEN.append(1)\n"
    )
    verdict, detail = audit(path, PYTEST, environment())
    assert (verdict, detail.splitlines()[0]) == ("INVALID", "test_affected passes alone")
