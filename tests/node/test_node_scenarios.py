"""Hold the packed package to the JavaScript scenarios."""

import os

import pytest

from node.conftest import modules_of, path_for
from scenarios.run import RUNNERS, judge, with_modules

# One for each main kind of change. These run under every runner, and the others under one.
BASIC = {
    "barrel",
    "child-process",
    "committed-change",
    "computed-import",
    "deleted-module",
    "fixture-file",
    "formatting-and-types",
    "one-export-of-two",
    "setup-file",
    "side-effect-import",
    "still-failing",
    "transitive-typescript",
    "upgraded-dependency",
    "workspace-package",
}
# Vitest 5 shares its plugin with Vitest 4, so these stand for the rest. Only it caches modules.
SAMPLE = {"barrel", "child-process", "fixture-file", "new-file-in-front", "setup-file"}


def cases():
    seen = set()
    for runner in ["node", "vitest4", "jest", "vitest5"]:
        for path in RUNNERS[runner.rstrip("45")].scenarios():
            usual = SAMPLE if runner == "vitest5" else BASIC
            marks = [pytest.mark.further] if path in seen and path.stem not in usual else []
            yield pytest.param(runner, path, id=f"{runner}-{path.stem}", marks=marks)
            seen.add(path)


@pytest.mark.parametrize(("runner", "path"), list(cases()))
def test_scenario(runner, path):
    env = with_modules(modules_of(runner), {**os.environ, "PATH": path_for(runner)})
    verdict, detail = judge(path, RUNNERS[runner.rstrip("45")], env=env)
    if verdict != "ok":
        pytest.fail(f"{verdict}: {detail}", pytrace=False)
