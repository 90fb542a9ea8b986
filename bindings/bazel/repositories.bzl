"""Finds the installed C library."""

_USUAL_PREFIXES = ["/usr/local", "/usr"]

# The last is for a checkout of testwake, after `cargo build --release`.
_LIBRARY_FOLDERS = [
    "lib",
    "lib64",
    "lib/x86_64-linux-gnu",
    "lib/aarch64-linux-gnu",
    "target/release",
]

_BUILD = """\
load("@rules_cc//cc:defs.bzl", "cc_import")

cc_import(
    name = "libtestwake",
    hdrs = ["testwake.h"],
    static_library = "libtestwake.a",
    visibility = ["//visibility:public"],
)
"""

def _libtestwake(ctx):
    stated = ctx.os.environ.get("TESTWAKE_PREFIX")
    prefixes = [stated] if stated else _USUAL_PREFIXES
    for prefix in prefixes:
        top = prefix if prefix.startswith("/") else "%s/%s" % (ctx.workspace_root, prefix)
        header = ctx.path(top + "/include/testwake.h")
        for folder in _LIBRARY_FOLDERS:
            library = ctx.path("%s/%s/libtestwake.a" % (top, folder))
            if header.exists and library.exists:
                ctx.symlink(header, "testwake.h")
                ctx.symlink(library, "libtestwake.a")
                ctx.file("BUILD.bazel", _BUILD)
                return
    fail(
        "include/testwake.h and lib/libtestwake.a are not under %s; " % " or ".join(prefixes) +
        "install them with testwake's `make install PREFIX=DIR`, " +
        "and add `common --repo_env=TESTWAKE_PREFIX=DIR` to .bazelrc",
    )

libtestwake = repository_rule(
    doc = "The library under `TESTWAKE_PREFIX`, `/usr/local` or `/usr`. Name it `libtestwake`.",
    implementation = _libtestwake,
    environ = ["TESTWAKE_PREFIX"],
    local = True,
)
