"""Hold the packed package to the JavaScript scenarios."""

import os

import pytest

from node.conftest import kind_of, modules_of, path_for
from scenarios.run import RUNNERS, judge, with_modules

# One for each way in which a runner loads code. These run under every runner, the others under one.
BASIC = {
    "barrel",
    "child-process",
    "fixture-file",
    "one-export-of-two",
    "setup-file",
    "transitive-typescript",
    "workspace-package",
}
# Vitest 5 shares its plugin with Vitest 4, so these stand for the rest. Only it caches modules.
SAMPLE = {"barrel", "fixture-file", "new-file-in-front"}
USUAL = {"vitest5": SAMPLE, "jest29": {"one-export-of-two"}, "vitest3": {"one-export-of-two"}}
# These are slow, or close to another, so they run only on request.
FURTHER = {
    "bundlers-field-selects-nothing",
    "cached-transform-inlined-file",
    "cached-transform-old-global-type",
    "cached-transform-old-plugin",
    "decorator-sees-imported-alias",
    "glob-matches-ignored-file",
    "glob-with-base",
    "manual-mock-lacks-constant",
    "mock-factory-lacks-export",
    "mock-factory-runs-for-new-import",
    "vue-props-from-imported-type",
    "vue-props-from-loaded-module",
}
# These need packages, or a version of Vite, that are only beside Jest 30 and Vitest 4.
NEED_TOOLS = {
    "glob-with-base",
    "cached-transform-old-global-type",
    "decorator-sees-imported-alias",
    "vue-props-from-imported-type",
    "vue-props-from-loaded-module",
}


def cases():
    seen = set()
    for runner in ["node", "vitest4", "jest", "vitest5", "jest29", "vitest3"]:
        for path in RUNNERS[kind_of(runner)].scenarios():
            usual = USUAL.get(runner, BASIC)
            if path.stem in NEED_TOOLS and runner not in ("jest", "vitest4"):
                continue
            is_further = path.stem in FURTHER or (path in seen and path.stem not in usual)
            marks = [pytest.mark.further] if is_further else []
            yield pytest.param(runner, path, id=f"{runner}-{path.stem}", marks=marks)
            seen.add(path)


@pytest.mark.parametrize(("runner", "path"), list(cases()))
def test_scenario(runner, path):
    env = with_modules(modules_of(runner), {**os.environ, "PATH": path_for(runner)})
    verdict, detail = judge(path, RUNNERS[kind_of(runner)], env=env)
    if verdict != "ok":
        pytest.fail(f"{verdict}: {detail}", pytrace=False)
