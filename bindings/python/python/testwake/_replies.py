"""The replies of the public API. Their fields are those of the program's JSON."""

from dataclasses import dataclass, fields
from typing import Any, TypeVar

_Reply = TypeVar("_Reply")


@dataclass(frozen=True, slots=True, kw_only=True)
class SelectedTest:
    """One test of a selection."""

    id: str
    cause: str
    value: bool | float
    why: str | None = None
    suite: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Fallback:
    """Something unknown that widened a selection."""

    kind: str
    path: str | None
    message: str


@dataclass(frozen=True, slots=True, kw_only=True)
class SelectionStats:
    """The work that a selection took."""

    components_visited: tuple[str, ...]
    nodes_visited: int
    tests_known: int
    tests_capped: int
    tests_in_other_shards: int | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Selection:
    """The tests that a change can affect."""

    id: str
    verdict: str
    changed: tuple[str, ...]
    tests: tuple[SelectedTest, ...]
    fallbacks: tuple[Fallback, ...]
    stats: SelectionStats
    expected_duration: float | None = None
    ignored: tuple[str, ...] = ()
    rules: tuple[str, ...] = ()
    collect: tuple[str, ...] = ()
    untested: tuple[str, ...] | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Edge:
    """`from_` depends on `to`."""

    from_: str
    to: str
    origin: str
    confidence: float
    distance: float


@dataclass(frozen=True, slots=True, kw_only=True)
class Rule:
    """A rule of the manifest."""

    id: str
    rationale: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Explanation:
    """Why one test is or is not selected."""

    selection: str
    test: str
    selected: bool
    reason: str
    summary: str
    changed: tuple[str, ...]
    chain: tuple[Edge, ...]
    edges: tuple[Edge, ...]
    expression: str
    fallbacks: tuple[Fallback, ...]
    rules: tuple[Rule, ...] = ()
    suite: str | None = None
    uncovered: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class GraphSize:
    """The size of a graph."""

    units: int
    tests: int
    edges: int
    components: int


@dataclass(frozen=True, slots=True, kw_only=True)
class OpaqueFile:
    """A file that could not be analysed, and counts as one unit."""

    path: str
    message: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Scanned(GraphSize):
    """What a scan found."""

    runner: str
    files: int
    parsed: int
    opaque: tuple[OpaqueFile, ...]
    suites: tuple[str, ...] = ()


_NESTED: dict[str, type] = {
    "tests": SelectedTest,
    "fallbacks": Fallback,
    "stats": SelectionStats,
    "chain": Edge,
    "edges": Edge,
    "rules": Rule,
    "opaque": OpaqueFile,
}


def build(kind: type[_Reply], reply: dict[str, Any]) -> _Reply:
    """Makes a reply object from its JSON."""

    def convert(name: str, value: object) -> object:
        if isinstance(value, list):
            return tuple(convert(name, member) for member in value)
        return build(_NESTED[name], value) if isinstance(value, dict) else value

    names = ((it.name, it.name.rstrip("_")) for it in fields(kind))  # type: ignore[arg-type]
    return kind(**{name: convert(key, reply[key]) for name, key in names if key in reply})
