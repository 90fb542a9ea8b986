"""`run` gives node:test the files that `node --test` finds, in an older and a newer Node."""

import json

import pytest

from node.conftest import NATIVE, outcomes, place

FOLDERS = ["app/[id]", "app/i", "app/{a,b}", "app/+(x)", "app/(shop)", "app/a*", ".hidden"]
OTHERS = ["test/deep/plain.js", "test-a.mjs", "a_test.cjs", "a.spec.cjs", "a.test.ts", "testing.js"]


@pytest.fixture(params=["usual", "newer"])
def project(tmp_path, request):
    """Each file notes that it ran."""
    project = place(tmp_path, "vitest5" if request.param == "newer" else "node")
    project.write("package.json", "{}")
    names = [*OTHERS, *(f"{it}/a.test.js" for it in [*FOLDERS, "node_modules/a", "../linked"])]
    log = json.dumps(str(tmp_path / "ran"))
    for name in names:
        note = f"import('node:fs').then((fs) => fs.appendFileSync({log}, '{name} '));"
        project.write(
            name, f"{note} import('node:test').then((it) => it.test('runs', () => {{}}));"
        )
    (project.root / "link").symlink_to(tmp_path / "linked")
    return project


def run(project, *arguments):
    return project.run(NATIVE, "run", "--runner", "node", "--json", "--", *arguments)


def has_globs(project):
    return project.run("node", "-p", "'globSync' in fs").stdout.strip() == "true"


def test_the_usual_search_is_nodes(project):
    assert project.run("node", "--test").status == 0
    expected, outcome = sorted(project.ran()), run(project)
    assert "app/[id]/a.test.js" in expected
    assert (outcome.status, sorted(project.ran())) == (0, expected), outcome


def test_patterns_are_read_as_node_reads_them(project):
    spec = "**/*.spec.?(c|m)js" if has_globs(project) else "**/*.spec.cjs"
    found = outcomes(run(project, spec, ".hidden/*.test.js", "app/[id]"))
    assert sorted(found) == [".hidden/a.test.js", "a.spec.cjs", "app/[id]/a.test.js"]


def test_a_name_filter_leaves_files_due_and_the_run_green(project):
    tests = "const { test } = require('node:test'); test('x', () => {}); test('y', () => {});"
    project.write("two.test.js", tests)
    outcome = run(project, "--test-name-pattern=y", "two.test.js", "a_test.cjs")
    assert outcomes(outcome) == {"two.test.js": "passed", "a_test.cjs": "skipped"}, outcome
    assert outcome.status == 0, outcome
    assert "two.test.js" in project.select()


def test_a_pattern_that_matches_nothing_is_said(project):
    outcome = run(project, "a.spec.cjs", "nowhere/*.js")
    assert "`nowhere/*.js` matches no" in outcome
    assert (outcome.status == 0) == has_globs(project)
