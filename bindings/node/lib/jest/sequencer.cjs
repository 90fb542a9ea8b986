// Drops the test files that need not run, and has the others recorded.
"use strict";

const path = require("node:path");
const { pathToFileURL } = require("node:url");

const { readOptions } = require("../options.cjs");
const { EVERYTHING_RUNS, PARTIAL_COVERAGE, Session, attempt, say } = require("../session.cjs");
const config = require("./configured.cjs");
const readings = require("./readings.cjs");
const { aroundGlobalSetup } = require("./setup.cjs");
const { toolFiles } = require("./tools.cjs");

/** @typedef {Record<string, any>} Loose */
/** @typedef {{ path: string, duration?: number, context: { config: Loose } }} Test */

/** The flags by which Jest looks at only some test files. */
const NARROWING =
  /^--(selectProjects|ignoreProjects|projects|testMatch|testRegex|roots|testPathIgnorePatterns)/;

/**
 * @param {Loose} result
 * @param {Loose} globalConfig
 */
function endingOf(result, globalConfig) {
  const retried = result.testResults.some((/** @type {Loose} */ it) => it.invocations > 1);
  const skipped = result.numPendingTests > 0;
  return {
    failed: result.numFailingTests > 0 || Boolean(result.testExecError) || retried,
    skipped,
    partial: skipped && Boolean(globalConfig.testNamePattern),
    seconds: (result.perfStats?.runtime ?? 0) / 1000,
  };
}

module.exports = class Sequencer {
  #given;
  /** @type {Loose} */
  #own = {};
  #sharded = false;
  /** @type {((results?: Loose[]) => void) | undefined} */
  #record;
  /** @type {((settingUp: boolean) => void) | undefined} */
  #tellSetup;

  /** @param {{ contexts: Test["context"][], globalConfig: Loose }} given */
  constructor(given) {
    this.#given = given;
  }

  async #load() {
    if (this.#own.sort) return this.#own;
    const file = config.ownSequencer(this.#given.globalConfig.rootDir);
    const { default: loaded } = await import(pathToFileURL(file).href);
    return (this.#own = new (loaded.default ?? loaded)(this.#given));
  }

  /**
   * Each shard cuts the whole list, so that shards with different stores agree.
   * @param {Test[]} tests
   * @param {Loose} options
   */
  async shard(tests, options) {
    this.#sharded = true;
    return (await this.#load()).shard(tests, options);
  }

  /** @param {Test[]} tests */
  async sort(tests) {
    /** @type {Test[]} */
    const sorted = await (await this.#load()).sort(tests);
    delete process.env.TESTWAKE_TICKET;
    if (sorted.length === 0) this.#refuseEmptyRun();
    return attempt(EVERYTHING_RUNS, () => this.#select(sorted)) ?? sorted;
  }

  /** @param {Test[]} tests */
  async allFailedTests(tests) {
    return this.#beforeSetup(await (await this.#load()).allFailedTests(tests));
  }

  /**
   * @param {Test[]} tests
   * @param {Loose} results
   */
  cacheResults(tests, results) {
    this.#own.cacheResults(tests, results);
    this.#record?.(results.testResults);
  }

  /** `passWithNoTests` is there for when nothing is affected, and must not hide a mistyped path. */
  #refuseEmptyRun() {
    const { globalConfig: it } = this.#given;
    const allowed = config.configured.own?.passWithNoTests || it.onlyChanged || it.lastCommit;
    const flagged = process.argv.some((flag) => /^--pass-?with-?no-?tests/i.test(flag));
    if (allowed || flagged || it.watch || it.watchAll || it.listTests) return;
    say(["Jest found no test file, so it exits with code 1; `--passWithNoTests` allows that"]);
    process.exitCode = 1;
  }

  /** @param {Test[]} tests */
  #select(tests) {
    const { contexts, globalConfig } = this.#given;
    const projects = contexts.map((it) => config.withoutRecorder(it.config));
    const options = config.configured.options ?? readOptions();
    const narrowed =
      ["onlyChanged", "findRelatedTests", "runTestsByPath", "filter"].some(
        (it) => globalConfig[it],
      ) ||
      globalConfig.testPathPatterns.isSet() ||
      process.argv.some((flag) => NARROWING.test(flag));
    const session = new Session(
      {
        runner: "jest",
        folder: globalConfig.rootDir,
        facts: config.factsOf(globalConfig, projects),
        settings: config.settingsOf(projects),
        files: tests.map((it) => it.path),
        complete: !narrowed && !this.#sharded,
      },
      // Only a file that runs loses its obsolete snapshots.
      { ...options, all: options.all || globalConfig.updateSnapshot === "all" },
    );
    const kept = tests.filter((it) => !session.skip.has(it.path));
    say(session.summary);
    if (globalConfig.listTests || globalConfig.collectTests) {
      session.close();
    } else {
      this.#begin(session, kept, projects);
    }
    const setups = [globalConfig, ...projects].flatMap((it) => it.globalSetup ?? []);
    for (const file of kept.length > 0 ? setups : []) session.log.used.entries.add(file);
    if (setups.length > 0) this.#tellSetup = (settingUp) => (session.log.settingUp = settingUp);
    return this.#beforeSetup(session.inOrder(kept, (it) => it.path));
  }

  /** @param {Test[]} tests All that Jest is about to run. */
  #beforeSetup(tests) {
    if (this.#tellSetup && tests.length > 0) aroundGlobalSetup(tests[0], this.#tellSetup);
    return tests;
  }

  /**
   * @param {Session} session
   * @param {Test[]} tests
   * @param {Loose[]} projects
   */
  #begin(session, tests, projects) {
    const { contexts, globalConfig } = this.#given;
    for (const context of contexts) context.config = config.withRecorder(context.config);
    process.env.TESTWAKE_TICKET = session.ticket;
    if (globalConfig.collectCoverage && session.skip.size > 0) {
      say([PARTIAL_COVERAGE]);
      const thresholds = globalConfig.coverageThreshold ?? {};
      for (const name of Object.keys(thresholds)) delete thresholds[name];
    }
    /** @param {Loose[]} results */
    const conclude = (results) => {
      /** @type {Map<string, import("../session.cjs").TestFile>} */
      const files = new Map();
      for (const { path: file } of tests) {
        files.set(file, { path: file, traces: (files.get(file)?.traces ?? 0) + 1, endings: [] });
      }
      for (const it of results)
        files.get(it.testFilePath)?.endings.push(endingOf(it, globalConfig));
      return {
        files: [...files.values()],
        tools: [...config.toolsOf(globalConfig, projects), ...toolFiles()],
        outputs: globalConfig.outputFile ? [path.resolve(globalConfig.outputFile)] : [],
      };
    };
    // With `--bail`, Jest exits without a word to its sequencer.
    const atExit = () => this.#record?.();
    process.prependListener("exit", atExit);
    this.#record = (results = []) => {
      process.off("exit", atExit);
      readings.flush();
      session.record(() => conclude(results));
    };
    session.watch();
  }
};
