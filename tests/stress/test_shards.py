"""Plays the GitHub Actions example out, with a separate checkout for each job."""

import re
import shutil
from pathlib import Path

import yaml

EXAMPLE = Path(__file__).resolve().parents[2] / "examples/github-actions/sharded-tests.yml"
JOBS = yaml.safe_load(EXAMPLE.read_text())["jobs"]
TESTS = {f"test_app.py::test_{kind}[{n}]" for kind in "ab" for n in range(12)}


class Service:
    """The cache and the artifacts of a CI service."""

    def __init__(self, repository):
        self.repository, self.home, self.runs = repository, repository.root.parent, 0

    def push(self, no_cache_on=None):
        """Runs the workflow, and returns the tests that each shard ran."""
        self.runs += 1
        self.job("plan", 0)
        shards = JOBS["test"]["strategy"]["matrix"]["shard"]
        outputs = [self.job("test", shard, cached=shard != no_cache_on) for shard in shards]
        self.job("merge", 0)
        return [re.findall(r"^(?:PASSED|FAILED) (\S+)", it, re.MULTILINE) for it in outputs]

    def job(self, name, shard, cached=True):
        job = type(self.repository)(self.home / f"{name}-{self.runs}-{shard}")
        temporary = job.root.with_suffix(".tmp")
        job.root.mkdir()
        temporary.mkdir()
        job.env |= {"PYTEST_ADDOPTS": "-rpf", "RUNNER_TEMP": str(temporary)}
        cache, artifacts, output = self.home / "cache", self.home / f"artifacts-{self.runs}", ""
        for step in JOBS[name]["steps"]:
            text = yaml.dump(step, width=999).replace("${{ matrix.shard }}", str(shard))
            step = yaml.safe_load(text.replace("${{ runner.temp }}", str(temporary)))
            action, given = step.get("uses", "").partition("@")[0], step.get("with", {})
            path = job.root / given.get("path", "")
            if action == "actions/checkout":
                shutil.copytree(self.repository.root, job.root, dirs_exist_ok=True)
            elif action == "actions/cache/restore" and cache.exists() and cached:
                shutil.copytree(cache, path)
            elif action == "actions/cache/save":
                shutil.rmtree(cache, ignore_errors=True)
                shutil.copytree(path, cache)
            elif action == "actions/upload-artifact" and path.is_file():
                (artifacts / given["name"]).mkdir(parents=True)
                shutil.copy(path, artifacts / given["name"])
            elif action == "actions/upload-artifact":
                shutil.copytree(path, artifacts / given["name"])
            elif action == "actions/download-artifact" and "name" in given:
                shutil.copytree(artifacts / given["name"], path, dirs_exist_ok=True)
            elif action == "actions/download-artifact":
                for artifact in artifacts.glob(given["pattern"]):
                    shutil.copytree(artifact, path / artifact.name)
            elif "run" in step and step.get("name") != "Install":
                done = job.run("sh", "-c", step["run"], status=None)
                assert done.returncode == ("FAILED" in done.stdout), done.stdout + done.stderr
                output += done.stdout
        return output


def test_shards_run_each_due_test_once_and_their_evidence_carries_over(project):
    test = "@pytest.mark.parametrize('n', range(12))\ndef test_{0}(n):\n    assert app.{0}() > n\n"
    project.write("test_app.py", "import app, pytest\n" + test.format("a") + test.format("b"))
    project.write("app.py", "def a():\n    return 12\ndef b():\n    return 12\n")
    service = Service(project)

    def ran(**how):
        shards = service.push(**how)
        return sorted(test for shard in shards for test in shard), max(map(len, shards))

    assert ran()[0] == sorted(TESTS)
    project.write("app.py", "def a():\n    return 11\ndef b():\n    return 12\n")
    affected = sorted(test for test in TESTS if "test_a[" in test)
    tests, most = ran()
    assert tests == affected
    assert most < 8
    assert ran()[0] == ["test_app.py::test_a[11]"]
    project.write("app.py", "def a():\n    return 13\ndef b():\n    return 12\n")
    assert set(ran(no_cache_on=2)[0]) > set(affected)
