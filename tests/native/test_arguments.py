"""What a runner's arguments leave out, what must run with a test, and which passes count."""

import json

import pytest

from native.project import Project

HEAD = "cmake_minimum_required(VERSION 3.20)\nproject(p NONE)\nenable_testing()\n"
AGES = pytest.mark.parametrize("age", ["old", "new"])


def cmake_project(folder, age, tests, more="", files=None):
    """Each test passes if the file of its name says 1."""
    lines = f"""foreach(name {tests})
      set(top ${{CMAKE_SOURCE_DIR}})
      add_test(NAME ${{name}} COMMAND cmp ${{top}}/${{name}}.txt ${{top}}/one)
    endforeach()
    """
    inputs = {f"{name}.txt": "1" for name in tests.split()} | {"one": "1"}
    files = {"CMakeLists.txt": HEAD + lines + more, **inputs, **(files or {})}
    return Project(folder, f"ninja-{age}", files).configure()


def manifest(project, name="impacted_tests.json", **runner):
    project.write({name: json.dumps({"version": 1, "runner": runner})})


def ran(run):
    assert run.report["missing"] == run.report["problems"] == [], run.console
    return " ".join(test for test, _ in run.results)


PRESETS = {
    "version": 3,
    "configurePresets": [{"name": "c", "binaryDir": "build", "generator": "Ninja"}],
    "testPresets": [
        {"name": "p", "configurePreset": "c", "filter": {"exclude": {"name": "a"}}},
        {
            "name": "retry",
            "configurePreset": "c",
            "execution": {"repeat": {"mode": "until-pass", "count": 2}},
        },
    ],
}


@AGES
def test_ctest_runs_the_selected_tests_under_any_filter(tmp_path, age):
    files = {"a.list": "a\n", "cd.list": "c\nd\n", "CMakePresets.json": json.dumps(PRESETS)}
    labels = "set_tests_properties(a PROPERTIES LABELS gpu)\n"
    project = cmake_project(tmp_path, age, "a b c d", labels, files)
    assert ran(project.run()) == "a b c d"
    project.write({"a.txt": "2", "c.txt": "2"})
    filters = ["-E a", "-LE gpu", "-R [bc]", "-I 2,4", "-I 3,3 -R d -U", "--preset p -Q"]
    if age == "new":
        filters += [
            f"--exclude-from-file {tmp_path}/a.list",
            f"--tests-from-file={tmp_path}/cd.list",
        ]
    for words in [*filters, "--rerun-failed"]:
        run = project.run("--", *words.split())
        assert (ran(run), run.failed, run.report["left_out"]) == ("c", {"c"}, ["a"]), words
    assert "leave out every test" in project.run("--", "-R", "typo").report["problems"][0]


@AGES
def test_ctest_runs_what_a_test_depends_on_and_no_more(tmp_path, age):
    properties = """
    set_tests_properties(second PROPERTIES DEPENDS first)
    set_tests_properties(third PROPERTIES DEPENDS second FIXTURES_REQUIRED f)
    set_tests_properties(other PROPERTIES FIXTURES_REQUIRED f)
    set_tests_properties(setup PROPERTIES FIXTURES_SETUP f DEPENDS early)
    set_tests_properties(tidy PROPERTIES FIXTURES_CLEANUP f)
    """
    project = cmake_project(tmp_path, age, "first second third other early setup tidy", properties)
    assert ran(project.run("--", "-E", "first")) == "early other second setup third tidy"
    assert {"first", "second", "third"} <= project.select().tests
    assert project.run().report["passed"]
    assert ran(project.run("--files", "third.txt")) == "early first second setup third tidy"
    project.write({"setup.txt": "2"})
    assert project.run().failed == {"setup", "third", "other"}


@AGES
def test_a_pass_after_a_retry_has_failed(tmp_path, age):
    flaky = 'add_test(NAME flaky COMMAND sh -c "rm mark || { touch mark; false; }")\n'
    project = cmake_project(tmp_path, age, "a", flaky, {"CMakePresets.json": json.dumps(PRESETS)})
    for words in ["--repeat until-pass:2", "--preset retry"]:
        run = project.run("--", *words.split())
        assert run.failed == {"flaky"} and not run.report["passed"]
    assert project.select().tests == {"flaky"}


@pytest.mark.parametrize(
    ("flavour", "harmless", "altering"),
    [
        ("ninja-new", "-j 2 -V --repeat until-fail:2", ["--timeout 9", "-- -s"]),
        ("meson-new", "-j2 --repeat=2 a --slice 1/1", ["-t 2", "--test-args=-s", "--wrap env"]),
    ],
)
def test_a_pass_counts_only_for_the_arguments_that_it_had(tmp_path, flavour, harmless, altering):
    files = {
        "CMakeLists.txt": HEAD + "add_test(NAME a COMMAND true)\n",
        "meson.build": "project('p')\ntest('a', find_program('true'))\n",
    }
    project = Project(tmp_path, flavour, files).configure()
    manifest(project)
    manifest(project, "other.json", args=altering[0].split())
    for words in altering:
        run = project.run("--", *words.split())
        assert run.report["passed"] and "no pass is recorded" in run.report["warnings"][0]
        assert project.select().tests == {"a"}
    assert project.run("--manifest", "other.json").report["passed"]
    assert project.select("--manifest", "other.json").tests == set()
    usual = project.select()
    assert usual.tests == {"a"} and "arguments differ" in usual.said
    assert project.run("--", *harmless.split()).report["passed"]
    assert project.select().tests == set()


@pytest.mark.parametrize("flavour", ["ninja-new", "meson-old", "meson-new"])
def test_a_test_does_not_answer_for_its_namesake(tmp_path, flavour):
    files = {
        "CMakeLists.txt": HEAD + "add_test(NAME twin COMMAND false)\nadd_subdirectory(sub)\n"
        "set_tests_properties(twin PROPERTIES LABELS slow)\n",
        "sub/CMakeLists.txt": "add_test(NAME twin COMMAND true)\n",
        "meson.build": "project('p')\ntest('twin', find_program('true'))\n"
        "test('twin', find_program('false'), suite: 'slow')\n",
    }
    project = Project(tmp_path, flavour, files).configure()
    without = ["--no-suite" if project.is_meson else "-LE", "slow"]
    assert project.run("--", *without).report["passed"]
    assert project.run().failed == {"twin"}
    manifest(project, args=without)
    assert project.run().report["passed"] and project.select().tests == set()


@pytest.mark.parametrize("flavour", ["make-old", "meson-old", "meson-new"])
def test_a_suite_that_the_project_leaves_out_does_not_fail_the_gate(tmp_path, flavour):
    files = {
        "CMakeLists.txt": HEAD
        + "add_test(NAME unit COMMAND true)\nadd_test(NAME soak COMMAND absent)\n"
        "set_tests_properties(soak PROPERTIES LABELS slow)\n",
        "meson.build": "project('p')\ntest('unit', find_program('true'))\n"
        "test('soak', find_program('false'), suite: 'slow', workdir: '/absent')\n"
        "add_test_setup('quick', is_default: true, exclude_suites: ['slow'])\n",
    }
    project = Project(tmp_path, flavour, files).configure()
    manifest(project, args=[] if project.is_meson else ["-LE", "slow"])
    project.testwake("gate", "--tier", "nightly", "--test-repetitions", "1")
    run = project.run("--no-build")
    assert run.report["passed"] and (ran(run), len(run.report["left_out"])) == ("", 1)


def test_a_skip_is_no_pass(tmp_path):
    skips = """add_test(NAME db COMMAND sh -c "exit \\${STATUS:-77}")
    set_tests_properties(db PROPERTIES SKIP_RETURN_CODE 77)"""
    project = cmake_project(tmp_path, "new", "a", skips)
    assert project.run().report["passed"]
    project.env["STATUS"] = "1"
    assert project.run().results == [("db", "failed")]


def test_a_tree_without_tests_fails_the_gate(tmp_path):
    project = cmake_project(tmp_path, "new", "", files={"impacted_tests.json": '{"version": 1}'})
    done = project.testwake("gate", "--base", "HEAD", check=False)
    assert done.returncode and "has no test" in done.stdout + done.stderr


def test_a_disabled_test_and_names_with_spaces_around_them_fail_no_run(tmp_path):
    files = {
        "CMakeLists.txt": """cmake_minimum_required(VERSION 3.20)
project(p NONE)
enable_testing()
foreach(name "a" "a " " a" off)
  add_test(NAME "${name}" COMMAND true)
endforeach()
set_tests_properties(off PROPERTIES DISABLED ON)
""",
        "impacted_tests.json": '{"version": 1, "runner": {"args": ["--no-tests=error"]}}',
    }
    project = Project(tmp_path, "ninja-new", files).configure()
    first, second = project.run(), project.run()
    assert first.report["passed"] and len(first.results) == 4, first.console
    assert second.report["passed"] and second.results == [("off", "skipped")], second.console
