"""Changes that break a test which `rdeps` of the changed files does not hold."""

import re

import pytest

from .packages import TESTS

BASE = ("--base", "main")
BAD_MUL = ('hdrs = ["mul.h"],', 'hdrs = ["mul.h"], copts = ["-Dmul=other"],')
TOOLCHAIN = 'toolchain(name = "toolchain", toolchain = ":provide", toolchain_type = ":type")'

# The edit, and the one test that it breaks and selects.
EXACT = {
    "BUILD file": ({"lib/BUILD": BAD_MUL}, "//tests:mul_test"),
    "deleted target": ({"tools/BUILD": ('"pinned"', '"renamed"')}, "//rule:plain_test"),
    "macro": ({"macro/words.bzl": ('"second"', '"third"')}, "//macro:second_test"),
    "rule": ({"rule/write.bzl": ('"ten"', '"ing"')}, "//rule:rule_test"),
    "deleted file": ({"glob/tree/äpple.txt": None}, "//glob:glob_test"),
    "new package": ({"glob/tree/BUILD": ""}, "//glob:glob_test"),
    "files join a glob": ({"glob/apart/BUILD": None}, "//glob:glob_test"),
    "file in a folder": ({"files/folder/in/deep.txt": "other"}, "//files:folder_test"),
    "file leaves a folder": ({"files/folder/in/deep.txt": None}, "//files:folder_test"),
    "file's visibility": ({"shared/BUILD": ("//files:", "//lib:")}, "//files:visible_test"),
    "package group": ({"shared/BUILD": ("//files/...", "//lib")}, "//files:visible_test"),
    "transition": ({"flag/switched.txt": "other"}, "//flag:switch_test"),
    "local repository": ({"vendor/a.txt": "other"}, "//repositories:vendored_test"),
    "its BUILD file": ({"vendor/BUILD": ("a.txt", "b.txt")}, "//repositories:vendored_test"),
    "suite takes a manual test": (
        {"macro/BUILD": ("expect(", 'test_suite(name = "s", tests = [":manual_test"])\nexpect(')},
        "//macro:manual_test",
    ),
}

# The edit, a test that it breaks, and what the selection of every test says.
WIDE = {
    ".bazelrc": (
        {".bazelrc": ("try-import", "test --test_env=POISON=1\ntry-import")},
        "//glob:pear_test",
        "options",
    ),
    "toolchain": ({"toolchain/tool.txt": "other"}, "//toolchain:toolchain_test", "toolchain"),
    "deleted toolchain": (
        {"toolchain/BUILD": (TOOLCHAIN, "")},
        "//toolchain:toolchain_test",
        "toolchain",
    ),
    "WORKSPACE": ({"WORKSPACE": ("stated", "other")}, "//repositories:made_test", "repositories"),
    "repository rule": (
        {"tools/repository.bzl": ("ctx.attr.word + ", "")},
        "//repositories:made_test",
        "repositories",
    ),
    "what it reads": ({"tools/version.txt": "two"}, "//repositories:made_test", "repositories"),
}


def apply_and_prove(workspace, edit, broken):
    workspace.write(edit)
    query = f"tests(rdeps(//..., set({' '.join(map(repr, edit))})))"
    plain = workspace.start("bazel", "query", "--keep_going", query, code=None)
    assert plain.returncode in (0, 3) and broken not in plain.stdout.split()
    done = workspace.start("bazel", "test", "--nocache_test_results", broken, code=None)
    assert done.returncode in (1, 3)


def sampled(cases):
    """Every second case waits for `make test-all`."""
    return [pytest.param(it, marks=[pytest.mark.further] * (at % 2)) for at, it in enumerate(cases)]


@pytest.mark.parametrize("case", sampled(EXACT))
def test_exactly_the_broken_test_is_selected(workspace, case):
    edit, broken = EXACT[case]
    apply_and_prove(workspace, edit, broken)
    assert workspace.select()["tests"] == {broken}
    assert workspace.select_without_history(*BASE)["tests"] == {broken}
    assert broken in workspace.select("--files", *edit)["tests"]


@pytest.mark.parametrize("case", sampled(WIDE))
def test_what_any_test_may_depend_on_selects_all_and_says_so(workspace, case):
    edit, broken, word = WIDE[case]
    apply_and_prove(workspace, edit, broken)
    for reply in [
        workspace.select(),
        workspace.select("--files", *edit),
        workspace.select_without_history(*BASE),
    ]:
        assert reply["tests"] == TESTS
        assert word in reply["said"]


def test_comments_and_moved_lines_select_nothing(workspace):
    workspace.write(
        {
            "lib/BUILD": ("package(", "# A comment.\n\npackage("),
            "macro/BUILD": ("expect(", "\n\nexpect("),
            "tools/expect.bzl": ("def ", "# A comment.\ndef "),
        }
    )
    for reply in [workspace.select(), workspace.select_without_history(*BASE)]:
        assert (reply["verdict"], reply["said"]) == ("none", "")


def test_a_source_selects_its_dependents_without_starting_bazel(workspace):
    workspace.select()
    workspace.write({"lib/mul.c": ("= 0", "= 1"), "shared/target.txt": "other"})
    with workspace.calls() as calls:
        expected = {"//tests:mul_test", "//files:link_test", "//files:visible_test"}
        assert workspace.select()["tests"] == workspace.select(*BASE)["tests"] == expected
        explained = workspace.start("testwake", "explain", "//tests:mul_test", *BASE).stdout
    assert calls == []
    assert re.search(r"//tests:mul_test\n.*//lib:mul .*\n.*lib/mul\.c", explained)


def test_a_new_file_selects_the_globs_that_take_it(workspace):
    workspace.write({"glob/plum.txt": "poison"})
    assert workspace.select()["tests"] == workspace.select(*BASE)["tests"] == {"//glob:glob_test"}


def test_a_file_that_no_target_reads_runs_everything(workspace):
    workspace.write({"lib/notes.cfg": ""})
    reply = workspace.select(*BASE)
    assert reply["verdict"] == "all" and "lib/notes.cfg" in reply["said"]


def test_a_listed_build_file_stands_for_its_package(workspace):
    reply = workspace.select("--files", "macro/words.bzl")
    assert reply["tests"] == {"//macro:first_test", "//macro:second_test"}
    assert "all targets of //macro count as changed" in reply["said"]


def test_bazels_links_are_no_changes(workspace):
    assert "bazel-bin" in workspace.git("status", "--short")
    link = workspace.root / "bazel-elsewhere"
    link.symlink_to(workspace.top / "gone/execroot/_main")
    reply = workspace.select(*BASE)
    link.unlink()
    assert (reply["verdict"], reply["changed"]) == ("none", [])


def test_another_version_of_bazel_runs_everything(workspace):
    workspace.select()
    real = workspace.top / "bin/bazel"
    workspace.write({"../newer/bazel": f'#!/bin/sh\n{real} "$@" | sed s/7.7.1-/7.7.2-/'})
    path = f"{workspace.root.parent}/newer:{workspace.environment['PATH']}"
    reply = workspace.select(PATH=path)
    assert (reply["tests"], reply["changed"]) == (TESTS, ["<bazel version>"])

    workspace.write({".bazelversion": "7.7.1\n"})
    reply = workspace.select(*BASE)
    assert reply["verdict"] == "all" and ".bazelversion" in reply["said"]


def test_an_ignored_file_that_a_bazelrc_imports_counts(workspace):
    workspace.write({"user.bazelrc": ("common", "test --test_env=POISON=1\ncommon")})
    reply = workspace.select()
    workspace.write({"user.bazelrc": ("test --test_env=POISON=1\n", "")})
    assert (reply["tests"], reply["changed"]) == (TESTS, ["user.bazelrc"])


def test_a_target_that_the_bazelrc_names_reaches_every_test(workspace):
    workspace.write({".bazelrc": ("try-import", "build --//flag:flag=//flag:chosen\ntry-import")})
    assert workspace.select("--files", "flag/chosen.txt")["tests"] == TESTS


def test_undeclared_and_unloadable_inputs_run_on_any_change(workspace):
    workspace.write(
        {
            "odd/BUILD": """
                sh_test(name = "external", srcs = ["//tools:expect.sh"], tags = ["external"])
                sh_test(name = "unloadable", srcs = ["//tools:expect.sh"], data = ["@absent//:a"])
            """
        }
    )
    reply = workspace.select("--files", "lib/mul.c")
    assert reply["tests"] == {"//odd:external", "//odd:unloadable", "//tests:mul_test"}
    assert "`external`" in reply["said"] and "@@absent//:a" in reply["said"]


def test_a_broken_package_fails_a_scan_and_selects_everything(workspace):
    workspace.write({"glob/BUILD": ("filegroup(", "filegruop(")})
    assert "filegruop" in workspace.start("testwake", "scan", code=1).stderr
    reply = workspace.select(*BASE)
    assert (reply["verdict"], reply["tests"]) == ("all", TESTS)
    assert "glob/BUILD" in reply["said"]
