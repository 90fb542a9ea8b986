"""The store can be broken, moved and shared without harm."""

import sqlite3
from contextlib import closing

import pytest


def garbage(root):
    store = root / ".testwake/store.sqlite"
    store.write_bytes(b"not a database\n" * 500)
    return store


def newer_format(root):
    store = root / ".testwake/store.sqlite"
    with closing(sqlite3.connect(store)) as database:
        database.execute("PRAGMA user_version = 999")
    return store


def file_in_the_way(root):
    (root / ".testwake").rename(root.parent / "moved-aside")
    (root / ".testwake").write_text("my notes\n")
    return root / ".testwake"


@pytest.mark.parametrize("damage", [garbage, newer_format, file_in_the_way])
def test_an_unusable_store_warns_is_kept_and_runs_everything(recorded, damage):
    file = damage(recorded.root)
    before = file.read_bytes()
    assert ".testwake" in recorded.wake().expect(recorded.ALL, warns=True)
    recorded.break_add()
    recorded.wake().expect("test_sign test_shout", "test_add test_add_many", warns=True)
    assert file.read_bytes() == before


def test_an_unusable_store_under_xdist(recorded):
    garbage(recorded.root)
    run = recorded.wake("-n2").expect(recorded.ALL, warns=True)
    assert run.stdout.count("testwake: warning") == 1


@pytest.mark.parametrize("how", ["moved", "copied"])
def test_a_checkout_at_another_path_keeps_its_evidence(project, tmp_path, how):
    # Only the trace joins this test to its helper.
    hidden = """
        def helper():
            return 1

        def test_hidden():
            assert globals()["HELPER".lower()]() == 1
    """
    project.write("tests/test_hidden.py", hidden)
    project.wake().expect(project.ALL + " test_hidden")
    if how == "moved":
        project.root = project.root.rename(tmp_path / "elsewhere")
    else:
        project = project.copy(tmp_path / "elsewhere")
    assert list(project.root.glob("tests/__pycache__/test_hidden.*.pyc"))
    project.wake().expect()

    # This records from bytecode that names the old path.
    project.wake("--testwake-all").expect(project.ALL + " test_hidden")
    project.break_add()
    project.edit("tests/test_hidden.py", "return 1", "return 2")
    project.wake().expect(failed="test_add test_add_many test_hidden")


def test_secrets_stay_out_of_the_store(recorded):
    secret = "correct-horse-battery-staple"
    reader = """
        import os, subprocess, sys

        def test_named():
            assert os.environ["API_TOKEN"]

        def test_listed():
            assert dict(os.environ)

        def test_child():
            subprocess.run([sys.executable, "-c", "import os; os.getenv('API_TOKEN')"], check=True)
    """
    recorded.write("tests/test_token.py", reader)
    recorded.wake(API_TOKEN=secret).expect("test_named test_listed test_child")
    run = recorded.wake("--testwake-why", API_TOKEN=secret + "-2")
    assert secret not in run.expect("test_named test_listed test_child")
    files = [it for it in (recorded.root / ".testwake").rglob("*") if it.is_file()]
    stored = b"".join(it.read_bytes() for it in files)
    assert b"API_TOKEN" in stored
    assert secret.encode() not in stored


def test_odd_characters_in_ids(project):
    odd = """
        import pytest
        from shop import shout

        class TestGröße:
            @pytest.mark.parametrize("text", ["a::b", "[x]", "y]z[", "c d", "e@f/g.py", "é\\n"])
            def test_naïve(self, text):
                assert shout(text) == text.upper()
    """
    project.write("tests/größe 1/test_日本.py", odd)
    names = [it for it in project.wake().passed if it.startswith("TestGröße::test_naïve[")]
    assert len(names) == 6
    project.wake().expect()

    project.edit("shop.py", "text.upper()", "text")
    ids = project.select()
    assert ids[:-1] == sorted(f"tests/größe 1/test_日本.py::{name}" for name in names)
    assert project.json("explain", ids[1])["changed"] == ["shop.py::shout"]
    project.wake(*ids[:2]).expect(failed=[it.partition("::")[2] for it in ids[:2]])
    project.wake().expect(failed=[*names, "test_shout"])
