"""The example, built against an installed copy in each way that the manual gives."""

import json
import os
import shlex
import shutil

import pytest

from c.toolchain import C99, FOR_RUST, HERE, REPOSITORY, attempt, need, run

EXAMPLE = REPOSITORY / "examples/c"
SOURCE = EXAMPLE / "affected.c"
OUTPUT = (EXAMPLE / "README.md").read_text().partition("affected src/lexer.c\n")[2].split("```")[0]
BUILD = REPOSITORY / os.environ.get("CARGO_TARGET_DIR", "target") / "debug"


def cmake(prefix, sources, build):
    need("cmake")
    offline = "-DFETCHCONTENT_FULLY_DISCONNECTED=ON"
    return [
        "cmake",
        "-GNinja",
        "-S",
        sources,
        "-B",
        build,
        f"-DCMAKE_PREFIX_PATH={prefix}",
        offline,
    ]


def test_the_example_prints_what_its_readme_shows(program, checker):
    assert "parse" in OUTPUT
    assert run(*checker, program(SOURCE), "src/lexer.c") == OUTPUT


def test_pkg_config_gives_the_flags(prefix, tmp_path):
    need("pkg-config")
    asked = ["pkg-config", "--cflags", "--libs", "testwake >= 0.1"]
    flags = shlex.split(run(*asked, PKG_CONFIG_PATH=prefix / "lib/pkgconfig"))
    run(*C99, SOURCE, *flags, "-o", tmp_path / "affected")
    assert run(tmp_path / "affected", "src/lexer.c", LD_LIBRARY_PATH=prefix / "lib") == OUTPUT


def test_cmake_finds_both_libraries_and_the_program(prefix, tmp_path):
    sources, build = shutil.copytree(EXAMPLE, tmp_path / "sources"), tmp_path / "build"
    # A program may have a SQLite of its own, and the library must not call it.
    (sources / "own.c").write_text("int sqlite3_open_v2(void) { return 1; }\n")
    with (sources / "CMakeLists.txt").open("a") as lists:
        lists.write(
            "find_package(testwake 0.1...<9 REQUIRED)\n"
            "add_executable(alone affected.c own.c)\n"
            "target_link_libraries(alone PRIVATE testwake::static)\n"
            "add_custom_target(version ALL COMMAND testwake::program --version)\n"
            "testwake_add_affected_target()\n"
        )
    run(*cmake(prefix, sources, build))
    assert run(prefix / "bin/testwake", "--version") in run("cmake", "--build", build)
    assert run(build / "affected", "src/lexer.c") == run(build / "alone", "src/lexer.c") == OUTPUT
    assert f"{prefix}/bin/testwake run" in (build / "build.ninja").read_text()
    assert "libtestwake" not in run("readelf", "-d", build / "alone")


def test_cmake_refuses_a_release_that_is_too_old(prefix, tmp_path):
    lines = "cmake_minimum_required(VERSION 3.16)", "project(p NONE)", "find_package(testwake 0.99)"
    (tmp_path / "CMakeLists.txt").write_text("\n".join(lines))
    assert "not accepted" in attempt(*cmake(prefix, tmp_path, tmp_path / "build")).stderr


@pytest.mark.usefixtures("prefix")
def test_a_program_runs_against_cargos_folder(tmp_path):
    flags = [f"-I{REPOSITORY}/include", f"-L{BUILD}", f"-Wl,-rpath,{BUILD}", "-ltestwake"]
    run(*C99, SOURCE, *flags, "-o", tmp_path / "affected")
    assert run(tmp_path / "affected", "src/lexer.c") == OUTPUT


def test_the_relinked_archive_still_catches_a_panic_beside_other_rust_code(tmp_path):
    for name in ("testwake", "other"):
        source = tmp_path / f"{name}.rs"
        source.write_text((HERE / "unwinding.rs").read_text().replace("NAME", f"{name}_survives"))
        kinds = "--crate-type=staticlib,cdylib"
        run("rustc", "--edition=2024", kinds, source, "--out-dir", tmp_path, environment=FOR_RUST)
    (tmp_path / "testwake").touch()
    run(REPOSITORY / "ffi/install.sh", tmp_path, tmp_path / "prefix", "lib/deeper")
    (tmp_path / "main.c").write_text(
        "_Bool testwake_survives(void), other_survives(void);\n"
        "int main(void) { return !(testwake_survives() && other_survives()); }\n"
    )
    archives = [tmp_path / "prefix/lib/deeper/libtestwake.a", tmp_path / "libother.a"]
    run(*C99, tmp_path / "main.c", *archives, "-lpthread", "-ldl", "-o", tmp_path / "main")
    run(tmp_path / "main")


@pytest.mark.parametrize("system", ["cmake", "meson"])
def test_a_build_tree_leads_to_its_sources(prefix, system, tmp_path):
    need(system)
    sources, build = tmp_path.resolve() / "sources", tmp_path / "elsewhere"
    sources.mkdir()
    if system == "cmake":
        lists = "cmake_minimum_required(VERSION 3.16)\nproject(p NONE)\n"
        (sources / "CMakeLists.txt").write_text(lists)
        run(*cmake(prefix, sources, build))
    else:
        (sources / "meson.build").write_text("project('p')\n")
        run("meson", "setup", "--wrap-mode=nodownload", build, sources)
    status = json.loads(run(prefix / "bin/testwake", "status", "--json", cwd=build))
    assert status["root"] == str(sources)
