"""Exports the configured target graph as a testwake graph file."""

_GraphInfo = provider(
    doc = "A target's part of the graph.",
    fields = {
        "id": "The rule's label.",
        "edges": "A depset of (dependent, dependency) pairs, of this rule and all below it.",
        "tests": "A depset of the tests that the target is, or that it holds as a suite.",
    },
)

def _id(label):
    repository = "@@" + label.workspace_name if label.workspace_name else ""
    return "%s//%s:%s" % (repository, label.package, label.name)

def _targets(value):
    """The targets in an attribute of any type."""
    if type(value) == "dict":
        parts = value.keys() + value.values()
    else:
        parts = value if type(value) == "list" else [value]
    items = [item for part in parts for item in (part if type(part) == "list" else [part])]
    return [item for item in items if type(item) == "Target"]

def _visit(target, ctx):
    own, edges, below = _id(target.label), [], []
    for name in dir(ctx.rule.attr):
        for input in _targets(getattr(ctx.rule.attr, name, None)):
            if _GraphInfo in input:
                # For a generated file, this is the rule that writes it.
                below.append(input[_GraphInfo])
                edges.append((own, input[_GraphInfo].id))
            elif DefaultInfo in input and not input.label.workspace_name:
                files = input[DefaultInfo].files.to_list()
                edges.extend([(own, file.short_path) for file in files if file.is_source])
    is_suite = ctx.rule.kind == "test_suite"
    return [_GraphInfo(
        id = own,
        edges = depset(
            [edge for edge in edges if edge[1] != own],
            transitive = [info.edges for info in below],
        ),
        tests = depset(
            [own] if ctx.rule.kind.endswith("_test") else [],
            transitive = [info.tests for info in below if is_suite],
        ),
    )]

testwake_aspect = aspect(
    doc = "Collects the edges of every label attribute, private and configurable ones too.",
    implementation = _visit,
    attr_aspects = ["*"],
    apply_to_generating_rules = True,
)

def _graph(ctx):
    infos = [test[_GraphInfo] for test in ctx.attr.tests if _GraphInfo in test]
    tests = sorted(depset(transitive = [info.tests for info in infos]).to_list())
    edges = sorted(depset(transitive = [info.edges for info in infos]).to_list())
    is_test = {id: True for id in tests}
    units = sorted({id: True for edge in edges for id in edge if id not in is_test})
    file = ctx.actions.declare_file(ctx.label.name + ".json")
    ctx.actions.write(file, json.encode({
        "version": 1,
        "units": [{"id": id} for id in units],
        "tests": [{"id": id} for id in tests],
        "edges": [{"from": edge[0], "to": edge[1], "origin": "static"} for edge in edges],
    }) + "\n")
    return [DefaultInfo(files = depset([file]))]

testwake_graph = rule(
    doc = "Writes `NAME.json` for `testwake import`. It builds none of the tests.",
    implementation = _graph,
    attrs = {"tests": attr.label_list(doc = "Tests and test suites.", aspects = [testwake_aspect])},
)
