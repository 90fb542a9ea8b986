"""Which commits are replayed, what counts as a miss, and what a replay refuses."""

import json
import os
import signal
import sys
import time

import pytest


def test_a_miss_counts_once_and_a_flaky_test_not_at_all(scripts, tmp_path):
    once = tmp_path / "failed once"
    flaky = f"! grep -q bad notes/a || [ -e '{once}' ] || ! touch '{once}'"
    scripts.commit(
        {"t/reader": "grep -q good notes/a", "t/flaky": flaky, "t/red": "false", "notes/a": "good"}
    )
    # With watching on, a test's real use of a file outranks `ignore_globs`.
    manifest = json.loads((scripts.root / "impacted_tests.json").read_text())
    manifest["runner"]["watch"] = False
    scripts.commit({"notes/a": "bad"})
    scripts.commit({"notes/b": ""})
    scripts.write({"trial.json": manifest})

    reply = scripts.replay("--manifest", "trial.json")

    first, second = reply["commits"]
    assert reply["missed"] == first["missed"] == ["reader"]
    assert (first["flaky"], first["caught"], first["selected"]) == (["flaky"], ["red"], 1)
    # The full run taught the store nothing.
    assert (second["missed"], second["still_failing"], second["selected"]) == ([], ["reader"], 1)


def test_no_run_sees_what_another_left(scripts, tmp_path):
    seen = tmp_path / "seen"
    litter = f"""\
        {{ cat tracked generated; ls . "$TMPDIR"; git tag; }} | cksum >> '{seen}'
        echo more >> tracked; rm generated; git tag left; touch "$TMPDIR/left"
        mkdir -p locked/inner; chmod 0 locked; false"""
    scripts.commit({"t/litter": litter, "tracked": "one"})
    scripts.commit({})

    scripts.replay("--setup", "echo made > generated", GIT_DIR=str(scripts.root / ".git"))

    lines = seen.read_text().splitlines()
    assert (len(lines), len(set(lines))) == (4, 1)


def test_first_parents_are_replayed_with_an_untracked_manifest(scripts):
    (scripts.root / ".git/info/exclude").write_text("impacted_tests.json\n")
    scripts.commit({})
    scripts.git("checkout", "-q", "-b", "topic")
    scripts.commit({"t/second": "true"})
    scripts.git("checkout", "-q", "main")
    own = scripts.commit({"notes/a": ""})
    scripts.git("merge", "-q", "--no-edit", "topic")
    merge = scripts.git("rev-parse", "HEAD")
    scripts.commit({})

    commits = scripts.replay("--commits", "2", "--to", "main~1")["commits"]

    assert [(commit["commit"], commit["tests"]) for commit in commits] == [(own, 1), (merge, 2)]


def test_submodules_come_from_the_local_copy(scripts):
    library = scripts.another("library")
    library.commit({"value": "good"})
    scripts.git("submodule", "add", "-q", str(library.root), "library")
    scripts.commit({"t/value": "grep -q good library/value"})
    library.commit({"value": "bad"})
    scripts.git("-C", "library", "pull", "-q")
    scripts.commit({})
    scripts.git("rm", "-q", "library")
    scripts.commit({"t/value": "[ ! -e library/value ]"})
    scripts.git("revert", "--no-commit", "HEAD")
    scripts.git("submodule", "update", "-q", "--init")
    library.root.rename(library.root.with_name("gone"))

    assert [commit["caught"] for commit in scripts.replay()["commits"]] == [["value"], []]


def test_a_failed_setup_passes_over_its_commit_only(scripts):
    scripts.commit({})
    scripts.commit({"notes/broken": ""})
    scripts.git("rm", "-q", "notes/broken")
    scripts.commit({})

    first, second = scripts.replay("--setup", "! ls notes/broken")["commits"]
    assert first["problem"] == "the setup command exited with status 1:\n  notes/broken"
    assert ("problem" in second, second["selected"], second["tests"]) == (False, 0, 1)

    refusal = scripts.refusal("--setup", "false")
    assert "no commit could be replayed" in refusal
    assert "node_modules" in refusal


def test_paths_and_links_into_the_checkout_are_refused(scripts):
    scripts.commit({"src/a.js": "", ".gitignore": "node_modules\n"})
    scripts.commit({})
    scripts.write({"node_modules/other/index.js": ""})
    link = f"ln -sfn '{scripts.root}/node_modules' node_modules"
    scripts.replay("--setup", link)

    (scripts.root / "node_modules/own").symlink_to("../src")
    assert "node_modules/own is a link to" in scripts.refusal("--setup", link)
    assert "relative path `src`" in scripts.refusal(NODE_PATH=str(scripts.root / "src"))
    assert "relative path `t`" in scripts.refusal("--", str(scripts.root / "t"))


def test_a_range_that_does_not_exist_is_an_error(scripts, tmp_path):
    scripts.commit({})
    assert "has only 1; replay a later commit" in scripts.refusal()
    scripts.commit({})
    assert "give --commits 1 or fewer" in scripts.refusal("--commits", "2")
    assert "1 or more" in scripts.refusal("--commits", "0", status=2)
    assert "git knows no commit `nowhere`" in scripts.refusal("--to", "nowhere")
    assert "a folder that exists" in scripts.refusal("--output", "no/page.html", status=2)

    scripts.git("clone", "-q", "--depth=1", scripts.root.as_uri(), "../shallow")
    assert "git fetch --unshallow" in scripts.refusal("-C", "../shallow")
    (tmp_path / "plain").mkdir()
    refusal = scripts.refusal("-C", "../plain")
    assert "is not in a git repository" in refusal
    assert "--base" not in refusal


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux adopts orphans")
def test_a_detached_process_counts_and_is_ended(scripts, tmp_path):
    pids = tmp_path / "pids"
    daemon = "import time\nwhile time.process_time() < 0.3: pass\nprint(flush=True)\ntime.sleep(99)"
    test = f"(setsid python daemon.py & echo $! >> '{pids}') | head -n 1; false"
    scripts.commit({"daemon.py": daemon, "t/daemon": test})
    scripts.commit({})

    [commit] = scripts.replay()["commits"]

    assert min(commit["cpu_selected"], commit["cpu_full"]) > 0.25
    assert not any(os.path.exists(f"/proc/{pid}") for pid in pids.read_text().split())


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_tests_and_removes_the_clone(scripts, tmp_path, stop):
    started = tmp_path / "started"
    scripts.commit({"t/slow": f"echo $$ > pid; mv pid '{started}'; exec sleep 600"})
    scripts.commit({})

    with scripts.start() as replay:
        while not started.exists():
            assert replay.poll() is None
            time.sleep(0.05)
        replay.send_signal(stop)

    assert replay.returncode == -stop
    assert list(scripts.temporary.iterdir()) == []
    with pytest.raises(ProcessLookupError):
        os.kill(int(started.read_text()), 0)
