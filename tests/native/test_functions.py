"""With evidence, a change selects the tests whose code or data came out different."""

import shutil
import statistics

import pytest

from native import faulty
from native.project import Project, need, traceable

pytestmark = traceable

COMPILERS = {"gcc": ("gcc", "g++"), "clang": ("clang", "clang++")}
LEVELS = {"O0": "-O0 -g", "O2": "-O2", "lto": "-O2 -flto", "fixed": "-O2 -fno-pie -no-pie"}
USUAL = ["gcc-O0-static"]
BUILDS = [
    pytest.param(name, marks=() if name in USUAL else pytest.mark.further)
    for compiler in COMPILERS
    for level in LEVELS
    for linkage in ("static", "shared")
    if (name := f"{compiler}-{level}-{linkage}") and (level, linkage) != ("fixed", "shared")
]


def recorded(root, build="gcc-O0-static", files=faulty.FILES):
    compiler, level, linkage = build.split("-")
    need(*COMPILERS[compiler])
    flags = LEVELS[level] + (" -fuse-ld=lld" if compiler == "clang" else "")
    project = Project(root, "ninja-new", files)
    project.env |= dict(zip(("CC", "CXX"), COMPILERS[compiler], strict=True))
    project.env |= {"CFLAGS": flags, "CXXFLAGS": flags}
    run = project.configure(f"-DBUILD_SHARED_LIBS={linkage == 'shared'}").run()
    assert run.report["passed"], run.console
    return project


@pytest.mark.parametrize("build", BUILDS)
def test_each_kind_of_fault_selects_the_cases_that_it_breaks(tmp_path, build):
    project = recorded(tmp_path, build)
    # Without PIE, an indexed address may be meant for any constant near it.
    if "fixed" not in build:
        with project.edited(faulty.HARMLESS):
            assert project.build().select().tests == set()
    counts = []
    for name, (path, old, new, broken, others) in faulty.FAULTS.items():
        with project.edited({path: (old, new)}):
            selected = project.build().select().tests
            assert project.failures() == set(broken.split()), name
        assert set(broken.split()) <= selected, name
        if "O0" in build:
            assert selected == {*broken.split(), *others.split()}, name
        counts.append(len(selected))
    assert statistics.median(counts) <= len(faulty.CASES) / 3


SPOIL = {"src/numbers.c": ("a + b", "a + b + 1")}


def test_build_files_and_flags_select_only_what_came_out_different(tmp_path):
    project = recorded(tmp_path / "first")
    for line, tests in [
        ("option(NEW off)\nadd_compile_definitions(UNUSED)", set()),
        ("target_compile_options(core PRIVATE -Wall)", set()),
        ("set_tests_properties(table PROPERTIES ENVIRONMENT A=1)", {"table"}),
        ("target_compile_definitions(core PRIVATE CAPACITY=17)", {"macro"}),
    ]:
        header = ("#define CAPACITY 16", "#ifndef CAPACITY\n#define CAPACITY 16\n#endif")
        text = (project.root / "CMakeLists.txt").read_text() + line
        with project.edited({"CMakeLists.txt": text, "src/core.h": header}):
            selection = project.build().select()
            assert (selection.tests, selection.said) == (tests, ""), line
    project.write(SPOIL)
    assert project.build().chain("caller") == [
        ("t/cases.cpp::check_caller() in cases", "runtime"),
        ("src/numbers.c::twice in cases", "static"),
        ("src/numbers.c::add in cases", "static"),
    ]
    project.write({"src/core.h": ("a < b", "a > b")})
    assert project.build().chain("template")[-1][0] == "src/core.h::largest<int>(int, int) in cases"


@pytest.mark.parametrize("flavour", ["make-old", "meson-new"])
def test_the_gate_compares_with_the_built_base_of_another_checkout(tmp_path, flavour):
    files = {**faulty.FILES, "impacted_tests.json": '{"version": 1}'}
    files["src/texts.c"] = files["src/texts.c"].replace(
        '{ return "good', '{ return !*__FILE__ ? __FILE__ : "good'
    )
    main = Project(tmp_path / "main", flavour, files).configure()
    assert main.run().report["passed"]
    branch = Project(tmp_path / "a longer name", flavour, files)
    branch.call("git", "branch", "base")
    branch.write({**SPOIL, branch.build_file: files[branch.build_file] + "# A comment.\n"})
    branch.commit()
    assert branch.configure().build().select("--base", "base").is_everything
    shutil.rmtree(branch.root / ".testwake")
    shutil.copytree(main.root / ".testwake", branch.root / ".testwake")
    for _ in range(2):
        assert branch.testwake("gate", "--base", "base", check=False).returncode == 1
        assert branch.select("--base", "base").tests == {"body", "caller"}
    # No build of this base is known, so its files answer.
    branch.write({"src/numbers.c": ("0.25", "0.5")})
    branch.commit()
    branch.write({"src/numbers.c": ("0.5", "0.25")})
    assert branch.build().select("--base", "HEAD").is_everything


def test_a_pass_with_no_trace_depends_on_all_that_its_program_could_reach(tmp_path):
    project = Project(tmp_path, "ninja-new", faulty.FILES).configure("-DBUILD_SHARED_LIBS=ON")
    project.env["TESTWAKE_WATCH"] = "0"
    assert project.run().report["passed"]
    with project.edited(faulty.HARMLESS):
        assert project.build().select().tests == set()
    project.write({"src/numbers.c": ("it * 2", "it * 5")})
    selection = project.build().select()
    assert selection.is_everything and "no trace of its functions" in selection.said


def test_a_stripped_program_is_selected_by_file_and_says_so(tmp_path):
    project = Project(tmp_path, "ninja-new", faulty.FILES).configure("-DCMAKE_EXE_LINKER_FLAGS=-s")
    assert project.run().report["passed"]
    project.write(SPOIL)
    run = project.run()
    assert run.failed == {"body", "caller"} and "stripped" in run.selection.said
