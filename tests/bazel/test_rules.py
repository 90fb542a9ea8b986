"""`bazel run //:affected`, `//:explain` and the aspect, from WORKSPACE and from Bzlmod."""

import json

from .test_changes import BAD_MUL, BASE


def launch(workspace, target, *arguments, flags=(), code=0):
    return workspace.start("bazel", "run", *flags, target, "--", *arguments, code=code)


def test_the_targets_select_and_explain_as_the_program_does(workspace):
    workspace.write({"lib/add.c": ("+", "-"), "glob/tree/BUILD": ""})
    done = launch(workspace, "//:affected", *BASE, "--exit-code")
    assert done.stdout.split() == ["//glob:glob_test", "//tests:add_test", "//tests:mul_test"]
    assert set(done.stdout.split()) == workspace.select(*BASE)["tests"]

    lines = launch(workspace, "//:explain", "//tests:mul_test", *BASE).stdout.splitlines()
    assert lines[0] == "selected: lib/add.c changed"
    assert [it.split()[1] for it in lines[3:]] == ["//lib:mul", "//lib:add", "lib/add.c"]

    (workspace.root / 'a "b".md').touch()
    done = launch(workspace, "//:affected", "--files", "lib/mul.c", 'a "b".md', "--json")
    assert [test["id"] for test in json.loads(done.stdout)["tests"]] == ["//tests:mul_test"]
    done = launch(workspace, "//:explain", "//tests:add_test", "--selection", "last", "--json")
    assert json.loads(done.stdout)["reason"] == "unreached"
    launch(workspace, "//:affected", "--files", "README.md", "--exit-code", code=20)


def test_bad_arguments_are_explained(workspace):
    assert "needs --base" in launch(workspace, "//:affected", "--head", "main", code=2).stderr
    assert "name the test" in launch(workspace, "//:explain", code=2).stderr
    assert "//tests:add_test" in launch(workspace, "//:explain", "//tests:ad_test", code=1).stderr


def test_the_aspect_follows_every_attribute_as_configured(workspace):
    workspace.write(
        {
            "configured/BUILD": """
                load("@testwake//:defs.bzl", "testwake")
                label_flag(name = "flag", build_setting_default = "//tools:pinned")
                filegroup(name = "chosen", srcs = ["chosen.txt"])
                sh_test(name = "test", srcs = ["//tools:expect.sh"], data = [":flag"])
                testwake(tests = [":test", "//rule:rule_test", "//tests:mul_test"])
            """,
            "configured/chosen.txt": "",
        }
    )
    flags = ["--//configured:flag=//configured:chosen", "--nocheck_visibility"]
    changed = ["--files", "configured/chosen.txt"]
    done = launch(workspace, "//configured:affected", *changed, flags=flags)
    assert done.stdout.split() == ["//configured:test"]

    # The exported graph also serves by itself, with no Bazel.
    graph = (workspace.root / "bazel-bin/configured/affected.graph.json").read_text()
    workspace.write({"../imported/graph.json": graph, "../imported/pytest.ini": ""})
    program = ["testwake", "-C", "../imported"]
    workspace.start(*program, "import", "graph.json")
    for path, test in [
        ("rule/template.txt", "//rule:rule_test"),
        ("lib/add.h", "//tests:mul_test"),
    ]:
        assert workspace.start(*program, "select", "--files", path).stdout.split() == [test]


def test_bazel_9_with_bzlmod(bazel_9):
    bazel_9.write({"lib/BUILD": BAD_MUL})
    assert launch(bazel_9, "//:affected", *BASE).stdout.split() == ["//tests:mul_test"]
    report = json.loads(bazel_9.start("testwake", "run", "--json", code=1).stdout)
    outcomes = {result["id"]: result["outcome"] for result in report["results"]}
    assert outcomes == {"//tests:add_test": "passed", "//tests:mul_test": "failed"}

    bazel_9.write({"MODULE.bazel": ("0.0.17", "0.1.0")})
    assert "//tests:add_test" in bazel_9.select()["tests"]
    reply = bazel_9.select(*BASE)
    assert reply["verdict"] == "all" and "MODULE.bazel" in reply["said"]
