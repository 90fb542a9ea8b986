"""The files that let each Bazel work with downloads disabled. Each replaces a download."""

from pathlib import Path

PUBLIC = 'package(default_visibility = ["//visibility:public"])\n'
COVERAGE = PUBLIC + 'filegroup(name = "lcov_merger")\nfilegroup(name = "coverage_report_generator")'


def constraints(setting, values):
    lines = [f'constraint_value(name = "{it}", constraint_setting = ":{setting}")' for it in values]
    return "\n".join([PUBLIC, f'constraint_setting(name = "{setting}")', *lines])


def bazel_7(stubs):
    """WORKSPACE mode, with the C rules that are built into Bazel."""
    rules = ["binary", "import", "library", "test", "toolchain", "toolchain_suite"]
    repositories = ["rules_cc", "bazel_skylib", "rules_python", "remote_coverage_tools"]
    options = ["--repository_disable_download", "--noenable_bzlmod"]
    options += [f"--override_repository={it}={stubs}/{it}" for it in repositories]
    files = {f"{it}/{name}": "" for it in repositories for name in ["WORKSPACE", "BUILD"]}
    return options, files | {
        "rules_cc/cc/BUILD": "",
        "rules_cc/cc/defs.bzl": "".join(
            f"def cc_{it}(**all):\n  native.cc_{it}(**all)\n" for it in rules
        ),
        "bazel_skylib/bzl_library.bzl": "def bzl_library(**all):\n  pass\n",
        "rules_python/python/BUILD": "",
        "rules_python/python/defs.bzl": "def py_test(**all):\n  pass\npy_binary = py_test\n",
        "remote_coverage_tools/BUILD": COVERAGE,
    }


def bazel_9(stubs):
    """Bzlmod, with an empty registry."""
    modules = ["apple_support", "buildozer", "platforms", "protobuf", "zlib"]
    modules += [f"rules_{it}" for it in ["cc", "java", "license", "python", "shell"]]
    coverage = "bazel_tools+remote_coverage_tools_extension+remote_coverage_tools"
    options = [
        "--repository_disable_download",
        f"--registry=file://{stubs}/registry",
        "--lockfile_mode=off",
        f"--override_repository={coverage}={stubs}/coverage",
        *(f"--override_module={it}={stubs}/{it}" for it in modules),
    ]
    files = {f"{it}/MODULE.bazel": f'module(name = "{it}")' for it in modules}
    files |= {f"{it}/BUILD": "" for it in [*modules, "rules_cc/cc", "rules_shell/shell"]}
    systems = ["linux", "windows", "osx", "macos", "freebsd", "openbsd"]
    processors = ["x86_64", "x86_32", "aarch64", "arm64", "arm", "ppc", "ppc64le", "s390x"]
    host = '["@platforms//os:linux", "@platforms//cpu:x86_64"]'
    return options, files | {
        "registry/bazel_registry.json": "{}",
        "coverage/REPO.bazel": "",
        "coverage/BUILD": COVERAGE,
        "platforms/os/BUILD": constraints("os", systems),
        "platforms/cpu/BUILD": constraints("cpu", [*processors, "mips64", "riscv64"]),
        "platforms/host/BUILD": f'{PUBLIC}platform(name = "host", constraint_values = {host})',
        "platforms/host/constraints.bzl": f"HOST_CONSTRAINTS = {host}",
        "rules_shell/shell/sh_binary.bzl": (
            "def sh_binary(name, srcs, **rest):\n  native.filegroup(name = name, srcs = srcs)\n"
        ),
        "rules_cc/cc/defs.bzl": Path(__file__).with_name("cc_rules.bzl").read_text(),
    }
