"""The launcher, with a graph in its runfiles."""

def _command(ctx):
    program = ctx.actions.declare_file(ctx.label.name)
    launcher = ctx.executable._launcher
    ctx.actions.symlink(output = program, target_file = launcher, is_executable = True)
    runfiles = ctx.attr._launcher[DefaultInfo].default_runfiles
    return [
        DefaultInfo(executable = program, runfiles = runfiles.merge(ctx.runfiles([ctx.file.graph]))),
        RunEnvironmentInfo(environment = {"TESTWAKE_BAZEL_GRAPH": ctx.file.graph.short_path}),
    ]

command = rule(
    implementation = _command,
    attrs = {
        "graph": attr.label(allow_single_file = True, mandatory = True),
        "_launcher": attr.label(default = ":launcher", executable = True, cfg = "target"),
    },
    executable = True,
)
