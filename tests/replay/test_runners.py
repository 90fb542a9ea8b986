"""Small histories under real runners."""

import html
import re
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

SHOP = {
    "pyproject.toml": "[project]\nname = 'shop'\n",
    "src/shop/__init__.py": "def tax():\n    return 1\n\n\ndef total():\n    return 2\n",
    "tests/test_shop.py": """\
import os
import pytest
import shop

def test_tax():
    assert dict(os.environ)
    assert shop.tax() > 0

@pytest.mark.parametrize("least", [0, 1])
def test_total(least):
    assert shop.total() > least
""",
}
HOSTILE = "<img src=x onerror=alert(1)> & </svg>"


def shop(tax, total):
    text = f"def tax():\n    return {tax}\n\n\ndef total():\n    return {total}\n"
    return {"src/shop/__init__.py": text}


def figures(reply):
    return [(commit["selected"], commit["tests"]) for commit in reply["commits"]]


def test_pytest_runs_what_each_commit_reaches(repository):
    seed = repository.commit(SHOP)
    extra = "import pytest\n@pytest.mark.parametrize('n', [1, 2])\ndef test_new(n): pass\n"
    commits = [
        repository.commit(shop(3, 2), HOSTILE),
        repository.commit({"README.md": "Prose."}),
        repository.commit(shop(3, 1) | {"tests/test_new.py": extra}),
    ]
    repository.write(shop("not committed", ""))

    reply = repository.replay(PYTHONPATH="src")

    assert reply["seed"] == seed
    assert [commit["commit"] for commit in reply["commits"]] == commits
    assert figures(reply) == [(1, 3), (0, 3), (4, 5)]
    assert reply["share"] == pytest.approx(5 / 11)
    assert reply["missed"] == []
    assert reply["commits"][2]["caught"] == ["tests/test_shop.py::test_total[1]"]
    [cause] = reply["commits"][0]["causes"]
    assert (cause["unit"], cause["tests"]) == ("src/shop/__init__.py::tax", 1)
    for commit in reply["commits"]:
        assert sum(cause["tests"] for cause in commit["causes"]) == commit["selected"]
        assert all(cause["remedy"] for cause in commit["causes"])
    cpu = [sum(commit[key] for commit in reply["commits"]) for key in ("cpu_selected", "cpu_full")]
    assert reply["cpu_ratio"] == pytest.approx(cpu[0] / cpu[1])

    page = Path(reply["page"]).read_text()
    assert Path(reply["page"]).parent == repository.temporary
    assert page.count("<svg") == page.count("</svg>") == 1
    assert HOSTILE in html.unescape(page)
    assert not re.search("<img|<script|<link", page)


def test_an_editable_install_is_refused_and_the_advice_works(repository):
    repository.commit(SHOP | {".gitignore": ".venv\n"})
    repository.commit(shop(0, 2))
    repository.write(shop(1, 2))
    home = repository.root / ".venv"
    venv.create(home, symlinks=True)
    site = f"lib/python{sys.version_info.major}.{sys.version_info.minor}/site-packages"
    tools = f"import site; site.addsitedir({sysconfig.get_path('purelib')!r})"
    (home / site / "shop.pth").write_text(f"{tools}\n{repository.root / 'src'}\n")
    runner = {"kind": "pytest", "program": [str(home / "bin/python"), "-m", "pytest"]}
    repository.write({"impacted_tests.json": {"version": 1, "runner": runner}})

    refusal = repository.refusal()
    assert f"they import {repository.root}/src/shop" in refusal
    assert "`PYTHONPATH=src testwake replay`" in refusal

    [commit] = repository.replay(PYTHONPATH="src")["commits"]
    assert commit["caught"] == ["tests/test_shop.py::test_tax"]


def test_suites_are_replayed_together_or_alone(repository):
    suites = [{"name": "py", "kind": "pytest", "dir": "py"}, {"name": "js", "kind": "node"}]
    repository.commit(
        {
            "impacted_tests.json": {"version": 1, "suites": suites},
            "py/pytest.ini": "[pytest]\n",
            "py/test_a.py": "def test_a():\n    assert False\n",
            "a.test.js": "require('node:test')('a', () => require('./a.js').a());\n",
            "b.test.js": "require('node:test')('b', () => {});\n",
            "a.js": "exports.a = () => 1;\n",
        }
    )
    repository.commit({"a.js": "exports.a = () => { throw 1; };\n"})

    reply = repository.replay()
    assert figures(reply) == [(2, 3)]
    assert reply["commits"][0]["caught"] == ["js: a.test.js", "py: py/test_a.py::test_a"]
    assert reply["missed"] == reply["warnings"] == []
    assert figures(repository.replay("--suite", "js")) == [(1, 2)]


def test_ctest_passes_over_a_commit_that_does_not_build(repository, tmp_path):
    build = "cmake_minimum_required(VERSION 3.20)\nproject(demo C)\nenable_testing()\n" + "".join(
        f"add_executable({name} {name}.c)\nadd_test(NAME {name} COMMAND {name})\n" for name in "ab"
    )
    main = "int main(void) { return %s; }\n"
    repository.commit({"CMakeLists.txt": build, "a.c": main % 0, "b.c": main % 0})
    broken = repository.commit({"a.c": main % "undeclared"})
    repository.commit({"a.c": "int zero;\n" + main % "zero"})
    tree, page = tmp_path / "deep/build", tmp_path / "page.html"

    done = repository.testwake("--build-dir", str(tree), "--output", str(page))

    assert f"passed over {broken[:8]}: the build exited" in done.stdout
    assert "undeclared" in done.stdout
    assert re.search(r"1 of 2 +50%", done.stdout)
    assert "1 test in 1 commit: a.c::main in a changed" in done.stdout
    assert done.stdout.endswith(f"and missed no failure\npage: {page}\n")
    assert "replaying commit: 2 of 2" in done.stderr
    assert "Passed over" in page.read_text()
    assert not tree.exists()
