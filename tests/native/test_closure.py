"""What a change selects, with no history. Each edit really breaks the tests that it lists."""

import pytest

from native import zoo
from native.project import Project

FLAVOURS = ["ninja-new", "make-old", "meson-new", "ninja-old", "make-new", "meson-old"]
CORE = "add mul table limit supply"
SPOIL = ("return 1", "return 0")

# What a file selects, and a word that the selection must say.
REACH = {
    "src/add.c": ("add mul", ""),
    "src/mul.c": ("mul", ""),
    "src/mul.h": ("mul", ""),
    "src/config.h.in": ("add mul", ""),
    "src/idle.c": ("", ""),
    "README.md": ("", ""),
    "src/gen.c": ("table", ""),
    "src/table.txt": ("table", ""),
    "src/far.c": ("far", ""),
    "src/area.cpp": ("area", ""),
    "src/twice.hpp": ("area name", ""),
    "data/argument.txt": ("argument", ""),
    "data/variable.txt": ("variable", ""),
    "src/up.c": ("up dlopen", "dlopen"),
    "src/down.c": ("dlopen", "dlopen"),
    "src/plugin.c": ("dlopen", "dlopen"),
    "src/setup.c": ("up state dlopen", "static constructor"),
    "src/override.c": ("weak", ""),
    "src/entry.c": ("whole", "whole archive"),
    "src/lto_more.c": ("lto", "LTO"),
}

# An edit, the tests that it breaks, those that it selects, and a word that the selection must say.
EDITS = {
    "body": ({"src/add.c": ("a + b", "a - b")}, "add mul", "add mul", ""),
    "generator": ({"src/table.txt": "2\n"}, "table", "table", ""),
    "plugin": ({"src/plugin.c": SPOIL}, "dlopen", "dlopen", "dlopen"),
    "lto": ({"src/lto_more.c": SPOIL}, "lto", "lto", "LTO"),
    "constructor": (
        {"src/setup.c": ("ready = 1", "ready = 2")},
        "state",
        "up state dlopen",
        "static constructor",
    ),
    "lost constructor": (
        {"src/setup.c": ("__attribute__((constructor)) static", "")},
        "state",
        "up state dlopen",
        "may have lost",
    ),
    "constructor in a whole archive": (
        {"src/entry.c": f"{zoo.EARLY} {{ __builtin_trap(); }}\n"},
        "whole",
        "whole",
        "static constructor",
    ),
    "lost override": (
        {"src/override.c": "int unrelated;\n", "src/hook.c": ("more() + ", "")},
        "weak",
        "weak",
        "weak symbol",
    ),
    "lost symbol": ({"src/first.c": "int stays;\n"}, "supply", "supply", "no longer defines"),
    "symbol lost to a macro": (
        {"src/first.c": ("#ifndef", "#define LEAN\n#ifndef")},
        "supply",
        CORE,
        "may have lost",
    ),
    "deleted header that shadowed another": ({"over/limit.h": None}, "limit", CORE, "shadowed"),
}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    projects = {}

    def get(flavour):
        if flavour not in projects:
            root = tmp_path_factory.mktemp(flavour) / "a zoo"
            projects[flavour] = Project(root, flavour, zoo.FILES).configure()
        project = projects[flavour].build()
        project.forget()
        return project

    return get


def each(flavours, further=()):
    """The tests of one flavour share its build, so they share a worker."""
    marked = [
        pytest.param(
            it, marks=[pytest.mark.xdist_group(it), *[pytest.mark.further] * (it in further)]
        )
        for it in flavours
    ]
    return pytest.mark.parametrize("flavour", marked)


def check(selection, tests, word):
    assert selection.tests == set(tests.split())
    assert word in selection.said if word else not selection.said


@each(FLAVOURS, further=FLAVOURS[3:])
def test_a_file_selects_the_tests_that_can_use_it(built, flavour):
    project = built(flavour)
    for path, (tests, word) in REACH.items():
        print(path)
        check(project.select("--files", path), tests, word)
    check(project.select("--base", "HEAD"), "", "")
    assert project.select("--files", project.build_file).verdict == "all"
    assert project.select("--files", "data/unknown.txt").verdict == "all"


@each(FLAVOURS[:3])
def test_a_stale_tree_widens_as_far_as_it_must(built, flavour):
    project = built(flavour)
    with project.edited({"src/mul.c": ("b - 1", "b - 2")}):
        check(project.select("--base", "HEAD"), "mul", "stale")
        check(project.select("--files", "src/area.cpp"), "area mul", "stale")
    check(project.select("--base", "HEAD"), "", "")
    with project.edited({"src/idle.c": "int supplied(void) { return 3; }\n"}):
        check(project.select("--base", "HEAD"), CORE, "stale")
    with project.edited({project.build_file: ("project(", "\nproject(")}):
        stale = project.select("--files", "README.md")
        assert stale.verdict == "all" and "stale" in stale.said


@pytest.mark.parametrize("name", EDITS)
@each(FLAVOURS[:3], further=["make-old"])
def test_an_edit_selects_what_it_breaks(built, flavour, name):
    project, (files, broken, tests, word) = built(flavour), EDITS[name]
    with project.edited(files):
        project.build().forget()
        listed = project.select("--files", *files)
        run = project.run("--base", "HEAD", "--no-build")
    check(run.selection, tests, word)
    assert run.failed == set(broken.split()) <= listed.tests
    # A build system does not notice a header that comes back in front of another.
    (project.root / "src/limit.c").touch()


@each(FLAVOURS[:3])
def test_a_pass_and_an_earlier_scan_remember_a_lost_symbol(built, flavour):
    project = built(flavour)
    assert project.run().report["passed"]
    idle = project.run()
    assert idle.selection.verdict == "none" and "Test" not in idle.console
    with project.edited({"src/first.c": "int stays;\n"}):
        project.build().commit()
        check(project.select("--files", "src/first.c"), "supply", "no longer defines")
        assert project.run().results == [("supply", "failed")]
    project.commit()


@each(FLAVOURS[:3])
def test_a_deleted_source_selects_everything_and_new_flags_what_they_change(built, flavour):
    project = built(flavour)
    listed = "'src/first.c', " if project.is_meson else "src/first.c "
    with project.edited({"src/first.c": None, project.build_file: (listed, "")}):
        run = project.run("--base", "HEAD")
        assert run.selection.verdict == "all" and run.failed == {"supply"}
        deleted = project.select("--files", "src/first.c")
        assert "was deleted" in deleted.said
    assert project.run().report["passed"]
    if project.is_meson:
        project.call("meson", "configure", "build", "-Dc_args=-DLEAN")
    else:
        project.configure("-DCMAKE_C_FLAGS=-DLEAN")
    stale = project.select("--files", "README.md")
    assert "supply" in stale.tests and "stale" in stale.said
    run = project.run()
    assert run.failed == run.selection.tests == {"supply"}
    if project.is_meson:
        project.call("meson", "configure", "build", "-Dc_args=")
    else:
        project.configure("-DCMAKE_C_FLAGS=")
