"""The wheel's `testwake` program, on the evidence that the plugin records."""

import json
import re

ADD = "tests/test_math.py::test_add"
ADD_MANY = "tests/test_math.py::test_add_many"
SIGN = "tests/test_math.py::test_sign"
SHOUT = "tests/test_text.py::test_shout"


def test_scan_before_any_recording(project):
    refused = project.run("testwake", "select")
    assert refused.status == 1 and "scan" in refused.stderr
    scanned = project.json("scan")
    assert (scanned["runner"], scanned["files"], scanned["tests"]) == ("pytest", 3, 4)
    assert project.select() == [ADD, ADD_MANY, SIGN, SHOUT]
    # A test with no trace may reach anything.
    assert project.select("--files", "shop.py::shout") == [ADD, ADD_MANY, SIGN, SHOUT]
    project.wake().expect(project.ALL)


def test_select_agrees_with_the_plugin_and_changes_nothing(recorded):
    assert recorded.run("testwake", "select", "--exit-code").status == 20
    recorded.break_add()
    assert recorded.select() == recorded.select(cwd="tests") == [ADD, ADD_MANY]
    recorded.wake().expect(failed="test_add test_add_many")


def test_select_files(recorded):
    assert recorded.select("--files", "shop.py") == [ADD, ADD_MANY, SIGN, SHOUT]
    assert recorded.select("--files", "shop.py::sign") == [SIGN]
    assert recorded.select("--files", "../shop.py::shout", cwd="tests") == [SHOUT]
    assert recorded.select("--files", "tests/test_text.py") == [SHOUT]


def test_select_base(recorded):
    recorded.commit_and_branch()
    assert recorded.select("--base", "main") == []
    recorded.touch_add()
    recorded.git("commit", "-am", "Change add")
    recorded.wake().expect("test_add test_add_many")
    assert recorded.select() == []
    assert recorded.select("--base", "main") == [ADD, ADD_MANY]


def test_pytest_accepts_the_ids_after_tests_come_and_go(recorded):
    recorded.edit("tests/test_math.py", "test_add_many", "test_add_three")
    (recorded.root / "tests/test_text.py").unlink()
    new = """
        import pytest

        class TestNew:
            @pytest.mark.parametrize("n", [1, 2])
            def test_it(self, n): pass
    """
    recorded.write("tests/test_new.py", new)
    recorded.touch_add()
    recorded.edit("shop.py", "text.upper()", "text")
    ids = recorded.select()
    assert ids == [ADD, f"{ADD}_three", "tests/test_new.py::TestNew::test_it"]
    recorded.wake(*ids).expect("test_add test_add_three TestNew::test_it[1] TestNew::test_it[2]")
    assert recorded.select() == []


def test_pytest_accepts_the_ids_after_parameters_change(project):
    cases = """
        import pytest

        @pytest.mark.parametrize("n", [1, 2])
        def test_case(n): pass
    """
    project.write("tests/test_cases.py", cases)
    project.wake().expect(project.ALL + " test_case[1] test_case[2]")
    project.edit("tests/test_cases.py", "[1, 2]", "[1, 30]")
    project.pytest(*project.select()).expect("test_case[1] test_case[30]")


def test_explain_afresh(recorded):
    recorded.touch_add()
    due = recorded.json("explain", ADD)
    assert (due["selected"], due["reason"], due["changed"]) == (True, "change", ["shop.py::add"])
    assert due["chain"][0]["from"] == ADD
    assert due["chain"][-1]["to"].startswith("shop.py::add")
    skipped = recorded.json("explain", SHOUT)
    assert (skipped["selected"], skipped["reason"]) == (False, "already_passed")
    assert recorded.json("explain", SHOUT, "--files", "shop.py::add")["reason"] == "unreached"
    unknown = recorded.run("testwake", "explain", "tests/test_text.py::test_shot")
    assert unknown.status == 1 and SHOUT in unknown.stderr


def test_explain_the_last_run(recorded):
    recorded.touch_add()
    run = recorded.wake().expect("test_add test_add_many")
    recorded.edit("shop.py", "text.upper()", "text")
    ran = recorded.json("explain", ADD, "--selection", "last")
    assert (ran["selected"], ran["changed"]) == (True, ["shop.py::add"])
    assert ran["selection"] == re.search(r"--selection (\w+)", run.stdout)[1]
    skipped = recorded.testwake("explain", SHOUT, "--selection", "last")
    assert skipped.stdout.startswith("skipped")


def test_status(recorded):
    recorded.edit("shop.py", "text.upper()", "text")
    recorded.wake().expect(failed="test_shout")
    status = recorded.json("status")
    assert (status["runner"], status["recorded_tests"]) == ("pytest", 4)
    assert status["failing"] == [SHOUT]
    assert (status["selections"][0]["verdict"], status["selections"][0]["tests"]) == ("subset", 1)
    assert SHOUT in recorded.testwake("status")


def test_an_export_selects_the_same_elsewhere(recorded, tmp_path):
    exported = recorded.testwake("export").stdout
    assert "runtime" in {edge["origin"] for edge in json.loads(exported)["edges"]}
    elsewhere = tmp_path / "elsewhere"
    elsewhere.mkdir()
    recorded.testwake("import", "-", stdin=exported, cwd=elsewhere)
    assert recorded.select("--files", "shop.py::add", cwd=elsewhere) == [ADD, ADD_MANY]
    assert recorded.testwake("export", cwd=elsewhere).stdout == exported


def test_importing_an_export_over_the_evidence_loses_no_failure(recorded):
    recorded.testwake("import", "-", stdin=recorded.testwake("export").stdout)
    recorded.break_add()
    assert {ADD, ADD_MANY} <= set(recorded.select())
