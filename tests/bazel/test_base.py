"""Loading the base when no earlier query has seen it."""

import json
from pathlib import Path

from .test_changes import BAD_MUL, BASE


def state_of(workspace):
    files = workspace.git("ls-files", "--cached", "--others", "-z", ":!.testwake").split("\0")[:-1]
    paths = [workspace.root / it for it in [*files, ".git/index", ".git/HEAD"]]
    return {it: it.lstat().st_ctime_ns for it in paths if it.exists()}


def processes_under(folder):
    def arguments(process):
        try:
            return (process / "cmdline").read_bytes()
        except OSError:
            return b""

    return [
        it for it in Path("/proc").glob("[0-9]*") if bytes(folder) + b"/testwake-" in arguments(it)
    ]


def test_the_base_is_loaded_once_elsewhere_and_leaves_nothing(workspace):
    workspace.git("checkout", "--quiet", "-B", "topic")
    workspace.write({"lib/BUILD": BAD_MUL, "glob/tree/BUILD": "", "files/folder/in/deep.txt": None})
    workspace.commit()
    workspace.forget()
    before = state_of(workspace)
    with workspace.calls() as calls:
        replies = [workspace.select(*BASE), workspace.select(*BASE)]
    assert replies[0] == replies[1]
    assert replies[0]["tests"] == {"//tests:mul_test", "//glob:glob_test", "//files:folder_test"}
    assert replies[0]["said"] == ""
    assert len(calls) == 1 and "--override_repository=made=" in calls[0]
    assert state_of(workspace) == before
    assert not list((workspace.top / "tmp").glob("testwake-*"))
    assert not processes_under(workspace.top / "tmp")

    explained = workspace.start("testwake", "explain", "//tests:mul_test", *BASE, "--json").stdout
    assert [edge["to"] for edge in json.loads(explained)["chain"]] == ["//lib:mul"]


def test_a_head_need_not_be_checked_out(workspace):
    workspace.git("checkout", "--quiet", "-B", "topic")
    workspace.write({"lib/BUILD": BAD_MUL})
    workspace.commit()
    workspace.git("checkout", "--quiet", "main")
    assert workspace.select(*BASE, "--head", "topic")["tests"] == {"//tests:mul_test"}


def test_a_base_that_does_not_load_runs_everything(workspace):
    workspace.write({"glob/BUILD": ("filegroup(", "filegruop(")})
    workspace.commit()
    workspace.write({"glob/BUILD": ("filegruop(", "filegroup(")})
    reply = workspace.select(*BASE)
    assert reply["verdict"] == "all"
    assert "cannot load the base" in reply["said"] and "ERROR: glob/BUILD" in reply["said"]


def test_the_manifest_can_name_the_program_and_its_startup_options(workspace):
    runner = {"kind": "bazel", "program": workspace.startup}
    workspace.write({"impacted_tests.json": json.dumps({"version": 1, "runner": runner})})
    with workspace.calls() as calls:
        assert workspace.select("--files", "lib/mul.c")["tests"] == {"//tests:mul_test"}
    assert calls == []

    runner["program"] = ["no-such-bazel"]
    workspace.write({"impacted_tests.json": json.dumps({"version": 1, "runner": runner})})
    assert "cannot find `no-such-bazel`" in workspace.start("testwake", "scan", code=1).stderr
