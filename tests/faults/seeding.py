"""Makes faults: the ones that a file lists, and random ones of each kind."""

import ast
import itertools
import random
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

FLIPPED = {
    ast.Eq: ast.NotEq,
    ast.NotEq: ast.Eq,
    ast.Lt: ast.GtE,
    ast.Gt: ast.LtE,
    ast.Is: ast.IsNot,
    ast.IsNot: ast.Is,
    ast.In: ast.NotIn,
    ast.NotIn: ast.In,
}
SWAPPED_DECORATORS = {
    "classmethod": "staticmethod",
    "staticmethod": "classmethod",
    "property": "staticmethod",
}
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
DELETABLE = (ast.Assign, ast.AnnAssign, ast.AugAssign, ast.Delete, ast.Expr, ast.Raise, ast.Return)


@dataclass(frozen=True)
class Fault:
    kind: str
    label: str
    files: dict[str, bytes]

    def __str__(self) -> str:
        return f"{self.label} ({self.kind})"

    def apply(self, root: Path) -> None:
        for path, text in self.files.items():
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_bytes(text)


@dataclass(frozen=True, order=True)
class Replacement:
    """New text between two byte offsets."""

    start: int
    end: int
    text: str


class Mutation:
    """One way to break one file. The replacements do not overlap."""

    def __init__(self, summary: str, *replacements: Replacement) -> None:
        self.summary, self.replacements = summary, sorted(replacements)

    def applied_to(self, text: bytes) -> bytes:
        for part in reversed(self.replacements):
            text = text[: part.start] + part.text.encode() + text[part.end :]
        return text


class Module:
    """A parsed Python file, which turns its nodes' positions into byte offsets."""

    def __init__(self, text: bytes) -> None:
        self.text, self.tree = text, ast.parse(text)
        self.line_starts = [0, *itertools.accumulate(map(len, text.splitlines(keepends=True)))]

    def start(self, node: ast.AST) -> int:
        return self.line_starts[node.lineno - 1] + node.col_offset

    def end(self, node: ast.AST) -> int:
        return self.line_starts[node.end_lineno - 1] + node.end_col_offset

    def replace(self, node: ast.AST, text: str) -> Replacement:
        return Replacement(self.start(node), self.end(node), text)


def is_docstring(node: ast.AST) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def other_value(node: ast.AST) -> str | None:
    """A different literal of the same type, for a boolean, an integer or a string."""
    if not isinstance(node, ast.Constant) or not isinstance(node.value, int | str):
        return None
    if isinstance(node.value, bool):
        return repr(not node.value)
    return repr(node.value + (1 if isinstance(node.value, int) else "x"))


def outside_docstrings_and_types(node: ast.AST) -> Iterator[ast.AST]:
    if isinstance(node, ast.JoinedStr) or is_docstring(node):
        return
    yield node
    for field, value in ast.iter_fields(node):
        if field not in ("annotation", "returns"):
            for child in value if isinstance(value, list) else [value]:
                if isinstance(child, ast.AST):
                    yield from outside_docstrings_and_types(child)


def changed_expressions(module: Module) -> Iterator[Mutation]:
    for node in outside_docstrings_and_types(module.tree):
        new = other_value(node)
        if isinstance(node, ast.Compare) and len(node.ops) == 1 and type(node.ops[0]) in FLIPPED:
            flipped = ast.Compare(node.left, [FLIPPED[type(node.ops[0])]()], node.comparators)
            new = f"({ast.unparse(flipped)})"
        if new:
            yield Mutation(f"-> {new[:40]}", module.replace(node, new))


def changed_signatures(module: Module) -> Iterator[Mutation]:
    for function in ast.walk(module.tree):
        if not isinstance(function, FUNCTIONS):
            continue
        signature = function.args
        positional = signature.posonlyargs + signature.args
        defaults = [None] * (len(positional) - len(signature.defaults)) + signature.defaults
        for parameter, default in zip(
            positional + signature.kwonlyargs, defaults + signature.kw_defaults, strict=True
        ):
            name = parameter.arg
            if name in ("self", "cls"):
                continue
            start, end = module.start(parameter), module.end(default or parameter)
            # The body follows the rename, so that only callers who use the keyword break.
            uses = [
                module.replace(node, f"{name}_")
                for statement in function.body
                for node in ast.walk(statement)
                if isinstance(node, ast.Name) and node.id == name
            ]
            renamed = Replacement(start, start + len(name.encode()), f"{name}_")
            yield Mutation(f"rename {name}", renamed, *uses)
            comma = re.compile(rb"(\s*,)?").match(module.text, end)
            yield Mutation(f"drop {name}", Replacement(start, comma.end(), ""))
            if default:
                new = other_value(default) or ("0" if ast.unparse(default) == "None" else "None")
                yield Mutation(f"default {name}={new[:40]}", module.replace(default, new))


def changed_decorators(module: Module) -> Iterator[Mutation]:
    for definition in ast.walk(module.tree):
        decorators = getattr(definition, "decorator_list", [])
        for decorator in decorators:
            name = ast.unparse(decorator)
            start = module.line_starts[decorator.lineno - 1]
            end = module.line_starts[decorator.end_lineno]
            yield Mutation(f"remove @{name[:40]}", Replacement(start, end, ""))
            if new := SWAPPED_DECORATORS.get(name):
                yield Mutation(f"swap @{name} for @{new}", module.replace(decorator, new))
        for outer, inner in itertools.pairwise(decorators):
            yield Mutation(
                "swap the order of two decorators",
                module.replace(outer, ast.unparse(inner)),
                module.replace(inner, ast.unparse(outer)),
            )


def changed_imports(module: Module) -> Iterator[Mutation]:
    for node in ast.walk(module.tree):
        if not isinstance(node, ast.Import | ast.ImportFrom):
            continue
        yield Mutation(f"remove {ast.unparse(node)[:60]}", module.replace(node, "pass"))
        # A neighbour in the same statement is sure to exist, so the import itself still succeeds.
        if isinstance(node, ast.ImportFrom) and node.module != "__future__":
            for alias, neighbour in itertools.pairwise(node.names):
                new = f"{neighbour.name} as {alias.asname or alias.name}"
                yield Mutation(f"redirect to {new}", module.replace(alias, new))


def deleted_statements(module: Module) -> Iterator[Mutation]:
    for node in ast.walk(module.tree):
        if isinstance(node, DELETABLE) and not is_docstring(node):
            yield Mutation(f"delete {ast.unparse(node)[:40]}", module.replace(node, "pass"))


def edited_words(text: bytes) -> Iterator[Mutation]:
    for word in re.finditer(rb"\w+", text):
        old = word[0].decode()
        new = str(int(old) + 1) if old.isdigit() else f"{old}x"
        yield Mutation(f"-> {new[:40]}", Replacement(word.start(), word.end(), new))


PYTHON_KINDS = {
    "expression": changed_expressions,
    "signature": changed_signatures,
    "decorator": changed_decorators,
    "import": changed_imports,
    "statement": deleted_statements,
}
KINDS = (*PYTHON_KINDS, "data")


def mutations(root: Path, source: str, kind: str) -> Iterator[tuple[Path, Mutation]]:
    if kind in PYTHON_KINDS:
        for path in sorted((root / source).rglob("*.py")):
            for mutation in PYTHON_KINDS[kind](Module(path.read_bytes())):
                yield path, mutation
        return
    for path in sorted({*(root / source).rglob("*"), *(root / "tests").rglob("*")}):
        if path.is_file() and path.suffix not in (".py", ".pyi"):
            text = path.read_bytes()
            if b"\0" not in text:
                yield from ((path, mutation) for mutation in edited_words(text))


def compiles(text: bytes) -> bool:
    try:
        compile(text, "<fault>", "exec", dont_inherit=True)
    except SyntaxError:
        return False
    return True


def faults_of_kind(root: Path, source: str, kind: str, seed: int) -> Iterator[Fault]:
    """Every fault of one kind, in an order that the other kinds do not affect."""
    sites, generator, drawn = list(mutations(root, source, kind)), random.Random(seed), set()
    while len(drawn) < len(sites):
        index = generator.randrange(len(sites))
        if index in drawn:
            continue
        drawn.add(index)
        path, mutation = sites[index]
        original = path.read_bytes()
        changed = mutation.applied_to(original)
        if kind not in PYTHON_KINDS or compiles(changed):
            name = str(path.relative_to(root))
            line = original.count(b"\n", 0, mutation.replacements[0].start) + 1
            yield Fault(kind, f"{name}:{line} {mutation.summary}", {name: changed})


def random_faults(
    root: Path, source: str, count: int, seed: int, kinds: Iterable[str]
) -> Iterator[Fault]:
    """The kinds take turns, or the thousands of constants would crowd out the few decorators."""
    rounds = itertools.zip_longest(*(faults_of_kind(root, source, kind, seed) for kind in kinds))
    return itertools.islice(filter(None, itertools.chain.from_iterable(rounds)), count)


def changed_files(root: Path, changes: Iterable[dict[str, str]]) -> dict[str, bytes]:
    """Each change replaces the first `old` in `path` with `new`; without `old`, it appends."""
    texts: dict[str, str] = {}
    for change in changes:
        path = change["path"]
        if path not in texts:
            texts[path] = (root / path).read_text("utf-8") if (root / path).exists() else ""
        if "old" not in change:
            texts[path] += change["new"]
        elif change["old"] in texts[path]:
            texts[path] = texts[path].replace(change["old"], change["new"], 1)
        else:
            raise ValueError(f"{path} does not hold {change['old']!r}")
    return {path: text.encode() for path, text in texts.items()}


def listed_faults(root: Path, entries: list[dict[str, str]]) -> Iterator[Fault]:
    for entry in entries:
        yield Fault(entry["kind"], entry["path"], changed_files(root, [entry]))
