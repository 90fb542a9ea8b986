"""The store holds no value of an environment variable, even one that was used as a path."""

import shutil

import pytest

SECRET = "CANARYzq123"
TRIES_A_PATH = """
import os, pathlib
def test_key():
    path = pathlib.Path({path})
    assert not path.resolve().is_file() or path.read_text() == "good"
def test_other(): pass
"""
KEY = ["test_a.py::test_key"]


def passed(project):
    return project.run("pytest", "-q", "--testwake").stdout.splitlines()[-1].partition(" passed")[0]


def assert_concealed(project):
    project.run("testwake", "select")
    for file in (project.root / ".testwake").iterdir():
        assert SECRET.encode() not in file.read_bytes(), file
    assert SECRET not in project.run("testwake", "export").stdout


@pytest.mark.parametrize(
    ("value", "path", "file"),
    [
        (SECRET, "os.environ['KEY']", SECRET),
        (SECRET, "f\"keys/{dict(os.environ)['KEY']}.pem\"", f"keys/{SECRET}.pem"),
        (f"{{home}}/{SECRET}//key", "os.environ['KEY']", f"../{SECRET}/key"),
    ],
    ids=["whole", "part", "outside"],
)
def test_a_path_from_a_variable_is_followed_and_not_stored(project, value, path, file):
    project.write(".gitignore", "__pycache__/\nkeys/\nCANARY*\n")
    project.write("test_a.py", TRIES_A_PATH.format(path=path))
    project.env["KEY"] = value.format(home=project.root.parent)
    assert passed(project) == "2"
    assert project.select() == []
    for text in ["good", "bad"]:
        project.write(file, text)
        assert project.select() == KEY
        project.run("pytest", "--testwake", status=int(text == "bad"))
        project.env["KEY"] += "4"
        assert project.select() == KEY
        assert_concealed(project)
        project.env["KEY"] = project.env["KEY"][:-1]
    assert_concealed(project)


def test_a_listed_file_selects_the_test_that_a_variable_led_to_it(project):
    project.write("test_a.py", TRIES_A_PATH.format(path="os.environ['KEY']"))
    project.env["KEY"] = "notes.md"
    assert passed(project) == "2"
    project.write("notes.md", "bad")
    assert project.select("--files", "notes.md") == KEY
    del project.env["KEY"]
    assert project.select("--files", "notes.md") == KEY


def test_short_values_and_the_projects_own_paths_leave_ids_alone(project):
    project.write("fixtures/a1.txt", "")
    reader = "import os\ndef test_a():\n    dict(os.environ)\n    open('fixtures/a1.txt').close()\n"
    project.write("test_a.py", reader + "    os.path.exists('fixtures/b1.txt')\n")
    project.env |= {"CI": "1", "DATA": "fixtures", "HERE": str(project.root)}
    assert passed(project) == "1"
    exported = project.run("testwake", "export").stdout
    assert '"fixtures/a1.txt"' in exported
    assert '"fixtures/b1.txt::<exists>"' in exported


def test_search_paths_and_outputs_hold_no_value(project):
    project.write(".gitignore", "__pycache__/\n*.log\n")
    for name in ["early", "late"]:
        project.write(f"../{SECRET}{name}/{name}.py", "VALUE = 1\n")
        project.write(f"../{SECRET}{name}/other-1.dist-info/RECORD", "")
    project.write(
        "test_a.py",
        "import os, sys\n"
        "def test_early():\n    import early\n"
        "def test_late():\n    sys.path.append(os.environ['LIBRARY'])\n    import late\n"
        "def test_log():\n    open(os.environ['RUN'] + '.log', 'w').close()\n",
    )
    beside = project.root.parent / SECRET
    project.env |= {"PYTHONPATH": f"{beside}early", "LIBRARY": f"{beside}late", "RUN": SECRET}
    assert passed(project) == "3"
    assert project.select() == []
    for name in ["early", "late"]:
        project.write(f"../{SECRET}{name}/{name}.py", "VALUE = 22\n")
        assert f"test_a.py::test_{name}" in project.select()
    assert_concealed(project)


@pytest.mark.skipif(not shutil.which("node"), reason="Node is not installed")
def test_a_node_test_follows_a_path_from_a_variable(project):
    project.write("package.json", "{}")
    project.write(".gitignore", "CANARY*\n")
    project.write("a.test.js", "require('node:fs').existsSync(`${process.env.KEY}.pem`);\n")
    project.write("b.test.js", "")
    project.env["KEY"] = SECRET
    project.run("testwake", "run", "--runner", "node")
    assert project.select() == []
    project.write(f"{SECRET}.pem", "")
    assert project.select() == ["a.test.js"]
    assert_concealed(project)
