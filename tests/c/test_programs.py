"""The C and C++ programs of this folder, which check what they are told."""

import json

import pytest

from c.toolchain import HERE, run


def test_a_workspace_in_memory_leaves_its_folder_alone(prefix, program, checker, tmp_path):
    # Each of these would change an answer if it were read.
    for folder in (tmp_path, tmp_path / ":memory:"):
        (folder / "src").mkdir(parents=True)
        (folder / "web").mkdir()
        (folder / "web/other.c").touch()
        (folder / "impacted_tests.json").write_text("invalid")
    before = set(tmp_path.rglob("*"))

    version = run(*checker, program("memory.c"), cwd=tmp_path)

    assert run(prefix / "bin/testwake", "--version") == f"testwake {version}"
    assert set(tmp_path.rglob("*")) == before


@pytest.mark.parametrize("source", ["errors.c", "wrapper.cpp"])
def test_a_program_passes(program, checker, source, tmp_path):
    assert run(*checker, program(source), cwd=tmp_path) == ""


def test_a_project_on_disk_is_shared_with_the_program(prefix, program, checker, tmp_path):
    def rule(name):
        return {"id": f"{name}s", "globs": [f"src/{name}.c"], "tests": [name], "rationale": "Own."}

    runner = {"kind": "command", "list": ["printf", "sum\\nproduct\\n"], "run": ["true"]}
    manifest = {"version": 1, "runner": runner, "rules": [rule("sum"), rule("product")]}
    (tmp_path / "impacted_tests.json").write_text(json.dumps(manifest))
    (tmp_path / ".gitignore").write_text("reports/\n")
    for folder in ("src", "reports"):
        (tmp_path / folder).mkdir()
    for name in ("sum.c", "product.c"):
        (tmp_path / "src" / name).touch()
    author = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for words in (["init"], ["add", "."], [*author, "commit", "--no-gpg-sign", "-m", "Start"]):
        run("git", *words, cwd=tmp_path)

    root, saved = run(*checker, program("project.c"), cwd=tmp_path / "src").splitlines()

    assert root == str(tmp_path.resolve())
    explain = [prefix / "bin/testwake", "explain", "sum", "--selection", saved, "--json"]
    assert json.loads(run(*explain, cwd=tmp_path))["reason"] == "rule"


@pytest.mark.parametrize("root", [[], ["."]], ids=["in memory", "on disk"])
def test_one_workspace_serves_many_threads(program, checker, root, tmp_path):
    assert run(*checker, program("threads.c"), 2 if checker else 40, *root, cwd=tmp_path) == ""


def test_random_calls_end_in_a_status(program, checker, tmp_path):
    seed, calls = (1, 1000) if checker else (2, 20_000)
    counts = run(*checker, program("fuzz.c"), seed, calls, cwd=tmp_path).splitlines()
    seen = {name: int(count) for name, count in map(str.split, counts)}
    assert seen["ok"] > calls / 10
    assert {"null", "utf8", "usage", "unsupported", "invalid_graph", "unknown_test"} <= set(seen)
    assert not list(tmp_path.iterdir())


def test_a_version_1_client_still_runs(program, checker):
    assert run(*checker, program("v1/client.c")) == (HERE / "v1/expected.txt").read_text()
