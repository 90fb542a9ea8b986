"""Packages added to the example, one for each way in which a test can depend on something.

Each `expect` test passes while its data holds its word, and no poison.
"""

LOAD = 'load("//tools:expect.bzl", "expect")\n'
PUBLIC = 'visibility = ["//visibility:public"]'

WORKSPACE = """
load("//tools:repository.bzl", "made")
made(name = "made", word = "stated")
local_repository(name = "vendored", path = "vendor")
register_toolchains("//toolchain:all")
"""

FILES = {
    ".bazelignore": "vendor\n",
    "tools/BUILD": f"""
        exports_files(["expect.sh"])
        filegroup(name = "everything", srcs = glob(["*"]))
        filegroup(name = "pinned", srcs = ["pinned.txt"], {PUBLIC})
    """,
    "tools/expect.sh": """\
        #!/bin/sh
        word=$1; shift
        [ -z "$POISON" ] && grep -Rq "$word" "$@" /dev/null && ! grep -Rq poison "$@" /dev/null
    """,
    "tools/expect.bzl": """
        def expect(name, word, data, **rest):
            paths = ["$(rootpaths %s)" % it for it in data]
            srcs = ["//tools:expect.sh"]
            native.sh_test(name = name, srcs = srcs, args = [word] + paths, data = data, **rest)
    """,
    "tools/repository.bzl": f"""
        def _made(ctx):
            ctx.file("made.txt", ctx.attr.word + ctx.read(Label("//tools:%s.txt" % "version")))
            ctx.file("BUILD", 'filegroup(name = "made", srcs = ["made.txt"], {PUBLIC})')

        made = repository_rule(_made, attrs = {{"word": attr.string()}})
    """,
    "tools/version.txt": "one",
    "tools/pinned.txt": "pinned",
    "vendor/WORKSPACE": "",
    "vendor/BUILD": f'filegroup(name = "vendored", srcs = ["a.txt"], {PUBLIC})',
    "vendor/a.txt": "vendored",
    "vendor/b.txt": "other",
    "repositories/BUILD": LOAD
    + 'expect("made_test", "statedone", ["@made"])\n'
    + 'expect("vendored_test", "vendored", ["@vendored"])\n',
    "macro/BUILD": LOAD
    + 'load(":words.bzl", "FIRST", "SECOND")\n'
    + 'expect("first_test", FIRST, ["words.txt"])\n'
    + 'expect("second_test", SECOND, ["words.txt"])\n'
    + 'expect("manual_test", "absent", ["words.txt"], tags = ["manual"])\n',
    "macro/words.bzl": 'FIRST = "first"\nSECOND = "second"\n',
    "macro/words.txt": "first second",
    "rule/BUILD": LOAD
    + 'load(":write.bzl", "write")\n'
    + 'write(name = "write", out = "out.txt")\n'
    + 'expect("rule_test", "written", ["out.txt"])\n'
    + 'expect("plain_test", "pinned", ["//tools:pinned"])\n',
    "rule/write.bzl": """
        def _write(ctx):
            ctx.actions.expand_template(
                template = ctx.file._template,
                output = ctx.outputs.out,
                substitutions = {"X": "ten"},
            )

        write = rule(_write, attrs = {
            "out": attr.output(),
            "_template": attr.label(default = ":template.txt", allow_single_file = True),
        })
    """,
    "rule/template.txt": "writX",
    "glob/BUILD": LOAD
    + 'filegroup(name = "fruit", srcs = glob(["**/*.txt"]))\n'
    + 'expect("glob_test", "apple", [":fruit"])\n'
    + 'expect("pear_test", "pear", ["pear.txt"])\n',
    "glob/pear.txt": "pear",
    "glob/tree/äpple.txt": "apple",
    "glob/apart/BUILD": "",
    "glob/apart/bad.txt": "poison",
    "files/BUILD": LOAD
    + 'expect("folder_test", "deep", ["folder"])\n'
    + 'expect("link_test", "linked", ["link.txt"])\n'
    + 'expect("visible_test", "open", ["//shared:open.txt", "//shared:group"])\n',
    "files/folder/in/deep.txt": "deep",
    "files/folder/other.txt": "other",
    "shared/BUILD": """
        exports_files(["open.txt"], visibility = ["//files:__pkg__"])
        package_group(name = "friends", packages = ["//files/..."])
        filegroup(name = "group", srcs = ["target.txt"], visibility = [":friends"])
    """,
    "shared/open.txt": "open",
    "shared/target.txt": "linked",
    "toolchain/BUILD": LOAD
    + 'load(":defs.bzl", "provide", "use")\n'
    + 'toolchain_type(name = "type")\n'
    + 'provide(name = "provide", file = "tool.txt")\n'
    + 'toolchain(name = "toolchain", toolchain = ":provide", toolchain_type = ":type")\n'
    + 'use(name = "use")\n'
    + 'expect("toolchain_test", "tool", [":use"])\n',
    "toolchain/defs.bzl": """
        def _provide(ctx):
            return [platform_common.ToolchainInfo(files = ctx.files.file)]

        def _use(ctx):
            return [DefaultInfo(files = depset(ctx.toolchains["//toolchain:type"].files))]

        provide = rule(_provide, attrs = {"file": attr.label(allow_files = True)})
        use = rule(_use, toolchains = ["//toolchain:type"])
    """,
    "toolchain/tool.txt": "tool",
    "flag/BUILD": LOAD
    + 'load(":switch.bzl", "switch")\n'
    + 'label_flag(name = "flag", build_setting_default = ":usual")\n'
    + '[filegroup(name = it, srcs = [it + ".txt"]) for it in ["usual", "switched", "chosen"]]\n'
    + 'switch(name = "switch", target = ":flag")\n'
    + 'expect("switch_test", "switched", [":switch"])\n',
    "flag/switch.bzl": """
        def _choose(_settings, _attributes):
            return {"//flag:flag": "//flag:switched"}

        def _switch(ctx):
            return [DefaultInfo(files = depset(ctx.files.target))]

        _to = transition(implementation = _choose, inputs = [], outputs = ["//flag:flag"])
        switch = rule(_switch, attrs = {"target": attr.label(cfg = _to)})
    """,
    "flag/usual.txt": "usual",
    "flag/switched.txt": "switched",
    "flag/chosen.txt": "chosen",
}

LINKS = {"files/link.txt": "../shared/target.txt"}

TESTS = {
    "//files:folder_test",
    "//files:link_test",
    "//files:visible_test",
    "//flag:switch_test",
    "//glob:glob_test",
    "//glob:pear_test",
    "//macro:first_test",
    "//macro:second_test",
    "//repositories:made_test",
    "//repositories:vendored_test",
    "//rule:plain_test",
    "//rule:rule_test",
    "//tests:add_test",
    "//tests:mul_test",
    "//toolchain:toolchain_test",
}
