"""Tests in any language are selected by the files that they were seen to use."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import isolation

REPOSITORY = Path(__file__).resolve().parents[2]
TARGET = REPOSITORY / os.environ.get("CARGO_TARGET_DIR", "target")
TESTWAKE = Path(os.environ.get("TESTWAKE", TARGET / "debug/testwake"))
EACH = {"each": ["sh", "t/{test}"]}
READERS = {"t/a": "grep -q 1 a.txt", "t/b": "grep -q 1 b.txt", "a.txt": "1", "b.txt": "1"}

watched = pytest.mark.skipif(sys.platform != "linux", reason="watching needs Linux")


class Suite:
    def __init__(self, root: Path, files: dict[str, str], **settings: object) -> None:
        self.root, self.env = root, isolation.environment()
        runner = {"kind": "command", "list": ["ls", "t"], **settings}
        self.write({"impacted_tests.json": json.dumps({"version": 1, "runner": runner}), **files})
        self.call("git", "init", "-q")
        self.call("git", "add", "-A")
        self.call("git", "-c", "user.name=dev", "-c", "user.email=dev@localhost", "commit", "-qm.")

    def write(self, files: dict[str, str]) -> None:
        for name, text in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(text + "\n")

    def call(self, *argv: str | Path) -> subprocess.CompletedProcess[str]:
        return subprocess.run(argv, cwd=self.root, env=self.env, capture_output=True, text=True)

    def run(self) -> dict[str, str]:
        done = self.call(TESTWAKE, "run", "--json")
        self.console = done.stderr
        assert done.stdout, done.stderr
        report = json.loads(done.stdout)
        outcomes = {result["id"]: result["outcome"] for result in report["results"]}
        assert not report["problems"] and not report["warnings"], report
        assert done.returncode == ("failed" in outcomes.values())
        return outcomes

    def selected(self, *argv: str) -> set[str]:
        return set(self.call(TESTWAKE, "select", *argv).stdout.split())


def test_each_test_is_one_process_that_passes_if_it_exits_0(tmp_path: Path) -> None:
    files = {"t/ok": "echo heard", "t/bad": "exit 127", "t/hangs": "sleep 600", "t/a b": "true"}
    suite = Suite(tmp_path, files, timeout=2, **EACH)
    assert suite.run() == {"ok": "passed", "a b": "passed", "bad": "failed", "hangs": "failed"}
    assert "heard" in suite.console and "hangs ran out of time" in suite.console


def test_a_test_that_cannot_start_fails(tmp_path: Path) -> None:
    suite = Suite(tmp_path, {"t/a": "not executable"}, each=["t/{test}"])
    assert suite.run() == {"a": "failed"} and "cannot start" in suite.console


def test_an_unwatched_test_runs_on_any_change(tmp_path: Path) -> None:
    suite = Suite(tmp_path, READERS, watch=False, **EACH)
    assert len(suite.run()) == 2 and suite.selected() == set()
    suite.write({"a.txt": "2"})
    assert suite.selected() == {"a", "b"}


@watched
def test_the_example(tmp_path: Path) -> None:
    example = REPOSITORY / "examples/each"
    paths = [path.relative_to(example) for path in example.rglob("*") if path.is_file()]
    files = {str(it): (example / it).read_text() for it in paths if ".testwake" not in it.parts}
    suite = Suite(tmp_path, files)
    assert suite.run() == {"shipping.sh": "passed", "tax.sh": "passed"}
    suite.write({"data/rates.txt": "DE 20"})
    assert suite.run() == {"tax.sh": "failed"}


@watched
def test_a_test_depends_on_what_it_used_and_on_its_variables(tmp_path: Path) -> None:
    files = {**READERS, "t/absent": "test ! -e stop", "t/lists": "ls data", "data/one": ""}
    suite = Suite(tmp_path / "first", files, **EACH)
    everything = set(suite.run())
    suite.root = shutil.copytree(suite.root, tmp_path / "second")
    suite.env["GITHUB_RUN_ID"] = "2"
    suite.write({".github/workflows/ci.yml": "name: ci"})
    assert suite.selected() == suite.selected("--base", "HEAD") == set()
    for path, test in {"a.txt": "a", "stop": "absent", "data/two": "lists"}.items():
        before = suite.selected()
        suite.write({path: "2"})
        assert suite.selected() == suite.selected("--base", "HEAD") == before | {test}
    suite.env["MODE"] = "strict"
    assert suite.selected() == everything


@watched
def test_a_file_that_one_test_makes_leads_another_to_its_inputs(tmp_path: Path) -> None:
    files = {**READERS, "t/c": "cat a.txt > made", "t/d": "grep -q 1 made", ".gitignore": "made"}
    suite = Suite(tmp_path, files, **EACH)
    suite.run()
    assert suite.selected() == set()
    suite.write({"a.txt": "2"})
    assert suite.run() == {"a": "failed", "c": "passed", "d": "failed"}


@watched
def test_an_unwatched_earlier_pass_does_not_borrow_a_later_trace(tmp_path: Path) -> None:
    files = {**READERS, "t/a": "cat $(cat which) | grep -q 1", "which": "a.txt", "c.txt": "1"}
    suite = Suite(tmp_path, {**files, "t/c": "cat a.txt"}, **EACH)
    suite.env["TESTWAKE_WATCH"] = "0"
    suite.run()
    del suite.env["TESTWAKE_WATCH"]
    suite.write({"which": "c.txt"})
    suite.run()
    suite.write({"which": "a.txt", "a.txt": "2"})
    assert suite.run()["a"] == "failed"


@watched
def test_what_the_manifest_builds_may_come_from_any_file(tmp_path: Path) -> None:
    files = {**READERS, "t/built": "grep -q 1 made", "source": "1", ".gitignore": "made"}
    suite = Suite(tmp_path, files, build=["cp", "source", "made"], **EACH)
    suite.run()
    suite.write({"source": "2"})
    assert suite.selected() == {"built"}


@watched
def test_tests_that_run_together_each_get_all_that_the_run_did(tmp_path: Path) -> None:
    script = """echo '<testsuite>'
    for test; do sh "t/$test" && echo "<testcase name='$test'/>"; done
    echo '</testsuite>'"""
    run = ["sh", "-c", 'sh runner "$@" > {junit}', "sh", "{tests}"]
    suite = Suite(tmp_path, {**READERS, "runner": script}, run=run)
    assert len(suite.run()) == 2
    suite.write({"unused.css": ""})
    assert suite.selected() == set()
    suite.write({"a.txt": "11"})
    assert suite.selected() == {"a", "b"}


@watched
def test_a_pass_in_the_gate_stands_on_every_attempt(tmp_path: Path) -> None:
    alternates = "if test -e mark; then cat b.txt; else cat a.txt; : > mark; fi"
    suite = Suite(tmp_path, {"t/a": alternates, "a.txt": "", "b.txt": ""}, **EACH)
    assert suite.call(TESTWAKE, "gate", "--test-repetitions", "2").returncode == 0
    assert suite.selected("--files", "a.txt") == suite.selected("--files", "b.txt") == {"a"}


@watched
def test_a_daemon_outlives_its_test_and_still_works(tmp_path: Path) -> None:
    daemon = "(cat pipe > /dev/null; cat a.txt > reply) > /dev/null 2>&1 &"
    suite = Suite(tmp_path, {"t/a": daemon, "a.txt": "1", ".gitignore": "pipe\nreply"}, **EACH)
    os.mkfifo(tmp_path / "pipe")
    os.mkfifo(tmp_path / "reply")
    assert suite.run() == {"a": "passed"}
    (tmp_path / "pipe").write_text("")
    assert (tmp_path / "reply").read_text() == "1\n"


@watched
def test_a_failure_that_watching_may_have_caused_is_checked_unwatched(tmp_path: Path) -> None:
    # Strict mode is refused to a process that has a filter, and lets it do little but exit.
    strict = """#include <sys/prctl.h>
    #include <sys/syscall.h>
    #include <unistd.h>
    int main(void) { syscall(SYS_exit, prctl(PR_SET_SECCOMP, 1) != 0); }"""
    suite = Suite(tmp_path, {**READERS, "strict.c": strict, "t/strict": "./strict"}, **EACH)
    assert suite.call("cc", "strict.c", "-o", "strict").returncode == 0
    if suite.call("./strict").returncode:
        pytest.skip("this process is under a filter already")
    assert set(suite.run().values()) == {"passed"} and "running unwatched" in suite.console
    suite.write({"unused.css": ""})
    assert suite.selected() == {"strict"}


@watched
def test_a_run_inside_a_test_is_watched_by_both(tmp_path: Path) -> None:
    runner = {"kind": "command", "list": ["echo", "x"], "each": ["cat", "read.txt"]}
    files = {
        **READERS,
        "t/nests": f"cd inner && {TESTWAKE} run --all --manifest inner.json",
        "inner/inner.json": json.dumps({"version": 1, "runner": runner}),
        "inner/read.txt": "1",
        "inner/.testwake/.gitignore": "*",
    }
    suite = Suite(tmp_path, files, **EACH)
    assert suite.run()["nests"] == "passed", suite.console
    assert suite.selected("--files", "inner/read.txt") == {"nests"}


@watched
def test_an_interrupted_run_leaves_its_tests_due(tmp_path: Path) -> None:
    suite = Suite(tmp_path, {**READERS, "t/c": "echo started; read line"}, **EACH)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    argv = ["env", "--default-signal=INT", TESTWAKE, "run"]
    with subprocess.Popen(
        argv, cwd=tmp_path, env=suite.env, start_new_session=True, **pipes
    ) as run:
        assert b"started\n" in run.stdout
        os.killpg(run.pid, signal.SIGINT)
        # This ends only once no process holds the pipe.
        run.stdout.read()
    assert run.returncode and suite.selected() == {"a", "b", "c"}


def test_a_link_to_a_folder_that_leads_elsewhere_or_goes_runs_everything(tmp_path: Path) -> None:
    (tmp_path / "current").symlink_to("one")
    files = {"one/data": "1", "two/data": "2", "t/a": "cd current && grep -q 1 data"}
    suite = Suite(tmp_path, files, **EACH)
    assert suite.run() == {"a": "passed"} and suite.selected() == set()
    (tmp_path / "current").unlink()
    assert suite.selected() == {"a"}
    (tmp_path / "current").symlink_to("two")
    assert suite.selected("--files", "current") == {"a"}
    assert suite.run() == {"a": "failed"}


@watched
def test_a_test_needs_the_folder_that_it_writes_into(tmp_path: Path) -> None:
    files = {".gitignore": "*.log", "out/.keep": "", "t/a": "echo > out/a.log", "t/b": "true"}
    suite = Suite(tmp_path, files, **EACH)
    assert len(suite.run()) == 2 and suite.selected() == set()
    shutil.rmtree(tmp_path / "out")
    assert suite.run() == {"a": "failed"}
