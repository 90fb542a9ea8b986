// Drops the test files that need not run, and has the others recorded.
"use strict";

const path = require("node:path");
const { pathToFileURL } = require("node:url");

const { readOptions } = require("../options.cjs");
const { PARTIAL_COVERAGE, Session, attempt, attemptSelection, say } = require("../session.cjs");
const config = require("./configured.cjs");
const { bailedResults, problemsOf, testFiles, watchReporters } = require("./endings.cjs");
const { overhearSearch } = require("./older.cjs");
const readings = require("./readings.cjs");
const { aroundGlobalSetup } = require("./setup.cjs");
const { toolFiles } = require("./tools.cjs");

/** @typedef {Record<string, any>} Loose */
/** @typedef {{ path: string, duration?: number, context: { config: Loose } }} Test */

/** The flags by which Jest looks at only some test files. */
const NARROWING =
  /^--(selectProjects|ignoreProjects|projects|testMatch|testRegex|roots|testPathIgnorePatterns)/;

module.exports = class Sequencer {
  #given;
  /** @type {Loose} */
  #own = {};
  #sharded = false;
  /**
   * The selection, unless it failed or Jest only lists.
   * @type {Session | undefined}
   */
  #session;
  /** @type {Loose | undefined} */
  #results;

  /** @param {import("./older.cjs").Given} given */
  constructor(given = overhearSearch()) {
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
    const { globalConfig } = this.#given;
    await watchReporters(globalConfig).catch((error) => {
      say([`warning: the errors of reporters are not seen: ${error.message}`]);
    });
    const kept = attemptSelection(() => this.#select(sorted)) ?? sorted;
    // Outside watch mode, Jest then asks `allFailedTests` to narrow them.
    return globalConfig.onlyFailures && !this.#isWatching ? kept : this.#begin(kept);
  }

  /** @param {Test[]} tests */
  async allFailedTests(tests) {
    const failed = await (await this.#load()).allFailedTests(tests);
    return this.#session?.hasBegun ? failed : this.#begin(failed);
  }

  /**
   * @param {Test[]} tests
   * @param {Loose} results
   */
  cacheResults(tests, results) {
    this.#own.cacheResults(tests, results);
    this.#results = results;
    if (!this.#session) return;
    // Jest sets this anew once global teardown is through, for which it has no hook.
    const { openHandles } = results;
    this.#session.lateProblems = () =>
      results.openHandles === openHandles ? ["Jest's global teardown did not end well"] : [];
    this.#session.inProgress = undefined;
    this.#session.record();
  }

  get #isWatching() {
    return Boolean(this.#given.globalConfig.watch || this.#given.globalConfig.watchAll);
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
      (globalConfig.testPathPatterns?.isSet() ?? Boolean(globalConfig.testPathPattern)) ||
      process.argv.some((flag) => NARROWING.test(flag));
    const session = new Session(
      {
        runner: "jest",
        folder: globalConfig.rootDir,
        facts: config.factsOf(globalConfig, projects),
        settings: config.settingsOf(projects),
        files: tests.map((it) => it.path),
        complete: !narrowed && !this.#sharded,
        watching: this.#isWatching,
      },
      // Only a file that runs loses its obsolete snapshots.
      { ...options, all: options.all || globalConfig.updateSnapshot === "all" },
    );
    const kept = tests.filter((it) => !session.skip.has(it.path));
    say(session.summary);
    if (globalConfig.listTests || globalConfig.collectTests) session.close();
    else this.#session = session;
    return session.inOrder(kept, (it) => it.path);
  }

  /** @param {Test[]} tests All that Jest is about to run. */
  #begin(tests) {
    const session = this.#session;
    if (session) attempt("this run is not recorded", () => this.#watch(session, tests));
    return tests;
  }

  /**
   * @param {Session} session
   * @param {Test[]} tests
   */
  #watch(session, tests) {
    const { contexts, globalConfig } = this.#given;
    const projects = contexts.map((it) => config.withoutRecorder(it.config));
    session.early = config.configurationsOf(globalConfig, projects);
    session.begin(
      tests.map((it) => it.path),
      () => this.#conclude(session, tests, projects),
    );
    for (const context of contexts) {
      context.config = config.withRecorder(context.config, session.cacheKey);
    }
    process.env.TESTWAKE_TICKET = session.ticket;
    if (globalConfig.collectCoverage && session.skip.size > 0) {
      say([PARTIAL_COVERAGE]);
      const thresholds = globalConfig.coverageThreshold ?? {};
      for (const name of Object.keys(thresholds)) delete thresholds[name];
    }
    const setups = [globalConfig, ...projects].flatMap((it) => it.globalSetup ?? []);
    if (setups.length > 0 && tests.length > 0) {
      for (const file of setups) session.log.used.entries.add(file);
      aroundGlobalSetup(tests[0], (settingUp) => (session.log.settingUp = settingUp));
    }
    session.watch();
  }

  /**
   * @param {Session} session
   * @param {Test[]} tests
   * @param {Loose[]} projects
   * @returns {import("../session.cjs").Report}
   */
  #conclude(session, tests, projects) {
    const { globalConfig } = this.#given;
    readings.flush();
    // With `--bail`, Jest exits without a word to its sequencer.
    const results = this.#results ?? bailedResults(globalConfig);
    const crashed = results ? undefined : session.inProgress;
    const where = crashed
      ? `in the middle of ${path.relative(".", crashed)}`
      : "before its tests had";
    return {
      files: testFiles(tests, results, crashed),
      tools: [...config.toolsOf(globalConfig, projects), ...toolFiles()],
      outputs: globalConfig.outputFile ? [path.resolve(globalConfig.outputFile)] : [],
      caches: [globalConfig.coverageDirectory, ...projects.map((it) => it.cacheDirectory)].filter(
        Boolean,
      ),
      stopped: Boolean(results && (!this.#results || results.wasInterrupted)),
      problems: results ? problemsOf(results) : [`Jest ended ${where}`],
    };
  }
};
