"""The projects of the Node benchmarks, and how to run their tests."""

import json
import os
import random
import resource
import shutil
import subprocess
import tarfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).parent
ENV = {k: v for k, v in os.environ.items() if k != "CI"}

VITEST_CONFIG = """\
const conditions = ["@zod/source", "default"];
export default {
  resolve: { conditions },
  ssr: { resolve: { conditions } },
  test: { include: ["src/**/*.test.ts"], testTimeout: 120000 },
};
"""
VITEST_WITH_TESTWAKE = """\
import { testwake } from "testwake/vitest";
import config from "./plain.config.mjs";
export default { ...config, plugins: [testwake()] };
"""
JEST_CONFIG = "module.exports = { transform: {}, testTimeout: 120000 };\n"
JEST_WITH_TESTWAKE = (
    'module.exports = require("testwake/jest").withTestwake(require("./plain.config.cjs"));\n'
)


@dataclass(frozen=True)
class Done:
    cpu: float
    output: str


@dataclass(frozen=True)
class Run:
    cpu: float
    ran: frozenset[str]
    failed: frozenset[str]


def call(*argv: str | Path, cwd: Path, check: bool = True) -> Done:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(argv, cwd=cwd, env=ENV, capture_output=True, text=True, check=False)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if check and done.returncode:
        raise RuntimeError(f"{argv[0]} exited with {done.returncode}:\n{done.stderr}")
    return Done(after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, done.stdout)


@dataclass(frozen=True)
class Project:
    """A git repository in the folder whose node_modules has the runners and testwake."""

    root: Path
    runner: str
    sources: tuple[str, ...] = ()

    @property
    def program(self) -> Path:
        return self.root.parent / "node_modules/.bin" / self.runner

    def config(self, name: str) -> str:
        return f"{name}.config.{'cjs' if self.runner == 'jest' else 'mjs'}"

    def prepare(self, without: Iterable[str] = ()) -> "Project":
        jest = self.runner == "jest"
        (self.root / self.config("plain")).write_text(JEST_CONFIG if jest else VITEST_CONFIG)
        (self.root / self.config("testwake")).write_text(
            JEST_WITH_TESTWAKE if jest else VITEST_WITH_TESTWAKE
        )
        (self.root / ".gitignore").write_text("node_modules/\n")
        for path in without:
            (self.root / path).unlink()
        author = "-c user.name=dev -c user.email=dev@example.com"
        call("sh", "-ec", f"git init -q; git add -A; git {author} commit -qm base", cwd=self.root)
        return self

    def relative(self, paths: Iterable[str]) -> frozenset[str]:
        return frozenset(str(Path(path).relative_to(self.root)) for path in paths)

    def test(self, config: str, files: Iterable[str] = ()) -> Run:
        report = self.root.parent / f"{self.root.name}-report.json"
        report.unlink(missing_ok=True)
        flags = ["run", "--reporter=json"]
        if self.runner == "jest":
            flags = ["--json", "--runTestsByPath"] if files else ["--json"]
        flags += [f"--config={self.config(config)}", f"--outputFile={report}"]
        done = call(self.program, *flags, *files, cwd=self.root, check=False)
        results = json.loads(report.read_text())["testResults"]
        failed = (it["name"] for it in results if it["status"] == "failed")
        return Run(done.cpu, self.relative(it["name"] for it in results), self.relative(failed))

    def find_related(self, path: str) -> Done:
        flags = [f"--config={self.config('plain')}", "--listTests", "--findRelatedTests"]
        return call(self.program, *flags, path, cwd=self.root)

    def related(self, paths: list[str]) -> dict[str, frozenset[str]]:
        """What the runner's own selection runs for a change to each file."""
        if self.runner == "jest":
            found = {path: self.find_related(path).output.split() for path in paths}
        else:
            done = call("node", self.root.parent / "related.mjs", *paths, cwd=self.root)
            found = json.loads(done.output.splitlines()[-1])
        return {path: self.relative(tests) for path, tests in found.items()}


def install(home: Path, package: Path) -> None:
    for name in ("package.json", "sites.cjs", "related.mjs"):
        shutil.copy(HERE / name, home)
    call("npm", "install", "--no-audit", "--no-fund", package, cwd=home)


def unpack(archive: Path, root: Path) -> Path:
    with tarfile.open(archive) as files:
        files.extractall(root.parent, filter="data")
        return (root.parent / files.getnames()[0].split("/")[0]).rename(root)


def commander(home: Path) -> Project:
    """Its npm package has no tests, so it comes from the source that Debian 12 keeps."""
    apt = home / "apt"
    (apt / "lists/partial").mkdir(parents=True)
    mirrors = call("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian", cwd=apt)
    if not mirrors.output:
        raise RuntimeError("apt knows no Debian mirror to get commander from; run apt-get update")
    key = "signed-by=/usr/share/keyrings/debian-archive-keyring.gpg"
    (apt / "debian.list").write_text(f"deb-src [{key}] {mirrors.output.split()[0]} bookworm main\n")
    folders = {"Etc::SourceParts": "-", "State::Lists": apt / "lists", "Cache": apt}
    options = [
        f"-oDir::{k}={v}" for k, v in (folders | {"Etc::SourceList": apt / "debian.list"}).items()
    ]
    call("apt-get", *options, "update", cwd=apt)
    call("apt-get", *options, "source", "-d", "--tar-only", "node-commander=9.4.1-1", cwd=apt)
    root = unpack(next(apt.glob("*.orig.tar.*")), home / "commander")
    # One needs a TypeScript compiler, and the other opens the inspector's port.
    without = ["tests/ts-imports.test.ts", "tests/command.executableSubcommand.inspect.test.js"]
    return Project(root, "jest", ("lib/*.js",)).prepare(without)


def zod(home: Path) -> Project:
    call("npm", "pack", "zod@4.6.7", cwd=home)
    root = unpack(home / "zod-4.6.7.tgz", home / "zod")
    # It needs a program that checks regular expressions.
    without = ["src/v4/classic/tests/redos.test.ts"]
    sources = ("src/v4/*/*.ts", "src/v3/*.ts", "src/v3/helpers/*.ts", "src/v3/locales/*.ts")
    return Project(root, "vitest", sources).prepare(without)


def generated(home: Path) -> Project:
    """10,000 modules and 2,000 test files in 100 folders. Each module uses two of its folder."""
    root, choose = home / "generated", random.Random(1)
    for folder in (root / f"part{number}" for number in range(100)):
        folder.mkdir(parents=True)
        for number in range(100):
            used = choose.sample(range(number), min(number, 2))
            lines = [f'const m{other} = require("./m{other}.js");' for other in used]
            calls = "".join(f" + m{other}.value()" for other in used)
            lines += [f"exports.value = () => 1{calls};", "exports.double = (n) => n * 2;"]
            (folder / f"m{number}.js").write_text("\n".join(lines) + "\n")
        for number in range(0, 100, 5):
            (folder / f"m{number}.test.js").write_text(
                f'const {{ value }} = require("./m{number}.js");\n'
                'test("value", () => expect(value()).toBeGreaterThan(0));\n'
            )
    (root / "package.json").write_text('{ "name": "generated", "private": true }\n')
    return Project(root, "jest").prepare()
