"""Audits, shards and the manifest, from within pytest."""

import json

import pytest

import testwake

HIDDEN_INPUT = """
    import ctypes

    def test_native():
        # The tracer cannot see what C reads.
        assert ctypes.CDLL(None).access(b"BROKEN.md", 0) != 0
"""


@pytest.mark.parametrize("workers", ["0", "2"])
def test_an_audit_reports_a_miss_that_then_cannot_recur(project, workers):
    project.env["TESTWAKE_WATCH"] = "0"
    project.write("tests/test_native.py", HIDDEN_INPUT)
    project.wake().expect(f"{project.ALL} test_native")
    project.write("BROKEN.md", "")
    assert project.select() == []
    audited = project.pytest("--testwake-audit", "-n", workers).expect(project.ALL, "test_native")
    assert "would have skipped 5 of 5 tests" in audited
    assert "missed: tests/test_native.py::test_native" in audited

    (project.root / "BROKEN.md").unlink()
    project.wake().expect("test_native")
    project.wake().expect()
    project.write("BROKEN.md", "again")
    assert "An audit saw it fail" in project.pytest("--testwake-why").expect(failed="test_native")


@pytest.mark.parametrize("options", [["--testwake-all"], ["-n", "2"]])
def test_shards_run_known_and_new_tests_once(project, options):
    project.wake()
    project.edit("shop.py", "a + b", "b + a")
    project.append("tests/test_text.py", "import pytest\n@pytest.mark.parametrize('n', range(9))")
    project.append("tests/test_text.py", "def test_new(n): pass")
    project.run("cp", "-R", ".testwake", "../cache")
    ran = []
    for shard in ["1/2", "2/2"]:
        ran.append(project.pytest("--testwake-shard", shard, *options).passed)
        project.run("sh", "-c", "rm -r .testwake && cp -R ../cache .testwake")
    due = project.ALL.split() if "--testwake-all" in options else ["test_add", "test_add_many"]
    assert sorted(ran[0] + ran[1]) == sorted(due + [f"test_new[{n}]" for n in range(9)])
    assert all(ran)


def test_a_bad_shard_is_a_usage_error(project):
    refused = project.pytest("--testwake-shard", "3/2")
    assert (refused.status, "I from 1 to N" in refused) == (4, True)


def test_the_manifest_applies(project):
    rule = {"id": "assets", "globs": ["assets/**"], "tests": ["tests/test_text.py"]}
    unconditional = [{"test": "tests/test_math.py::test_sign"}]
    manifest = {"version": 1, "rules": [rule], "unconditional": unconditional}
    project.write("impacted_tests.json", json.dumps(manifest))
    project.wake().expect(project.ALL)
    project.write("assets/logo.svg", "")
    project.wake("-k", "sign").expect("test_sign")
    assert "rule assets" in project.pytest("--testwake-why").expect("test_sign test_shout")
    project.wake().expect("test_sign")
    assert "is missing" in project.pytest("--testwake-manifest=absent.json").expect(project.ALL)


def test_a_program_that_cannot_be_traced_is_explained_as_an_uncovered_sense(project):
    project.write("tests/test_shell.py", "import os\ndef test_shell(): os.system('exit 0')")
    project.wake(TESTWAKE_WATCH="0").expect(f"{project.ALL} test_shell")
    project.touch_add()
    explained = testwake.Workspace(project.root).explain("tests/test_shell.py::test_shell")
    assert (explained.selected, explained.uncovered) == (True, ("children",))


def test_a_report_that_the_core_cannot_read_records_no_pass(project):
    newer_tracer = """
        from testwake._plugin.scopes import Scopes

        report = Scopes.report
        Scopes.report = lambda *given: report(*given) | {"sockets": []}
    """
    project.write("conftest.py", newer_tracer)
    assert "unknown field `sockets`" in project.wake().expect(project.ALL, warns=True)
    project.wake().expect(project.ALL, warns=True)
