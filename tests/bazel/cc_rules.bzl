"""Stands in for rules_cc under Bazel 9, which has no C rules of its own. It calls `cc`."""

_Parts = provider(fields = ["headers", "objects"])

def _compile(ctx):
    own = ctx.files.hdrs + [it for it in ctx.files.srcs if it.extension == "h"]
    headers = depset(own, transitive = [it[_Parts].headers for it in ctx.attr.deps])
    folders = ["-I" + it.dirname for it in headers.to_list()]
    objects = []
    for source in [it for it in ctx.files.srcs if it.extension == "c"]:
        objects.append(ctx.actions.declare_file("%s_%s.o" % (ctx.label.name, source.basename)))
        _cc(ctx, ["-I.", "-c", source.path] + folders + ctx.attr.copts, depset([source], transitive = [headers]), objects[-1])
    below = [it[_Parts].objects for it in ctx.attr.deps]
    return _Parts(
        headers = headers,
        objects = depset(objects + ctx.files.static_library, transitive = below, order = "topological"),
    )

def _cc(ctx, arguments, inputs, output):
    ctx.actions.run_shell(
        command = 'cc "$@"',
        arguments = arguments + ["-o", output.path],
        inputs = inputs,
        outputs = [output],
        use_default_shell_env = True,
    )

def _library(ctx):
    return [_compile(ctx)]

def _program(ctx):
    objects, program = _compile(ctx).objects, ctx.actions.declare_file(ctx.label.name)
    _cc(ctx, [it.path for it in objects.to_list()] + ctx.attr.linkopts, objects, program)
    return [DefaultInfo(executable = program)]

_ATTRIBUTES = {
    "copts": attr.string_list(),
    "deps": attr.label_list(),
    "hdrs": attr.label_list(allow_files = True),
    "linkopts": attr.string_list(),
    "srcs": attr.label_list(allow_files = True),
    "static_library": attr.label(allow_single_file = True),
}

cc_library = rule(_library, attrs = _ATTRIBUTES)
cc_import = rule(_library, attrs = _ATTRIBUTES)
cc_binary = rule(_program, attrs = _ATTRIBUTES, executable = True)
cc_test = rule(_program, attrs = _ATTRIBUTES, test = True)
