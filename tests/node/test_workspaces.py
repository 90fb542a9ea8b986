"""A repository of several packages, as each package manager installs it."""

import json
import os
import subprocess

import pytest

from node.conftest import BUILT, Project, path_for, under

RUNNERS = {"jest": "30.5.2", "vitest": "4.1.12"}
# The package that has each manager, its program, and how it names a workspace's version.
MANAGERS = {
    "npm": (None, "npm", "*"),
    "pnpm": ("pnpm@12.31.0", "pnpm", "workspace:*"),
    "yarn-1": ("yarn@1.22.22", "yarn", "*"),
    "yarn-4": ("@yarnpkg/cli-dist@4.19.0", "yarn", "workspace:*"),
    "yarn-4-pnp": ("@yarnpkg/cli-dist@4.19.0", "yarn", "workspace:*"),
}
PACKAGES = ["cart", "money", "text"]
SOURCES = {
    "money": "exports.add = (a, b) => a + b;\nexports.half = (n) => n / 2;",
    "cart": 'const { add } = require("@shop/money");\nexports.total = (all) => all.reduce(add);',
    "text": 'exports.size = (text) => require("bytes")(text);',
}
CHECKS = {
    "money": "half(8)).toBe(4",
    "cart": "total([1, 2])).toBe(3",
    "text": 'size("1pb")).toBe(2 ** 50',
}
TSCONFIG = '{ "extends": "../../tsconfig.base.json", "compilerOptions": { "strict": true } }'


def write_packages(project, versions):
    for name in PACKAGES:
        manifest = {
            "name": f"@shop/{name}",
            "version": "1.0.0",
            "dependencies": versions.get(name, {}),
        }
        project.write(f"packages/{name}/package.json", json.dumps(manifest))
        project.write(f"packages/{name}/index.js", SOURCES[name])
        project.write(f"packages/{name}/tsconfig.json", TSCONFIG)
        project.write(
            f"packages/{name}/{name}.test.js",
            f'require("node:fs").appendFileSync("{project.root.parent / "ran"}", "{name} ");\n'
            f'test("works", () => expect(require("./index.js").{CHECKS[name]}));',
        )
    project.write("tsconfig.base.json", '{ "compilerOptions": { "target": "es2022" } }')
    project.configure("transform: {}" if project.kind == "jest" else "")


def succeed(project, *command):
    outcome = project.run(*command)
    assert outcome.status == 0, outcome
    return outcome


def ran(project, *command, status=0):
    outcome = project.run(*command)
    assert (outcome.status, "testwake: warning" in outcome) == (status, False), outcome
    return " ".join(sorted(project.ran()))


@pytest.mark.further
@pytest.mark.parametrize(
    ("manager", "runner"),
    [
        ("npm", "vitest"),
        ("pnpm", "jest"),
        ("pnpm", "vitest"),
        ("yarn-1", "jest"),
        ("yarn-4", "vitest"),
        ("yarn-4-pnp", "jest"),
    ],
)
def test_a_workspace_runs_the_packages_that_a_change_reaches(tmp_path, manager, runner):
    package, program, own = MANAGERS[manager]
    registry = subprocess.check_output(["npm", "config", "get", "registry"], text=True).strip()
    env = {
        "PATH": f"{tmp_path / 'manager/node_modules/.bin'}{os.pathsep}{path_for('vitest5')}",
        "CI": "",
        "NO_COLOR": "1",
        "pnpm_config_registry": registry,
        "pnpm_config_update_notifier": "false",
    }
    if manager == "yarn-1":
        env |= {"YARN_REGISTRY": registry, "YARN_DISABLE_SELF_UPDATE_CHECK": "true"}
    elif program == "yarn":
        env |= {"YARN_NPM_REGISTRY_SERVER": registry, "YARN_ENABLE_TELEMETRY": "0"}
        env |= {"YARN_NODE_LINKER": "pnp" if manager.endswith("pnp") else "node-modules"}
    project = Project(tmp_path / "project", env=env, runner=runner)
    [tarball] = (BUILT.parents[1] / "node/packed").glob("*.tgz")
    tools = {runner: RUNNERS[runner], "testwake": f"file:{tarball}"}
    scripts = {"test": " ".join(project.command), "wake": "testwake"}
    root = {
        "private": True,
        "workspaces": ["packages/*"],
        "scripts": scripts,
        "devDependencies": tools,
    }
    project.write("package.json", json.dumps(root))
    project.write("pnpm-workspace.yaml", "packages: [packages/*]\nignoreScripts: true")
    project.write(".gitignore", "node_modules/\n.yarn/\n.pnp.*")
    write_packages(project, {"cart": {"@shop/money": own}, "text": {"bytes": "3.1.2"}})
    if package:
        succeed(project, "npm", "install", "--no-audit", "--prefix", tmp_path / "manager", package)
    succeed(project, program, "install")
    test, run = [program, "run", "test"], [program, "run", "wake", "run"]
    is_pnp = manager.endswith("pnp")
    users_of_add = "cart money" if is_pnp else "cart"

    assert ran(project, *test) == "cart money text"
    assert (ran(project, *test), ran(project, *run)) == ("", "")
    project.edit("packages/money/index.js", "a + b", "a - b")
    assert ran(project, *run, status=1) == users_of_add
    project.edit("packages/money/index.js", "a - b", "b + a")
    assert ran(project, *test) == users_of_add
    project.edit("packages/text/tsconfig.json", "true", "false")
    assert ran(project, *test) == "text"
    # This version knows no petabytes.
    project.edit("packages/text/package.json", "3.1.2", "2.5.0")
    succeed(project, program, "install")
    assert ran(project, *test, status=1) == ("cart money text" if is_pnp else "text")


@under("vitest4", further=["jest"])
def test_a_tsconfig_runs_its_package_and_those_that_extend_it(project):
    for name in ["math", "text"]:
        (project.root / f"test/{name}.test.js").unlink()
    write_packages(project, {})
    project.write("packages/cart/index.js", "exports.total = () => 3;")
    project.write("packages/text/index.js", "exports.size = () => 2 ** 50;")
    project.write("packages/cart/tsconfig.json", '{ "extends": "@shop/money/tsconfig.json", }')
    (project.root / "node_modules/@shop").mkdir(parents=True)
    (project.root / "node_modules/@shop/money").symlink_to("../../packages/money")
    project.wake(runs="cart money text")
    for path, old, new, due in [
        ("packages/text/tsconfig.json", "true", "false", "text"),
        ("packages/money/tsconfig.json", "true", "false", "cart money"),
        (
            "packages/text/tsconfig.json",
            '"compiler',
            '"include": ["../cart"], "compiler',
            "cart money text",
        ),
        ("packages/text/tsconfig.json", "base.json", "gone.json", "cart money text"),
        ("tsconfig.base.json", "es2022", "es2021", "cart money text"),
    ]:
        project.edit(path, old, new)
        assert project.due() == due, (path, new)
        project.edit(path, new, old)
