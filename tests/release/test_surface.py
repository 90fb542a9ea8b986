"""Every public name, as text. `tests/c` holds the C header to its frozen copy."""

import dataclasses
import inspect
import re

import testwake
from release.conftest import NODE_MODULES, PROGRAM, REPOSITORY, hold_to_snapshot, run


def hold(name, lines):
    hold_to_snapshot(f"surface/{name}.txt", "".join(f"{line}\n" for line in lines))


def commands(*path):
    text = run(PROGRAM, *path, "--help").partition("\nExamples:")[0]
    for entry in re.split(r"\n(?= {2,6}[-<\[])", text)[1:]:
        listed = re.search(r"\[possible\s+values:\s+(.*?)\]", entry, re.DOTALL)
        values = listed[1].replace(",", " ").split() if listed else re.findall(r"- (\w+):", entry)
        yield " ".join(["testwake", *path, re.split(r"\n|  ", entry.strip())[0], *values])
    below = re.search(r"Commands:\n(.*?)\n\n", text, re.DOTALL)
    for name in re.findall(r"^  (\w+)", below[1] if below else "", re.MULTILINE):
        yield from commands(*path, name) if name != "help" else ()


def test_the_program():
    hold("program", sorted(commands()))


def test_python(tmp_path):
    def describe(name):
        it = getattr(testwake, name)
        yield f"class {name}({', '.join(base.__name__ for base in it.__bases__)})"
        if dataclasses.is_dataclass(it):
            yield from (f"{name}.{field.name}" for field in dataclasses.fields(it))
            return
        for member, value in vars(it).items():
            if inspect.isfunction(value) and (member == "__init__" or member[0] != "_"):
                parameters = inspect.signature(value).parameters.values()
                bare = inspect.Signature([it.replace(annotation=it.empty) for it in parameters])
                yield f"{name}.{member}{bare}"
            elif member[0] != "_":
                yield f"{name}.{member}"

    text = run(PROGRAM.with_name("pytest"), "--help", cwd=tmp_path)
    options = re.findall(r"^  (--(?:no-)?testwake[\w-]*|testwake\w*)", text, re.MULTILINE)
    hold("python", [line for name in testwake.__all__ for line in describe(name)] + options)


def test_node():
    script = """for (const name of ["testwake", "testwake/jest", "testwake/vitest"])
        console.log(name, Object.keys(require(name)).sort().join(" "))"""
    lines = run("node", "-e", script).splitlines()
    for file in sorted((NODE_MODULES / "testwake").rglob("*.d.cts")):
        text = re.sub(r"/\*.*?\*/|//[^\n]*", "", file.read_text(encoding="utf-8"), flags=re.DOTALL)
        lines += filter(None, map(str.rstrip, text.splitlines()))
    hold("node", lines)


def test_rust_and_json():
    """The serde types are the JSON too. A public item is one at the margin with a plain `pub`."""
    core = REPOSITORY / "core"
    root = re.sub(r"#\[doc\(hidden\)\]\s+pub use [^;]+;", "", read(core / "testwake/src/lib.rs"))
    lines = set()
    for path, names in re.findall(r"pub use ((?:\w+::)+)([^;]+);", root):
        crate, *modules = path.split("::")[:-1]
        if not crate.startswith("testwake_"):
            crate, modules = "testwake", [crate]
        source = core / crate.removeprefix("testwake_") / "src"
        files = [file for file in source.rglob("*.rs") if is_below(file, source, modules)]
        items = [item for file in files for item in public_items(file)]
        for name, alias in re.findall(r"(\w+)(?: as (\w+))?", names):
            found = {f"{alias or name}: {line}" for of, line in items if of == name}
            assert found, name
            lines |= found
    hold("rust", sorted(lines))


def is_below(file, source, modules):
    return file.relative_to(source).with_suffix("").parts[: len(modules)] == tuple(modules)


def read(file):
    return file.read_text(encoding="utf-8")


def public_items(file):
    text = re.sub(r"^\s*//.*\n", "", read(file), flags=re.MULTILINE)
    text = re.sub(r"#\[doc\(hidden\)\]\s+pub ", "", text)
    for kind, name, body in re.findall(
        r"^pub (struct|enum) (\w+)[^{;]*(\{.*?^\}|;)", text, re.M | re.S
    ):
        yield name, kind
        member = (
            r"^    pub (.+)," if kind == "struct" else r"^    ([A-Z].*?),?$|^        (\w+: .+),"
        )
        yield from ((name, "".join(it)) for it in re.findall(member, body, re.MULTILINE))
    yield from ((name, kind) for kind, name in re.findall(r"^pub (const|type) (\w+)", text, re.M))
    for name, body in re.findall(r"^impl (\w+) \{(.*?)^\}", text, re.MULTILINE | re.DOTALL):
        if re.search(rf"^(?!pub (?:struct|enum)).*\b(?:struct|enum) {name}\b", text, re.MULTILINE):
            continue  # An inner type with a public one's name.
        for signature in re.findall(r"^    pub (fn .*?) \{", body, re.MULTILINE | re.DOTALL):
            yield name, " ".join(signature.split()).replace("( ", "(").replace(", )", ")")
