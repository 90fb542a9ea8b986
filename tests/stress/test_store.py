"""The store under kills, concurrent use and disks that fail it."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from stress.model import EVERY_KIND, Model


@pytest.mark.parametrize("seed", [1, 2])
def test_no_sequence_of_steps_skips_a_test_that_never_passed_on_its_inputs(tmp_path, seed):
    model = Model(tmp_path, seed)
    for _ in range(15):
        model.step(EVERY_KIND)
    assert model.counts["skips"] > 0


def test_sixteen_processes_lose_no_result(project):
    rounds = [[f"t{worker}-{turn}" for turn in range(3)] for worker in range(16)]
    tests = sorted(sum(rounds, []))  # noqa: RUF017
    project.load(["a.c"], tests, [(test, "a.c") for test in tests])

    def work(own):
        for test in own:
            failure = "<failure/>" if test.endswith("0") else ""
            case = f'<testcase name="{test}">{failure}</testcase>'
            project.write(f"../{test}.xml", f"<testsuite>{case}</testsuite>")
            project.run("testwake", "ingest", f"../{test}.xml")
            assert project.json("select")["fallbacks"] == []

    with ThreadPoolExecutor(16) as pool:
        list(pool.map(work, rounds))
    failing = [test for test in tests if test.endswith("0")]
    assert (project.select(), project.json("status")["failing"]) == (failing, failing)


@pytest.mark.parametrize(
    ("fault", "advice"),
    [
        ("cat /dev/zero > .testwake/filler 2> /dev/null || true", "space"),
        ("mount -o remount,ro .testwake", "writable"),
    ],
    ids=["full", "read-only"],
)
def test_on_a_disk_that_cannot_be_written_everything_runs(project, fault, advice):
    """The store is on a small file system of its own, in a namespace that ends with the script."""
    isolated = ["unshare", "--map-root-user", "--mount", "sh", "-ec"]
    mount = "mkdir -p .testwake; mount -t tmpfs -o size=2m none .testwake"
    if project.run(*isolated, mount, status=None).returncode:
        pytest.skip("this machine lets no process mount a file system of its own")
    project.write("test_a.py", "def test_a(): pass\ndef test_b(): pass\n")
    script = f"""{mount}
        pytest -q --testwake > /dev/null
        cp .testwake/store.sqlite ../before
        echo 'def test_c(): pass' >> test_a.py
        {fault}
        pytest -q --testwake > ../pytest.txt
        testwake select > ../select.txt 2>&1
        cmp .testwake/store.sqlite ../before
    """
    project.run(*isolated, script)
    for name, everything in [("pytest.txt", "3 passed"), ("select.txt", "3 of 3 tests")]:
        output = (project.root.parent / name).read_text()
        assert all(it in output for it in [everything, "store.sqlite", advice]), output
