"""With processes watched, a file selects the tests that used it, however they did."""

import os
import shutil
import socket
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="watching needs Linux")

both_ways = pytest.mark.parametrize("workers", ["-n0", "-n2"])

SCRIPT = """
    import subprocess
    def test_script():
        assert subprocess.check_output(["sh", "limit.sh"]) == b"10\\n"
"""


def add_script(project):
    project.write("limit.sh", "cat limit.dat\n")
    project.write("limit.dat", "10\n")
    project.write("tests/test_script.py", SCRIPT)


def housekeep(project):
    project.write(".github/workflows/lint.yml", "on: push\n")
    project.write("uv.lock", "version = 1\n")
    project.write("tests/site.css", "a {}\n")


@both_ways
def test_a_file_selects_only_the_tests_that_used_it(project, tmp_path, workers):
    add_script(project)
    project.append("tests/test_text.py", "def test_file(tmp_path): (tmp_path / 'a').touch()")
    project.wake(workers).expect(project.ALL + " test_script test_file")
    project = project.copy(tmp_path / "elsewhere")
    housekeep(project)
    project.edit("shop.py", "text.upper()", "text.upper() + ''")
    assert project.select() == ["tests/test_text.py::test_shout"]
    project.write("limit.dat", "20\n")
    project.wake(workers).expect("test_shout", failed="test_script")


def test_a_file_that_native_code_looked_for_selects_when_it_appears(project):
    source = "import ctypes\ndef test_native(): assert ctypes.CDLL(None).access(b'BROKEN.md', 0)"
    project.write("tests/test_native.py", source)
    project.wake().expect(project.ALL + " test_native")
    project.write("BROKEN.md", "")
    project.wake().expect(project.ALL, failed="test_native")


def test_unwatched_an_unknown_file_runs_everything(project):
    project.wake(TESTWAKE_WATCH="0").expect(project.ALL)
    housekeep(project)
    assert "everything runs" in project.wake().expect(project.ALL)


@pytest.mark.parametrize(
    "reader",
    [
        # Native code, whose result is kept where no analysis looks.
        """
        libc, kept = ctypes.CDLL(None), ctypes.create_string_buffer(3)
        def limit():
            kept.value or libc.read(libc.open(b"limit.dat", 0), kept, 3)
            return kept.raw
        """,
        """
        @functools.cache
        def limit():
            return subprocess.check_output(["sh", "limit.sh"])
        """,
        """
        def limit():
            os.path.exists(made) or os.system(f"sh limit.sh > {made}")
            return pathlib.Path(made).read_bytes()
        """,
        # A server that has read its file before the second test starts.
        """
        def limit():
            if not hasattr(ctypes, "server"):
                script = "n=$(cat limit.dat); while read _; do echo $n; done"
                ctypes.server = subprocess.Popen(script, shell=True, bufsize=0, stdin=-1, stdout=-1)
            ctypes.server.stdin.write(b"\\n")
            return ctypes.server.stdout.readline()
        """,
    ],
    ids=["native", "cached", "file", "server"],
)
def test_a_read_that_serves_later_tests_counts_for_them(project, tmp_path_factory, reader):
    made = tmp_path_factory.mktemp("made") / "limit"
    project.write("limit.sh", "cat limit.dat\n")
    project.write("limit.dat", "10\n")
    project.write(
        "limits.py", f"import ctypes, functools, os, pathlib, subprocess\nmade = '{made}'\n"
    )
    project.append("limits.py", reader)
    source = """
        from limits import limit
        def test_first(): assert limit()
        def test_second(): assert limit() == b"10\\n"
    """
    project.write("tests/test_limit.py", source)
    project.wake("tests/test_limit.py").expect("test_first test_second")
    made.unlink(missing_ok=True)
    project.write("limit.dat", "20\n")
    project.wake("tests/test_limit.py").expect("test_first", failed="test_second")


def test_what_the_controller_reads_counts_for_every_test(project):
    project.write("limit.dat", "10")
    hook = "def pytest_configure_node(node): node.workerinput['limit'] = open('limit.dat').read()"
    project.write("conftest.py", hook)
    project.wake("-n1").expect(project.ALL)
    project.write("limit.dat", "20")
    project.wake("-n1").expect(project.ALL)


@pytest.mark.parametrize("plugin", ["early.py", "../installed/early.py"])
def test_what_a_plugin_reads_before_the_watch_counts(project, plugin):
    project.write(plugin, "LIMIT = open('limit.dat').read()")
    project.write("limit.dat", "10")
    project.env["PYTHONPATH"] = str((project.root / plugin).parent.resolve())
    project.wake("-p", "early").expect(project.ALL)
    project.write("limit.dat", "20")
    project.wake("-p", "early").expect(project.ALL)


@pytest.mark.parametrize(
    "name", ["pytest.toml", "shop.abi3.so", "shop-1.dist-info/entry_points.txt"]
)
def test_a_file_that_would_change_how_pytest_starts_selects_everything(recorded, name):
    recorded.write(name, "")
    assert len(recorded.select()) == len(recorded.ALL.split())


def test_the_users_of_a_service_run_for_an_unknown_file(project):
    with socket.create_server(("127.0.0.1", 0)) as service:
        source = f"""
            import socket
            def test_opens(): socket.kept = socket.create_connection({service.getsockname()})
            def test_reuses(): socket.kept.close()
        """
        project.write("tests/test_service.py", source)
        project.wake().expect(project.ALL + " test_opens test_reuses")
        project.write("schema.sql", "create table users (name text);")
        project.wake().expect("test_opens test_reuses")


def test_forking_gives_no_warning(project):
    source = """
        import os
        def test_fork(recwarn):
            os.waitpid(os.fork() or os._exit(0), 0)
            assert not recwarn.list
    """
    project.write("tests/test_fork.py", source)
    # That plugin has a thread of its own.
    project.wake("-Werror", "-pno:rerunfailures").expect(project.ALL + " test_fork")


def test_a_daemon_works_after_the_run(project, tmp_path):
    for pipe in ("ask", "answer"):
        os.mkfifo(tmp_path / pipe)
    script = "(read _ < ../ask; cat pytest.ini > ../answer) < /dev/null > /dev/null 2>&1 &"
    project.write("tests/test_daemon.py", f"import os\ndef test_daemon(): os.system({script!r})")
    project.wake().expect(project.ALL + " test_daemon")
    (tmp_path / "ask").write_text("\n")
    assert "[pytest]" in (tmp_path / "answer").read_text()


def test_a_test_that_watching_disturbs_is_not_watched_again(project):
    # A filter of its own in strict mode is refused to a process that has one already.
    strict = "import ctypes; c = ctypes.CDLL(None); c.prctl(22, 1, 0, 0, 0)"
    source = f"""
        import subprocess, sys
        def test_strict(): subprocess.run([sys.executable, "-c", {strict!r}])
    """
    project.write("tests/test_strict.py", source)
    run = project.wake().expect(project.ALL + " test_strict", warns=True)
    assert "may have changed the outcome of tests/test_strict.py::test_strict" in run
    project.wake("--testwake-all").expect(project.ALL + " test_strict")
    housekeep(project)
    assert "everything runs" in project.wake().expect(project.ALL + " test_strict")


@pytest.mark.skipif(not shutil.which("git"), reason="it needs git")
def test_git_decides_which_files_are_in_the_tree(project):
    project.env["TESTWAKE_WATCH"] = "0"
    project.write("../.gitignore", "*.log\n__pycache__/\n")
    project.write("sample.log", "ERROR")
    project.git("init", "..")
    project.git("add", "--force", "sample.log")
    project.wake().expect(project.ALL)
    project.write("server.log", "started")
    assert project.select() == []
    project.write("sample.log", "fine")
    project.wake().expect(project.ALL)
