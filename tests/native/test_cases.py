"""Cases that share a program are selected one by one, under each framework's discovery."""

from dataclasses import dataclass

import pytest

from native.project import Project, need, traceable

pytestmark = traceable


@dataclass
class Framework:
    header: str
    main: str
    case: str
    discovery: str


FRAMEWORKS = {
    "googletest": Framework(
        "gtest/gtest.h",
        "",
        "TEST({suite}, {name}) {{ EXPECT_TRUE({check}); }}",
        "find_package(GTest)\ntarget_link_libraries(t GTest::gtest_main)\n"
        "include(GoogleTest)\ngtest_discover_tests(t)",
    ),
    "catch2": Framework(
        "catch2/catch.hpp",
        "#define CATCH_CONFIG_MAIN\n#include <catch2/catch.hpp>",
        'TEST_CASE("{suite}.{name}") {{ CHECK({check}); }}',
        "find_package(Catch2)\ninclude(Catch)\ncatch_discover_tests(t)",
    ),
    "doctest": Framework(
        "doctest/doctest.h",
        "#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN\n#include <doctest/doctest.h>",
        'TEST_CASE("{suite}.{name}") {{ CHECK({check}); }}',
        "find_package(doctest)\ninclude(${doctest_DIR}/doctest.cmake)\ndoctest_discover_tests(t)",
    ),
}

CMAKE = """cmake_minimum_required(VERSION 3.20)
project(p CXX)
enable_testing()
add_executable(t main.cpp shop.cpp cart.cpp tax.cpp)
add_test(NAME all COMMAND t)
"""
SHOP = """namespace shop {
int rate = 2;
int total(int count) { return count * 3; }
int empty() { return 0; }
int tax(int sum) { return sum * rate; }
}
"""


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(it, marks=() if it == "googletest" else pytest.mark.further)
        for it in FRAMEWORKS
    ],
)
def test_each_case_has_its_own_functions_and_a_new_one_leaves_other_files_alone(tmp_path, name):
    framework = FRAMEWORKS[name]
    need(f"/usr/include/{framework.header}")

    def cases(suite, **checks):
        lines = [framework.case.format(suite=suite, name=it, check=checks[it]) for it in checks]
        return "\n".join([f"#include <{framework.header}>", '#include "shop.h"', *lines, ""])

    cart = {"total": "shop::total(2) == 6", "empty": "shop::empty() == 0"}
    files = {
        "CMakeLists.txt": CMAKE + framework.discovery,
        "main.cpp": framework.main,
        "shop.h": "namespace shop { extern int rate; int total(int), empty(), tax(int); }\n",
        "shop.cpp": SHOP,
        "cart.cpp": cases("cart", **cart),
        "tax.cpp": cases("tax", plain="shop::tax(2) == 4"),
    }
    project = Project(tmp_path, "ninja-new", files).configure()
    assert project.run().report["passed"]
    with project.edited({"shop.cpp": ("count * 3", "count * 4")}):
        assert project.build().select().tests == project.failures() == {"cart.total", "all"}
        assert project.chain("cart.total")[-1] == ("shop.cpp::shop::total(int) in t", "static")

    project.write({"cart.cpp": cases("cart", **cart, new="shop::total(1) == 4")})
    run = project.run()
    assert run.failed == {"cart.new", "all"} and "tax.plain" not in run.selection.tests

    # The same constructor now does more than register cases.
    project.write({"cart.cpp": cases("cart", **cart) + "static int set = shop::rate = 5;\n"})
    assert project.run().failed == {"tax.plain", "all"}
