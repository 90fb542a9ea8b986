"""The store under kills, concurrent use and disks that fail it."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from stress import growth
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


def test_a_flipped_bit_never_skips_a_failing_test(project):
    """`core/store/tests` flips many more, and in the log too."""
    project.write("app.py", "class Shop:\n    def tax(self, n):\n        return n\nshop = Shop()\n")
    project.write("test_a.py", "import app\ndef test_tax():\n    assert app.shop.tax(1) == 1\n")
    project.write("test_z.py", "def test_z(): pass\n")
    project.run("pytest", "--testwake")
    project.write("app.py", (project.root / "app.py").read_text().replace("n\n", "-n\n"))
    whole = (project.root / ".testwake/store.sqlite").read_bytes()
    filled = [place for place, byte in enumerate(whole) if byte]
    named = [whole.index(text) for text in [b"app.py::Shop.tax", b"test_a.py::test_tax"]]
    chance, detected = random.Random(1), 0
    for place in named + chance.sample(filled, 30):
        flipped = bytearray(whole)
        flipped[place] ^= 1 << chance.randrange(8)
        for file in (project.root / ".testwake").glob("store.sqlite*"):
            file.unlink()
        project.write(".testwake/store.sqlite", bytes(flipped))
        reply = project.json("select")
        if reply["verdict"] == "all":
            assert "store" in [it["kind"] for it in reply["fallbacks"]]
            detected += 1
        else:
            assert [it["id"] for it in reply["tests"]] == ["test_a.py::test_tax"]
    assert detected > 10


def test_the_store_grows_with_the_change_and_keeps_each_selection(project):
    """`make bench-stress` has 20,000 tests and 40 rounds."""
    growth.generate(project, 1500)
    project.run("pytest", "-q", "--testwake")
    project.select()
    before, added = growth.store_bytes(project), []
    for module in range(0, 60, 10):
        test = growth.add_test(project, module)
        added.append((test, project.json("status")["selections"][0]["id"]))
    assert growth.store_bytes(project) < 1.6 * before
    for test, selection in added:
        assert project.json("explain", test, "--selection", selection)["selected"]


def test_merge_names_the_tests_of_a_lost_shard(project):
    tests = [f"t{number}" for number in range(4)]
    project.load(["a.c"], tests, [(test, "a.c") for test in tests])
    (project.root.parent / "shard").mkdir()
    shard = type(project)(project.root.parent / "shard")

    def run_in_shard(ran):
        cases = "".join(f'<testcase name="{test}"/>' for test in ran)
        shard.write("../shard.xml", f"<testsuite>{cases}</testsuite>")
        shard.run("testwake", "ingest", "../shard.xml")

    for checkout in (project, shard):
        checkout.write("a.c", "first")
    shard.run("testwake", "merge", project.root)
    run_in_shard(tests)
    assert project.json("merge", shard.root)["due"] == []
    for checkout in (project, shard):
        checkout.write("a.c", "second")
    run_in_shard(tests[:2])
    assert project.json("merge", shard.root)["due"] == tests[2:]
    assert "still due: 2 tests" in project.run("testwake", "merge", shard.root).stdout
