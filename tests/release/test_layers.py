"""The layout that docs/architecture.md describes."""

import json
import re
from graphlib import TopologicalSorter

import pytest

from release.conftest import REPOSITORY, run

CORE = REPOSITORY / "core"
SOURCES = sorted(file.parent for file in CORE.rglob("src/lib.rs"))
LANGUAGES = r"\b(python|pytest|javascript|typescript|jest|vitest|cmake|ctest|meson|bazel|npm)\b"


def code_of(file):
    text = file.read_text(encoding="utf-8").split("]\nmod tests {")[0]
    return re.sub(r"//.*", "", text)


def modules_used(file, source):
    """The first name of each path from the crate's root."""
    depth = len(file.relative_to(source).parts) - (file.name == "mod.rs")
    text = code_of(file).replace("super::" * depth, "crate::")
    for single, group in re.findall(r"\bcrate::(?:(\w+)|\{([^;]*)\};)", text):
        yield from [single] if single else re.findall(r"(?:^|,)\s*(\w+)", group)


@pytest.mark.parametrize("source", SOURCES, ids=lambda source: source.parent.name)
def test_no_top_level_modules_form_a_cycle(source):
    root = code_of(source / "lib.rs")
    homes = {
        name: module
        for module, names in re.findall(r"use (?:crate::)?(\w+)::([^;]*);", root)
        for name in re.findall(r"\w+", names)
    }
    uses = {}
    for file in source.rglob("*.rs"):
        module = file.relative_to(source).parts[0].removesuffix(".rs")
        if module != "lib" and file.name != "tests.rs":
            used = {homes.get(name, name) for name in modules_used(file, source)}
            uses.setdefault(module, set()).update(used - {module})
    TopologicalSorter(uses).prepare()


def test_only_the_facade_knows_both_the_engine_and_an_ecosystem():
    metadata = run("cargo", "metadata", "--no-deps", "--format-version=1", cwd=REPOSITORY)
    for package in json.loads(metadata)["packages"]:
        used = [dependency["name"] for dependency in package["dependencies"]]
        inner = [name for name in used if re.match("testwake-(engine|ecosystem-)", name)]
        assert package["name"] == "testwake" or not inner, package["name"]


@pytest.mark.parametrize("crate", ["engine", "ecosystem", "model"])
def test_the_shared_crates_name_no_language(crate):
    for file in (CORE / crate).rglob("*.rs"):
        assert not re.findall(LANGUAGES, code_of(file), re.IGNORECASE), file


def test_real_paths_have_one_spelling():
    """`canonicalize` spells a Windows path in its own way. The watcher and `binary` need Linux."""
    callers = {
        file.relative_to(CORE).as_posix()
        for source in SOURCES
        if source.parent.name not in ("watch", "binary")
        for file in source.rglob("*.rs")
        if re.search(r"[.:]canonicalize\b", code_of(file))
    }
    assert callers == {"project/src/paths.rs"}
