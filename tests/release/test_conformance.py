"""Every front end gives the replies in `corpus.json`. The Rust API's test reads the same file."""

import ctypes
import dataclasses
import json

import pytest

import testwake
from release.conftest import HERE, PROGRAM, TARGET, hold_to_snapshot, run

CHANGE = {"files": ["src/a.c"]}
CASES = [
    *(CHANGE | {"semiring": it} for it in ["boolean", "viterbi", "tropical", "cost"]),
    *(CHANGE | {"ordering": it} for it in ["duration", "predictive"]),
    CHANGE | {"max_tests": 2},
    CHANGE | {"budget": 3.3, "semiring": "cost"},
    CHANGE | {"shard": "2/2"},
    {"files": ["src/b.c::print", "./web/é.py", "README.md"]},
    {"files": ["src/b.c::absent", "unknown.c"]},
    *(CHANGE | {"test": it} for it in ["core:print", "core:lonely", "guard", 'web:"名" 😀']),
    {"files": ["src/dead.c"], "test": "core:direct"},
]

NODE = """
const [root, cases] = [process.argv[1], JSON.parse(process.argv[2])];
const workspace = new (require("testwake").Workspace)(root);
const reply = ({ test, max_tests: maxTests, ...options }) =>
  test ? workspace.explain(test, options) : workspace.select({ ...options, maxTests });
console.log(JSON.stringify(cases.map(reply)));
"""


def call_of(case):
    """The core's own name and request for a case."""
    return "explain" if "test" in case else "select", case


def through_program(root):
    for case in CASES:
        options = {key: it for key, it in case.items() if key not in ("test", "files")}
        flags = [f"--{key.replace('_', '-')}={it}" for key, it in options.items()]
        command = ["explain", case["test"]] if "test" in case else ["select"]
        yield json.loads(
            run(PROGRAM, *command, *flags, "--json", "--files", *case["files"], cwd=root)
        )


def through_c(root):
    library, workspace = ctypes.CDLL(TARGET / "debug/libtestwake.so"), ctypes.c_void_p()
    assert library.tw_workspace_open(bytes(root), ctypes.byref(workspace)) == 0
    for name, request in map(call_of, CASES):
        reply, request = ctypes.c_char_p(), json.dumps(request).encode()
        assert library.tw_call(workspace, name.encode(), request, ctypes.byref(reply)) == 0
        yield json.loads(reply.value)
        library.tw_string_free(reply)
    library.tw_workspace_free(workspace)


def through_python(root):
    def plain(value):
        if dataclasses.is_dataclass(value):
            fields = ((it, getattr(value, it.name)) for it in dataclasses.fields(value))
            return {it.name.rstrip("_"): plain(held) for it, held in fields if held != it.default}
        return list(map(plain, value)) if isinstance(value, tuple) else value

    workspace = testwake.Workspace(root)
    for case in CASES:
        yield {"version": 1} | plain(
            (workspace.explain if "test" in case else workspace.select)(**case)
        )


def through_node(root):
    return json.loads(run("node", "-e", NODE, root, json.dumps(CASES)))


@pytest.fixture
def root(tmp_path):
    run(PROGRAM, "import", HERE / "graph.json", cwd=tmp_path)
    return tmp_path


def test_the_program(root):
    rows = zip(map(call_of, CASES), through_program(root), strict=True)
    lines = [json.dumps([*call, reply], ensure_ascii=False) for call, reply in rows]
    hold_to_snapshot("corpus.json", "[" + ",\n ".join(lines) + "]\n")


@pytest.mark.parametrize("through", [through_c, through_python, through_node])
def test_a_library(root, through):
    corpus = json.loads((HERE / "corpus.json").read_text(encoding="utf-8"))
    assert list(through(root)) == [reply for _, _, reply in corpus]
