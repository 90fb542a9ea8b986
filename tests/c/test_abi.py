"""What the headers and the libraries promise to a compiler and a linker."""

import re

import pytest

from c.toolchain import C99, CXX17, HERE, REPOSITORY, attempt, need, run

HEADER = REPOSITORY / "include/testwake.h"
FROZEN = HERE / "v1/testwake.h"

# A caller holds these in arrays or inside other structs, so not even their size may change.
FIXED_STRUCTS = ["tw_result", "tw_strings"]


def without_comments(header):
    return re.sub(r"/\*.*?\*/|//[^\n]*", "", header.read_text(), flags=re.DOTALL)


def functions(header):
    """Each function's declaration, by name."""
    found = re.finditer(r"^\w[^;{}()#]*?(tw_\w+)\([^)]*\);", without_comments(header), re.MULTILINE)
    return {match[1]: match[0] for match in found}


def structs(header):
    """Each struct's fields, as types and names."""
    bodies = re.findall(r"typedef struct (\w+) \{(.*?)\}", without_comments(header), re.DOTALL)
    return {name: re.findall(r"(\w[^;]*?)(\w+);", body) for name, body in bodies}


def evaluate(header, expressions, folder):
    lines = "".join(f'printf("%zu\\n", (size_t)({it}));\n' for it in expressions)
    source = folder / "values.c"
    source.write_text(f'#include <stdio.h>\n#include "{header}"\nint main(void) {{\n{lines}}}\n')
    run(*C99, source, "-o", folder / "values")
    return dict(zip(expressions, run(folder / "values").split(), strict=True))


@pytest.mark.parametrize(
    ("compiler", "language", "name"),
    [(C99, "c", "testwake.h"), (CXX17, "c++", "testwake.h"), (CXX17, "c++", "testwake.hpp")],
)
def test_a_header_compiles_alone_and_twice(compiler, language, name, tmp_path):
    need(compiler[0])
    source = tmp_path / "source"
    source.write_text(f"#include <{name}>\n" * 2)
    warnings = ["-Wconversion", "-Wundef", "-Wcast-qual"]
    run(*compiler, *warnings, f"-I{HEADER.parent}", "-fsyntax-only", "-x", language, source)


def test_a_range_over_a_temporary_reply_does_not_compile(tmp_path):
    need(CXX17[0])
    source = tmp_path / "source.cpp"
    loop = "for (auto &test : workspace.select().tests()) (void)test;"
    source.write_text(f"#include <testwake.hpp>\nvoid f(testwake::Workspace workspace) {{{loop}}}")
    assert "deleted" in attempt(*CXX17, f"-I{HEADER.parent}", "-fsyntax-only", source).stderr


def test_every_function_is_documented():
    reference = (REPOSITORY / "docs/c-api.md").read_text()
    for name, declaration in functions(HEADER).items():
        comment = HEADER.read_text().partition(declaration)[0].rpartition("/**")[2]
        assert "Ownership:" in comment and "Threads:" in comment and ";\n" not in comment, name
        assert re.search(rf"\b{name}\b", reference), name


@pytest.mark.parametrize(("library", "table"), [("libtestwake.so", "-D"), ("libtestwake.a", "-g")])
def test_a_library_exports_the_header_and_nothing_else(prefix, library, table):
    listing = run("nm", table, "--defined-only", prefix / "lib" / library)
    exported = {words[2] for words in map(str.split, listing.splitlines()) if len(words) == 3}
    assert exported == set(functions(HEADER))


def test_the_soname_holds_the_abi_version(prefix, tmp_path):
    [version] = evaluate(HEADER, ["TW_ABI_VERSION"], tmp_path).values()
    assert f"[libtestwake.so.{version}]" in run("readelf", "-d", prefix / "lib/libtestwake.so")


def test_version_1_keeps_its_functions(tmp_path):
    frozen = functions(FROZEN)
    assert len(frozen) == 38 and set(frozen) <= set(functions(HEADER))
    # C refuses to declare a function again with other types.
    source = tmp_path / "again.c"
    source.write_text(f'#include "{HEADER}"\n' + "\n".join(frozen.values()) + "\n")
    run(*C99, "-fsyntax-only", source)


def test_version_1_keeps_its_numbers_and_layouts(tmp_path):
    current, frozen = structs(HEADER), structs(FROZEN)
    assert len(frozen) == 9
    constants = set(re.findall(r"\bTW_\w+", without_comments(FROZEN))) - {"TW_ABI_REVISION"}
    expressions = [*constants, *(f"sizeof({name})" for name in FIXED_STRUCTS)]
    for name, fields in frozen.items():
        assert current[name][: len(fields)] == fields
        expressions += [f"offsetof({name}, {field})" for _, field in fields]
    assert evaluate(HEADER, expressions, tmp_path) == evaluate(FROZEN, expressions, tmp_path)


def test_options_end_without_padding(tmp_path):
    # An older library would read the padding as an option that it does not know.
    options = {name: it[-1][1] for name, it in structs(HEADER).items() if name.endswith("_options")}
    gaps = [
        f"sizeof({name}) - offsetof({name}, {last}) - sizeof((({name} *)0)->{last})"
        for name, last in options.items()
    ]
    assert set(evaluate(HEADER, gaps, tmp_path).values()) == {"0"}
