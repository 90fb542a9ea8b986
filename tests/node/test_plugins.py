"""The plugins with their runners' options."""

import os
import shutil

import pytest

from node.conftest import path_for, under

NAME_FILTER = {"jest": "-t", "vitest": "-t", "node": "--test-name-pattern"}
LISTING = {"jest": ["jest", "--listTests"], "vitest": ["vitest", "list", "--filesOnly"]}


@under("jest", "node", further=["vitest4", "vitest5"])
def test_only_a_whole_file_passes(recorded):
    recorded.touch_add()
    recorded.wake(NAME_FILTER[recorded.kind], "signs", runs="math")
    assert recorded.due() == "math"
    if recorded.kind != "node":
        recorded.edit("test/math.test.js", 'test("signs"', 'test.only("signs"')
        recorded.wake(runs="math")
        assert recorded.due() == "math"


@under("vitest5", further=["jest", "vitest4"])
def test_it_lists_and_says_why(recorded):
    recorded.touch_add()
    listed = recorded.run(*LISTING[recorded.kind], TESTWAKE_WHY="1")
    assert [it.split("/")[-1] for it in listed.stdout.split()] == ["math.test.js"]
    assert "test/math.test.js  shop.cjs::add changed" in listed.stderr
    chain = recorded.json("explain", "test/math.test.js")["chain"]
    assert chain[-1]["to"] == "shop.cjs::add"
    recorded.add_test("new", 'test("is new", () => {});')
    assert recorded.due() == "math new"


@under("vitest4", "node", further=["jest", "vitest5"])
def test_shards_that_share_a_store_miss_nothing(project):
    flag, ran = "--test-shard" if project.kind == "node" else "--shard", []
    for part in ["1/2", "2/2"]:
        assert project.run(*project.command, f"{flag}={part}").status == 0
        ran.append(project.ran())
    assert sorted(ran) == [["math"], ["text"]]
    project.wake(f"{flag}=2/2", runs="")


@under("jest", further=["vitest4", "vitest5"])
def test_a_retry_hides_no_failure(project):
    flaky = "let tries = 0; test('settles', %s() => assert.equal(++tries, 2));"
    retried = {"jest": "jest.retryTimes(1);" + flaky % "", "vitest": flaky % "{ retry: 1 }, "}
    project.add_test("flaky", retried[project.kind])
    project.wake(runs="flaky math text")
    assert project.json("status")["failing"] == ["test/flaky.test.js"]


@under("vitest4", "node", further=["jest", "vitest5"])
def test_a_crashed_worker_fails_only_its_file(project):
    project.add_test("crash", 'test("dies", () => process.kill(process.pid, "SIGKILL"));')
    workers = ["--maxWorkers=2", "--no-cache"] if project.kind == "jest" else []
    assert project.run(*project.command, *workers).status == 1
    assert project.due() == "crash"


@under("jest", further=["vitest4", "vitest5"])
def test_bail_keeps_the_failure_and_leaves_the_rest_due(project):
    project.break_add()
    alone = ["--runInBand"] if project.kind == "jest" else ["--no-file-parallelism"]
    assert project.run(*project.command, "--bail=1", *alone).status == 1
    ran = project.ran()
    assert project.json("status")["failing"] == ["test/math.test.js"]
    # The next file may have started before the runner stopped.
    assert project.due() in ["math text", *(["math"] if "text" in ran else [])]


@under("jest", further=["vitest5", "vitest4"])
def test_v8_coverage_is_whole_and_selection_stays_fine(project):
    if project.kind == "jest":
        project.configure(
            "coverageProvider: 'v8', coverageThreshold: { global: { functions: 100 } }"
        )
    else:
        project.configure("coverage: { include: ['shop.cjs'], thresholds: { functions: 100 } }")
    project.wake("--coverage", runs="math text")
    project.touch_add()
    assert "coverage is partial" in project.wake("--coverage", runs="math")


@under("jest")
def test_selection_stays_fine_under_babels_coverage(project):
    project.configure()
    project.wake("--coverage", runs="math text")
    project.touch_add()
    assert project.due() == "math"


@under("jest")
def test_an_environment_of_the_projects_own_does_not_read_every_variable(project):
    base = 'require("jest-environment-node").TestEnvironment'
    own = "constructor(...given) { super(...given); }"
    project.write("environment.cjs", f"module.exports = class extends {base} {{ {own} }};")
    project.configure("transform: {}, testEnvironment: './environment.cjs'")
    project.wake(runs="math text")
    project.wake(runs="", SHOP_BUILD="7")


@under("jest")
def test_what_an_environment_reads_once_counts_for_each_file(project):
    base = 'require("jest-environment-node").TestEnvironment'
    own = "async setup() { this.global.seed = seed ??= require('fs').readFileSync('seed.txt'); }"
    project.write("environment.cjs", f"let seed; module.exports = class extends {base} {{{own}}};")
    project.write("seed.txt", "1")
    project.configure("transform: {}, testEnvironment: './environment.cjs'")
    project.wake("--runInBand", runs="math text")
    project.write("seed.txt", "2")
    assert project.json("select")["verdict"] == "subset"
    assert project.due() == "math text"


@under("jest")
def test_global_setup_is_recorded_under_only_failures(project):
    later = "new Promise((done) => setImmediate(() => done(require('fs').readdirSync('steps'))))"
    project.write("node_modules/lister/index.js", f"module.exports = () => {later};")
    project.write("steps/1.js", "")
    project.write("global.cjs", "module.exports = () => require('lister')();")
    project.configure("transform: {}, globalSetup: './global.cjs'")
    project.break_add()
    project.wake("math", runs="math", status=1)
    shutil.rmtree(project.root / ".testwake")
    project.edit("shop.cjs", "10 + a", "a")
    project.wake("--onlyFailures", runs="math")
    assert project.due() == "text"
    project.write("steps/2.js", "")
    assert project.due() == "math text"


@under("node")
def test_a_test_that_profiles_could_have_run_anything(project):
    session = "const it = new (require('node:inspector').Session)(); it.connect();"
    project.append("test/text.test.js", f"{session} it.post('Profiler.enable'); it.disconnect();")
    project.wake(runs="math text")
    project.touch_add()
    assert project.due() == "math text"


@under("jest")
def test_a_file_for_the_platform_takes_a_modules_place(project):
    project.configure("transform: {}, haste: { defaultPlatform: 'ios', platforms: ['ios'] }")
    project.write("gap.js", "exports.gap = 1;")
    project.append("test/text.test.js", "test('gap', () => assert(require('../gap').gap));")
    project.wake(runs="math text")
    project.write("gap.ios.js", "exports.gap = 0;")
    project.wake(runs="text", status=1)


@under("node", further=["vitest4", "vitest5"])
def test_variables_can_be_cloned_and_a_child_sees_only_its_own_modules(project):
    project.add_test(
        "clone",
        """
        const { Worker } = require("node:worker_threads");
        const { execFileSync } = require("node:child_process");
        test("clones", async () => {
          assert.equal(structuredClone({ of: [process.env] }).of[0].PATH, process.env.PATH);
          const thread = new Worker("", { eval: true, workerData: { env: process.env } });
          await new Promise((done) => thread.on("exit", done));
          const loaded = execFileSync(process.execPath, ["-p", "Object.keys(require.cache)"]);
          assert.equal(`${loaded}`, "[]\\n");
        });
        """,
    )
    project.wake(runs="clone math text")


@under("vitest4", further=["jest", "vitest5"])
def test_projects_in_their_own_files(project):
    for name in ["math", "text"]:
        if project.kind == "jest":
            config = f"module.exports = {{ transform: {{}}, testRegex: '{name}.test' }};"
            project.write(f"jest.{name}.js", config)
        else:
            test = f"{{ name: '{name}', globals: true, include: ['test/{name}.*'] }}"
            project.write(f"vitest.{name}.config.mjs", f"export default {{ test: {test} }};")
    pattern = "<rootDir>/jest.%s.js" if project.kind == "jest" else "vitest.%s.config.mjs"
    project.configure(f"projects: {[pattern % it for it in ['math', 'text']]}")
    project.wake(runs="math text")
    project.break_add()
    project.wake(runs="math", status=1)


@under("node", further=["jest", "vitest4", "vitest5"])
def test_base_and_ordering(project):
    project.add_test("slow", "test('waits', () => new Promise((it) => setTimeout(it, 2500)));")
    project.commit_and_branch()
    project.touch_add()
    project.wake(runs="math slow text")
    if project.kind == "node":
        run = ["testwake", "run", "--runner", "node"]
        assert project.run(*run, "--base", "main").status == 0
        assert project.ran() == ["math"]
        ordered = project.run(*run, "--all", "--ordering", "duration", "--", "--test-concurrency=1")
    else:
        project.wake(runs="math", TESTWAKE_BASE="main")
        alone = "--runInBand" if project.kind == "jest" else "--no-file-parallelism"
        how = {"TESTWAKE_ALL": "1", "TESTWAKE_ORDERING": "duration"}
        ordered = project.run(*project.command, alone, "--no-cache", **how)
    assert (ordered.status, project.ran()[0]) == (0, "slow"), ordered


@under("vitest4", further=["jest", "vitest5"])
def test_a_damaged_store_warns_and_runs_everything(project):
    project.write(".testwake/store.sqlite", "This is no database.")
    project.wake(runs="math text", warns=True)


@under("jest", further=["vitest4", "vitest5"])
def test_a_mistyped_path_or_option_is_an_error(project):
    project.wake("no-such-file", runs="", status=1)
    refused = project.wake(runs="", status=1, TESTWAKE_ORDERING="random")
    assert "TESTWAKE_ORDERING must be one of deterministic, duration, predictive" in refused


@under("vitest4", further=["vitest5"])
@pytest.mark.parametrize(
    "settings",
    [
        "isolate: false, maxWorkers: 1",
        pytest.param("pool: 'threads'", marks=pytest.mark.further),
        pytest.param("pool: 'vmThreads', maxWorkers: 1", marks=pytest.mark.further),
    ],
)
def test_each_pool_sees_work_that_is_done_once(project, settings):
    project.write("rate.txt", "2")
    project.append("shop.cjs", "let rate;\nexports.rate = () => (rate ??= read());")
    project.append("shop.cjs", "const read = () => +require('fs').readFileSync('rate.txt');")
    for name in ["math", "text"]:
        project.append(f"test/{name}.test.js", "test('rate', () => assert.equal(shop.rate(), 2));")
    project.configure(settings)
    project.wake(runs="math text")
    assert project.due() == ""
    project.write("rate.txt", "3")
    assert project.due() == "math text"


@under("vitest4", further=["vitest5"])
def test_a_shared_module_shows_a_function_that_was_compiled_early(project):
    # V8 compiles a function in parentheses with its module.
    project.write("pair.mjs", "export const pair = [(function () { return 1; }), (() => 2)];")
    for name, index in [("math", 0), ("text", 1)]:
        call = f"(await import('../pair.mjs')).pair[{index}]()"
        project.append(f"test/{name}.test.js", f"test('pair', async () => assert({call}));")
    project.write(
        "sequencer.mjs",
        "export default class { shard(it) { return it; }"
        " sort(it) { return it.toSorted((a, b) => b.moduleId.localeCompare(a.moduleId)); } }",
    )
    project.configure("isolate: false, maxWorkers: 1, sequence: { sequencer: Sequencer }")
    project.append("vitest.config.mjs", 'import Sequencer from "./sequencer.mjs";')
    project.wake(runs="math text")
    project.edit("pair.mjs", "return 1", "return 0")
    assert project.due() == "math"


@under("jest")
@pytest.mark.parametrize(
    ("newer_node", "flags"),
    [
        (False, "--runInBand"),
        (True, "--maxWorkers=2 --no-cache"),
        pytest.param(True, "--runInBand", marks=pytest.mark.further),
        pytest.param(True, "--maxWorkers=2 --no-cache --workerThreads", marks=pytest.mark.further),
        pytest.param(False, "--runInBand --detectLeaks", marks=pytest.mark.further),
    ],
)
def test_files_of_one_process_each_get_their_own_functions(project, newer_node, flags):
    if newer_node:
        project.env["PATH"] = os.pathsep.join(
            [project.env["PATH"].split(":")[0], path_for("vitest5")]
        )
    names = [f"part{number}" for number in range(8)]
    for number, name in enumerate(names):
        project.append("shop.cjs", f"exports.{name} = () => {number} + 1;")
        # No static edge leads to a function that is picked by a computed name.
        use = f"jest.resetModules(); assert(require('../shop.cjs')['part' + {number % 4}]());"
        project.add_test(name, f"test('calls', () => {{ {use} }});")
    project.wake(*flags.split(), runs=" ".join(["math", "text", *names]))
    project.edit("shop.cjs", "=> 1 + 1", "=> 1 - 1")
    assert project.due() == "part1 part5"


@under(further=["jest"])
def test_ts_jest_sees_a_type_only_edit(project):
    project.write("tsconfig.json", '{ "compilerOptions": { "strict": true, "types": [] } }')
    project.write("units.ts", "export const kilo = 1000;\nexport const name = (): string => 'kg';")
    project.add_test("units", "test('k', () => assert.equal(require('../units').kilo, 1000));")
    project.configure("preset: 'ts-jest'")
    project.wake(runs="math text units")
    project.edit("units.ts", "string", "number")
    project.wake(runs="units", status=1)


@under(further=["jest"])
def test_ts_jest_compiles_afresh_if_the_keys_of_types_cannot_be_written(project, unseen):
    project.write("tsconfig.json", '{"compilerOptions": {"lib": ["es5"], "types": []}}')
    project.write("user.d.ts", "interface User { id: number }")
    project.write("ids.ts", "export const idOf = (user: User) => user.id;")
    project.add_test("ids", 'test("id", () => assert.equal(require("../ids").idOf({ id: 1 }), 1));')
    # With --onlyFailures, Jest calls this after the run's folder is made, and before it is filled.
    project.write(
        "sequencer.cjs",
        """
        const fs = require("node:fs");
        module.exports = class extends require("@jest/test-sequencer").default {
          allFailedTests(tests) {
            const folder = fs.readdirSync(process.env.TMPDIR).find((it) => /^testwake-/.test(it));
            fs.symlinkSync("no/such/file", `${process.env.TMPDIR}/${folder}/type-keys.json`);
            return tests;
          }
        };
        """,
    )
    project.configure('preset: "ts-jest", testSequencer: "./sequencer.cjs"')
    project.env["TMPDIR"] = str(unseen)
    project.wake("--onlyFailures", "ids", runs="ids")
    project.edit("user.d.ts", "id", "key")
    project.wake("--onlyFailures", "ids", runs="ids", status=1)


@under(further=["vitest4"])
def test_typecheck_sees_a_type_only_edit(project):
    project.write("tsconfig.json", '{ "compilerOptions": { "skipLibCheck": true, "types": [] } }')
    project.write("units.ts", "export type Unit = string;")
    project.write(
        "test/units.test-d.ts",
        "import type { Unit } from '../units';\ndeclare const test: any;\n"
        "test('is text', () => { const unit: Unit = 'kg'; });",
    )
    project.configure("typecheck: { enabled: true }")
    project.wake(runs="math text")
    assert project.due() == ""
    project.edit("units.ts", "string", "number")
    project.wake(runs="", status=1)
